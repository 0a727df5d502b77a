"""What `validate` and `score` were asked for."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, fields
from typing import Annotated, Any

from prospicio_cli.errors import InputError
from prospicio_cli.settings.checks import (
    BETWEEN_0_AND_1,
    Range,
    check_ranges,
    converted,
    only_with,
    refuse_if,
)
from prospicio_cli.settings.combining import CombineOptions
from prospicio_cli.settings.naming import option

SCHEMES = {
    "A": "holdout",
    "B": "meta-holdout",
    "C": "meta-kfold",
    "D": "holdout-oof",
    "E": "nested",
    "F": "time",
    "G": "period",
}
DEFAULT_FRACTIONS = {
    "holdout": (0.5, 0.25, 0.25),
    "meta-holdout": (0.75, 0.25),
    "holdout-oof": (0.75, 0.25),
}
REFITTING_SCHEMES = ("holdout", "holdout-oof", "nested")


SCHEME_NAMES = ", ".join(f"{letter} {name}" for letter, name in SCHEMES.items())

Setting = dict[str, Any]  # Values for some fields of CombineOptions.
Grid = tuple[tuple[str, tuple[Any, ...]], ...]  # (field of CombineOptions, values)


@dataclass(frozen=True, kw_only=True)
class ValidationOptions:
    scheme: str | None = None  # One of the names in SCHEMES.
    grid: Grid = ()
    meta: tuple[str, ...] = ()
    passthrough: bool = False
    fractions: tuple[float, ...] = ()
    outer_folds: Annotated[int | None, Range(2)] = None
    inner_folds: Annotated[int | None, Range(2)] = None
    first_chunk: str | None = None
    interval: Annotated[float | None, BETWEEN_0_AND_1] = None

    def __post_init__(self) -> None:
        check_ranges(self)
        only_with(option("passthrough"), self.passthrough or None, option("meta"), bool(self.meta))
        parts = self.fractions
        if parts and not (min(parts) > 0 and math.isclose(sum(parts), 1, abs_tol=0.011)):
            raise InputError(
                f"{option('fractions')} {','.join(f'{part:g}' for part in parts)} are not "
                "positive numbers that sum to 1.",
                fix="Try 0.75 and 0.25.",
            )


def scheme_named(given: str | None) -> str | None:
    """From its letter or its name, in any letter case."""
    name = given and SCHEMES.get(given.upper(), given.lower())
    if name is not None and name not in SCHEMES.values():
        raise InputError(
            f"{option('scheme', given)} is unknown.", fix=f"Choose from {SCHEME_NAMES}."
        )
    return name


def checked_grid(axes: Iterable[tuple[str, Iterable[object]]]) -> Grid:
    """From options' names, each with the values to try, as text or as they are."""
    known = [one.name for one in fields(CombineOptions) if one.name != "gap"]
    grid: dict[str, tuple[Any, ...]] = {}
    for axis, values in axes:
        if (name := axis.lstrip("-").replace("-", "_")) not in known:
            raise InputError(
                f"{option('grid')} cannot vary {axis!r}.",
                fix=f"Choose from {', '.join(option(one).lstrip('-') for one in known)}.",
            )
        refuse_if(name in grid, f"{option('grid')} names one option twice.")
        grid[name] = tuple(converted(CombineOptions, {name: value})[name] for value in values)
        if not grid[name]:
            raise InputError(f"{option('grid')} has no value for {axis!r}.", fix="List some.")
    return tuple(grid.items())


@dataclass(frozen=True, kw_only=True)
class ScoreOptions:
    metrics: tuple[str, ...] = ()  # If none, the fit's or else the response's usual one.
    baseline: str | None = None
    by: str | None = None
    log: bool = False  # Whether log(1 + x) is scored.
    interval: Annotated[float | None, BETWEEN_0_AND_1] = None

    def __post_init__(self) -> None:
        check_ranges(self)
