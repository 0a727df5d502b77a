"""What members are fitted on: features, targets, and what kind of thing the targets are."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa

from prospicio_cli.files.joins.ids import Ids
from prospicio_cli.files.tables import arrow
from prospicio_cli.files.tables.arrow import Column
from prospicio_cli.stats.arrays import Floats, Ints
from prospicio_cli.stats.base.row_weights import as_observations, combined_weights, times_exposure


@dataclass(frozen=True, kw_only=True)
class Outcome:
    response: str  # A key of RESPONSES.
    variables: tuple[str, ...]
    classes: tuple[str, ...] = ()  # For a binary response, the negative and the positive.

    @property
    def is_categorical(self) -> bool:
        return self.response in ("binary", "multiclass")

    @property
    def outputs(self) -> tuple[str, ...]:
        return self.classes if self.response == "multiclass" else self.variables


@dataclass(frozen=True, kw_only=True, eq=False)
class FeatureTable:
    """Rows without their targets: all that a member may know of the rows it predicts."""

    keys: Ids
    features: dict[str, Column]

    def __len__(self) -> int:
        return len(self.keys)

    def take(self, rows: Ints) -> "FeatureTable":
        # All columns in one call, since there may be thousands.
        taken = arrow.take(self.as_arrow(), rows).columns if self.features else []
        features = dict(zip(self.features, taken, strict=True))
        return FeatureTable(keys=self.keys.take(rows), features=features)

    def as_arrow(self) -> Any:
        """The features, as a record batch."""
        return pa.RecordBatch.from_arrays(list(self.features.values()), list(self.features))

    def only(self, names: Sequence[str]) -> "FeatureTable":
        return replace(self, features={name: self.features[name] for name in names})

    def with_numbers(self, names: Sequence[str], values: Floats) -> "FeatureTable":
        """values: (n_names, n_rows), put before the other features."""
        added = dict(zip(names, map(arrow.from_numpy, values), strict=True))
        return replace(self, features=added | self.features | added)


@dataclass(frozen=True, kw_only=True, eq=False)
class TrainingData:
    table: FeatureTable
    outcome: Outcome
    truth: Floats  # (n_variables, n_rows); a class is its position in `outcome.classes`.
    row_weights: Floats | None = None  # As the user gave them.
    row_counts: Floats | None = None
    exposures: Floats | None = None  # If so, `truth` holds rates.
    exposure_name: str = "exposure"
    weight_name: str = "weight"
    count_name: str = "row_count"
    reserved: frozenset[str] = frozenset()  # Features only for a member that names them.
    order: tuple[str, ...] = ()  # Of the columns in the user's file, which commands get back.

    @property
    def default_features(self) -> tuple[str, ...]:
        return tuple(name for name in self.table.features if name not in self.reserved)

    @property
    def weight_columns(self) -> dict[str, Floats]:
        named = {
            self.weight_name: self.row_weights,
            self.count_name: self.row_counts,
            self.exposure_name: self.exposures,
        }
        return {name: values for name, values in named.items() if values is not None}

    @property
    def sample_weights(self) -> Floats | None:
        """For an estimator, whose penalty would otherwise depend on the unit of the weights."""
        if (weights := times_exposure(self.row_weights, self.exposures)) is None:
            return self.row_counts
        combined = combined_weights(weights, self.row_counts)
        assert combined is not None
        return as_observations(combined, self.row_counts)

    def take(self, rows: Ints) -> "TrainingData":
        return replace(
            self,
            table=self.table.take(rows),
            truth=self.truth.take(rows, axis=-1),
            row_weights=None if self.row_weights is None else self.row_weights[rows],
            row_counts=None if self.row_counts is None else self.row_counts[rows],
            exposures=None if self.exposures is None else self.exposures[rows],
        )


def row_numbers(numbers: Ints) -> Ids:
    return Ids({"id": arrow.from_numpy(numbers.astype(np.int64))})


def number_table(names: Sequence[str], values: Floats) -> FeatureTable:
    """values: (n_names, n_rows). The rows are keyed by their numbers."""
    keys = row_numbers(np.arange(values.shape[-1]) + 1)
    return FeatureTable(keys=keys, features={}).with_numbers(names, values)
