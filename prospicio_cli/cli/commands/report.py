"""`report`."""

from dataclasses import replace

from prospicio_cli.cli.options.reading import CellsOption, CovariatesOption, TrainingOptions
from prospicio_cli.cli.options.shared import FitArgument, RunOptions


def report(
    fit: FitArgument,
    reading: TrainingOptions,
    cells: CellsOption = None,
    covariates: CovariatesOption = None,
    *,
    run: RunOptions,
) -> None:
    """Show a fit as one HTML page, or as a picture.

    The page needs no other file and no network. With predictions and their targets, it also shows
    how alike the members' errors are, and calibration or residuals. -o x.svg or x.png gives the
    main picture alone. Needs the extra prospicio-cli[plot].

    Columns are found as they were when fitting, so the options below are seldom needed.

    \b
    Example:
      prospicio report fit.json oof.csv -o report.html
    """
    from prospicio_cli.workflows.report import run_report

    run_report(fit, replace(reading, covariates=covariates), run, cells=cells)
