"""Arrow columns as NumPy arrays and back.

Arrow's own bridges import pandas where it is installed, which would double the start-up time,
so these go through the buffers.
"""

import uuid
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from prospicio_cli.files.tables.spellings import GAPS, GAPS_AMONG_NUMBERS
from prospicio_cli.stats.arrays import Bools, Floats, Ints

Column = Any  # A pyarrow.Array; the library ships no usable types.

TOLERANCE = 1e-6  # Relative. Copies of a number that went through float32 still agree.


def _bits(buffer: Any, column: Column) -> Bools:
    bits = np.unpackbits(np.frombuffer(buffer, np.uint8), bitorder="little")
    return bits[column.offset : column.offset + len(column)].view(bool)


def narrowed(values: Ints) -> Ints:
    """Row numbers and codes in 32 bits where they fit, which halves their memory."""
    return values.astype(np.int32, copy=False) if values.max(initial=0) < 2**31 else values


def to_numpy(column: Column, dtype: type[np.generic], null: float = 0) -> NDArray[Any]:
    """A column whose Arrow type is `dtype`. Read-only, unless it has nulls."""
    if column.null_count == len(column):
        return np.full(len(column), null, dtype)
    validity, data = column.buffers()
    if dtype is np.bool_:
        values: NDArray[Any] = _bits(data, column)
    else:
        values = np.frombuffer(data, dtype, column.offset + len(column))[column.offset :]
    return np.where(_bits(validity, column), values, dtype(null)) if column.null_count else values


def from_numpy(values: NDArray[Any]) -> Column:
    """NaN becomes null."""
    values = np.ascontiguousarray(values)
    missing = np.isnan(values) if values.dtype.kind == "f" else np.zeros(0, dtype=bool)
    validity = pa.py_buffer(np.packbits(~missing, bitorder="little")) if missing.any() else None
    data = np.packbits(values, bitorder="little") if values.dtype == bool else values
    kind = pa.from_numpy_dtype(values.dtype)
    return pa.Array.from_buffers(kind, len(values), [validity, pa.py_buffer(data)])


def from_texts(texts: Sequence[str]) -> Column:
    encoded = [text.encode(errors="replace") for text in texts]
    offsets = np.cumsum([0, *map(len, encoded)], dtype=np.int32)
    buffers = [None, pa.py_buffer(offsets), pa.py_buffer(b"".join(encoded))]
    return pa.Array.from_buffers(pa.string(), len(encoded), buffers)


def text_buffers(column: Column) -> tuple[Ints, NDArray[np.uint8]]:
    """A string column's offsets, (n_rows + 1,), and the bytes that they point into."""
    _, offsets, data = column.buffers()
    start = column.offset
    bounds = np.frombuffer(offsets, np.int32, start + len(column) + 1)[start:]
    return bounds, np.frombuffer(data or b"", np.uint8)


def take(column: Column, rows: Ints) -> Column:
    return column.take(from_numpy(rows))


def comparable(columns: Sequence[Column]) -> list[Column]:
    """The columns in one type: their own if they share it, else moments or text."""
    if all(column.type == columns[0].type for column in columns):
        return list(columns)
    if any(getattr(column.type, "tz", None) for column in columns):
        with suppress(pa.ArrowException):  # One moment has many spellings, with its zone.
            return [column.cast(pa.timestamp("ns", "UTC")) for column in columns]
    return [as_text(column) for column in columns]


def concatenate(columns: Sequence[Column]) -> Column:
    return columns[0] if len(columns) == 1 else pa.concat_arrays(comparable(columns))


def plain(column: Column) -> Column:
    """The values behind a dictionary, with every kind of text as one type."""
    if pa.types.is_dictionary(column.type):
        column = column.dictionary_decode()
    if column.type in (pa.uuid(), pa.binary(16)):
        raw = column.cast(pa.binary(16)).to_pylist()
        return from_texts([str(uuid.UUID(bytes=one)) if one else "" for one in raw])
    if isinstance(column.type, pa.BaseExtensionType):
        return plain(column.storage)
    if column.type in (pa.large_string(), pa.string_view(), pa.binary(), pa.null()):
        return column.cast(pa.string())
    return column.cast(pa.float32()) if column.type == pa.float16() else column


