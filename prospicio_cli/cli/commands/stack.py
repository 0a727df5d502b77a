"""`stack`."""

from prospicio_cli.cli.options.combining import CombiningOptions, FittingOptions, ScoringOptions
from prospicio_cli.cli.options.shared import RunOptions


def stack(
    reading: FittingOptions, options: CombiningOptions, scoring: ScoringOptions, run: RunOptions
) -> None:
    """Fit weights to out-of-fold predictions.

    The default weights are not negative, sum to 1 and provably minimise the loss. With folds, the
    ensemble is also scored on rows that its weights never saw. For the best predictions, use
    --method auto.

    \b
    Example:
      prospicio stack oof.csv -o fit.json
    """
    from prospicio_cli.workflows.stack import run_stack

    run_stack(reading, options, scoring, run)
