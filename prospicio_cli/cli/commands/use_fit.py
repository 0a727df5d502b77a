"""The commands that use a fit: `weights`, `predict` and `spread`."""

from typing import Annotated, Literal

from prospicio_cli.cli.options.members import MembersOption
from prospicio_cli.cli.options.reading import CovariateReadingOptions, IdOption
from prospicio_cli.cli.options.shared import (
    FitArgument,
    RunOptions,
    SpellingOptions,
    declare,
    once_each,
)
from prospicio_cli.settings.checks import only_with, refuse_if

_OUTPUT = "Output"


def weights(
    fit: FitArgument,
    run: RunOptions,
    thresholds: Annotated[
        bool, declare(_OUTPUT, None, "The cuts of --labels, or of a committee.", "--thresholds")
    ] = False,
    interval: Annotated[
        float | None,
        declare(
            _OUTPUT,
            "LEVEL",
            "Bounds, such as 0.9, for hstack, bayes or --bag.",
        ),
    ] = None,
    coefficients: Annotated[
        bool, declare(_OUTPUT, None, "hstack: alpha and B instead.", "--coefficients")
    ] = False,
    over_time: Annotated[
        bool, declare(_OUTPUT, None, "The weights in each held-out time fold.", "--over-time")
    ] = False,
    at: Annotated[
        str | None, declare(_OUTPUT, "FILE", "hstack: the weights at each row of these covariates.")
    ] = None,
    id_columns: IdOption = None,
    *,
    spelling: SpellingOptions,
) -> None:
    """Show a fit's weights, or write them as a table.

    \b
    Example:
      prospicio weights fit.json -o weights.csv
    """
    from prospicio_cli.workflows.weights import run_weights

    run_weights(
        fit,
        run,
        thresholds=thresholds,
        interval=interval,
        coefficients=coefficients,
        over_time=over_time,
        at=at,
        id_columns=once_each(id_columns),
        spelling=spelling,
    )


def predict(
    fit: FitArgument,
    interval: Annotated[
        float | None,
        declare(_OUTPUT, "P", "Add bounds, or a set of labels, that hold the truth with chance P."),
    ] = None,
    labels: Annotated[
        str | None,
        declare(
            _OUTPUT, "RULE", "Add a label: likeliest, youden, kappa, prevalence, mpa or a cut."
        ),
    ] = None,
    mix_draws: Annotated[
        list[str] | None,
        declare(_OUTPUT, "NAME=GLOB", "Mix the members' predictive draws instead. Repeatable."),
    ] = None,
    parameter: Annotated[
        str | None, declare(_OUTPUT, "NAME", "The variable that holds the draws. Default: y_rep.")
    ] = None,
    layout: Annotated[
        Literal["wide", "long"] | None,
        declare(_OUTPUT, "LAYOUT", "wide (default), or long: as a member of a long file."),
    ] = None,
    members: MembersOption = None,
    *,
    reading: CovariateReadingOptions,
    run: RunOptions,
) -> None:
    """Combine the members' predictions for new rows.

    Columns are found as they were when fitting, so the options below are seldom needed.

    \b
    Examples:
      prospicio predict fit.json test.csv -o predictions.csv
      prospicio predict fit.json raw.csv --members members -o predictions.csv
    """
    only_with("--parameter", parameter, "--mix-draws", bool(mix_draws))
    for flag, given in {
        "--layout": layout,
        "--interval": interval,
        "--labels": labels,
        "--members": members,
    }.items():
        refuse_if(bool(mix_draws) and given is not None, f"{flag} has no effect with --mix-draws.")
    if mix_draws:
        from prospicio_cli.workflows.mix_draws import run_mix_draws

        run_mix_draws(fit, tuple(mix_draws), parameter, reading, run)
        return
    from prospicio_cli.workflows.predict import run_predict

    run_predict(
        fit, reading, run, long=layout == "long", interval=interval, labels=labels, members=members
    )


def spread(
    fit: FitArgument,
    alpha: Annotated[
        float,
        declare(_OUTPUT, "A", "Bounds at level 1 - A. Default: 0.05."),
    ] = 0.05,
    equal: Annotated[bool, declare(_OUTPUT, None, "Weigh all members equally.", "--equal")] = False,
    members: MembersOption = None,
    *,
    reading: CovariateReadingOptions,
    run: RunOptions,
) -> None:
    """Show how far the members disagree on each row.

    Writes the weighted mean, sd, cv and bounds. This measures disagreement between members. It is
    not a prediction interval: outcomes will often fall outside the bounds. For that, see
    predict --interval.

    \b
    Example:
      prospicio spread fit.json test.csv -o spread.csv
    """
    from prospicio_cli.workflows.spread import run_spread

    run_spread(fit, reading, run, alpha=alpha, equal=equal, members=members)
