"""Parts of the data with the members' predictions for them, and the ways to divide a part."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise

import numpy as np

from prospicio_cli.errors import InputError
from prospicio_cli.files.predictions.gaps import Group
from prospicio_cli.files.raw_data.table import Table
from prospicio_cli.settings.oof import DEFAULT_FOLDS
from prospicio_cli.stats.arrays import Ints
from prospicio_cli.stats.folds.folds import Folds
from prospicio_cli.stats.folds.making import RowSplit, row_splits

_MOST_SLICES = 100
_GOLDEN_RATIO = (1 + 5**0.5) / 2


@dataclass(frozen=True, kw_only=True, eq=False)
class Part:
    rows: Ints  # Of the whole table, in order.
    groups: list[Group]  # One, unless --by makes more.
    folds: Folds | None = None  # Over `rows`: those on which the members predicted them.
    table: Table | None = None  # For new rows, which are in no other table.
    origin: object = field(default_factory=object)  # Shared with the parts that are taken from it.

    def take(self, rows: Ints) -> "Part":
        groups = []
        for group in self.groups:
            own = np.flatnonzero(np.isin(group.rows, rows, kind="table"))
            if own.size:
                groups.append(replace(group, data=group.data.take(own), rows=group.rows[own]))
        folds = self.folds and self.folds.take(np.searchsorted(self.rows, rows))
        return Part(rows=rows, groups=groups, folds=folds, origin=self.origin)

    def with_folds(self, folds: Folds) -> "Part":
        def refolded(group: Group) -> Group:
            own = folds.take(np.searchsorted(self.rows, group.rows))
            return replace(group, data=replace(group.data, folds=own))

        return replace(self, groups=list(map(refolded, self.groups)), folds=folds, origin=object())

    def trial(self, split: RowSplit) -> "Trial":
        return Trial(split.label, lambda: self.take(split.train), lambda: self.take(split.test))


@dataclass(frozen=True, eq=False)
class Trial:
    """A combiner is fitted on one part and checked on another. Parts are copied when needed."""

    label: str
    fitting: Callable[[], Part]
    checking: Callable[[], Part]


@dataclass(frozen=True, kw_only=True, eq=False)
class Divider:
    """Makes every new split, so that groups and time order hold at each level."""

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
                fix="Choose another --scheme.",
            )
        ends = [0]
        for position, wanted in enumerate(np.cumsum(fractions)[:-1], 1):
            nearest = int(np.abs(reached - wanted).argmin()) + 1
            ends.append(min(max(nearest, ends[-1] + gap + 1), position * (gap + 1) + spare))
        bounds = pairwise([*ends, order.size + gap])
        return [rows[np.isin(folds.of_row, order[start : end - gap])] for start, end in bounds]
