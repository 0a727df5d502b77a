"""What `validate` was asked for."""

from dataclasses import dataclass, replace
from itertools import product
from pathlib import Path
from typing import Any

from prospicio_cli.errors import InputError
from prospicio_cli.settings import METHODS_OF_OPTION, Recipe, only_with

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
MAX_SETTINGS = 1000

Setting = dict[str, Any]  # Values for some of a recipe's fields.


@dataclass(frozen=True, kw_only=True)
class Validation:
    scheme: str | None = None
    grid: tuple[tuple[str, tuple[Any, ...]], ...] = ()  # (field of Recipe, values)
    meta: tuple[str, ...] = ()
    passthrough: bool = False
    fractions: tuple[float, ...] = ()
    outer_folds: int | None = None
    inner_folds: int | None = None
    first_chunk: str | None = None
    held_out: Path | None = None

    def __post_init__(self) -> None:
        only_with("--passthrough", self.passthrough or None, "--meta", bool(self.meta))

    def settings(self, base: Recipe) -> list[tuple[Setting, Recipe]]:
        """Each combination of the grid, less the options that its method does not take."""
        names = [name for name, _ in self.grid]
        found: dict[Recipe, Setting] = {}
        for values in product(*(values for _, values in self.grid)):
            setting = dict(zip(names, values, strict=True))
            method = setting.get("method", base.method)
            idle = [name for name, methods in METHODS_OF_OPTION.items() if method not in methods]
            idle += [] if setting.get("rule", base.rule) == "mpa" else ["mpa_share"]
            changes: Setting = setting | dict.fromkeys(idle)
            recipe = replace(base, **changes)
            found.setdefault(recipe, {n: value for n, value in setting.items() if n not in idle})
            if len(found) > MAX_SETTINGS:
                raise InputError(f"--grid has over {MAX_SETTINGS:,} settings.", fix="List fewer.")
        for name in names:
            used = any(name in setting for setting in found.values())
            only_with(f"--grid {name}", name, "a method that takes it", used)
        return [(setting, recipe) for recipe, setting in found.items()]
