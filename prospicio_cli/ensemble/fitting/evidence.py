"""Applies an ensemble to rows whose outcomes are known, to see how it and its members do."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from prospicio_cli.ensemble.fitting.applying import combine
from prospicio_cli.ensemble.fitting.ensemble import Ensemble
from prospicio_cli.ensemble.model.held_out import HeldOutRows
from prospicio_cli.ensemble.model.record import FitRecord
from prospicio_cli.ensemble.model.training import Subset, Training
from prospicio_cli.errors import InputError, listed
from prospicio_cli.journal import Journal
from prospicio_cli.settings.naming import option
from prospicio_cli.settings.picker import MemberPicker
from prospicio_cli.stats.arrays import Floats, any_along
from prospicio_cli.stats.base.predictions import Predictions
from prospicio_cli.stats.comparison.entries import ScoredEntries


def scored_entries(
    training: Training, ensemble: Ensemble | None, journal: Journal
) -> ScoredEntries:
    """Every entry that the ensemble predicts, or without one that the members do."""
    data, members = training.whole.data, set[str]()
    found, rescales = HeldOutRows.blank(data), training.reading.missing == "rescale"
    for subset in training.subsets():
        admitted = training.cells(subset).whole.admitted
        if ensemble is None:
            found.counted[subset.variables, subset.rows] = admitted
        elif (blend := _blend(ensemble, subset, rescales, journal)) is not None:
            counted = admitted & ~np.isnan(blend[:: data.width])
            found.include(HeldOutRows(blend, counted), subset.variables, subset.rows)
        members.update(subset.data.members)
    if not found.counted.any():
        who = "The fit predicts" if ensemble else "The members predict"
        raise InputError(f"{who} none of the rows that count.", fix="Check the files.")
    entries = found.entries(data, members)
    return replace(entries, blend=found.blend if ensemble else None, is_held_out=False)


def were_fitted(record: FitRecord, entries: ScoredEntries, *, is_known: bool) -> bool | None:
    """Whether the fit learned from some of these rows; None if there is no telling.

    is_known: their files say that it did.
    """
    loss, fitted = entries.ensemble_loss, record.overall.loss
    is_same_loss = fitted is not None and math.isclose(loss, fitted, rel_tol=1e-9)
    if is_known or (is_same_loss and entries.n_rows == record.overall.rows_used):
        return True
    sketch = record.fitted_rows
    return sketch.is_among(entries.data, any_along(entries.counted, 0)) if sketch else None


def _blend(ensemble: Ensemble, subset: Subset, rescales: bool, journal: Journal) -> Floats | None:
    label = subset.label if ensemble.record.groups else None
    if (combiner := ensemble.combiners.get(label or "")) is None:
        journal.warn(f"The fit has no weights for group {subset.label!r}, so it is left out.")
        return None
    data = _under_fitted_names(subset.data, ensemble.record.variables)
    absent = [name for name in combiner.used if name not in data.members]
    if rescales and combiner.has_shares and not set(combiner.weights).isdisjoint(data.members):
        # The fit's own choice of members holds for those that it never met, too.
        reading = ensemble.record.reading
        picker = MemberPicker(reading.use, reading.drop)
        data = data.with_members(
            np.array([m in combiner.weights or picker.picks(m) for m in data.members])
        )
        newcomers = [name for name in data.members if name not in combiner.weights]
        if newcomers and not ensemble.record.lacks_members:
            combiner = combiner.joined_by(newcomers)
        data = _with_absent(data, absent)
    elif absent:
        raise InputError(
            f"The fit needs {listed(absent)}{subset.where}, and the predictions have only "
            f"{listed(data.members)}.",
            fix=f"Give each as a column or as NAME=PATH, and check {option('use')} and "
            f"{option('drop')}. Use {option('missing', 'drop-rows')} for gaps.",
        )
    combiner.check(data.covariates, journal)
    return combine(combiner, data)


def _with_absent(data: Predictions, members: Sequence[str]) -> Predictions:
    """With these members too, which predict nothing."""
    if not members:
        return data
    given = np.concatenate([data.as_given(v, slice(None)) for v in range(len(data.variables))])
    values = np.pad(given, ((0, 0), (0, len(members)), (0, 0)), constant_values=np.nan)
    return replace(data, members=(*data.members, *members), values=values, absent=None)


def _under_fitted_names(data: Predictions, fitted: tuple[str, ...]) -> Predictions:
    """A single response may go by another name in these rows."""
    if len(fitted) == 1:
        return replace(data, variables=fitted * len(data.variables))
    if unknown := [name for name in data.variables if name not in fitted]:
        raise InputError(
            f"The fit has no response {listed(unknown)}; it has {listed(fitted)}.",
            fix=f"Name the responses with {option('target')}.",
        )
    return data
