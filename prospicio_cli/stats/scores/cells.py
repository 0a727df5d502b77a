"""Which (response, fold) cells count, and the members' scores on them."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from prospicio_cli.stats.arrays import Bools, Floats, Ints, any_along
from prospicio_cli.stats.base.predictions import Predictions
from prospicio_cli.stats.folds.folds import Folds, Split, discounts
from prospicio_cli.stats.parallel import ordered_map
from prospicio_cli.stats.scores.metrics import Metric, mean_of_defined


@dataclass(frozen=True, kw_only=True, eq=False)
class FittingRows:
    """The part of the data that one fit may learn from."""

    cells: Bools  # (n_variables, n_folds), admitted.
    admitted: Bools  # (n_variables, n_rows): the entries of those cells.
    seen: Bools  # (n_variables, n_rows): every entry of the side's folds, admitted or not.
    moment: int | None = None  # The time fold that it is to predict, if any.


class Cells:
    """Data without folds has one cell per response."""

    def __init__(self, data: Predictions, listed: Bools | None = None, auto: bool = False) -> None:
        """listed: (n_variables, n_folds), a mask to keep to. auto: admit cells that vary."""
        self.data = data
        self.folds = data.folds or Folds(labels=("",), of_row=np.zeros(data.n_rows, dtype=np.uint8))
        shape = (len(data.variables), len(self.folds.labels))
        self._listed = np.ones(shape, dtype=bool) if listed is None else listed
        self._auto = auto
        self.whole = self.side(np.ones(shape[1], dtype=bool))

    @cached_property
    def rows(self) -> list[Ints]:
        return self.folds.rows_by_fold()

    def as_known_at(self, moment: int) -> "Cells":
        if not self.data.has_late_outcomes:
            return self
        return Cells(self.data.as_known_at(moment), self._listed, self._auto)

    def side(self, folds: Bools, moment: int | None = None) -> FittingRows:
        cells = self._listed & folds
        if self._auto:
            cells &= self._varies_inside()
            if folds.sum() > 1:
                for fold in np.flatnonzero(folds):
                    cells[:, fold] &= self._varies_over(folds & (np.arange(folds.size) != fold))
        seen = self.data.present if folds.all() else self.data.present & self.folds.rows(folds)
        whole_folds = (cells == folds).all()
        admitted = seen if whole_folds else seen & cells.take(self.folds.of_row, axis=1)
        return FittingRows(cells=cells, admitted=admitted, seen=seen, moment=moment)

    def scorable(self, split: Split) -> Bools:
        """The responses on which the test fold is scored, shape (n_variables,)."""
        scorable = self._listed[:, split.test]
        if self._auto:
            return scorable & self._varies_inside()[:, split.test] & self._varies_over(split.train)
        return scorable

    def entries(self, variable: int, fold: int) -> Ints:
        rows = self.rows[fold]
        return rows.compress(self.data.present[variable, rows])

    @cached_property
    def _ranges(self) -> tuple[Floats, Floats]:
        low, high = np.full((2, *self._listed.shape), np.nan)
        for variable, (truth, present) in enumerate(
            zip(self.data.truth, self.data.present, strict=True)
        ):
            np.fmin.at(low[variable], self.folds.of_row[present], truth[present])
            np.fmax.at(high[variable], self.folds.of_row[present], truth[present])
        return low, high

    def _varies_inside(self) -> Bools:
        low, high = self._ranges
        return low < high

    def _varies_over(self, folds: Bools) -> Bools:
        low, high = self._ranges
        varies: Bools = np.fmin.reduce(low[:, folds], axis=1) < np.fmax.reduce(
            high[:, folds], axis=1
        )
        return varies


class Scorer:
    """The metric per cell, averaged over the folds that define it, then over responses."""

    def __init__(self, cells: Cells, metric: Metric, supplied: Floats | None = None) -> None:
        """supplied: (n_variables, n_folds, n_members) scores to use instead of the metric's."""
        self.cells = cells
        self.metric = metric
        self._supplied = supplied
        self.is_supplied = supplied is not None

    def as_known_at(self, moment: int) -> "Scorer":
        cells = self.cells.as_known_at(moment)
        return self if cells is self.cells else Scorer(cells, self.metric, self._supplied)

    def scores(self, side: FittingRows, discount: float | None = None) -> Floats:
        """Shape (n_members,); NaN for a member that has no score on this side."""
        per_cell = np.where(side.cells[:, :, None], self._per_cell, np.nan)
        by_fold = discounts(any_along(side.cells, 0), discount or 1.0)[:, None]
        with np.errstate(invalid="ignore"):
            total = np.nansum(per_cell * by_fold, axis=1)
            scores = mean_of_defined(total / (~np.isnan(per_cell) * by_fold).sum(axis=1), axis=0)
        if np.isnan(scores).any() and self._supplied is None and side.cells.shape[1] > 1:
            pooled = [self._measure(v, np.flatnonzero(row)) for v, row in enumerate(side.admitted)]
            scores = np.where(np.isnan(scores), mean_of_defined(np.array(pooled), axis=0), scores)
        return scores

    @cached_property
    def _per_cell(self) -> Floats:
        if self._supplied is not None:
            return self._supplied
        shape = self.cells.whole.cells.shape
        entries = ((v, self.cells.entries(v, fold)) for v, fold in np.ndindex(shape))
        measured = ordered_map(lambda cell: self._measure(*cell), entries)
        return np.array(list(measured)).reshape(*shape, -1)

    def _measure(self, variable: int, rows: Ints) -> Floats:
        data = self.cells.data
        if not rows.size:
            return np.full(len(data.members), np.nan)
        weights = data.weigh(data.present[variable, rows], rows)
        predicted, truth = data.predicted(variable, rows), data.truth[variable, rows]
        # A few members at a time bounds the temporaries of a large cell.
        pieces = np.array_split(predicted, min(predicted.size // 500_000 + 1, len(data.members)), 1)
        return np.concatenate([self.metric(piece, truth, weights) for piece in pieces])


def varying_responses(data: Predictions) -> Bools:
    """Those that `auto` would admit if all the rows were one cell, (n_variables,)."""
    return Cells(replace(data, folds=None), auto=True).whole.cells[:, 0]
