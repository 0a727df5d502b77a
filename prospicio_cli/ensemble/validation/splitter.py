"""Makes every new split, so that groups and time order hold at each level."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from prospicio_cli.errors import InputError
from prospicio_cli.settings.naming import option
from prospicio_cli.settings.oof import DEFAULT_FOLDS
from prospicio_cli.stats.arrays import Ints
from prospicio_cli.stats.folds.folds import Folds
from prospicio_cli.stats.folds.making import RowSplit, row_splits

_MOST_SLICES = 100
_GOLDEN_RATIO = (1 + 5**0.5) / 2


@dataclass(frozen=True, kw_only=True, eq=False)
class Splitter:
    folds: Folds | None  # Over all rows, as given.
    groups: Ints | None
    deal: Callable[[int, tuple[int, ...], Ints], Folds]  # Keeps groups whole.
    gap: int
    seed: int
    inner_folds: int | None

    @property
    def is_ordered(self) -> bool:
        return bool(self.folds and self.folds.ordered)

    def units(self, rows: Ints) -> int:
        return rows.size if self.groups is None else np.unique(self.groups[rows]).size

    def new_folds(self, rows: Ints, k: int | None, stream: int) -> Folds:
        """stream: keeps the draws of different levels apart."""
        if self.folds and self.is_ordered:
            return self.folds.take(rows)
        return self.deal(
            k or max(min(DEFAULT_FOLDS, self.units(rows)), 2), (self.seed, stream), rows
        )

    def splits(self, folds: Folds, rows: Ints, prefix: str = "") -> list[RowSplit]:
        return row_splits(folds, rows, gap=self.gap, prefix=prefix)

    def shares(self, rows: Ints, fractions: Sequence[float]) -> list[Ints]:
        """The rows in parts of about these sizes. With time folds, earliest first, a gap apart."""
        folds = self.new_folds(rows, min(_MOST_SLICES, max(self.units(rows), 2)), stream=3)
        sizes = np.bincount(folds.of_row)
        order = np.flatnonzero(sizes)
        if not folds.ordered:  # A rare class lies in neighbouring slices, so scatter them.
            order = order[np.argsort(order * _GOLDEN_RATIO % 1)]
        gap, reached = self.gap * folds.ordered, np.cumsum(sizes[order]) / rows.size
        spare = order.size - len(fractions) - gap * (len(fractions) - 1)
        if spare < 0:
            raise InputError(
                f"There are too few {'time folds' if folds.ordered else 'rows or groups'} to make "
                f"{len(fractions)} parts.",
                fix=f"Choose another {option('scheme')}.",
            )
        ends = [0]
        for position, wanted in enumerate(np.cumsum(fractions)[:-1], 1):
            nearest = int(np.abs(reached - wanted).argmin()) + 1
            ends.append(min(max(nearest, ends[-1] + gap + 1), position * (gap + 1) + spare))
        bounds = pairwise([*ends, order.size + gap])
        return [rows[np.isin(folds.of_row, order[start : end - gap])] for start, end in bounds]
