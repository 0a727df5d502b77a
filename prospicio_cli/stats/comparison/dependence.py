"""Which entries may err together, and the standard errors that follow from it.

A statistic is given by its influences, (n_statistics, n_entries): what each entry adds to its
error. They sum to 0. For a mean, an influence is the entry's share of the weight times its value
less the mean.
"""

from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any

import numpy as np

from prospicio_cli.stats.arrays import Bools, Floats, Ints
from prospicio_cli.stats.base.predictions import Predictions
from prospicio_cli.stats.comparison.autocorrelation import autocorrelation_time
from prospicio_cli.stats.folds.making import dense

_LIKELY, _CLEAR = 2.0, 3.5  # In standard deviations.


@dataclass(frozen=True, eq=False)
class Clusters:
    """Sets of entries, numbered from 0 with none empty."""

    codes: Ints | None  # None if each entry is alone.
    weights: Floats  # Of each cluster.
    counts: Floats | None = None  # How many independent ones each stands for.

    @classmethod
    def of(cls, codes: Ints | None, weights: Floats, counts: Floats | None = None) -> "Clusters":
        if codes is None:
            return cls(None, weights, counts)
        sizes = np.bincount(codes)
        codes = codes if sizes.all() else (np.cumsum(sizes > 0) - 1)[codes]
        own_counts = None if counts is None else np.bincount(codes, counts) / sizes[sizes > 0]
        return cls(codes, np.asarray(np.bincount(codes, weights), np.float64), own_counts)

    @cached_property
    def size(self) -> float:
        return self.weights.size if self.counts is None else float(self.counts.sum())

    @cached_property
    def effective_size(self) -> float:
        """Fewer than there are, if some weigh more than others (Kish 1965)."""
        shares = self.weights / self.weights.sum()
        return 1 / float(shares @ (shares if self.counts is None else shares / self.counts))

    def sums(self, influences: Floats) -> Floats:
        if self.codes is None:
            return influences
        return np.array([np.bincount(self.codes, own) for own in influences], dtype=np.float64)

    def variance(self, influences: Floats) -> Floats:
        return self.variance_of_sums(self.sums(influences))

    def variance_of_sums(self, sums: Floats) -> Floats:
        squares = np.vecdot(sums, sums if self.counts is None else sums / self.counts)
        return np.asarray(squares * (self.size / (self.size - 1) if self.size > 1 else np.nan))


