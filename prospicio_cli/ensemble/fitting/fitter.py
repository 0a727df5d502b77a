"""Fits a combiner by any method, on the whole data or on the fitting side of a split."""

from collections.abc import Sequence
from copy import copy
from dataclasses import replace
from typing import Any

import numpy as np

from prospicio_cli.ensemble.fitting.recipe import Recipe
from prospicio_cli.ensemble.model.balance import balanced, totals_of
from prospicio_cli.ensemble.model.combiner import Combiner
from prospicio_cli.ensemble.model.losses import fitted_losses, member_losses
from prospicio_cli.ensemble.model.method import Fitted, Problem, known_members, uses_scores
from prospicio_cli.ensemble.model.training import Subset
from prospicio_cli.errors import InputError
from prospicio_cli.settings.naming import option
from prospicio_cli.stats.arrays import Bools, Floats
from prospicio_cli.stats.base.block_memory import BlockMemory
from prospicio_cli.stats.base.thinning import thinned_rows
from prospicio_cli.stats.folds.folds import Split
from prospicio_cli.stats.scores.cells import Cells, FittingRows
from prospicio_cli.stats.scores.eligibility import best_member, eligible_members
from prospicio_cli.stats.solvers.few_members import best_few

_SEARCHED_ENTRIES = 30_000


class Fitter:
    """Everything that is learned from data is learned here, from the given side alone."""

    def __init__(self, recipe: Recipe, subset: Subset, cells: Cells) -> None:
        self.recipe, self.cells, self.data, self._where = recipe, cells, cells.data, subset.where
        self._scorer = recipe.training.scorer(subset, cells, recipe.metric)
        self._latest: Problem | None = None
        self._memory: dict[object, Any] = {}
        self._losses: dict[object, BlockMemory] = {}
        if self.data.absent is not None and not recipe.method.can_rescale:
            raise InputError(
                f"A fit by {recipe.method.name} cannot share out the weight of absent members.",
                fix=f"Use {option('missing', 'drop-rows')} or {option('missing', 'drop-members')}, "
                "or another method.",
            )

    def before(self, split: Split) -> tuple["Fitter", FittingRows]:
        """What the split's test fold may learn from, with a fitter that knows no more."""
        known = self
        if self.data.has_late_outcomes:
            known = copy(self)
            known._scorer, known._latest = self._scorer.as_known_at(split.test), None
            known.cells, known.data = known._scorer.cells, known._scorer.cells.data
            known._losses = {}
        return known, known.cells.side(
            split.train, split.test if self.cells.folds.ordered else None
        )

    def member_losses(self, sides: Sequence[FittingRows]) -> Floats:
        """Each member's own mean loss, (n_sides, n_members)."""
        memory = self._losses if self.cells.folds.ordered else None
        return member_losses(self.data, [side.admitted for side in sides], memory)

    def scores(self, side: FittingRows) -> Floats | None:
        """Many metrics sort, so scores are worked out only if something asks for them."""
        method, options = self.recipe.method, self.recipe.options
        wanted = uses_scores(method, options) or options.metric or self._scorer.is_supplied
        return self._scorer.scores(side) if wanted else None

    def eligible(self, scores: Floats | None) -> Bools:
        if scores is None:
            return np.ones(len(self.data.members), dtype=bool)
        direction, options = self.recipe.metric.direction, self.recipe.options
        return eligible_members(
            self.data.members, scores, direction, options.min_score, options.scope
        )

    def eligible_names(self, side: FittingRows) -> tuple[str, ...]:
        return tuple(
            self.data.members[member] for member in np.flatnonzero(self._eligible_or_best(side))
        )

    def unlimited(self, side: FittingRows) -> Combiner | None:
        """What the side gives without the limit on members, if there is one."""
        if self.recipe.options.max_members is None or not side.admitted.any():
            return None
        return self._balanced(self._combiner(self._known(side), side), side)

    def fit(self, sides: Sequence[FittingRows]) -> list[Fitted]:
        """Sides with the same eligible members go to the method together."""
        eligible = [self._within_limit(side) for side in sides]
        fits: dict[int, Fitted] = {}
        for first, kept in enumerate(eligible):
            if first not in fits:
                same = [i for i, other in enumerate(eligible) if np.array_equal(other, kept)]
                found = self.recipe.method.fit(self._among(kept), [sides[i] for i in same])
                fits.update(zip(same, found, strict=True))
        return [
            replace(fits[index], combiner=self._balanced(fits[index].combiner, side))
            for index, side in enumerate(sides)
        ]

    def _balanced(self, combiner: Combiner, side: FittingRows) -> Combiner:
        if not self.recipe.options.balance or self.recipe.method.assesses_itself:
            return combiner
        return balanced(combiner, self.data, totals_of(combiner, self.data, side.admitted))

    def _within_limit(self, side: FittingRows) -> Bools:
        eligible, most = self._known(side), self.recipe.options.max_members
        if most is None:
            return eligible
        rows = np.flatnonzero(
            side.admitted.any(axis=0) & thinned_rows(self.data, side.admitted, _SEARCHED_ENTRIES)
        )
        few = best_few(self.data.take(rows), side.admitted[:, rows], eligible, most)
        if not self.recipe.method.subtracts or eligible.sum() <= most:
            return few
        weights = self._combiner(eligible, side).weights
        heaviest = np.isin(
            self.data.members, sorted(weights, key=lambda m: (-abs(weights[m]), m))[:most]
        )
        if np.array_equal(few, heaviest):
            return few
        losses = [
            fitted_losses(self.data, self._combiner(own, side), side.admitted).means[0]
            for own in (few, heaviest)
        ]
        return heaviest if losses[1] < losses[0] else few

    def _combiner(self, eligible: Bools, side: FittingRows) -> Combiner:
        return self.recipe.method.fit(self._among(eligible), [side])[0].combiner

    def _known(self, side: FittingRows) -> Bools:
        return known_members(self.recipe.method, self.data, side, self._eligible_or_best(side))

    def _eligible_or_best(self, side: FittingRows) -> Bools:
        """A side on which no member passes is still predicted, by the best."""
        scores = self.scores(side) if self.recipe.options.removes_members else None
        eligible = self.eligible(scores)
        if not eligible.any() and scores is not None:
            eligible[best_member(self.data.members, self.recipe.metric.direction * scores)] = True
        return eligible

    def _among(self, eligible: Bools) -> Problem:
        """Only the latest is kept, since what its sides share may be as large as the data."""
        if self._latest is None or not np.array_equal(self._latest.eligible, eligible):
            self._latest = Problem(
                scorer=self._scorer,
                eligible=eligible,
                options=self.recipe.options,
                context=self.recipe.context,
                where=self._where,
                memory=self._memory,
            )
        return self._latest
