"""The rows of one table that pass `--where`, with its number columns as one matrix."""

from bisect import bisect_left
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import chain

import numpy as np
import pyarrow as pa

from prospicio_cli.errors import InputError
from prospicio_cli.files.tables import arrow
from prospicio_cli.files.tables.arrow import Column
from prospicio_cli.files.tables.formulas import unguarded
from prospicio_cli.files.tables.names import find_column
from prospicio_cli.files.tables.source import Batch, Source
from prospicio_cli.files.tables.spellings import TRUTH_VALUES, VOTES, gaps_among
from prospicio_cli.settings.naming import option
from prospicio_cli.stats.arrays import Bools, Floats, Ints
from prospicio_cli.stats.base.labels import as_label, places_among
from prospicio_cli.stats.parallel import ordered_map, slices, stream_map

_LONG_COLUMN = 20_000

Where = Sequence[tuple[str, Sequence[str]]]


@dataclass(kw_only=True, eq=False)
class Frame:
    source: Source
    rows: Ints  # Each line's data row in the file, from 0.
    n_unfiltered: int
    raw: dict[str, Column]
    numbers: Floats  # (n_number_columns, n_lines)
    # Columns that are not numbers after all. That is an error only once they are needed.
    faults: dict[str, InputError] = field(default_factory=dict)
    # Likewise the raw columns in which a long file gives an id more than one value.
    clashes: dict[str, InputError] = field(default_factory=dict)
    is_reordered: bool = False  # To match another file.

    def __len__(self) -> int:
        return self.rows.size

    def place(self, column: str, line: int) -> str:
        return f"{self.source.name}: column {column!r}, {self.source.row_name(self.rows[line])}"

    def take(self, lines: Ints) -> "Frame":
        raw = {name: arrow.take(column, lines) for name, column in self.raw.items()}
        return replace(self, rows=self.rows[lines], raw=raw, numbers=self.numbers.take(lines, 1))

    def part(self, lines: slice) -> "Frame":
        raw = {name: column[lines] for name, column in self.raw.items()}
        return replace(self, rows=self.rows[lines], raw=raw, numbers=self.numbers[:, lines])

    def keep(self, kept: Bools) -> "Frame":
        return self if kept.all() else self.take(np.flatnonzero(kept))

    def as_numbers(self, column: str) -> Floats:
        """A raw column as numbers. One that holds only truth values gives 0 and 1."""
        return column_as_numbers(self.source, column, self._agreed(column), self.rows, TRUTH_VALUES)

    def texts(self, column: str) -> tuple[Ints, list[str]]:
        """A raw column as positions in its distinct texts; -1 where it is empty."""
        self.require_plain(column)
        codes, texts = arrow.encode(self._agreed(column))
        if "" not in texts:
            return codes, texts
        blank = texts.index("")
        return np.where(codes == blank, -1, codes - (codes > blank)), [t for t in texts if t]

    def labels(
        self, column: str, known: Sequence[str] = (), *, are_numbered: bool = False
    ) -> tuple[Ints, list[str]]:
        """A raw column as positions in its distinct labels; -1 in its gaps.

        known: labels that a fit has, which keep their spelling and are never gaps.
        """
        codes, texts = self.texts(column)
        gaps, labels = gaps_among(texts, are_numbered=are_numbered), dict[str, int]()
        places = places_among(texts, known).tolist() if known else [-1] * len(texts)
        positions = [
            labels.setdefault(as_label(text) if place < 0 else known[place], len(labels))
            if place >= 0 or text not in gaps
            else -1
            for text, place in zip(texts, places, strict=True)
        ]
        return np.array([*positions, -1], dtype=np.int32)[codes], list(labels)

    def require_plain(self, column: str) -> None:
        if pa.types.is_nested(kind := self.raw[column].type):
            raise InputError(
                f"{self.source.name}: column {column!r} holds {kind}, and not one value a row.",
                fix="Save it as text or numbers.",
            )

    def _agreed(self, column: str) -> Column:
        if column in self.clashes:
            raise self.clashes[column]
        return self.raw[column]


