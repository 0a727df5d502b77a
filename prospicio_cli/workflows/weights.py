"""`prospicio weights`."""

import sys
from pathlib import Path

import numpy as np

from prospicio_cli.ensemble.model.hierarchy import Hierarchy
from prospicio_cli.ensemble.model.record import Fit
from prospicio_cli.files.fit_file import open_fit
from prospicio_cli.files.tables.writer import Columns, write_table
from prospicio_cli.report.terminal.hstack import coefficients_columns, hstack_summary, hstack_text
from prospicio_cli.report.terminal.summary import fit_summary, print_json
from prospicio_cli.report.terminal.weights import (
    INTERVAL,
    columns_text,
    thresholds_columns,
    weights_columns,
    weights_text,
)
from prospicio_cli.settings import Run, Spelling, only_with, refuse_if
from prospicio_cli.workflows.weights_at import write_weights_at


def run_weights(
    path: Path,
    run: Run,
    *,
    thresholds: bool,
    interval: float | None,
    coefficients: bool,
    at: str | None,
    id_columns: tuple[str, ...],
    spelling: Spelling,
) -> None:
    fit = open_fit(path, run.out)
    only_with("--thresholds", thresholds or None, "a committee", fit.options.method == "committee")
    only_with("--id", id_columns, "--at", at is not None)
    only_with("An option for text files", spelling != Spelling() or None, "--at", at is not None)
    only_with("--at", at, "an hstack fit", fit.hierarchy is not None)
    only_with("--coefficients", coefficients or None, "an hstack fit", fit.hierarchy is not None)
    refuse_if(at is not None and coefficients, "--at and --coefficients exclude each other.")
    has_draws = bool(fit.hierarchy or fit.options.bag or fit.options.method == "bayes")
    only_with("--interval", interval, "a fit by hstack, --bag or --method bayes", has_draws)
    if at is not None:
        write_weights_at(fit, run, at, interval, id_columns, spelling)
        return
    hierarchy, level = fit.hierarchy, interval or INTERVAL
    if hierarchy and coefficients:
        columns = _coefficients(fit, hierarchy, level)
    else:
        columns = thresholds_columns(fit) if thresholds else weights_columns(fit, level)
    if run.out or not (run.json or sys.stdout.isatty()):
        write_table(run.out, [columns])
    elif not run.json and (thresholds or coefficients):
        print(columns_text(columns))
    elif not run.json:
        print(hstack_text(fit, hierarchy, level) if hierarchy else weights_text(fit, level))
    if run.json:
        summary = hstack_summary(fit, hierarchy) if hierarchy else fit_summary(fit)
        if coefficients:
            rows = zip(*(column.to_pylist() for _, column in columns), strict=True)
            summary["coefficients"] = [dict(zip(dict(columns), row, strict=True)) for row in rows]
        print_json(summary)


def _coefficients(fit: Fit, hierarchy: Hierarchy, level: float) -> Columns:
    sampled = {row.member for row in hierarchy.coefficients}
    free = [member in sampled for member in fit.members]
    draws = hierarchy.unpacked()[free, : 1 + len(hierarchy.coding.terms)]
    bounds = np.quantile(draws, [(1 - level) / 2, (1 + level) / 2], axis=2)
    return coefficients_columns(hierarchy, bounds.reshape(2, -1))
