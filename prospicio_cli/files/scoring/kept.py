"""The columns that `oof --keep` carried along, for a report to show the outcomes by."""

import re
from contextlib import suppress
from dataclasses import replace
from functools import partial

import numpy as np

from prospicio_cli.errors import InputError
from prospicio_cli.files.joins.merging import merge, merge_labels
from prospicio_cli.files.joins.rows import JoinedFile, Rows
from prospicio_cli.files.predictions.as_read import PredictionsAsRead
from prospicio_cli.files.roles.roles import WEIGHT_ROLES
from prospicio_cli.files.tables.frames import NotNumbersError
from prospicio_cli.files.tables.names import KEPT
from prospicio_cli.stats.base.covariates import Covariate, Covariates

_MOST_LEVELS = 12  # A column with more numbers than this is cut into bands.


def kept_covariates(read: PredictionsAsRead) -> Covariates:
    """With the fit's own covariates, and without the weights."""
    rows, found = (
        read.matrix.rows,
        {one.name.removeprefix(KEPT): one for one in read.data.covariates},
    )
    for file in rows.files:
        weights = file.roles.columns(WEIGHT_ROLES)
        for column in (c for c in file.frame.raw if c.startswith(KEPT) and c not in weights):
            with suppress(InputError):  # One that varies within an id has no place in a picture.
                name = column.removeprefix(KEPT)
                found[name] = found.get(name) or _covariate(rows, file, column)
    return tuple(replace(one, name=name) for name, one in found.items())


def _covariate(rows: Rows, file: JoinedFile, column: str) -> Covariate:
    covariate = partial(
        Covariate, name=column, source=file.frame.source.name, describe_row=rows.describe
    )
    codes, labels = merge_labels(rows, [(file, column)], "value")
    if len(labels) > _MOST_LEVELS and not any(re.match(r"0\d", label) for label in labels):
        with suppress(NotNumbersError):
            return covariate(
                values=merge(rows, [(file, column, file.frame.as_numbers(column))], "value", "")
            )
    return covariate(values=np.where(codes < 0, np.nan, codes), labels=labels)
