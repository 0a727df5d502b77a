"""Gives a data file's columns the types that a model expects: numbers, truth values or text."""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from prospicio_cli.files.tables import arrow
from prospicio_cli.files.tables.arrow import Column
from prospicio_cli.files.tables.frames import Frame, NotNumbersError
from prospicio_cli.files.tables.spellings import FALSE_WORDS, GAPS, TRUE_WORDS

_WORDS = TRUE_WORDS | FALSE_WORDS
_FRACTION = r"^\s*[-+]?\d*[.,]\d+([eE][-+]?\d+)?\s*$"


def read_feature(frame: Frame, name: str) -> Column:
    column = frame.raw[name]
    if pa.types.is_integer(column.type) and not column.null_count:
        return column.cast(pa.int64(), safe=False)
    if pa.types.is_temporal(column.type):
        return column
    if column.type == pa.bool_() and not column.null_count:
        return column
    if column.type != pa.string():
        return arrow.from_numpy(frame.as_numbers(name))
    if not frame.source.is_text:
        return as_text_feature(column)
    try:
        numbers = frame.as_numbers(name)
    except NotNumbersError:
        # Codes mix digits and letters. Measurements with a stray word among them are a slip.
        fractions = pc.match_substring_regex(column, _FRACTION)
        if arrow.to_numpy(fractions, np.bool_).mean() > 0.8:
            raise
        return as_text_feature(column)
    if np.isin(numbers[~np.isnan(numbers)][:64], (0, 1)).all():
        words = {text.lower() for text in arrow.encode(column)[1]} & _WORDS
        if words - {"true", "false"}:
            return as_text_feature(column)  # A script that tests for "yes" must find it.
        if words and not np.isnan(numbers).any():
            return arrow.from_numpy(numbers != 0)
    whole = (numbers == np.floor(numbers)).all() and (np.abs(numbers) < 2**53).all()
    return arrow.from_numpy(numbers.astype(np.int64) if whole else numbers)


def read_feature_like(frame: Frame, name: str, kind: Any) -> Column:
    """A column of new data, of the kind that it was in the training data."""
    if kind == pa.string():
        return as_text_feature(frame.raw[name])
    if pa.types.is_temporal(kind):
        try:
            column = frame.raw[name]
            return (as_text_feature(column) if column.type == pa.string() else column).cast(kind)
        except pa.ArrowException as error:
            raise NotNumbersError(
                f"{frame.source.name}: column {name!r} does not hold {kind}: {error}",
                fix="Save it as it is in the training data.",
            ) from None
    numbers = frame.as_numbers(name)
    try:
        return arrow.from_numpy(numbers).cast(pa.float64() if np.isnan(numbers).any() else kind)
    except pa.ArrowInvalid:  # Fractions, where the training data had whole numbers.
        return arrow.from_numpy(numbers)


def as_text_feature(column: Column) -> Column:
    text = arrow.as_text(column)
    is_gap = pc.is_in(text, value_set=arrow.from_texts(sorted(GAPS)))
    return pc.if_else(is_gap, pa.nulls(len(text), pa.string()), text)
