"""Predictions with their targets, before any gap is settled."""

from collections.abc import Sequence
from dataclasses import dataclass

from prospicio_cli.ensemble.model.training import LabelledPredictions
from prospicio_cli.files.predictions.matrix import Matrix
from prospicio_cli.files.values.classes import default_positive
from prospicio_cli.files.values.targets import Targets
from prospicio_cli.stats.arrays import Floats, Ints


@dataclass(frozen=True, kw_only=True, eq=False)
class PredictionsAsRead(LabelledPredictions):
    """Predictions as read: gaps are still NaN, and a row without a fold has -1."""

    score_by: tuple[Ints, list[str]] | None  # As `by` is.
    matrix: Matrix
    targets: Targets | None
    group_labels: Sequence[str]
    fold_source: str  # The table that gave the folds.

    def extremes(self) -> tuple[Floats, Floats]:
        return self.matrix.extremes

    def place(self, row: int) -> str:
        return self.matrix.place(row)

    def class_words(self) -> tuple[str, ...]:
        if self.classes != ("0", "1") or self.targets is None or self.targets.are_numbers:
            return ()
        positive = default_positive(labels := self.targets.labels)
        return tuple(sorted(labels, key=lambda label: label == positive)) if positive else ()