def column_as_numbers(
    source: Source, name: str, column: Column, rows: Ints, words: Mapping[str, int]
) -> Floats:
    try:
        return arrow.as_numbers(column, source.decimal, words)
    except arrow.NotANumberError as error:
        place = f"{source.name}: column {name!r}, data row {rows[error.row] + 1}"
        if source.decimal is None and (mark := next((m for m in ",." if m in error.text), None)):
            raise InputError(
                f"{place}: the {'comma' if mark == ',' else 'point'} in {error.text!r} may mark "
                "decimals or thousands.",
                fix=f"Pass {option('decimal', mark)} if it is a decimal mark; else save the "
                "numbers without it.",
            ) from None
        raise NotNumbersError(
            f"{place}: {error.text[:60]!r} is not a number"
            + (" with a decimal comma." if source.decimal == "," else "."),
            fix="Correct the value. If the column is not meant to be read as numbers, give it "
            f"its role ({option('id')}, {option('fold')}, {option('group')}, {option('by')}) or "
            f"{option('drop')} it.",
        ) from None
    except (pa.ArrowNotImplementedError, pa.ArrowInvalid):
        raise NotNumbersError(
            f"{source.name}: column {name!r} holds {column.type}, not numbers.",
            fix=f"Leave it out: a member with {option('drop')}, a feature with `features` in the "
            "models file.",
        ) from None


class NotNumbersError(InputError):
    """A column holds text where numbers were expected."""


@dataclass(frozen=True, kw_only=True)
class Request:
    """What to read from one table."""

    source: Source
    raw: Sequence[str]
    numbers: Sequence[str] = ()
    where: Where = ()
    # Rows that hold nothing are dropped only if this column, an id, can tell the others apart.
    key: str | None = None

    def frames(self) -> Iterator[Frame]:
        """The table in batches that are not empty, for flat memory."""
        frames = stream_map(self._convert, self._batches())
        if (first := next(filled := filter(len, frames), None)) is None:
            raise self.no_rows()
        return chain([first], filled)

    def read(self) -> Frame:
        if self.source.is_columnar and self.numbers:
            return self._read_by_column()
        parts = stream_map(self._convert, self._batches())
        frame = join_frames(parts, self.source.n_rows if not self._filters() else None)
        if not len(frame):
            raise self.no_rows()
        return frame

    def _read_by_column(self) -> Frame:
        """Each column goes straight to its place, so the table is in memory only once."""
        frame = replace(self, numbers=(), key=None).read()
        frame.numbers = np.empty((len(self.numbers), len(frame)))
        step = len(self.numbers) // 24 + 1  # Opening a reader costs more in a wider file.

        def fill(some: slice) -> dict[str, InputError]:
            names, start = self.numbers[some], 0
            faults: dict[str, InputError] = {}
            for batch in self.source.batches(names):
                size = len(batch[names[0]])
                lines = slice(bisect_left(frame.rows, start), bisect_left(frame.rows, start + size))
                part = replace(frame, rows=frame.rows[lines], faults={})
                if len(part) < size:
                    batch = {
                        n: arrow.take(column, part.rows - start) for n, column in batch.items()
                    }
                frame.numbers[some, lines] = _number_matrix(part, batch, names)
                faults, start = part.faults | faults, start + size
            return faults

        for faults in ordered_map(fill, slices(len(self.numbers), step)):
            frame.faults |= faults
        return frame

    def no_rows(self) -> InputError:
        if self._filters():
            wanted = " and ".join(
                f"{name}={','.join(values)}"
                for name, values in self.where
                if find_column(name, self.source.columns)
            )
            return InputError(
                f"{self.source.name}: no row has {wanted}.",
                fix=f"Check the spelling, or pick other rows with {option('where')}.",
            )
        return InputError(f"{self.source.name} has no rows.", fix="Give a table with data in it.")

    def _filters(self) -> list[tuple[str, set[str]]]:
        return filters_of(self.where, self.source.columns)

    def _batches(self) -> Iterator[tuple[int, Batch]]:
        names = [*self.raw, *self.numbers, *(name for name, _ in self._filters())]
        start = 0
        for batch in self.source.batches(list(dict.fromkeys(names or self.source.columns[:1]))):
            yield start, batch
            start += len(next(iter(batch.values())))
        if not start:
            raise self.no_rows()

    def _convert(self, numbered: tuple[int, Batch]) -> Frame:
        start, batch = numbered
        size = len(next(iter(batch.values())))
        if self.source.is_text:
            batch |= {name: unguarded(batch[name]) for name in batch.keys() - self.numbers}
        kept = passing(batch, self._filters())
        if self.key is not None and arrow.is_blank(batch[self.key]).any():
            kept &= ~np.all([arrow.is_blank(column) for column in batch.values()], axis=0)
        rows = np.flatnonzero(kept)
        if rows.size < size:
            batch = {name: arrow.take(column, rows) for name, column in batch.items()}
        frame = Frame(
            source=self.source,
            rows=arrow.narrowed(rows + start),
            n_unfiltered=start + size,
            raw={name: batch[name] for name in self.raw},
            numbers=np.empty((0, 0)),
        )
        frame.numbers = np.require(_number_matrix(frame, batch, self.numbers), requirements="W")
        return frame


