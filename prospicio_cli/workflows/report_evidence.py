"""Applies a fit to predictions whose outcomes are known, for `report`."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from prospicio_cli.ensemble.model.record import Fit
from prospicio_cli.errors import InputError, listed
from prospicio_cli.files.predictions.gaps import Group
from prospicio_cli.files.predictions.reader import Dataset, read_predictions
from prospicio_cli.files.roles.inputs import Inputs
from prospicio_cli.files.roles.roles import (
    COVARIATE_ROLES,
    FOLD_ROLES,
    ROLES,
    find_column,
    named_for,
)
from prospicio_cli.files.tables.atomic import check_output
from prospicio_cli.files.tables.names import file_names, head_and_tail, names_in_fit, split_argument
from prospicio_cli.report.shared.content import MOST_COLUMNS, Evidence, has_fitted_loss
from prospicio_cli.report.shared.wording import ranked
from prospicio_cli.settings import Layout, Reading, Scoring, only_with
from prospicio_cli.stats.arrays import Floats, Ints
from prospicio_cli.stats.base.responses import BINARY, LPD
from prospicio_cli.stats.diagnostics.calibration import calibrate
from prospicio_cli.stats.diagnostics.member_errors import Entries, compare, error_correlations
from prospicio_cli.workflows.applying import response_of_files
from prospicio_cli.workflows.stored_weights import StoredWeights
from prospicio_cli.workflows.training import Training, TrainingFiles
from prospicio_cli.workflows.varying_weights import Weigher

log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class _Part:
    """The entries of one response in one group, shaped as in `Entries`."""

    rows: Ints
    predicted: list[Floats]
    ensemble: Floats
    truth: Floats


def gather_evidence(fit: Fit, reading: Reading, cells: str | None, out: Path) -> Evidence:
    only_with("--by", reading.layout.by, "a fit made with it", bool(fit.groups))
    only_with("--covariates", reading.covariates, "an hstack fit", bool(fit.hierarchy))
    given = Inputs(reading)
    same_files = {source.sha256() for source in given.predictions} <= {f.sha256 for f in fit.inputs}
    if same_files and not cells and fit.reading.cells == "file":
        log.warning("The fit used a file of cells. Without --cells, every cell counts here.")
    cells = cells or ("auto" if same_files and fit.reading.cells == "auto" else None)
    inputs = TrainingFiles(_as_when_fitting(fit, reading, given, same_files), Scoring(cells=cells))
    check_output(out, inputs.paths())
    dataset = read_predictions(inputs)
    entries, n_rows = _entries(fit, dataset, Training(inputs, dataset))
    comparison, members = compare(entries), entries.members
    predicts = np.flatnonzero(~np.isnan(comparison.excess)).tolist()
    best, compared = min(predicts, key=comparison.excess.__getitem__), predicts[:MOST_COLUMNS]
    # Further conditions can only choose among the fitted rows.
    among_fitted = same_files and set(fit.reading.where) <= set(inputs.reading.where)
    return Evidence(
        files=tuple(Path(source.name).name for source in inputs.predictions),
        n_rows=n_rows,
        n_variables=len(dataset.data.variables),
        were_fitted=among_fitted or has_fitted_loss(fit, comparison.loss),
        loss_name=entries.response.loss.name,
        loss=comparison.loss,
        excess={members[m]: (comparison.excess[m], comparison.standard_error[m]) for m in predicts},
        clustered_by=dataset.layout.group or dataset.layout.time_fold,
        best=members[best],
        correlated=tuple(members[m] for m in compared),
        correlations=error_correlations(entries, compared),
        calibration=calibrate(entries, best),
        outputs=dataset.data.outputs,
    )


def _as_when_fitting(fit: Fit, reading: Reading, given: Inputs, same_files: bool) -> Reading:
    """The options, completed from the fit. Its choices of rows hold only for its own files."""
    response, members = response_of_files(fit, reading), [m.name for m in fit.overall.members]
    changes: dict[str, Any] = {"layout": _layout(fit, reading.layout, given)}
    changes |= {"lpd": True} if response is LPD else {"response": response.name}
    if response is BINARY and fit.classes not in ((), ("0", "1")):
        changes["positive"] = reading.positive or fit.classes[-1]
    names = names_in_fit(reading.paths, members)
    if names != file_names(reading.paths) and not given.is_one_table:
        paths = (split_argument(argument)[1] for argument in reading.paths)
        changes["paths"] = tuple(f"{name}={path}" for name, path in zip(names, paths, strict=True))
    if same_files:
        for name in ("where", "use", "drop", "missing", "folds_per_repeat"):
            changes[name] = getattr(reading, name) or getattr(fit.reading, name)
    elif not reading.use:
        columns = [column for source in given.predictions for column in source.columns]
        offered = {*names, *columns, *(head_and_tail(column)[0] for column in columns)}
        present = tuple(member for member in members if member in offered)
        changes["use"] = present if len(present) > 1 else ()
    return replace(reading, **changes)


def _layout(fit: Fit, asked: Layout, given: Inputs) -> Layout:
    """The fit's columns, where these files have them or the weights depend on them."""
    changes: dict[str, Any] = {}
    for role in ROLES:
        names = named_for(fit.layout, role)
        sources = [given.truth] if role == "target" and given.truth else given.sources
        found = all(any(find_column(name, s.columns) for s in sources) for name in names)
        settled = any(named_for(asked, r) for r in (FOLD_ROLES if role in FOLD_ROLES else [role]))
        if not settled and (found or role in ("by", *COVARIATE_ROLES)):
            changes[role] = getattr(fit.layout, role)
    if not asked.classes and asked.class_prefix is None:
        changes |= {"classes": fit.layout.classes, "class_prefix": fit.layout.class_prefix}
    return replace(asked, **changes)


