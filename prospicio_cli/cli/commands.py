"""The commands. Each imports its workflow late, so that `--help` loads no NumPy or Arrow."""

from collections.abc import Callable
from typing import Annotated, Literal

from prospicio_cli.cli.options import (
    FitArgument,
    ReadingOptions,
    RunOptions,
    TrainingOptions,
    between_0_and_1,
    option,
)
from prospicio_cli.cli.recipe_options import RecipeOptions, ScoringOptions

_OUTPUT = "Output"


def stack(
    reading: TrainingOptions, recipe: RecipeOptions, scoring: ScoringOptions, run: RunOptions
) -> None:
    """Fit weights to out-of-fold predictions.

    The default weights are not negative, sum to 1 and provably minimise the loss. With folds, the
    ensemble is also scored on rows that its weights never saw.

    \b
    Example:
      prospicio stack oof.csv -o fit.json
    """
    from prospicio_cli.workflows.stack import run_stack

    run_stack(reading, recipe, scoring, run)


def weights(
    fit: FitArgument,
    run: RunOptions,
    thresholds: Annotated[
        bool, option(_OUTPUT, None, "A committee's cuts instead.", "--thresholds")
    ] = False,
) -> None:
    """Show a fit's weights, or write them as a table.

    \b
    Example:
      prospicio weights fit.json -o weights.csv
    """
    from prospicio_cli.workflows.weights import run_weights

    run_weights(fit, run, thresholds=thresholds)


def predict(
    fit: FitArgument,
    layout: Annotated[
        Literal["wide", "long"],
        option(_OUTPUT, "LAYOUT", "wide (default), or long: as a member of a long file."),
    ] = "wide",
    *,
    reading: ReadingOptions,
    run: RunOptions,
) -> None:
    """Combine the members' predictions for new rows.

    Columns are found as they were when fitting, so the options below are seldom needed.

    \b
    Example:
      prospicio predict fit.json test.csv -o predictions.csv
    """
    from prospicio_cli.workflows.predict import run_predict

    run_predict(fit, reading, run, long=layout == "long")


def spread(
    fit: FitArgument,
    alpha: Annotated[
        float,
        option(_OUTPUT, "A", "Bounds at level 1 - A. Default: 0.05.", callback=between_0_and_1),
    ] = 0.05,
    equal: Annotated[bool, option(_OUTPUT, None, "Weigh all members equally.", "--equal")] = False,
    *,
    reading: ReadingOptions,
    run: RunOptions,
) -> None:
    """Show how far the members disagree on each row.

    Writes the weighted mean, sd, cv and bounds. This measures disagreement between members. It is
    not a prediction interval: outcomes will often fall outside the bounds.

    \b
    Example:
      prospicio spread fit.json test.csv -o spread.csv
    """
    from prospicio_cli.workflows.spread import run_spread

    run_spread(fit, reading, run, alpha=alpha, equal=equal)


COMMANDS: tuple[Callable[..., None], ...] = (stack, weights, predict, spread)
