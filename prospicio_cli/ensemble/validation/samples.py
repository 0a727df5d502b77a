"""Some of the rows with the members' predictions for them, and trials made of two such samples."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np

from prospicio_cli.ensemble.model.training import Subset
from prospicio_cli.stats.arrays import Ints
from prospicio_cli.stats.folds.folds import Folds, Split
from prospicio_cli.stats.folds.making import RowSplit


@dataclass(frozen=True, kw_only=True, eq=False)
class Sample:
    rows: Ints  # Of the whole table, in order.
    subsets: list[Subset]  # One, unless `by` makes more.
    folds: Folds | None = None  # Over `rows`: those on which the members predicted them.
    origin: object = field(
        default_factory=object
    )  # Shared with the samples that are taken from it.

    def take(self, rows: Ints) -> "Sample":
        subsets = []
        for subset in self.subsets:
            own = np.flatnonzero(np.isin(subset.rows, rows, kind="table"))
            if own.size:
                subsets.append(replace(subset, data=subset.data.take(own), rows=subset.rows[own]))
        folds = self.folds and self.folds.take(np.searchsorted(self.rows, rows))
        return Sample(rows=rows, subsets=subsets, folds=folds, origin=self.origin)

    def with_folds(self, folds: Folds) -> "Sample":
        def refolded(subset: Subset) -> Subset:
            own = folds.take(np.searchsorted(self.rows, subset.rows))
            return replace(subset, data=replace(subset.data, folds=own))

        return replace(
            self, subsets=list(map(refolded, self.subsets)), folds=folds, origin=object()
        )

    def as_known_at(self, moment: int) -> "Sample":
        if not any(subset.data.revisions for subset in self.subsets):
            return self
        subsets = [replace(one, data=one.data.as_known_at(moment)) for one in self.subsets]
        return replace(self, subsets=subsets, origin=object())

    def trial(self, split: RowSplit) -> "Trial":
        def fitting() -> Sample:
            known = self.take(split.train)
            return known if split.of_folds is None else known.as_known_at(split.of_folds.test)

        turn = (lambda: self, split.of_folds) if split.of_folds else None
        return Trial(split.label, fitting, lambda: self.take(split.test), turn)


@dataclass(frozen=True, eq=False)
class Trial:
    """A combiner is fitted on one sample and checked on another. They are copied when needed."""

    label: str
    fitting: Callable[[], Sample]
    checking: Callable[[], Sample]
    # The sample of which it is one fold, if any. Such trials share their work, and need no copy.
    turn: tuple[Callable[[], Sample], Split] | None = None
