"""Applies an ensemble to rows whose outcomes are known, to see how it and its members do."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from prospicio_cli.ensemble.fitting.applying import combine
from prospicio_cli.ensemble.fitting.ensemble import Ensemble
from prospicio_cli.ensemble.model.training import Subset, Training
from prospicio_cli.errors import InputError, listed
from prospicio_cli.journal import Journal
from prospicio_cli.settings.naming import option
from prospicio_cli.stats.arrays import Floats, Ints
from prospicio_cli.stats.base.predictions import Predictions
from prospicio_cli.stats.diagnostics.member_errors import ScoredEntries


@dataclass(frozen=True, eq=False)
class _Stretch:
    """The entries of one response in one subset, shaped as in `ScoredEntries`."""

    rows: Ints
    predicted: list[Floats]
    ensemble: Floats
    truth: Floats


def scored_entries(
    ensemble: Ensemble, training: Training, order: Sequence[str], journal: Journal
) -> tuple[ScoredEntries, int]:
    """Every entry that the ensemble predicts, with the members in this order; and their rows."""
    data = training.whole.data
    members = tuple(member for member in order if member in data.members)
    stretches = [
        stretch
        for subset in training.subsets()
        for stretch in _stretches(ensemble, subset, training, members, journal)
    ]
    if not any(stretch.rows.size for stretch in stretches):
        raise InputError("The fit predicts none of these rows.", fix="Check the files.")
    rows = _joined([stretch.rows for stretch in stretches])
    clusters = rows if len(data.variables) > 1 else None
    if data.groups is not None:
        clusters = data.groups[rows]
    elif data.folds and data.folds.ordered:
        clusters = data.folds.of_row[rows]
    by_member = zip(*(stretch.predicted for stretch in stretches), strict=True)
    entries = ScoredEntries(
        response=data.response,
        members=members,
        predicted=[_joined(own) for own in by_member],
        ensemble=_joined([stretch.ensemble for stretch in stretches]),
        truth=_joined([stretch.truth for stretch in stretches]),
        weights=data.weigh(np.ones(rows.size, dtype=bool), rows),
        clusters=clusters,
    )
    return entries, int(np.count_nonzero(np.bincount(rows)))


def _joined(arrays: Sequence[NDArray[Any]]) -> NDArray[Any]:
    """Most fits have one stretch, which is as large as the files and need not be copied."""
    return arrays[0] if len(arrays) == 1 else np.concatenate(arrays, axis=-1)


def _stretches(
    ensemble: Ensemble,
    subset: Subset,
    training: Training,
    members: tuple[str, ...],
    journal: Journal,
) -> Iterator[_Stretch]:
    if (combiner := ensemble.combiners.get(subset.label or "")) is None:
        journal.warn(f"The fit has no weights for group {subset.label!r}, so it is left out.")
        return
    data = _under_fitted_names(subset.data, ensemble.record.variables)
    if absent := [name for name in combiner.used if name not in data.members]:
        raise InputError(
            f"The fit needs {listed(absent)}{subset.where}, and the predictions have only "
            f"{listed(data.members)}.",
            fix="Give each as a column or as NAME=PATH, and use "
            f"{option('missing', 'drop-rows')} for gaps.",
        )
    combiner.check(data.covariates, journal)
    blends, admitted = combine(combiner, data), training.cells(subset).whole.admitted
    for variable in range(len(data.variables)):
        own_blend = blends[data.outputs_of(variable)]
        counts = admitted[variable] & ~np.isnan(own_blend[0])
        kept = slice(None) if counts.all() else np.flatnonzero(counts)
        own = dict(zip(data.members, data.predicted(variable, kept).swapaxes(0, 1), strict=True))
        lacking = np.broadcast_to(np.nan, (data.width, int(counts.sum())))
        predicted = [own.get(member, lacking) for member in members]
        yield _Stretch(subset.rows[kept], predicted, own_blend[:, kept], data.truth[variable, kept])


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
