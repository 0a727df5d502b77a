"""`prospicio weights`."""

import sys
from pathlib import Path

from prospicio_cli.files.fit_file import open_fit
from prospicio_cli.files.writer import write_table
from prospicio_cli.report.summary import fit_summary, print_json
from prospicio_cli.report.weights import (
    INTERVAL,
    columns_text,
    thresholds_columns,
    weights_columns,
    weights_text,
)
from prospicio_cli.settings import Run, Spelling, only_with
from prospicio_cli.workflows.varying_weights import run_varying_weights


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
    if fit.hierarchy:
        run_varying_weights(
            fit,
            run,
            at=at,
            interval=interval,
            coefficients=coefficients,
            id_columns=id_columns,
            spelling=spelling,
        )
        return
    has_draws = fit.options.bag is not None or fit.options.method == "bayes"
    only_with("--interval", interval, "a fit by hstack, --bag or --method bayes", has_draws)
    level = interval or INTERVAL
    columns = thresholds_columns(fit) if thresholds else weights_columns(fit, level)
    if run.out or not (run.json or sys.stdout.isatty()):
        write_table(run.out, [columns])
    elif not run.json:
        print(columns_text(columns) if thresholds else weights_text(fit, level))
    if run.json:
        print_json(fit_summary(fit))
