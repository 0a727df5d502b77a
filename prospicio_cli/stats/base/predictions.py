"""The one in-memory shape: rows by members by outputs, with what is known about each row."""

from dataclasses import dataclass, replace

import numpy as np

from prospicio_cli.stats.arrays import Bools, Counts, Floats, Ints, any_along
from prospicio_cli.stats.base.covariates import Covariates, take_covariates
from prospicio_cli.stats.base.responses import Response
from prospicio_cli.stats.base.revisions import Revisions
from prospicio_cli.stats.base.row_weights import as_observations
from prospicio_cli.stats.folds.folds import Folds


@dataclass(frozen=True, kw_only=True, eq=False)
class Predictions:
    """An output is a response, or a class or quantile level of the only response.

    An entry is one row of one response. Entries that are not `present` hold harmless numbers.
    """

    response: Response
    members: tuple[str, ...]
    variables: tuple[str, ...]  # The responses' names.
    outputs: tuple[str, ...]
    values: Floats  # (n_outputs, n_members, n_rows): each column of a file stays contiguous.
    truth: Floats  # (n_variables, n_rows); a class is its position in `outputs`.
    present: Bools  # (n_variables, n_rows)
    row_weights: Floats | None = None  # (n_rows,), times any row counts. Only their ratios matter.
    row_counts: Floats | None = None  # (n_rows,): how many independent rows each stands for.
    exposures: Floats | None = None  # (n_rows,): `truth` is a rate over these. They weigh rows too.
    folds: Folds | None = None
    groups: Ints | None = None  # (n_rows,) codes of rows that belong together.
    origins: Ints | None = None  # (n_rows,) codes that the repeats of one id share.
    covariates: Covariates = ()
    # (n_variables, n_members, n_rows). In these gaps `values` holds the others' consensus.
    absent: Bools | None = None
    revisions: Revisions | None = None  # `truth` is the latest version.

    @classmethod
    def without_truth(
        cls,
        response: Response,
        members: tuple[str, ...],
        variables: tuple[str, ...],
        outputs: tuple[str, ...],
        values: Floats,
    ) -> "Predictions":
        """New rows, which are only to be combined."""
        shape = len(variables), values.shape[-1]
        return cls(
            response=response,
            members=members,
            variables=variables,
            outputs=outputs,
            values=values,
            truth=np.broadcast_to(np.nan, shape),
            present=np.broadcast_to(True, shape),
        )

    @property
    def n_rows(self) -> int:
        return int(self.values.shape[-1])

    @property
    def width(self) -> int:
        """Outputs per response."""
        return len(self.outputs) // len(self.variables)

    def outputs_of(self, variable: int) -> slice:
        return slice(variable * self.width, (variable + 1) * self.width)

    def predicted(self, variable: int, rows: slice | Ints) -> Floats:
        """(width, n_members, n_chosen_rows)"""
        values = self.values[self.outputs_of(variable)]
        return values[..., rows] if isinstance(rows, slice) else take_rows(values, rows)

    def as_given(self, variable: int, rows: slice | Ints) -> Floats:
        """`predicted`, with NaN where a member is absent."""
        values = self.predicted(variable, rows)
        if self.absent is None:
            return values
        return np.where(self.absent[variable][:, rows], np.nan, values)

    @property
    def are_tariffs(self) -> bool:
        """Whether the members predict rates or mean amounts, with very noisy outcomes."""
        return self.response.power is not None or self.exposures is not None

    def without_exposure_weights(self) -> "Predictions":
        """For a density of the totals, in which each row is one observation, however long."""
        if self.exposures is None or self.row_weights is None:
            return self
        weights = self.row_weights / np.where(self.exposures > 0, self.exposures, 1)
        return replace(self, row_weights=weights)

    @property
    def has_late_outcomes(self) -> bool:
        return self.folds is not None and self.folds.known_from is not None

    def as_known_at(self, moment: int) -> "Predictions":
        """With no trace of the outcomes, or the versions, that this time fold could not know."""
        if self.folds is None or self.folds.known_from is None:
            return self
        present = self.present & (self.folds.known_from <= moment)
        truth = self.revisions.truth_at(moment) if self.revisions else self.truth
        return replace(self, present=present, truth=np.where(present, truth, 0))

    def weigh(self, admitted: Counts, rows: slice | Ints = slice(None)) -> Floats:
        """The weight of each entry of a mask whose last axis is `rows`."""
        if self.row_weights is None:
            return admitted.astype(np.float64)
        return admitted * self.row_weights[rows]

    def n_repeats(self, rows: Bools | slice | Ints = slice(None)) -> int:
        """How many repeats of the folds these rows come from."""
        if self.folds is None or not self.folds.per_repeat:
            return 1
        return max(np.unique(self.folds.of_row[rows] // self.folds.per_repeat).size, 1)

    def observations(self, admitted: Bools) -> Floats:
        """How many observations each entry of a mask is to a likelihood. Repeats add none."""
        used = any_along(admitted, 0)
        each = used.astype(np.float64)
        if self.row_weights is not None:
            each = as_observations(self.weigh(used), self.row_counts)
        return admitted * each / self.n_repeats(used)

    def take(self, rows: Ints) -> "Predictions":
        return replace(
            self,
            values=take_rows(self.values, rows),
            truth=self.truth.take(rows, axis=-1),
            present=self.present.take(rows, axis=-1),
            row_weights=None if self.row_weights is None else self.row_weights[rows],
            row_counts=None if self.row_counts is None else self.row_counts[rows],
            exposures=None if self.exposures is None else self.exposures[rows],
            groups=None if self.groups is None else self.groups[rows],
            origins=None if self.origins is None else self.origins[rows],
            folds=self.folds and self.folds.take(rows),
            covariates=take_covariates(self.covariates, rows),
            absent=None if self.absent is None else self.absent.take(rows, axis=-1),
            revisions=self.revisions and self.revisions.take(rows),
        )

    def with_members(self, kept: Bools) -> "Predictions":
        if kept.all():
            return self
        members = tuple(name for name, keep in zip(self.members, kept, strict=True) if keep)
        absent = None if self.absent is None else self.absent[:, kept]
        values = self.values.compress(kept, axis=1)
        return replace(self, members=members, values=values, absent=absent)

    def with_variable(self, variable: int) -> "Predictions":
        one, outputs = slice(variable, variable + 1), self.outputs_of(variable)
        return replace(
            self,
            variables=self.variables[one],
            outputs=self.outputs[outputs],
            values=self.values[outputs],
            truth=self.truth[one],
            present=self.present[one],
            absent=None if self.absent is None else self.absent[one],
        )


def take_rows(values: Floats, rows: Ints) -> Floats:
    """`values[..., rows]` with the rows still contiguous."""
    if values.flags.c_contiguous:
        return values.take(rows, axis=-1)
    # `take` would first copy the whole of a strided array.
    return np.ascontiguousarray(values[..., rows])


def find_gaps(values: Floats, n_variables: int) -> Bools | None:
    """(n_variables, n_members, n_rows), or None if there are none."""
    if not np.isnan(values.min(initial=0)):
        return None
    return any_along(np.isnan(values).reshape(n_variables, -1, *values.shape[1:]), 1)


def find_predicted(values: Floats, n_variables: int) -> Bools:
    """The entries that some member predicts, (n_variables, n_rows)."""
    return any_along(~np.isnan(values).reshape(n_variables, -1, values.shape[-1]), 1)


def find_extremes(values: Floats) -> tuple[Floats, Floats]:
    """Each series' lowest and highest value, ignoring gaps; (n_outputs, n_members) each."""
    return np.fmin.reduce(values, axis=-1), np.fmax.reduce(values, axis=-1)
