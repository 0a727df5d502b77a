"""Fits a combiner by any method, on the whole data or on the fitting side of a split."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from prospicio_cli.settings import Recipe
from prospicio_cli.stats.arrays import Bools, Floats
from prospicio_cli.stats.cells import Cells, Scorer, Side
from prospicio_cli.stats.combiner import Combiner
from prospicio_cli.stats.parallel import ordered_map
from prospicio_cli.stats.ranking import best_member, eligible_members, score_weights
from prospicio_cli.stats.solver import MAX_STEPS
from prospicio_cli.stats.stacking import Stacked, Stacker
from prospicio_cli.stats.thresholds import MPA_SHARE, Ranking, has_both_classes


@dataclass(frozen=True, kw_only=True, eq=False)
class Fitted:
    combiner: Combiner
    scores: Floats | None  # (n_members,), if anything asked for them.
    stacked: Stacked | None = None
    earned: bool = True  # False if `weighted` fell back on equal weights.

    @property
    def gap(self) -> float | None:
        return self.stacked.gap if self.stacked else None


class Fitter:
    """Everything that is learned from data is learned here, from the given side alone."""

    def __init__(self, cells: Cells, recipe: Recipe, scorer: Scorer | None) -> None:
        self.cells = cells
        self.data = cells.data
        self.recipe = recipe
        self.scorer = scorer
        self._stacker: tuple[bytes, Stacker] | None = None

    def scores(self, side: Side) -> Floats | None:
        return self.scorer.scores(side) if self.scorer else None

    def eligible(self, scores: Floats | None) -> Bools:
        if scores is None or self.scorer is None:
            return np.ones(len(self.data.members), dtype=bool)
        direction, recipe = self.scorer.metric.direction, self.recipe
        return eligible_members(
            self.data.members, scores, direction, recipe.min_score, recipe.scope
        )

    def fit(self, sides: Sequence[Side]) -> list[Fitted]:
        scores = [self.scores(side) for side in sides]
        eligible = [self._at_least_one(self.eligible(score), score) for score in scores]
        method = self.recipe.method
        stacked = self._stack(sides, eligible) if method == "stack" else {}
        cuts = self._cuts(sides) if method == "committee" else [None] * len(sides)
        fits = []
        for index, (score, kept, cut) in enumerate(zip(scores, eligible, cuts, strict=True)):
            weights = stacked[index].weights if stacked else self._unfitted_weights(score, kept)
            combiner = Combiner(
                method=method,
                weights=kept / kept.sum() if weights is None else weights,
                eligible=kept,
                cuts=cut,
            )
            earned = weights is not None
            fits.append(
                Fitted(combiner=combiner, scores=score, stacked=stacked.get(index), earned=earned)
            )
        return fits

    def stacker(self, eligible: Bools) -> Stacker:
        """Only the latest is kept, since each holds a copy of the predictions."""
        if self._stacker is None or self._stacker[0] != eligible.tobytes():
            steps = MAX_STEPS if self.recipe.max_steps is None else self.recipe.max_steps
            stacker = Stacker(self.data, self.cells.whole.admitted, eligible, steps)
            self._stacker = eligible.tobytes(), stacker
        return self._stacker[1]

    def _at_least_one(self, eligible: Bools, scores: Floats | None) -> Bools:
        """A fold on whose fitting side no member passes is still predicted, by the best."""
        if not eligible.any() and scores is not None and self.scorer:
            eligible[best_member(self.data.members, self.scorer.metric.direction * scores)] = True
        return eligible

    def _unfitted_weights(self, scores: Floats | None, eligible: Bools) -> Floats | None:
        if self.recipe.method == "weighted" and scores is not None and self.scorer:
            scores = np.where(eligible, scores, np.nan)
            return score_weights(scores, self.scorer.metric.direction, self.recipe.decay)
        equal: Floats = eligible / eligible.sum()
        return equal

    def _stack(self, sides: Sequence[Side], eligible: Sequence[Bools]) -> dict[int, Stacked]:
        stacked: dict[int, Stacked] = {}
        for first, kept in enumerate(eligible):
            if first not in stacked:
                same = [i for i, other in enumerate(eligible) if np.array_equal(other, kept)]
                fits = self.stacker(kept).fit([sides[i].admitted for i in same])
                stacked.update(zip(same, fits, strict=True))
        return stacked

    def _cuts(self, sides: Sequence[Side]) -> list[Floats]:
        """Cuts read every entry of a side, whether or not its cell is admitted."""
        data, recipe = self.data, self.recipe
        step = max(100_000 // data.n_rows, 1)

        def cuts_of(piece: tuple[int, int]) -> Floats:
            variable, first = piece
            truth = data.truth[variable]
            ranking = Ranking(data.values[variable, first : first + step])
            cuts = np.full((len(sides), len(ranking.cuts)), np.nan)
            for row, side in zip(cuts, sides, strict=True):
                weights = data.weigh(side.seen[variable])
                if has_both_classes(truth, weights):
                    sweep = ranking.sweep(truth, weights)
                    row[:] = sweep.cut(recipe.rule or "youden", recipe.mpa_share or MPA_SHARE)
            return cuts

        n_variables, n_members = data.values.shape[:2]
        pieces = [(v, first) for v in range(n_variables) for first in range(0, n_members, step)]
        cuts = np.concatenate(list(ordered_map(cuts_of, pieces)), axis=1)
        return list(cuts.reshape(len(sides), n_variables, n_members))
