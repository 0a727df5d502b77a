"""`loo` and its own options."""

import math
from pathlib import Path
from typing import Annotated

import typer

from prospicio_cli.cli.options.shared import RunOptions, SpellingOptions, declare
from prospicio_cli.errors import InputError

_DRAWS = "Draws"


def _efficiency(text: str) -> float | None:
    try:
        value = None if text == "auto" else float(text)
    except ValueError:
        value = math.nan
    if value is not None and not 0 < value < math.inf:
        raise InputError(f"--r-eff {text!r} is not a number above 0.", fix="Give one, or auto.")
    return value


def loo(
    draws: Annotated[
        list[str],
        typer.Argument(
            metavar="NAME=GLOB...",
            help="Each member's log-likelihood draws: CmdStan chains, tables or .npy files.",
        ),
    ],
    parameter: Annotated[
        str | None, declare(_DRAWS, "NAME", "The vector of log likelihoods. Default: log_lik.")
    ] = None,
    r_eff: Annotated[
        str,
        declare(_DRAWS, "X", "Relative efficiency: a number, or auto (default), from the chains."),
    ] = "auto",
    diagnostics: Annotated[
        Path | None, declare(_DRAWS, "FILE", "Also write each row's Pareto k, p_loo and r_eff.")
    ] = None,
    *,
    spelling: SpellingOptions,
    run: RunOptions,
) -> None:
    """Turn posterior draws into leave-one-out log densities.

    Uses Pareto-smoothed importance sampling, so nothing is refitted. The output is ready for
    `stack --lpd` and `hstack --lpd`. Rows whose Pareto k is too high to trust are named.

    \b
    Example:
      prospicio loo 'linear=linear_*.csv' 'spline=spline_*.csv' -o lpd.csv
    """
    from prospicio_cli.workflows.loo import run_loo

    run_loo(
        draws, spelling, run, parameter=parameter, r_eff=_efficiency(r_eff), diagnostics=diagnostics
    )
