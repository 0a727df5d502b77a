"""Applies an ensemble to new rows: which combiner each row gets, and which gaps matter."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from prospicio_cli.ensemble.fitting.applying import apply
from prospicio_cli.ensemble.fitting.ensemble import Ensemble
from prospicio_cli.ensemble.fitting.familiarity import Remark, compare_with_fit, report_unfamiliar
from prospicio_cli.ensemble.model.combiner import Combiner, MemberPredictions
from prospicio_cli.ensemble.model.gaps import refuse_gaps
from prospicio_cli.ensemble.model.training import LabelledPredictions, Subset
from prospicio_cli.errors import InputError, counted, listed
from prospicio_cli.journal import Journal
from prospicio_cli.settings.naming import option
from prospicio_cli.settings.reading import Missing
from prospicio_cli.stats.arrays import Bools, Floats, Ints, any_along
from prospicio_cli.stats.base.predictions import Predictions, find_gaps, find_predicted

_NEWCOMERS = {
    "joined": "New since the fit, and taken to be of ordinary skill",
    "unused": "New since the fit, and used only where no member with weight predicts",
}


@dataclass(frozen=True, kw_only=True, eq=False)
class NewPredictions(LabelledPredictions, ABC):
    """Rows to combine. They have no targets, and NaN in their gaps."""

    def are_empty(self) -> Bools:
        """For each row, whether no member predicts anything."""
        return np.asarray(np.isnan(self.data.values).all(axis=(0, 1)))

    @abstractmethod
    def gap_error(self, gaps: Bools) -> InputError:
        """gaps: (n_variables, n_members, n_rows), of members that have weight."""


class MustReadAllMembersError(Exception):
    """Whether a row is predicted at all depends on members that were not read."""


class Predictor:
    def __init__(self, ensemble: Ensemble, missing: Missing | None, journal: Journal) -> None:
        if missing in ("rescale", "drop-members") and not ensemble.has_shares:
            raise InputError(
                f"{option('missing', missing)} needs weights that sum to 1, unlike those of "
                f"a fit by {ensemble.method.name}.",
                fix=f"Use {option('missing', 'drop-rows')}, or fill the gaps.",
            )
        self._ensemble, self._missing, self._journal = ensemble, missing, journal
        self._dropped: set[tuple[str | None, str]] = set()  # (subset's label, member)

    def drop_members_with_gaps(self, batches: Iterable[NewPredictions]) -> None:
        """Looks through all the rows. From then on, those members count as absent from each."""
        lacking: set[tuple[str | None, str]] = set()
        for new in batches:
            if (found := self._gaps(new)) is None:
                continue
            for subset, _ in subsets_with_combiners(self._ensemble, new):
                absent = found[0][subset.variables][..., subset.rows].any(axis=(0, 2))
                lacking.update((subset.label, new.data.members[m]) for m in np.flatnonzero(absent))
        for label, _ in lacking:
            if all((label, member) in lacking for member in self._combiner(label).used):
                raise InputError(
                    "Every member with weight has gaps.", fix=f"Use {option('missing', 'rescale')}."
                )
        if lacking:
            names = listed(sorted({member for _, member in lacking}))
            self._journal.warn(
                f"Left out for their gaps, with the other weights rescaled: {names}."
            )
        self._dropped = lacking

    def apply(
        self,
        new: NewPredictions,
        formula: Callable[[str, Combiner, MemberPredictions], Floats],
        size: int,
    ) -> tuple[Floats, Bools, Counter[Remark]]:
        """The formula's statistics, (size, n_outputs, n_rows); the rows that have them; and
        counts of what was noticed, to add up for `conclude`.
        """
        remarks = compare_with_fit(self._ensemble.record, new.data, set(self._ensemble.used))
        kept = self._kept(new, remarks)
        results = np.full((size, len(new.data.outputs), kept.size), np.nan)
        for subset, combiner in subsets_with_combiners(self._ensemble, new):
            data, rows = subset.data, subset.rows
            if not (own := kept[rows]).all():
                data, rows = data.take(np.flatnonzero(own)), rows[own]
            for position, member in enumerate(data.members if self._dropped else ()):
                if (subset.label, member) in self._dropped:
                    data.values[:, position] = np.nan
            if rows.size:
                combiner = self._with_newcomers(combiner, data, remarks)
                combiner.check(data.covariates, self._journal)
                where = slice(None) if rows.size == kept.size else rows
                results[:, subset.outputs][..., where] = apply(
                    combiner, data, partial(formula, subset.label or "")
                )
        return results, kept, remarks

    def conclude(self, remarks: Counter[Remark], *, assumes_lpd: bool) -> None:
        report_unfamiliar(self._ensemble.record, remarks, self._journal, assumes_lpd=assumes_lpd)
        if n_rows := remarks["rescaled", ""]:
            absent = (name for name in self._ensemble.used if remarks["absent", name])
            self._journal.warn(
                f"Rescaled the weights in {counted(n_rows, 'row')}, for lack of {listed(absent)}."
            )
        for remark, words in _NEWCOMERS.items():
            if names := sorted(name for kind, name in remarks if kind == remark):
                self._journal.warn(f"{words}: {listed(names)}.")

    def _with_newcomers(
        self, combiner: Combiner, data: Predictions, remarks: Counter[Remark]
    ) -> Combiner:
        if self._missing != "rescale" or self._ensemble.record.lacks_members:
            return combiner
        unknown = (m for m, name in enumerate(data.members) if name not in combiner.weights)
        newcomers = [data.members[m] for m in unknown if not np.isnan(data.values[:, m]).all()]
        joined = combiner.joined_by(newcomers) if newcomers else combiner
        remarks.update(("unused" if joined is combiner else "joined", name) for name in newcomers)
        return joined

    def _combiner(self, label: str | None) -> Combiner:
        return self._ensemble.combiners[label or ""]

    def _kept(self, new: NewPredictions, remarks: Counter[Remark]) -> Bools:
        kept = np.ones(new.data.n_rows, dtype=bool)
        if (found := self._gaps(new)) is not None:
            gaps, predicted = found
            kept = any_along(predicted, 0)
            if self._missing == "drop-rows":
                kept &= ~gaps.any(axis=(0, 1))
            elif self._missing == "rescale":
                remarks["rescaled", ""] = int(gaps.any(axis=(0, 1)).sum())
                absent = np.flatnonzero(gaps.any(axis=(0, 2))).tolist()
                remarks.update(("absent", new.data.members[member]) for member in absent)
            elif gaps.any() and self._missing is None:
                raise new.gap_error(gaps)
        for covariate in new.data.covariates:
            lacking = np.isnan(covariate.values) & kept
            refuse_gaps(
                lacking,
                "covariate",
                covariate.place,
                self._missing,
                is_label=covariate.labels is not None,
            )
            kept &= ~lacking
        return kept

    def _gaps(self, new: NewPredictions) -> tuple[Bools, Bools] | None:
        """The gaps that matter, (n_variables, n_members, n_rows), and the entries predicted."""
        data = new.data
        if (gaps := find_gaps(data.values, len(data.variables))) is None:
            return None
        predicted = find_predicted(data.values, len(gaps))
        if len(data.members) < len(self._ensemble.record.members) and not predicted.all():
            raise MustReadAllMembersError
        needed = np.zeros(gaps.shape, dtype=bool)
        for subset, combiner in subsets_with_combiners(self._ensemble, new):
            needed[subset.variables][..., subset.rows] = np.isin(data.members, combiner.used)[
                :, None
            ]
        return gaps & needed & predicted[:, None], predicted


def subsets_with_combiners(
    ensemble: Ensemble, new: NewPredictions
) -> Iterator[tuple[Subset, Combiner]]:
    """A response without weights is passed over, and a row without them is refused."""
    if new.by is not None:
        require_weights(ensemble, *new.by, new.place, excused=new.are_empty())
    for subset in new.subsets():
        if combiner := ensemble.combiners.get(subset.label or ""):
            yield subset, combiner


def require_weights(
    ensemble: Ensemble,
    codes: Ints,
    labels: Sequence[str],
    place: Callable[[int], str],
    excused: Bools | bool = False,
) -> None:
    """codes: each row's position in the labels of `by`, or -1."""
    spelt = [*labels, ""]
    if not (
        known := np.array([label in ensemble.combiners for label in spelt])[codes] | excused
    ).all():
        row = int(known.argmin())
        raise InputError(
            f"{place(row)} has {ensemble.record.layout.by} {spelt[codes[row]]!r}, and the fit has "
            f"weights only for {listed(ensemble.combiners)}.",
            fix=f"Leave such rows out with {option('where')}, or fit without {option('by')}.",
        )
