"""`validate` and its own options."""

import math
from pathlib import Path
from typing import Annotated

from prospicio_cli.cli.options.combining import RecipeOptions, ScoringOptions, grid_values
from prospicio_cli.cli.options.groups import From
from prospicio_cli.cli.options.members import ExecutionOptions, NewDataOptions
from prospicio_cli.cli.options.reading import TrainingOptions
from prospicio_cli.cli.options.shared import RunOptions, commas, once_each, option, pairs
from prospicio_cli.errors import InputError
from prospicio_cli.settings import refuse_if
from prospicio_cli.settings.validation import SCHEMES, Validation

_VALIDATING = "Validating"
_NAMES = ", ".join(f"{letter} {name}" for letter, name in SCHEMES.items())


def _fractions(text: str | None) -> tuple[float, ...]:
    try:
        fractions = tuple(map(float, commas(text)))
    except ValueError:
        fractions = (0,)
    if fractions and not (min(fractions) > 0 and math.isclose(sum(fractions), 1, abs_tol=0.011)):
        raise InputError(
            f"--fractions {text} are not positive numbers that sum to 1.", fix="Try 0.75,0.25."
        )
    return fractions


def _validation(
    scheme: Annotated[
        str | None,
        option(
            _VALIDATING, "SCHEME", f"{_NAMES}. Default: F for time folds, E with --models, else C."
        ),
    ] = None,
    grid: Annotated[
        list[str] | None,
        option(_VALIDATING, "OPTION=V1,V2", "Values to try for a combining option. Repeatable."),
    ] = None,
    meta: Annotated[
        list[str] | None, option(_VALIDATING, "NAME", "Try this model as the combiner. Repeatable.")
    ] = None,
    passthrough: Annotated[
        bool, option(_VALIDATING, None, "Show that model the features too.", "--passthrough")
    ] = False,
    fractions: Annotated[
        str | None, option(_VALIDATING, "F1,F2,...", "The parts' sizes in schemes A, B and D.")
    ] = None,
    outer_folds: Annotated[
        int | None, option(_VALIDATING, "K", "Folds to make if none are given. Default: 5.", min=2)
    ] = None,
    inner_folds: Annotated[
        int | None, option(_VALIDATING, "K", "Folds inside a fitting side. Default: 5.", min=2)
    ] = None,
    first_chunk: Annotated[
        str | None, option(_VALIDATING, "LABEL", "The first time fold to check.")
    ] = None,
    held_out: Annotated[
        Path | None, option(_VALIDATING, "PATH", "Write the ensemble's held-out predictions.")
    ] = None,
) -> Validation:
    name = scheme and SCHEMES.get(scheme.upper(), scheme.lower())
    if name is not None and name not in SCHEMES.values():
        raise InputError(f"--scheme {scheme!r} is unknown.", fix=f"Choose from {_NAMES}.")
    axes = [grid_values(flag, commas(text)) for flag, text in pairs("--grid", grid, "OPTION=V1,V2")]
    refuse_if(len(dict(axes)) < len(axes), "--grid names one option twice.")
    return Validation(
        scheme=name,
        grid=tuple(axes),
        meta=once_each(meta),
        passthrough=passthrough,
        fractions=_fractions(fractions),
        outer_folds=outer_folds,
        inner_folds=inner_folds,
        first_chunk=first_chunk,
        held_out=held_out,
    )


def validate(
    asked: Annotated[Validation, From(_validation)],
    execution: ExecutionOptions,
    test: NewDataOptions,
    reading: TrainingOptions,
    recipe: RecipeOptions,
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
    from prospicio_cli.workflows.validate import run_validate

    run_validate(reading, recipe, scoring, asked, execution, test, run)
