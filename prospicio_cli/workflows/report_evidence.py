"""Reads predictions whose outcomes are known as a fit read its own, for `report`."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from prospicio_cli.ensemble.fitting.ensemble import Ensemble
from prospicio_cli.ensemble.fitting.evidence import scored_entries
from prospicio_cli.ensemble.model.record import FitRecord
from prospicio_cli.files.predictions.training import TrainingInputs, read_training
from prospicio_cli.files.roles.inputs import Inputs
from prospicio_cli.files.roles.roles import (
    COVARIATE_ROLES,
    FOLD_ROLES,
    ROLES,
    find_column,
    named_for,
)
from prospicio_cli.files.tables.atomic import check_output
from prospicio_cli.files.tables.names import head_and_tail
from prospicio_cli.journal import Journal
from prospicio_cli.report.shared.content import MOST_COLUMNS, Evidence, has_fitted_loss
from prospicio_cli.report.shared.wording import ranked
from prospicio_cli.settings.checks import only_with
from prospicio_cli.settings.reading import InputOptions, Layout, Scoring
from prospicio_cli.stats.diagnostics.calibration import calibrate
from prospicio_cli.stats.diagnostics.member_errors import compare, error_correlations


def gather_evidence(
    ensemble: Ensemble, reading: InputOptions, cells: str | None, out: Path, journal: Journal
) -> Evidence:
    fit = ensemble.record
    only_with("--by", reading.layout.by, "a fit made with it", bool(fit.groups))
    only_with("--covariates", reading.covariates, "an hstack fit", bool(fit.hierarchy))
    given = Inputs(reading, journal, fitted_members=fit.members)
    same_files = {source.sha256() for source in given.predictions} <= {f.sha256 for f in fit.inputs}
    if same_files and not cells and fit.reading.cells == "file":
        journal.warn("The fit used a file of cells. Without --cells, every cell counts here.")
    cells = cells or ("auto" if same_files and fit.reading.cells == "auto" else None)
    inputs = TrainingInputs(
        _as_when_fitting(ensemble, reading, given, same_files),
        Scoring(cells=cells),
        journal,
        fitted_members=fit.members,
    )
    check_output(out, inputs.paths())
    training, _ = read_training(inputs, ensemble)
    dataset, heaviest_first = training.whole, [member.name for member in ranked(fit.overall)]
    entries, n_rows = scored_entries(ensemble, training, heaviest_first, journal)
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


def _as_when_fitting(
    ensemble: Ensemble, reading: InputOptions, given: Inputs, same_files: bool
) -> InputOptions:
    """The options, completed from the fit. Its choices of rows hold only for its own files."""
    fit, response = ensemble.record, ensemble.response_for(reading.response, lpd=reading.lpd)
    members = fit.members
    changes: dict[str, Any] = {"layout": _layout(fit, reading.layout, given)}
    changes |= {"lpd": True} if response.is_log_density else {"response": response.name}
    if response.is_binary and fit.classes not in ((), ("0", "1")):
        changes["positive"] = reading.positive or fit.classes[-1]
    if same_files:
        for name in ("where", "use", "drop", "missing", "folds_per_repeat"):
            changes[name] = getattr(reading, name) or getattr(fit.reading, name)
    elif not reading.use:
        columns = [column for source in given.predictions for column in source.columns]
        offered = {*given.names, *columns, *(head_and_tail(column)[0] for column in columns)}
        present = tuple(member for member in members if member in offered)
        changes["use"] = present if len(present) > 1 else ()
    return replace(reading, **changes)


def _layout(fit: FitRecord, asked: Layout, given: Inputs) -> Layout:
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
