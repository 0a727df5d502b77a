"""A stored fit's weights for new rows: which set each row gets, and which gaps matter."""

import logging
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from prospicio_cli.ensemble.model.combiner import Combiner
from prospicio_cli.ensemble.model.record import Fit
from prospicio_cli.errors import InputError, listed
from prospicio_cli.files.predictions.gaps import find_gaps, find_predicted
from prospicio_cli.files.predictions.new_rows import NewRows
from prospicio_cli.stats.arrays import Bools, Floats, Ints
from prospicio_cli.stats.folds.folds import rows_by_code

log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Part:
    """The entries of one batch that share a set of weights."""

    label: str
    variable: int
    rows: Ints | slice


class MustReadAllMembersError(Exception):
    """Whether a row is predicted at all depends on members that were not read."""


class StoredWeights:
    def __init__(self, fit: Fit, *, equal: bool) -> None:
        self.fit = fit
        self.is_regression = fit.options.method == "linear" and not equal
        self._weights = {
            label: {m.name: 1.0 if equal else m.weight for m in result.members if equal or m.weight}
            for label, result in fit.results.items()
        }

    def needed(self) -> list[str]:
        """The members that have weight somewhere."""
        return [m for m in self.fit.members if any(m in own for own in self._weights.values())]

    def combiner(self, label: str, members: Sequence[str]) -> Combiner:
        result = self.fit.results[label]
        weights = np.array([self._weights[label].get(member, 0.0) for member in members])
        # Weights that already sum to 1 are used to the bit, as stored.
        if not self.is_regression and abs(weights.sum() - 1) > 1e-12:
            weights /= weights.sum()
        cuts = None
        if self.fit.options.method == "committee":
            stored = {member.name: member.thresholds or {} for member in result.members}
            table = [[stored.get(m, {}).get(name) for m in members] for name in self.fit.variables]
            cuts = np.array(table, dtype=np.float64)
        return Combiner(
            method=self.fit.options.method,
            weights=weights,
            eligible=weights != 0,
            cuts=cuts,
            intercept=result.intercept if self.is_regression else None,
        )

    def parts(self, batch: NewRows) -> list[Part]:
        variables = range(len(self.fit.variables))
        if batch.by is None:
            labels = self.fit.variables if self.fit.by_variable else [""] * len(variables)
            pairs = zip(labels, variables, strict=True)
            return [Part(label, v, slice(None)) for label, v in pairs if label in self._weights]
        codes, names = batch.by
        parts = []
        for label, rows in zip(["", *names], rows_by_code(codes + 1, len(names) + 1), strict=True):
            if rows.size and label not in self._weights:
                matrix = batch.matrix
                raise InputError(
                    f"{matrix.pieces[0].frame.source.name}: {matrix.rows.describe(rows[0])} has "
                    f"{self.fit.layout.by} {label!r}, and the fit has weights only for "
                    f"{listed(self._weights)}.",
                    fix="Leave such rows out with --where, or fit without --by.",
                )
            parts += [Part(label, variable, rows) for variable in variables if rows.size]
        return parts

    def gaps(self, batch: NewRows) -> tuple[Bools, Bools] | None:
        """The gaps that matter, (n_variables, n_members, n_rows), and the entries predicted."""
        values, members = batch.matrix.values, batch.matrix.placement.members
        if (gaps := find_gaps(values, len(self.fit.variables))) is None:
            return None
        predicted = find_predicted(values, len(gaps))
        if len(members) < len(self.fit.members) and not predicted.all():
            raise MustReadAllMembersError
        needed = np.zeros(gaps.shape, dtype=bool)
        for part in self.parts(batch):
            used = np.array([member in self._weights[part.label] for member in members])
            needed[part.variable][:, part.rows] = used[:, None]
        return gaps & needed & predicted[:, None], predicted

    def drop_members_with_gaps(self, batches: Iterable[NewRows]) -> None:
        lacking: set[tuple[str, str]] = set()
        for batch in batches:
            members = batch.matrix.placement.members
            for gaps, _ in filter(None, [self.gaps(batch)]):
                for part in self.parts(batch):
                    absent = gaps[part.variable][:, part.rows].any(axis=1)
                    lacking.update((part.label, members[m]) for m in np.flatnonzero(absent))
        for label, member in lacking:
            del self._weights[label][member]
        if not all(self._weights.values()):
            raise InputError("Every member with weight has gaps.", fix="Use --missing rescale.")
        if lacking:
            names = listed(sorted({member for _, member in lacking}))
            log.warning("Left out for their gaps, with the other weights rescaled: %s.", names)

    def of_members(self, by_row: Floats, members: Sequence[str]) -> Floats:
        """Every member's weights in each row, as those of `members` less any that were dropped."""
        used = np.array([member in self._weights[""] for member in members])
        by_row = by_row[[self.fit.members.index(member) for member in members]] * used[:, None]
        with np.errstate(invalid="ignore"):
            by_row /= by_row.sum(axis=0)
        return np.asarray(np.nan_to_num(by_row))
