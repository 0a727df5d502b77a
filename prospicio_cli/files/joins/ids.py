"""Row ids: comparing, joining and finding repeats."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from prospicio_cli.errors import InputError, counted
from prospicio_cli.files.tables import arrow
from prospicio_cli.files.tables.arrow import Column, loosely
from prospicio_cli.files.tables.frames import Frame
from prospicio_cli.settings.naming import option
from prospicio_cli.stats.arrays import Ints
from prospicio_cli.stats.base.sketch import Hashes, mixed
from prospicio_cli.stats.parallel import row_blocks

_LOW_BYTES = np.array([(1 << 8 * size) - 1 for size in range(9)], dtype=np.uint64)


@dataclass(frozen=True, eq=False)
class Ids:
    """One column for each part of the id, by the part's name."""

    parts: dict[str, Column]

    def __len__(self) -> int:
        return len(next(iter(self.parts.values())))

    def take(self, rows: Ints) -> "Ids":
        return Ids({name: arrow.take(part, rows) for name, part in self.parts.items()})

    def only(self, names: Sequence[str]) -> "Ids":
        return Ids({name: self.parts[name] for name in names})

    def equals(self, other: "Ids") -> bool:
        pairs = ((part, other.parts[name]) for name, part in self.parts.items())
        return all(own is others or own.equals(others) for own, others in pairs)

    def describe(self, row: int) -> str:
        texts = [
            repr(arrow.as_text(part[row : row + 1])[0].as_py()) for part in self.parts.values()
        ]
        return f"id {texts[0]}" if len(texts) == 1 else f"id ({', '.join(texts)})"

    def hashes(self) -> Hashes:
        """Equal for equal ids. Sorting these is several times faster than hashing the text."""
        hashes = np.zeros(len(self), dtype=np.uint64)
        for part in self.parts.values():
            if pa.types.is_integer(part.type):
                hashes = mixed(hashes, arrow.to_numpy(part.cast(pa.int64(), safe=False), np.uint64))
                continue
            text = part if part.type == pa.string() else arrow.as_text(part)
            for rows in row_blocks(len(self), 1):
                _mix_in_text(hashes[rows], text[rows])
        return hashes


def _mix_in_text(hashes: Hashes, text: Column) -> None:
    """Eight bytes at a time."""
    bounds, data = arrow.text_buffers(text)
    padded = np.concatenate([data[bounds[0] : bounds[-1]], np.zeros(8, dtype=np.uint8)])
    words = np.ndarray(padded.size - 7, np.uint64, padded, strides=(1,))
    starts, lengths = (bounds[:-1] - bounds[0]).astype(np.intp), np.diff(bounds).astype(np.intp)
    for start in range(0, int(lengths.max(initial=0)), 8):
        rows = slice(None) if lengths.min() > start else np.flatnonzero(lengths > start)
        word = words[starts[rows] + start]
        word &= _LOW_BYTES.take(lengths[rows] - start, mode="clip")
        hashes[rows] = mixed(hashes[rows], word)


def read_ids(frame: Frame, columns: dict[str, str]) -> Ids | None:
    """columns: the frame's column for each part of the id."""
    parts = {}
    for name, column in columns.items():
        frame.require_plain(column)
        part = frame.raw[column]
        parts[name] = arrow.as_text(part) if part.type == pa.string() else part
    if not parts:
        return None
    blank = reduce(np.logical_and, map(arrow.is_blank, parts.values()))
    if blank.any():
        raise InputError(
            f"{frame.place(next(iter(columns.values())), int(blank.argmax()))}: the id is empty.",
            fix="Give every row an id, or remove the row.",
        )
    return Ids(parts)


def joint_rows(keys: Sequence[Ids]) -> tuple[list[Ints], Ids]:
    """Each line's position among the distinct ids of all the tables, and those ids.

    Ids are in order of first appearance.
    """
    distinct = [keys[0], *(other for other in keys[1:] if not other.equals(keys[0]))]
    names = list(keys[0].parts)
    together = Ids({n: arrow.concatenate([one.parts[n] for one in distinct]) for n in names})
    if len(distinct) == 1 and _are_unique(together):
        return [np.arange(len(together))] * len(keys), together
    codes, first = encode_ids(together)
    files = np.split(codes, np.cumsum([len(one) for one in distinct])[:-1])
    rows_of = dict(zip(map(id, distinct), files, strict=True))
    return [rows_of.get(id(one), files[0]) for one in keys], together.take(first)


def _are_unique(keys: Ids) -> bool:
    """False may be a clash of hashes."""
    return bool(rising_ends(keys)) or not repeated_hashes(keys.hashes()).size