def _entries(fit: Fit, dataset: Dataset, training: Training) -> tuple[Entries, int]:
    """Every entry that the fit predicts, with the members heaviest first; and the rows' number."""
    data = dataset.data
    members = tuple(member.name for member in ranked(fit.overall) if member.name in data.members)
    parts = [
        part
        for group in training.groups()
        for part in _parts(fit, dataset, training, group, members)
    ]
    if not any(part.rows.size for part in parts):
        raise InputError("The fit predicts none of these rows.", fix="Check the files.")
    rows = _joined([part.rows for part in parts])
    clusters = rows if len(data.variables) > 1 else None
    if data.groups is not None:
        clusters = data.groups[rows]
    elif data.folds and data.folds.ordered:
        clusters = data.folds.of_row[rows]
    entries = Entries(
        response=data.response,
        members=members,
        predicted=[_joined(own) for own in zip(*(part.predicted for part in parts), strict=True)],
        ensemble=_joined([part.ensemble for part in parts]),
        truth=_joined([part.truth for part in parts]),
        weights=data.weigh(np.ones(rows.size, dtype=bool), rows),
        clusters=clusters,
    )
    return entries, int(np.count_nonzero(np.bincount(rows)))


def _joined(arrays: Sequence[NDArray[Any]]) -> NDArray[Any]:
    """Most fits have one part, which is as large as the files and need not be copied."""
    return arrays[0] if len(arrays) == 1 else np.concatenate(arrays, axis=-1)


def _parts(
    fit: Fit, dataset: Dataset, training: Training, group: Group, members: tuple[str, ...]
) -> Iterator[_Part]:
    data, result = group.data, fit.results.get(group.label or "")
    if result is None:
        log.warning("The fit has no weights for group %r, so it is left out.", group.label)
        return
    shares = {member.name: member.weight for member in result.members if member.weight}
    if absent := [name for name in shares if name not in data.members]:
        where = "" if group.label is None else f" in group {group.label!r}"
        raise InputError(
            f"The fit needs {listed(absent)}{where}, and the predictions have only "
            f"{listed(data.members)}.",
            fix="Give each as a column or as NAME=PATH, and use --missing drop-rows for gaps.",
        )
    combiner = StoredWeights(fit, equal=False).combiner(group.label or "", data.members)
    admitted = training.cells(group).whole.admitted
    if fit.hierarchy:
        may_drop = training.files.reading.missing == "drop-rows"
        combiner = replace(combiner, weights=_row_weights(fit, dataset, group, may_drop))
    for variable, name in enumerate(data.variables):
        values = data.predicted(variable, slice(None))
        ensemble = combiner.combine(values, data.response, _position(fit, name))
        counts = admitted[variable] & ~np.isnan(ensemble[0])
        kept = slice(None) if counts.all() else np.flatnonzero(counts)
        own = dict(zip(data.members, data.predicted(variable, kept).swapaxes(0, 1), strict=True))
        lacking = np.broadcast_to(np.nan, (data.width, int(counts.sum())))
        predicted = [own.get(member, lacking) for member in members]
        yield _Part(group.rows[kept], predicted, ensemble[:, kept], data.truth[variable, kept])


def _row_weights(fit: Fit, dataset: Dataset, group: Group, may_drop: bool) -> Floats:
    """(n_members, n_rows) of the group; NaN in rows dropped for lack of a covariate."""
    wanted = np.isin(np.arange(dataset.data.n_rows), group.rows)
    (weights,) = Weigher(fit)(dataset.matrix.rows, dataset.files, wanted, may_drop=may_drop)
    fitted = dict(zip((m.name for m in fit.overall.members), weights[:, group.rows], strict=True))
    return np.stack([fitted.get(name, np.zeros(group.rows.size)) for name in group.data.members])


def _position(fit: Fit, variable: str) -> int:
    """A single response may go by another name in these files."""
    if len(fit.variables) > 1 and variable not in fit.variables:
        raise InputError(
            f"The fit has no response {variable!r}; it has {listed(fit.variables)}.",
            fix="Name the responses with --target.",
        )
    return fit.variables.index(variable) if len(fit.variables) > 1 else 0
