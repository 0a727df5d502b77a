"""`combine` and its own options."""

from typing import Annotated

from prospicio_cli.cli.options.reading import ReadingOptions
from prospicio_cli.cli.options.shared import RunOptions, declare
from prospicio_cli.settings.combining import AverageMethod, AverageOptions

_COMBINING = "Combining"


def combine(
    method: Annotated[
        AverageMethod,
        declare(_COMBINING, "METHOD", "mean (default), median, or pool: the members' mixture."),
    ] = "mean",
    weights: Annotated[
        str | None, declare(_COMBINING, "FILE", "A table of the members, with any weights.")
    ] = None,
    round_values: Annotated[
        bool, declare(_COMBINING, None, "Give whole numbers; quantiles go outward.", "--round")
    ] = False,
    *,
    reading: ReadingOptions,
    run: RunOptions,
) -> None:
    """Average predictions, with no truth and no fit.

    Takes submission files, a table of members, or a forecast hub's model-output folder, for which
    it writes a submission.

    \b
    Examples:
      prospicio combine rf.csv gbm.csv -o submission.csv
      prospicio combine model-output --where reference_date=2026-01-24 --method median --round
    """
    from prospicio_cli.workflows.combine import run_combine

    options = AverageOptions(method=method, weights=weights, round=round_values)
    run_combine(reading, options, run)
