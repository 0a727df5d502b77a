"""Which entries may err together, and the standard errors that follow from it.

A statistic is given by one term for each entry. For a mean that is the entry's value times its
share of the weight. For any other it is the entry's influence: what it adds to the error.
"""

from collections.abc import Iterable
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any

import numpy as np

from prospicio_cli.stats.arrays import Bools, Floats, Ints
from prospicio_cli.stats.base.predictions import Predictions
from prospicio_cli.stats.comparison.autocorrelation import autocorrelation_time
from prospicio_cli.stats.comparison.clusters import Clusters
from prospicio_cli.stats.folds.making import dense

_LIKELY, _CLEAR = 2.0, 3.5  # In standard deviations.


@dataclass(frozen=True, eq=False)
class Estimates:
    """Each is (n_statistics,)."""

    totals: Floats
    errors: Floats  # NaN if there is only one cluster.
    degrees: Floats  # Of freedom, of the errors.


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
        return next(
            self._clusters[kind] for kind in ("group", "period", "row") if kind in self._clusters
        )

    def estimates(self, blocks: Iterable[tuple[slice, Floats]]) -> Estimates:
        """blocks: some entries, with their terms (n_statistics, n_entries). They cover all."""
        totals: dict[str, Floats] = {}
        overall = np.zeros(1)
        with np.errstate(over="ignore", invalid="ignore"):
            for entries, terms in blocks:
                totals = totals or {
                    kind: own.blank(len(terms)) for kind, own in self._clusters.items()
                }
                overall = overall + terms.sum(axis=1)
                for kind, clusters in self._clusters.items():
                    clusters.add(totals[kind], terms, entries)
            by = {kind: own.variance(totals[kind], overall) for kind, own in self._clusters.items()}
            if periods := self._clusters.get("period"):
                variance, degrees = self._over_time(by, periods.centred(totals["period"], overall))
            else:
                variance, degrees = self._without_time(by)
        return Estimates(
            overall, np.sqrt(variance), np.broadcast_to(degrees, variance.shape).clip(1)
        )

    def errors(self, terms: Floats) -> Floats:
        return self.estimates([(slice(None), terms)]).errors

    def _without_time(self, by: dict[str, Floats]) -> tuple[Floats, Floats]:
        """Folds that are sites or batches make their rows dependent, with no column to say so."""
        variance = by["group" if "group" in by else "row"] * self.repeats
        degrees = np.array(self.units.effective_size / self.repeats - 1)
        if (folds := self._clusters.get("fold")) is None or not 1 < folds.size < self.units.size:
            return variance, degrees
        by_fold, freedom = by["fold"] * self.repeats, folds.effective_size / self.repeats - 1
        are_shifted = _exceeds(by_fold, variance, freedom, _CLEAR)
        return np.where(are_shifted, by_fold, variance), np.where(are_shifted, freedom, degrees)

    def _over_time(self, by: dict[str, Floats], series: Floats) -> tuple[Floats, Floats]:
        variance, degrees, periods = by["period"], np.array(1.0), self._clusters["period"]
        if periods.size > 1:
            have_effects = _exceeds(variance, by["row"], periods.size - 1, _LIKELY)
            time = autocorrelation_time(np.nan_to_num(series), have_effects)
            variance = variance * (periods.size - 1) / (periods.size / time - 1)
            # The time is itself estimated, which costs up to half of the degrees of freedom.
            degrees = (periods.effective_size / time - 1) / np.minimum(time, 2)
        if "group" not in by:
            return variance, degrees
        both = np.maximum(by["group"] + variance - by["both"], np.maximum(by["group"], variance))
        return both, np.where(by["group"] > variance, self.units.effective_size - 1, degrees)

    @cached_property
    def _clusters(self) -> dict[str, Clusters]:
        codes = {"group": self.groups, "period": self.periods, "fold": self.folds}
        if self.groups is not None and self.periods is not None:
            pairs = self.groups.astype(np.int64) * (int(self.periods.max()) + 1) + self.periods
            codes["both"] = dense(pairs)
        found = {
            kind: Clusters.of(own, self.shares) for kind, own in codes.items() if own is not None
        }
        if self.groups is None or self.periods is not None:
            found["row"] = Clusters.of(self.rows, self.shares, self.counts)
        return found


def _exceeds(by_cluster: Floats, within: Floats, degrees: float, by: float) -> Bools:
    """Whether clusters differ by so many standard deviations more than their entries explain."""
    return by_cluster > within * (1 + by * float(np.sqrt(2 / max(degrees, 1))))