def encode_ids(keys: Ids) -> tuple[Ints, Ints]:
    """Each line's position among the distinct ids, and the line in which each first comes."""
    codes = None
    for part in keys.parts.values():
        own = arrow.to_numpy(part.dictionary_encode(null_encoding="encode").indices, np.int32)
        if codes is not None:
            pairs = arrow.from_numpy((codes.astype(np.int64) << 32) | own)
            own = arrow.to_numpy(pairs.dictionary_encode().indices, np.int32)
        codes = own
    assert codes is not None
    # Codes count up in order of appearance, so a new id is one that raises the highest code.
    first = np.flatnonzero(np.diff(np.maximum.accumulate(codes), prepend=np.int32(-1)))
    return codes, first


def rising_ends(keys: Ids) -> tuple[int, int] | None:
    """The first and last id, if they are integers that rise. Such ids need no sort."""
    first_part = next(iter(keys.parts.values()))
    if first_part.type != pa.int64() or not len(keys):
        return None
    ids = arrow.to_numpy(first_part, np.int64)
    return (int(ids[0]), int(ids[-1])) if (ids[1:] > ids[:-1]).all() else None


def repeated_hashes(hashes: Hashes) -> Hashes:
    ordered = np.sort(hashes)
    repeated: Hashes = ordered[1:][ordered[1:] == ordered[:-1]]
    return repeated


def first_repeat(codes: Ints, n_codes: int) -> tuple[int, int] | None:
    """Two lines that share a code, if any do."""
    seen = np.zeros(n_codes, dtype=bool)
    seen[codes] = True
    if np.count_nonzero(seen) == codes.size:
        return None
    first, second = np.flatnonzero(codes == np.bincount(codes).argmax())[:2]
    return int(first), int(second)


def require_unique(
    frame: Frame, keys: Ids, codes: Ints | None = None, *, whose: str = "", fix: str | None = None
) -> None:
    """codes: from 0, and equal for the lines that repeat one another; by default, the ids'."""
    if codes is None and _are_unique(keys):
        return
    codes = encode_ids(keys)[0] if codes is None else codes
    if (lines := first_repeat(codes, int(codes.max(initial=0)) + 1)) is not None:
        raise InputError(
            f"{frame.source.name} has {keys.describe(lines[0])} twice: it is repeated{whose}, in "
            f"{frame.source.row_names(*frame.rows[list(lines)].tolist())}.",
            fix=fix
            or f"Name every column of the id with {option('id')}, choose rows with "
            f"{option('where')}, or declare repeated folds with {option('folds_per_repeat')}.",
        )


def find_ids(wanted: Ids, offered: Ids) -> Ints:
    """A line of `offered` that has each wanted id, or -1. Parts pair up by position."""
    pairs = zip(wanted.parts.values(), offered.parts.values(), strict=True)
    parts = [arrow.comparable(pair) for pair in pairs]
    if all(ours.equals(theirs) for ours, theirs in parts):
        return np.arange(len(wanted))
    ours, theirs = parts[0]
    if len(parts) > 1:
        both = Ids({str(place): arrow.concatenate(pair) for place, pair in enumerate(parts)})
        ours, theirs = map(arrow.from_numpy, np.split(encode_ids(both)[0], [len(wanted)]))
    return arrow.to_numpy(pc.index_in(ours, value_set=theirs), np.int32, -1)


def id_order(keys: Ids) -> Ints:
    """The rows in order of their ids as text, which is the same in CSV and in Parquet."""
    texts = [arrow.as_text(part) for part in keys.parts.values()]
    table = pa.Table.from_arrays(texts, [str(position) for position in range(len(texts))])
    order = pc.sort_indices(table, [(name, "ascending") for name in table.column_names])
    return arrow.to_numpy(order, np.uint64).astype(np.intp)


def refuse_respelt_ids(ours: tuple[str, Ids], theirs: tuple[str, Ids]) -> None:
    """Each is a file's name and its ids. One id in two spellings would become two."""
    unmatched = [
        own.take(np.flatnonzero(find_ids(own, other) < 0))
        for own, other in ((ours[1], theirs[1]), (theirs[1], ours[1]))
    ]
    if not all(map(len, unmatched)):
        return
    lines = find_ids(
        *(Ids({n: loosely(part) for n, part in one.parts.items()}) for one in unmatched)
    )
    if (found := np.flatnonzero(lines >= 0)).size:
        raise InputError(
            f"{ours[0]} has {unmatched[0].describe(found[0])} where {theirs[0]} has "
            f"{unmatched[1].describe(lines[found[0]])} ({counted(found.size, 'such row')}).",
            fix="Ids are compared as text, so write them the same way in every file. A reader that "
            "takes them for numbers drops their leading zeros.",
        )
