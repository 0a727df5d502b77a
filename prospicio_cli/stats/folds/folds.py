"""Folds, and the training and test sides that they allow."""

from dataclasses import dataclass, replace

import numpy as np

from prospicio_cli.errors import require_within
from prospicio_cli.stats.arrays import Bools, Floats, Ints

MAX_FOLDS = 20_000  # Each costs a fit on nearly all the rows.
_NEGLIGIBLE = 1e-12


@dataclass(frozen=True, kw_only=True, eq=False)
class Folds:
    labels: tuple[str, ...]  # In order; earliest first if `ordered`.
    of_row: Ints  # (n_rows,) positions in `labels`.
    ordered: bool = False  # Chunks of time, each to be predicted from earlier ones only.
    per_repeat: int | None = None  # Each run of this many folds covers the same rows again.
    # (n_rows,): the first time fold that may learn from each row, if outcomes arrive late.
    known_from: Ints | None = None

    def take(self, rows: Ints) -> "Folds":
        known_from = None if self.known_from is None else self.known_from[rows]
        return replace(self, of_row=self.of_row[rows], known_from=known_from)

    def rows(self, chosen: Bools) -> Bools:
        """Which rows lie in the chosen folds."""
        return chosen.take(self.of_row)

    def rows_known(self, chosen: Bools, moment: int) -> Bools:
        """Those rows of the chosen folds whose outcomes the fold `moment` may learn from."""
        rows = self.rows(chosen)
        return rows if self.known_from is None else rows & (self.known_from <= moment)

    def arrivals(self, gap: int) -> Ints:
        """The first time fold that may learn from each row."""
        after_gap = self.of_row.astype(np.int64) + 1 + gap
        return after_gap if self.known_from is None else np.maximum(after_gap, self.known_from)

    def row_of_divided_group(self, groups: Ints) -> int | None:
        """A row whose group also lies in another fold of its repeat. Time may divide groups."""
        rows = np.flatnonzero((groups >= 0) & (self.of_row >= 0) & (not self.ordered))
        fold, n_folds = self.of_row[rows], len(self.labels)
        units = groups[rows].astype(np.int64) * n_folds + fold // (self.per_repeat or n_folds)
        _, first, unit = np.unique(units, return_index=True, return_inverse=True)
        apart = rows[fold[first][unit] != fold]
        return int(apart[0]) if apart.size else None

    def rows_by_fold(self) -> list[Ints]:
        return rows_by_code(self.of_row, len(self.labels))


def order_by_code(codes: Ints) -> Ints:
    """A stable argsort of codes from 0."""
    # NumPy sorts narrow integers by radix, several times faster.
    return np.argsort(codes.astype(np.min_scalar_type(codes.max(initial=0))), kind="stable")


def rows_by_code(codes: Ints, n_codes: int) -> list[Ints]:
    """For each code from 0, the rows that have it, in their order."""
    return np.split(order_by_code(codes), np.cumsum(np.bincount(codes, minlength=n_codes))[:-1])


@dataclass(frozen=True, kw_only=True, eq=False)
class Split:
    test: int  # One fold.
    _span: range  # Of the folds that it may be predicted from, but for itself and empty ones.
    _filled: Bools

    @property
    def train(self) -> Bools:
        """(n_folds,). Not kept, or many folds would take memory in proportion to their square."""
        train = np.zeros_like(self._filled)
        train[self._span.start : self._span.stop] = True
        train[self.test] = False
        return train & self._filled


def make_splits(folds: Folds, *, gap: int = 0) -> list[Split]:
    """One split for each fold that has rows, and rows that it may be predicted from.

    gap: for ordered folds, how many of the latest earlier folds to leave out.
    """
    n_folds = len(folds.labels)
    filled, size = np.bincount(folds.of_row, minlength=n_folds) > 0, folds.per_repeat or n_folds
    fix = "Merge them into fewer, or leave the folds out."
    require_within(int(filled.sum()), MAX_FOLDS, "Folds to hold out in turn", fix)
    splits, first = [], int(folds.arrivals(gap).min(initial=n_folds)) if folds.ordered else 0
    for test in (first + np.flatnonzero(filled[first:])).tolist():
        start = test - test % size
        span = range(start, max(test - gap, 0) if folds.ordered else start + size)
        if (split := Split(test=test, _span=span, _filled=filled)).train.any():
            splits.append(split)
    return splits


def merged_splits(folds: Folds, gap: int, most: int | None) -> list[tuple[Bools, Bools]]:
    """The folds to fit on and those to test, in at most so many turns for each repeat.

    Time folds that are tested together follow one another.
    """
    size, splits = len(folds.labels), make_splits(folds, gap=gap)
    turns, most = dict[tuple[int, int], tuple[Bools, Bools]](), most or len(splits)
    for place, split in enumerate(splits):
        turn = place * most // len(splits) if folds.ordered else place % most
        key = split.test // (folds.per_repeat or size), turn
        train, test = turns.setdefault(key, (np.ones(size, bool), np.zeros(size, bool)))
        train &= split.train
        test[split.test] = True
    return list(turns.values())


def discounts(used: Bools, discount: float) -> Floats:
    """What each time fold counts for: 1 for the last that is used, and less with each step back."""
    ages = (np.flatnonzero(used).max(initial=0) - np.arange(used.size)).clip(0)
    factors = discount**ages
    return np.where(factors < _NEGLIGIBLE, 0, factors)
