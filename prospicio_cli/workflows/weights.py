"""`prospicio weights`."""

import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from prospicio_cli.ensemble.fitting.ensemble import Ensemble
from prospicio_cli.ensemble.model.hierarchy import Hierarchy
from prospicio_cli.ensemble.model.record import FitRecord
from prospicio_cli.files.fit_file import open_fit
from prospicio_cli.files.predictions.weights_at import weights_at
from prospicio_cli.files.tables.arrow import from_numpy
from prospicio_cli.files.tables.atomic import check_output
from prospicio_cli.files.tables.opening import open_source
from prospicio_cli.files.tables.source import Source
from prospicio_cli.files.tables.writer import Columns, write_table
from prospicio_cli.report.shared.wording import committee_cuts, ensemble_cuts
from prospicio_cli.report.terminal.history import history_columns, history_text
from prospicio_cli.report.terminal.hstack import coefficients_columns, hstack_text
from prospicio_cli.report.terminal.summary import fit_summary, print_json, rows_of
from prospicio_cli.report.terminal.weights import (
    INTERVAL,
    columns_text,
    cuts_columns,
    thresholds_columns,
    weights_columns,
    weights_text,
)
from prospicio_cli.settings.checks import BETWEEN_0_AND_1, only_with, refuse_if
from prospicio_cli.settings.reading import Spelling
from prospicio_cli.settings.run import Run


def run_weights(
    path: Path,
    run: Run,
    *,
    thresholds: bool,
    interval: float | None,
    coefficients: bool,
    over_time: bool,
    at: str | None,
    id_columns: tuple[str, ...],
    spelling: Spelling,
) -> None:
    BETWEEN_0_AND_1.require("interval", interval)
    ensemble = open_fit(path, run.out)
    fit, members = ensemble.record, [m for r in ensemble.record.results.values() for m in r.members]
    has_cuts = bool(committee_cuts(fit) or ensemble_cuts(fit))
    only_with(
        "--thresholds", thresholds or None, "a committee, or a binary fit with folds", has_cuts
    )
    only_with("--id", id_columns, "--at", at is not None)
    only_with("An option for text files", spelling != Spelling() or None, "--at", at is not None)
    only_with("--at", at, "an hstack fit", fit.hierarchy is not None)
    only_with("--coefficients", coefficients or None, "an hstack fit", fit.hierarchy is not None)
    refuse_if(at is not None and coefficients, "--at and --coefficients exclude each other.")
    only_with("--over-time", over_time or None, "a fit on time folds", fit.has_history)
    refuse_if(
        over_time and (thresholds or interval is not None), "--over-time has no cuts or interval."
    )
    has_draws = any(member.quantiles for member in members)
    only_with("--interval", interval, "a fit by hstack, --bag or --method bayes", has_draws)
    if at is not None:
        _write_weights_at(ensemble, run, open_source(at, spelling), interval, id_columns)
        return
    hierarchy, level = fit.hierarchy, interval or INTERVAL
    if hierarchy and coefficients:
        columns = _coefficients(fit, hierarchy, level)
    elif over_time:
        columns = history_columns(fit)
    else:
        columns = thresholds_columns(fit) if thresholds else weights_columns(fit, level)
    if run.out or not (run.json or sys.stdout.isatty()):
        write_table(run.out, [columns])
    elif not run.json and (thresholds or coefficients or over_time):
        print(columns_text(columns))
    elif not run.json and hierarchy:
        print(hstack_text(fit, hierarchy, level))
    elif not run.json:
        print(weights_text(fit, level), *history_text(fit), sep="\n\n")
    if run.json:
        summary = fit_summary(fit)
        if coefficients:
            summary["coefficients"] = rows_of(columns)
        elif thresholds and ensemble_cuts(fit):
            summary["cuts"] = rows_of(cuts_columns(fit))
        if fit.has_history:
            summary["weights_over_time"] = rows_of(history_columns(fit))
        print_json(summary)


def _coefficients(fit: FitRecord, hierarchy: Hierarchy, level: float) -> Columns:
    sampled = {row.member for row in hierarchy.coefficients}
    free = [member in sampled for member in fit.members]
    draws = hierarchy.unpacked()[free, : 1 + len(hierarchy.coding.terms)]
    bounds = np.quantile(draws, [(1 - level) / 2, (1 + level) / 2], axis=2)
    return coefficients_columns(hierarchy, bounds.reshape(2, -1))


def _write_weights_at(
    ensemble: Ensemble,
    run: Run,
    source: Source,
    interval: float | None,
    id_columns: tuple[str, ...],
) -> None:
    run.require_room_for_table()
    check_output(run.out, source.paths())
    written = 0

    def batches() -> Iterator[Columns]:
        nonlocal written
        for ids, weights in weights_at(ensemble, source, id_columns, interval, run.journal):
            written += len(ids)
            yield [*ids.parts.items(), *((name, from_numpy(own)) for name, own in weights.items())]

    write_table(run.out, batches())
    if run.json:
        print_json({"rows": written, "warnings": run.journal.warnings})
