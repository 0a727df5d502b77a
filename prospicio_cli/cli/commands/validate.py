"""`validate` and its own options."""

from pathlib import Path
from typing import Annotated

from prospicio_cli.cli.options.combining import CombiningOptions, FittingOptions, ScoringOptions
from prospicio_cli.cli.options.groups import From
from prospicio_cli.cli.options.members import ExecutionOptions, NewDataOptions
from prospicio_cli.cli.options.shared import RunOptions, Seldom, commas, declare, once_each, pairs
from prospicio_cli.errors import InputError
from prospicio_cli.settings.validation import (
    SCHEME_NAMES,
    ValidationOptions,
    checked_grid,
    scheme_named,
)

_VALIDATING = "Validating"
_SPLITS = Seldom("Splits")


def _fractions(text: str | None) -> tuple[float, ...]:
    try:
        return tuple(map(float, commas(text)))
    except ValueError:
        raise InputError(f"--fractions {text} are not numbers.", fix="Try 0.75,0.25.") from None


def _validation(
    scheme: Annotated[
        str | None,
        declare(
            _VALIDATING,
            "SCHEME",
            f"{SCHEME_NAMES}. Default: F for time folds, E with --models, else C.",
        ),
    ] = None,
    grid: Annotated[
        list[str] | None,
        declare(_VALIDATING, "OPTION=V1,V2", "Values to try for a combining option. Repeatable."),
    ] = None,
    meta: Annotated[
        list[str] | None,
        declare(_VALIDATING, "NAME", "Try this model as the combiner. Repeatable."),
    ] = None,
    passthrough: Annotated[
        bool, declare(_VALIDATING, None, "Show that model the features too.", "--passthrough")
    ] = False,
    fractions: Annotated[
        str | None, declare(_SPLITS, "F1,F2,...", "The parts' sizes in schemes A, B and D.")
    ] = None,
    outer_folds: Annotated[
        int | None, declare(_SPLITS, "K", "Folds to make if none are given. Default: 5.")
    ] = None,
    inner_folds: Annotated[
        int | None, declare(_SPLITS, "K", "Folds inside a fitting side. Default: 5.")
    ] = None,
    first_chunk: Annotated[
        str | None, declare(_SPLITS, "LABEL", "The first time fold to check.")
    ] = None,
    interval: Annotated[
        float | None,
        declare(_VALIDATING, "P", "The level whose coverage is checked. Default: 0.9."),
    ] = None,
) -> ValidationOptions:
    axes = pairs("--grid", grid, "OPTION=V1,V2")
    return ValidationOptions(
        scheme=scheme_named(scheme),
        grid=checked_grid((name, commas(text)) for name, text in axes),
        meta=once_each(meta),
        passthrough=passthrough,
        fractions=_fractions(fractions),
        outer_folds=outer_folds,
        inner_folds=inner_folds,
        first_chunk=first_chunk,
        interval=interval,
    )


def validate(
    asked: Annotated[ValidationOptions, From(_validation)],
    held_out: Annotated[
        Path | None, declare(_VALIDATING, "PATH", "Write the ensemble's held-out predictions.")
    ] = None,
    *,
    execution: ExecutionOptions,
    test: NewDataOptions,
    reading: FittingOptions,
    options: CombiningOptions,
    scoring: ScoringOptions,
    run: RunOptions,
) -> None:
    """Choose settings, and test if the ensemble beats its members.

    Works from out-of-fold predictions, or with --models from raw data, refitting the members.
    Then fits the winning setting on all rows.

    \b
    Examples:
      prospicio validate oof.csv --grid penalty=0,0.1,1 -o fit.json
      prospicio validate data.csv --target y --models models.toml
    """
    from prospicio_cli.workflows.validate.run import run_validate

    run_validate(reading, options, scoring, asked, execution, test, run, held_out=held_out)