def as_text(column: Column) -> Column:
    """Strings without spaces round them; null becomes the empty string."""
    if pa.types.is_timestamp(column.type):
        # Spelt as a CSV file would: no fraction of a second that is zero, and no midnight.
        zeros = r"( 00:00:00(\.0+)?|\.0+)$"
        column = pc.replace_substring_regex(column.cast(pa.string()), zeros, "")
    elif pa.types.is_floating(column.type):
        values = to_numpy(column.cast(pa.float64()), np.float64, np.nan)
        if np.all((values == np.floor(values)) & (np.abs(values) < 2**63)):
            column = from_numpy(values.astype(np.int64))  # Else 1e+15 is not id 1000000000000000.
    text = column.cast(pa.string())
    bounds, data = text_buffers(text)
    # Trimming copies, and most columns hold no space at all. All spaces but ASCII's are over 127.
    if data[bounds[0] : bounds[-1]].view(np.int8).min(initial=127) <= ord(" "):
        text = pc.utf8_trim_whitespace(text)
    return pc.coalesce(text, from_texts([""])[0]) if text.null_count else text


def with_gaps_empty(text: Column) -> Column:
    is_gap = pc.is_in(text, value_set=from_texts(sorted(GAPS)))
    return pc.if_else(is_gap, from_texts([""])[0], text)


def unquoted(text: Column) -> Column:
    return pc.utf8_trim(text, characters=' "')


def is_blank(column: Column) -> Bools:
    if not pa.types.is_string(column.type):
        return to_numpy(pc.is_null(column, nan_is_null=True), np.bool_)
    blank: Bools = np.diff(text_buffers(as_text(column))[0]) == 0
    return blank


def encode(column: Column) -> tuple[Ints, list[str]]:
    """Each row's position in the column's distinct texts, which are in order of appearance."""
    encoded = column.dictionary_encode(null_encoding="encode")
    positions: dict[str, int] = {}
    texts = as_text(encoded.dictionary).to_pylist()
    merged = np.array([positions.setdefault(text, len(positions)) for text in texts], np.int32)
    codes = to_numpy(encoded.indices, np.int32)
    return (codes if len(positions) == len(texts) else merged[codes]), list(positions)


class NotANumberError(ValueError):
    def __init__(self, row: int, text: str) -> None:
        self.row, self.text = row, text


def as_numbers(
    column: Column, decimal: str | None = ".", words: Mapping[str, int] | None = None
) -> Floats:
    """NaN in the gaps. decimal: None if a point or a comma could separate thousands.

    words: what they stand for, in lower case. They count only in a column of nothing but 0 and 1.
    """
    kind = column.type
    if not (pa.types.is_floating(kind) or pa.types.is_integer(kind) or pa.types.is_boolean(kind)):
        column = _parsed(column.cast(pa.string()), decimal, words or {})
    if column.type != pa.float64():
        column = column.cast(pa.float64(), safe=False)
    return to_numpy(column, np.float64, np.nan)


def _parsed(text: Column, decimal: str | None, words: Mapping[str, int]) -> Column:
    if decimal == "." and _parses(text[:16]):
        with suppress(pa.ArrowInvalid):
            return text.cast(pa.float64())
    clean = pc.utf8_lower(as_text(text))
    meanings = dict.fromkeys(GAPS_AMONG_NUMBERS, "nan")
    known = from_texts([*meanings, *words, "0", "1", "0.0", "1.0"])
    if words and pc.all(pc.is_in(clean, value_set=known)).as_py():
        meanings |= {word: str(value) for word, value in words.items()}
    places = pc.index_in(clean, value_set=from_texts(list(meanings)))
    if decimal != ".":  # The other mark separates thousands or is a slip; neither is guessed at.
        clean = pc.replace_substring(clean, ".", "?")
    if decimal == ",":
        clean = pc.replace_substring(clean, ",", ".")
    meant = from_texts(list(meanings.values())).take(places)
    clean = pc.coalesce(meant, pc.replace_substring(clean, "\N{MINUS SIGN}", "-"))
    good, bad = 0, len(clean)
    if _parses(clean[:16]) and _parses(clean):
        return clean.cast(pa.float64())
    while bad - good > 1:
        middle = min((good + bad) // 2, 2 * good + 1)
        good, bad = (middle, bad) if _parses(clean[good:middle]) else (good, middle)
    raise NotANumberError(good, text[good].as_py())


def _parses(text: Column) -> bool:
    try:
        text.cast(pa.float64())
    except pa.ArrowInvalid:
        return False
    return True


def loosely(ids: Column) -> Column:
    """As text, less what saving a file may change: leading zeros, a final .0 and letter case."""
    if pa.types.is_nested(ids.type):
        return from_texts([""] * len(ids))
    text = as_text(ids)
    if pa.types.is_integer(ids.type):
        return text
    return pc.replace_substring_regex(pc.utf8_lower(text), r"^0*(\d+?)(\.0+)?$", r"\1")
