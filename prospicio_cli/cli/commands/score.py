"""`score` and its own options."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

from prospicio_cli.cli.options.members import MembersOption
from prospicio_cli.cli.options.reading import CellsOption, CovariatesOption, TrainingOptions
from prospicio_cli.cli.options.shared import RunOptions, declare, once_each
from prospicio_cli.settings.validation import ScoreOptions

_SCORING = "Scoring"


def score(
    fit: Annotated[
        Path | None, declare(_SCORING, "FIT", "Also score this fit, as the member 'ensemble'.")
    ] = None,
    metric: Annotated[
        list[str] | None, declare(_SCORING, "NAME", "roc_auc, tss, mae, rmse, ... Repeatable.")
    ] = None,
    baseline: Annotated[
        str | None,
        declare(_SCORING, "NAME", "What to compare with. Default: the ensemble, else the best."),
    ] = None,
    interval: Annotated[
        float | None,
        declare(_SCORING, "P", "The level at which the fit's coverage is checked. Default: 0.9."),
    ] = None,
    log: Annotated[
        bool, declare(_SCORING, None, "Score log(1 + x) in place of x.", "--log")
    ] = False,
    *,
    reading: TrainingOptions,
    cells: CellsOption = None,
    covariates: CovariatesOption = None,
    members: MembersOption = None,
    run: RunOptions,
) -> None:
    """Score predictions against their targets, in any metric.

    Each member also gets its difference from a baseline, with a standard error that respects groups
    and periods. --by scores each value of a column, or each response, on its own.

    \b
    Examples:
      prospicio score oof.csv --metric roc_auc --metric log_loss
      prospicio score test.csv --fit fit.json --metric mae --by region
    """
    from prospicio_cli.workflows.score import run_score

    asked = ScoreOptions(
        metrics=once_each(metric),
        baseline=baseline,
        by=reading.layout.by,
        interval=interval,
        log=log,
    )
    run_score(
        replace(reading, covariates=covariates), asked, run, fit=fit, cells=cells, members=members
    )
