"""Turns the arrays and tables that Python users hold into Arrow columns."""

import sys
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa

from prospicio_cli.api.keywords import several
from prospicio_cli.errors import InputError, counted
from prospicio_cli.files.tables import arrow
from prospicio_cli.files.tables.arrow import Column


@dataclass(frozen=True, kw_only=True, eq=False)
class Given:
    """One array or table."""

    what: str  # The argument that it came as, for messages.
    columns: list[Column]
    names: list[str] | None = None  # Of the columns, if they have any.
    index: Any = None  # If it came from pandas.

    def __len__(self) -> int:
        return len(self.columns[0])


def given(value: Any, what: str) -> Given:
    """An array of one or two dimensions, a column or a table."""
    try:
        found = _given(value, what)
    except (pa.ArrowException, ValueError, TypeError) as error:
        raise InputError(
            f"{what} cannot be read as columns: {error}",
            fix="Give each column one type and length.",
        ) from error
    if not found.columns or not len(found):
        raise InputError(f"{what} is empty.", fix="Give it rows and columns.")
    return found


def given_columns(value: Any, what: str) -> list[Given]:
    """A table, or a mapping from names to single columns."""
    if not isinstance(value, Mapping):
        return [given(value, what)]
    if not value:
        raise InputError(f"{what} is empty.", fix="Give it rows and columns.")
    return [replace(vector(own, f"{what}[{n!r}]"), names=[str(n)]) for n, own in value.items()]


def vector(value: Any, what: str) -> Given:
    if len((found := given(value, what)).columns) > 1:
        raise InputError(
            f"{what} has {len(found.columns)} columns.", fix="Give one value for each row."
        )
    return found


def is_table(value: Any) -> bool:
    return hasattr(value, "columns") or isinstance(value, pa.RecordBatchReader)


def _given(value: Any, what: str) -> Given:
    # A library that is not loaded cannot have made the value.
    if (pandas := sys.modules.get("pandas")) and isinstance(value, pandas.DataFrame):
        # Columns of two levels are (member, class).
        names = [":".join(map(str, several(name))) for name in value.columns]
        return Given(
            what=what,
            columns=[_column(own) for _, own in value.items()],
            names=None if only_counts(value.columns) else names,
            index=value.index,
        )
    if is_table(value):
        table = pa.table(value)
        return Given(what=what, columns=list(map(_column, table.columns)), names=table.column_names)
    if hasattr(value, "__arrow_c_stream__") or hasattr(value, "__arrow_c_array__"):
        name, is_pandas = getattr(value, "name", None), pandas and isinstance(value, pandas.Series)
        return Given(
            what=what,
            columns=[_column(value if is_pandas else pa.chunked_array(value))],
            names=[name] if name and isinstance(name, str) else None,
            index=value.index if is_pandas else None,
        )
    array = np.asanyarray(value)
    if array.ndim not in (1, 2):
        raise InputError(
            f"{what} is a {type(value).__name__} of {counted(array.ndim, 'dimension')}.",
            fix="Give an array of rows or of rows x columns, or a table. Members with several "
            "columns each go in a mapping from their names.",
        )
    return Given(what=what, columns=[_column(own) for own in np.atleast_2d(array.T)])


def _column(values: Any) -> Column:
    if type(values) is np.ndarray and values.dtype.kind in "biuf" and values.dtype.isnative:
        return arrow.from_numpy(values)  # Arrow's own conversion would import pandas.
    column = values if isinstance(values, pa.ChunkedArray) else pa.array(values, from_pandas=True)
    return column.combine_chunks() if isinstance(column, pa.ChunkedArray) else column


def only_counts(index: Any) -> bool:
    """As pandas numbers the rows and columns of a table that was made from an array."""
    return index.name is None and index.equals(sys.modules["pandas"].RangeIndex(len(index)))