@dataclass(frozen=True, kw_only=True, eq=False)
class Dependence:
    """Arrays are (n_entries,), and codes count from 0."""

    weights: Floats  # Above zero.
    rows: Ints | None = None  # Shared by a row's responses, and by the repeats of an id.
    counts: Floats | None = None
    repeats: int = 1  # How often each row comes, where `rows` and `groups` cannot tell.
    groups: Ints | None = None
    periods: Ints | None = None  # In order of time.
    folds: Ints | None = None  # They count only if they clearly differ.

    @classmethod
    def of(
        cls, data: Predictions, rows: Ints | slice, weights: Floats, periods: Ints | None = None
    ) -> "Dependence":
        """rows: each entry's. periods: of each of the data's rows, if not its time folds."""

        def at(values: Any) -> Any:
            return None if values is None else values[rows]

        if data.folds and data.folds.ordered:
            periods = data.folds.of_row
        shared = np.arange(data.n_rows) if len(data.variables) > 1 else None
        is_joined = data.groups is not None or data.origins is not None
        return cls(
            weights=weights,
            rows=at(shared if data.origins is None else data.origins),
            counts=at(data.row_counts),
            repeats=1 if is_joined else data.n_repeats(rows),
            groups=at(data.groups),
            periods=at(periods),
            folds=at(data.folds.of_row) if data.folds and periods is None else None,
        )

    def take(self, entries: Ints | Bools | slice) -> "Dependence":
        own = {one.name: getattr(self, one.name) for one in fields(self)}
        taken: Any = {k: v[entries] for k, v in own.items() if isinstance(v, np.ndarray)}
        return replace(self, **taken)

    def as_given(self) -> "Dependence":
        """For describing given rows: their folds say nothing, nor does one group or period."""

        def if_several(codes: Ints | None) -> Ints | None:
            return None if codes is None or not codes.size or not np.ptp(codes) else codes

        groups, periods = if_several(self.groups), if_several(self.periods)
        return replace(self, groups=groups, periods=periods, folds=None)

    @property
    def description(self) -> str:
        """Completes "errors by ..."."""
        units = {"group": self.groups, "period": self.periods}
        return " and ".join(name for name, codes in units.items() if codes is not None) or "row"

    @cached_property
    def shares(self) -> Floats:
        return np.asarray(self.weights / self.weights.sum())

    @cached_property
    def units(self) -> Clusters:
        """What a bootstrap draws: whole groups, else periods, else rows."""
        whole = self.periods if self.groups is None else self.groups
        return self._rows if whole is None else Clusters.of(whole, self.weights)

    def errors(self, influences: Floats) -> tuple[Floats, Floats]:
        """Each statistic's standard error, NaN if there is one cluster; and degrees of freedom."""
        with np.errstate(over="ignore", invalid="ignore"):
            variance, degrees = self._variance(influences)
        return np.sqrt(variance), np.broadcast_to(degrees, variance.shape).clip(1)

    def _variance(self, influences: Floats) -> tuple[Floats, Floats]:
        if self.periods is None:
            variance = self.units.variance(influences) * self.repeats
            degrees = np.array(self.units.effective_size / self.repeats - 1)
            return self._with_shifted_folds(influences, variance, degrees)
        sums, n_periods = self._periods.sums(influences), self._periods.size
        variance, degrees = self._periods.variance_of_sums(sums), np.array(1.0)
        if n_periods > 1:
            by_row = self._rows.variance(influences)
            have_effects = _exceeds(variance, by_row, n_periods - 1, _LIKELY)
            time = autocorrelation_time(np.nan_to_num(sums), have_effects)
            variance *= (n_periods - 1) / (n_periods / time - 1)
            # The time is itself estimated, which costs up to half of the degrees of freedom.
            degrees = (self._periods.effective_size / time - 1) / np.minimum(time, 2)
        if self.groups is None:
            return variance, degrees
        by_group = self.units.variance(influences)
        both = by_group + variance - self._groups_in_periods.variance(influences)
        total = np.maximum(both, np.maximum(by_group, variance))
        group_degrees = max(self.units.effective_size - 1, 1)
        return total, np.where(by_group > variance, group_degrees, degrees)

    def _with_shifted_folds(
        self, influences: Floats, variance: Floats, degrees: Floats
    ) -> tuple[Floats, Floats]:
        """Folds that are sites or batches make their rows dependent, with no column to say so."""
        if self.folds is None or not 1 < self._folds.size < self.units.size:
            return variance, degrees
        by_fold = self._folds.variance(influences) * self.repeats
        freedom = self._folds.effective_size / self.repeats - 1
        are_shifted = _exceeds(by_fold, variance, freedom, _CLEAR)
        return np.where(are_shifted, by_fold, variance), np.where(are_shifted, freedom, degrees)

    @cached_property
    def _rows(self) -> Clusters:
        return Clusters.of(self.rows, self.weights, self.counts)

    @cached_property
    def _periods(self) -> Clusters:
        return Clusters.of(self.periods, self.weights)

    @cached_property
    def _folds(self) -> Clusters:
        return Clusters.of(self.folds, self.weights)

    @cached_property
    def _groups_in_periods(self) -> Clusters:
        assert self.groups is not None
        assert self.periods is not None
        pairs = self.groups.astype(np.int64) * (int(self.periods.max()) + 1) + self.periods
        return Clusters.of(dense(pairs), self.weights)


def _exceeds(by_cluster: Floats, within: Floats, degrees: float, by: float) -> Bools:
    """Whether clusters differ by so many standard deviations more than their entries explain."""
    return by_cluster > within * (1 + by * float(np.sqrt(2 / max(degrees, 1))))
