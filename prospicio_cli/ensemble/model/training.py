"""What an ensemble is fitted on, and its subsets that each get weights of their own."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from prospicio_cli.ensemble.model.record import ReadOptions
from prospicio_cli.errors import InputError
from prospicio_cli.settings.naming import option
from prospicio_cli.settings.reading import Layout
from prospicio_cli.stats.arrays import Bools, Floats, Ints
from prospicio_cli.stats.base.labels import natural_order
from prospicio_cli.stats.base.predictions import Predictions, find_extremes
from prospicio_cli.stats.comparison.entries import ScoredEntries
from prospicio_cli.stats.folds.folds import rows_by_code
from prospicio_cli.stats.scores.cells import Cells, Scorer
from prospicio_cli.stats.scores.metrics import Metric


@dataclass(frozen=True, kw_only=True, eq=False)
class Subset:
    """The rows of one value of `by`, or one response, or else everything."""

    label: str | None
    data: Predictions
    # Where it lies in the whole.
    rows: Ints
    variables: slice
    members: Ints

    @property
    def where(self) -> str:
        """For messages."""
        return "" if self.label is None else f" in group {self.label!r}"

    @property
    def outputs(self) -> slice:
        return slice(self.variables.start * self.data.width, self.variables.stop * self.data.width)


@dataclass(frozen=True, kw_only=True, eq=False)
class LabelledPredictions:
    """Predictions, with what a fit records about them."""

    data: Predictions
    classes: tuple[str, ...]
    layout: Layout
    by: tuple[Ints, list[str]] | None  # Each row's position in the labels of a column; -1 if none.

    @property
    def by_variable(self) -> bool:
        return self.layout.by is not None and self.by is None

    def extremes(self) -> tuple[Floats, Floats]:
        return find_extremes(self.data.values)

    def class_words(self) -> tuple[str, ...]:
        return ()

    def place(self, row: int) -> str:
        """Names a row, for a message."""
        return f"row {row + 1}"

    def subsets(self) -> Iterator[Subset]:
        """Each is copied only when it is reached."""
        data = self.data
        every = Subset(
            label=None,
            data=data,
            rows=np.arange(data.n_rows),
            variables=slice(0, len(data.variables)),
            members=np.arange(len(data.members)),
        )
        if self.by is not None:
            for label, rows in rows_by_label(*self.by):
                yield replace(every, label=label, data=data.take(rows), rows=rows)
        elif self.by_variable:
            for v, name in enumerate(data.variables):
                one = data.with_variable(v)
                yield replace(every, label=name, data=one, variables=slice(v, v + 1))
        else:
            yield every


@dataclass(frozen=True, kw_only=True, eq=False)
class Training:
    whole: LabelledPredictions  # It may have gaps.
    subsets: Callable[[], Iterator[Subset]]  # Without gaps.
    reading: ReadOptions = field(default_factory=ReadOptions)
    is_response_named: bool = False  # By the user.
    listed_cells: Bools | None = None  # (n_variables, n_folds): those that count.
    scores: Floats | None = None  # (n_variables, n_folds, n_members), in place of the metric's.

    def __post_init__(self) -> None:
        data = self.whole.data
        if self.auto_cells and (data.response.is_log_density or not data.folds):
            raise InputError(
                f"{option('cells', 'auto')} needs a target and folds.",
                fix=f"Leave {option('cells')} out.",
            )
        if self.scores is not None and self.whole.by is not None:
            raise InputError(
                f"{option('scores')} has no score for each group of {option('by')}.",
                fix=f"Use {option('metric')} instead.",
            )

    @property
    def auto_cells(self) -> bool:
        return self.reading.cells == "auto"

    def cells(self, subset: Subset) -> Cells:
        listed = None if self.listed_cells is None else self.listed_cells[subset.variables]
        return Cells(subset.data, listed, self.auto_cells)

    def scorer(self, subset: Subset, cells: Cells, metric: Metric) -> Scorer:
        scores = None if self.scores is None else self.scores[subset.variables][..., subset.members]
        return Scorer(cells, metric, scores)


def rows_by_label(codes: Ints, labels: Sequence[str]) -> list[tuple[str, Ints]]:
    """The labels that have rows, in order. codes: each row's position in them, or -1."""
    pairs = zip(labels, rows_by_code(codes + 1, len(labels) + 1)[1:], strict=True)
    return sorted((pair for pair in pairs if pair[1].size), key=lambda pair: natural_order(pair[0]))


def sections(
    entries: ScoredEntries, by: tuple[Ints, list[str]] | None
) -> Iterator[tuple[str, ScoredEntries]]:
    """The entries of each label, or without labels of each response, where there are any."""
    if by is None:
        found = ((name, entries.with_variable(v)) for v, name in enumerate(entries.data.variables))
    else:
        found = ((label, entries.take(rows)) for label, rows in rows_by_label(*by))
    return ((label, own) for label, own in found if own.n_rows)
