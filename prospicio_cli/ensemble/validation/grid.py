"""The settings of a grid, each as the options that it stands for."""

from dataclasses import replace
from itertools import product

from prospicio_cli.ensemble.methods.table import idle_options, method_for
from prospicio_cli.errors import InputError
from prospicio_cli.settings.checks import only_with
from prospicio_cli.settings.combining import CombineOptions
from prospicio_cli.settings.naming import option
from prospicio_cli.settings.validation import Grid, Setting

MAX_SETTINGS = 1000


def grid_settings(grid: Grid, base: CombineOptions) -> list[tuple[Setting, CombineOptions]]:
    """Each combination of the grid's values, less the options that its method does not take."""
    method_for(base)
    axes = dict(grid)
    found: dict[CombineOptions, Setting] = {}
    for values in product(*axes.values()):
        setting = dict(zip(axes, values, strict=True))
        options = replace(base, **setting)
        idle: Setting = dict.fromkeys(idle_options(options))
        used = {name: value for name, value in setting.items() if name not in idle}
        found.setdefault(replace(options, **idle), used)
        if len(found) > MAX_SETTINGS:
            raise InputError(
                f"{option('grid')} has over {MAX_SETTINGS:,} settings.", fix="List fewer."
            )
    for name in axes:
        is_used = any(name in setting for setting in found.values())
        only_with(f"{option('grid')} {name}", name, "a method that takes it", is_used)
    return [(setting, options) for options, setting in found.items()]
