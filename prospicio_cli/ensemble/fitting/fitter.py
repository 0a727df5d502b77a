"""Fits a combiner by any method, on the whole data or on the fitting side of a split."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np

from prospicio_cli.ensemble.fitting.held_out import fitted_losses
from prospicio_cli.ensemble.methods.committee import committee_cuts
from prospicio_cli.ensemble.methods.greedy import ROUNDS, greedy_weights
from prospicio_cli.ensemble.methods.pseudo_bma import pseudo_bma
from prospicio_cli.ensemble.model.combiner import Combiner, plain_mean
from prospicio_cli.settings import Recipe
from prospicio_cli.stats.arrays import Bools, Counts, Floats, any_along
from prospicio_cli.stats.base.losses import relative_densities
from prospicio_cli.stats.scores.cells import Cells, Scorer, Side
from prospicio_cli.stats.scores.eligibility import best_member, eligible_members, score_weights
from prospicio_cli.stats.scores.thresholds import MPA_SHARE
from prospicio_cli.stats.solvers.newton import MAX_STEPS
from prospicio_cli.stats.solvers.quantile_stacking import QuantileStacker
from prospicio_cli.stats.solvers.regression import fit_linear
from prospicio_cli.stats.solvers.stacking import BATCH, SmoothStacker, Stacked, TwinStacker

# Takes relative densities (n_members, n_rows) and row weights; gives (n_members, n_draws).
WeightSampler = Callable[[Floats, Floats], Floats]


@dataclass(frozen=True, kw_only=True, eq=False)
class Fitted:
    combiner: Combiner
    scores: Floats | None = None  # (n_members,), if anything asked for them.
    stacked: Stacked | None = None
    draws: Floats | None = None  # (n_members, n_draws) of the weights: bootstrap or posterior.
    earned: bool = True  # False if `weighted` fell back on equal weights.

    @property
    def gap(self) -> float | None:
        return self.stacked.gap if self.stacked else None


class Fitter:
    """Everything that is learned from data is learned here, from the given side alone."""

    def __init__(
        self, scorer: Scorer, recipe: Recipe, seed: int = 0, sampler: WeightSampler | None = None
    ) -> None:
        self.scorer, self.recipe, self.seed, self.sampler = scorer, recipe, seed, sampler
        self.cells: Cells = scorer.cells
        self.data = self.cells.data
        self._stacker: tuple[bytes, TwinStacker] | None = None

    def scores(self, side: Side) -> Floats | None:
        """Many metrics sort, so scores are worked out only if something asks for them."""
        wanted = self.recipe.ranks_members or self.recipe.metric or self.scorer.is_supplied
        return self.scorer.scores(side) if wanted else None

    def eligible(self, scores: Floats | None) -> Bools:
        if scores is None:
            return np.ones(len(self.data.members), dtype=bool)
        direction, recipe = self.scorer.metric.direction, self.recipe
        return eligible_members(
            self.data.members, scores, direction, recipe.min_score, recipe.scope
        )

    def eligible_or_best(self, scores: Floats | None) -> Bools:
        """A fold on whose fitting side no member passes is still predicted, by the best."""
        eligible = self.eligible(scores)
        if not eligible.any() and scores is not None:
            eligible[best_member(self.data.members, self.scorer.metric.direction * scores)] = True
        return eligible

    def fit(self, sides: Sequence[Side]) -> list[Fitted]:
        scores = [self.scores(side) for side in sides]
        eligible = [self.eligible_or_best(score) for score in scores]
        fits: dict[int, Fitted] = {}
        for first, kept in enumerate(eligible):
            if first not in fits:
                same = [i for i, other in enumerate(eligible) if np.array_equal(other, kept)]
                chosen = [(sides[i], scores[i]) for i in same]
                fits.update(zip(same, self._fit_among(kept, chosen), strict=True))
        return [replace(fits[index], scores=score) for index, score in enumerate(scores)]

    def stacker(self, eligible: Bools) -> TwinStacker:
        """Only the latest is kept, since each holds a copy of the predictions."""
        if self._stacker is None or self._stacker[0] != eligible.tobytes():
            steps = MAX_STEPS if self.recipe.max_steps is None else self.recipe.max_steps
            problem = self.data, self.cells.whole.admitted, eligible
            smooth = not self.data.response.is_quantile
            stacker = SmoothStacker(*problem, steps) if smooth else QuantileStacker(*problem)
            self._stacker = eligible.tobytes(), stacker
        return self._stacker[1]

    def _fit_among(self, eligible: Bools, sides: list[tuple[Side, Floats | None]]) -> list[Fitted]:
        recipe = self.recipe
        equal = replace(plain_mean(eligible), method=recipe.method)
        if recipe.method in ("mean", "median"):
            return [Fitted(combiner=equal)] * len(sides)
        if recipe.method == "weighted":
            return [self._weighted(equal, scores) for _, scores in sides]
        if recipe.method == "committee":
            # Cuts read every entry of a side, whether or not its cell is admitted.
            masks, rule = [side.seen for side, _ in sides], recipe.rule or "youden"
            cuts = committee_cuts(self.data, masks, rule, recipe.mpa_share or MPA_SHARE)
            return [Fitted(combiner=replace(equal, cuts=one)) for one in cuts]
        if recipe.bag:
            return [self._bagged(equal, side.admitted) for side, _ in sides]
        return self._optimised(equal, [side.admitted for side, _ in sides])

    def _weighted(self, equal: Combiner, scores: Floats | None) -> Fitted:
        assert scores is not None
        scores = np.where(equal.eligible, scores, np.nan)
        weights = score_weights(scores, self.scorer.metric.direction, self.recipe.decay)
        if weights is None:
            return Fitted(combiner=equal, earned=False)
        return Fitted(combiner=replace(equal, weights=weights))

    def _optimised(self, equal: Combiner, masks: Sequence[Counts]) -> list[Fitted]:
        if self.recipe.method == "stack":
            fits = self.stacker(equal.eligible).fit(masks, self.recipe.penalty or 0)
            return [Fitted(combiner=replace(equal, weights=f.weights), stacked=f) for f in fits]
        one = {"greedy": self._greedy, "linear": self._linear}.get(
            self.recipe.method, self._by_density
        )
        return [one(equal, mask) for mask in masks]

    def _greedy(self, equal: Combiner, mask: Counts) -> Fitted:
        rounds = self.recipe.rounds or ROUNDS
        weights = greedy_weights(self.data, mask, equal.eligible, self.scorer.metric, rounds)
        return Fitted(combiner=replace(equal, weights=weights))

    def _linear(self, equal: Combiner, mask: Counts) -> Fitted:
        ridge = self.recipe.penalty or 0.0
        if ridge and self.data.response.loss.degree:
            ridge *= float(fitted_losses(self.data, plain_mean(equal.eligible), mask).means[0])
        *weights, intercept = fit_linear(self.data, mask, equal.eligible, ridge).tolist()
        return Fitted(combiner=replace(equal, weights=np.array(weights), intercept=intercept))

    def _by_density(self, equal: Combiner, mask: Counts) -> Fitted:
        members = sorted(np.flatnonzero(equal.eligible).tolist(), key=self.data.members.__getitem__)
        lpd = self.data.values.swapaxes(0, 1)[members][:, mask > 0]
        counts, weights = self.data.weigh(mask)[mask > 0], np.zeros(equal.weights.size)
        if self.recipe.method != "bayes" or len(members) == 1:
            seed = self.seed if self.recipe.method == "pseudo-bma-plus" else None
            weights[members] = pseudo_bma(lpd, counts, seed)
            return Fitted(combiner=replace(equal, weights=weights))
        assert self.sampler is not None
        sampled = self.sampler(relative_densities(lpd)[0], counts)
        draws = np.zeros((weights.size, sampled.shape[1]))
        draws[members] = sampled
        return Fitted(combiner=replace(equal, weights=draws.mean(axis=1)), draws=draws)

    def _bagged(self, equal: Combiner, admitted: Bools) -> Fitted:
        samples = islice(self._bootstrap(admitted), self.recipe.bag)
        combiners = []
        while batch := list(islice(samples, BATCH)):
            combiners += [fit.combiner for fit in self._optimised(equal, batch)]
        draws = np.stack([combiner.weights for combiner in combiners], axis=1)
        intercepts = [c.intercept for c in combiners if c.intercept is not None]
        intercept = float(np.mean(intercepts)) if intercepts else None
        combiner = replace(equal, weights=draws.mean(axis=1), intercept=intercept)
        return Fitted(combiner=combiner, draws=draws)

    def _bootstrap(self, admitted: Bools) -> Iterator[Counts]:
        """Resamples the side's rows, or its whole groups if there are any."""
        rows, rng = np.flatnonzero(any_along(admitted, 0)), np.random.default_rng(self.seed)
        units = np.arange(rows.size)
        if self.data.groups is not None:
            units = np.unique(self.data.groups[rows], return_inverse=True)[1]
        n_units = int(units.max()) + 1
        while True:
            counts = np.zeros(self.data.n_rows, dtype=np.uint8)
            counts[rows] = np.bincount(rng.integers(n_units, size=n_units), minlength=n_units)[
                units
            ]
            yield admitted * counts
