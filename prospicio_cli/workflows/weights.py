"""`prospicio weights`."""

import sys
from pathlib import Path

from prospicio_cli.files.atomic import check_output
from prospicio_cli.files.fit_file import load_fit
from prospicio_cli.files.writer import write_table
from prospicio_cli.report.summary import fit_summary, print_json
from prospicio_cli.report.weights import (
    columns_text,
    thresholds_columns,
    weights_columns,
    weights_text,
)
from prospicio_cli.settings import Run, only_with


def run_weights(path: Path, run: Run, *, thresholds: bool = False) -> None:
    check_output(run.out, [path])
    fit = load_fit(path)
    only_with("--thresholds", thresholds or None, "a committee", fit.options.method == "committee")
    columns = thresholds_columns(fit) if thresholds else weights_columns(fit)
    if run.out or not (run.json or sys.stdout.isatty()):
        write_table(run.out, [columns])
    elif not run.json:
        print(columns_text(columns) if thresholds else weights_text(fit))
    if run.json:
        print_json(fit_summary(fit))
