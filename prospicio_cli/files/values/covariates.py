"""Reads the covariates of hstack from joined tables."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from prospicio_cli.errors import InputError, listed
from prospicio_cli.files.joins.merging import merge, merge_labels
from prospicio_cli.files.joins.rows import JoinedFile, Rows
from prospicio_cli.files.tables.arrow import TOLERANCE
from prospicio_cli.settings.naming import option
from prospicio_cli.settings.reading import Layout
from prospicio_cli.stats.base.covariates import Covariate, Covariates
from prospicio_cli.stats.hstack.coding import Coding

_LARGEST_VALUE = 1e100


def read_covariates(
    rows: Rows, files: Sequence[JoinedFile], layout: Layout, fitted: Coding | None = None
) -> Covariates:
    """fitted: the coding of the fit that they are for, which knows their levels."""
    levels = {one.name: one.levels for one in fitted.discrete} if fitted else {}
    named = [("discrete", name) for name in layout.discrete]
    named += [("continuous", name) for name in layout.continuous]
    return tuple(_read(rows, files, role, name, levels.get(name, ())) for role, name in named)


def _read(
    rows: Rows, files: Sequence[JoinedFile], role: str, name: str, levels: Sequence[str]
) -> Covariate:
    columns = [(file, file.roles.of(role)[name]) for file in files if name in file.roles.of(role)]
    if not columns:
        source = files[-1].frame.source
        raise InputError(
            f"{source.name} has no column {name!r}, a covariate that the weights depend on; its "
            f"columns are {listed(source.columns)}.",
            fix="Add it. Beside predictions, it may also come from "
            f"{option('covariates', form='FILE')}.",
        )
    where = columns[0][0].frame.source.name
    if any(column in file.roles.columns(["target"]) for file, column in columns):
        raise InputError(
            f"{where}: the covariate {name!r} is the target, which new rows will not have.",
            fix=f"Remove {option(role, name)}, or name the real target with {option('target')}.",
        )
    covariate = partial(Covariate, name=name, source=where, describe_row=rows.describe)
    if role == "discrete":
        codes, labels = merge_labels(rows, columns, "level", levels)
        return covariate(values=np.where(codes < 0, np.nan, codes), labels=labels)
    try:
        numbers = [(file, column, file.frame.as_numbers(column)) for file, column in columns]
    except InputError as error:
        if "not a number" in error.message:
            error.fix = (
                f"Correct the value. A covariate of labels is fitted with {option('discrete')}."
            )
        raise
    values = merge(rows, numbers, f"covariate {name!r}", "Make the files agree.", TOLERANCE)
    read = covariate(values=values)
    if (vast := np.abs(values) > _LARGEST_VALUE).any():
        raise InputError(
            f"{read.place(int(vast.argmax()))}: the covariate is {values[vast][0]:g}.",
            fix="Use finite values of a sensible size.",
        )
    return read