def filters_of(where: Where, columns: Collection[str]) -> list[tuple[str, set[str]]]:
    """The conditions on these columns, each with the labels that pass it."""
    found = ((find_column(name, columns), values) for name, values in where)
    return [(name, set(map(as_label, values))) for name, values in found if name]


def passing(batch: Batch, filters: Sequence[tuple[str, set[str]]]) -> Bools:
    kept = np.ones(len(next(iter(batch.values()))), dtype=bool)
    for name, values in filters:
        codes, texts = arrow.encode(batch[name])
        kept &= np.array([as_label(text) in values for text in texts], dtype=bool)[codes]
    return kept


def _number_matrix(frame: Frame, batch: Batch, names: Sequence[str]) -> Floats:
    """A column that is not numbers is all NaN, and its fault is noted in the frame."""
    columns = [batch[name] for name in names]
    if len(frame) < _LONG_COLUMN and len({column.type for column in columns}) == 1:
        # In a wide table, a call for each column would cost more than the numbers in it.
        with suppress(arrow.NotANumberError, pa.ArrowException):
            values = arrow.as_numbers(arrow.concatenate(columns), frame.source.decimal)
            return values.reshape(len(names), len(frame))
    matrix = np.full((len(names), len(frame)), np.nan)
    for row, name in zip(matrix, names, strict=True):
        try:
            row[:] = column_as_numbers(frame.source, name, batch[name], frame.rows, VOTES)
        except InputError as fault:
            frame.faults[name] = fault
    return matrix


def join_frames(frames: Iterable[Frame], n_lines: int | None = None) -> Frame:
    """Knowing the number of lines lets each frame be copied and freed as it arrives."""
    if n_lines is None:
        waiting = list(frames)[::-1]
        n_lines = sum(map(len, waiting))
        frames = (waiting.pop() for _ in range(len(waiting)))
    parts: list[Frame] = []
    matrix, filled = np.empty((0, 0)), 0
    for frame in frames:
        if not parts:
            matrix = np.empty((len(frame.numbers), n_lines))
        matrix[:, filled : filled + len(frame)] = frame.numbers
        filled += len(frame)
        parts.append(replace(frame, numbers=matrix[:, :0]))
    names = list(parts[0].raw)
    return replace(
        parts[-1],
        rows=np.concatenate([part.rows for part in parts]),
        raw={name: arrow.concatenate([part.raw.pop(name) for part in parts]) for name in names},
        numbers=matrix[:, :filled],
        faults={name: fault for part in parts[::-1] for name, fault in part.faults.items()},
        clashes={name: clash for part in parts[::-1] for name, clash in part.clashes.items()},
    )
