"""A hub's files as one long table, with a column for the team."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, repeat
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from prospicio_cli.errors import InputError, counted, listed
from prospicio_cli.files.roles.hubs.columns import (
    ISO_DATE,
    MODEL,
    NO_ID,
    ORACLE,
    OUTPUT_ID,
    OUTPUT_TYPE,
    OUTPUT_TYPES,
    QUANTILE_ROWS,
    tidied,
)
from prospicio_cli.files.roles.hubs.finding import HubFile, member_column
from prospicio_cli.files.roles.roles import WEIGHT_ROLES, is_row_label, named_for, require_column
from prospicio_cli.files.tables import arrow
from prospicio_cli.files.tables.arrow import Column, loosely
from prospicio_cli.files.tables.frames import column_as_numbers, filters_of, passing
from prospicio_cli.files.tables.names import find_name
from prospicio_cli.files.tables.source import Batch, Source
from prospicio_cli.files.tables.spellings import GAPS, VOTES
from prospicio_cli.journal import Journal
from prospicio_cli.settings.naming import option
from prospicio_cli.settings.reading import InputOptions
from prospicio_cli.stats.base.labels import as_label, level_named
from prospicio_cli.stats.parallel import stream_map

_BATCH_BYTES = 1 << 22
_DATE_LIKE = re.compile(r"\d+[-/.]\d+[-/.]\d+.*")


@dataclass(frozen=True, kw_only=True)
class _Part:
    batch: Batch
    files: list[int]  # That its lines come from, with
    sizes: list[int]  # so many from each.
    labels: dict[str, list[str]]  # The distinct ones in each of the task's columns.
    left_out: dict[str, int]  # Lines, by output type.


class HubSource(Source):
    """Its data rows are counted on from one file to the next."""

    has_few_ids = True

    def __init__(
        self,
        files: Sequence[HubFile],
        reading: InputOptions,
        output_types: Sequence[str],
        journal: Journal,
    ) -> None:
        """output_types: the rows to read unless `where` says. If none, the most usual kind."""
        first, layout = files[0].source, reading.layout
        more = f" and {counted(len(files) - 1, 'more file')}" * (len(files) > 1)
        super().__init__(first.name + more, first.path)
        self._files, self._layout, self._journal = files, layout, journal
        self.n_files = len(files)
        self.names_teams = any(file.team for file in files)  # Else they all have such a column.
        self.member = member_column(first, layout) or MODEL
        self.value = require_column(first, option("value"), layout.value or "value")
        own = self._content(first)
        for file in files:
            if odd := set(own) ^ set(self._content(file.source)):
                raise InputError(
                    f"Only one of {first.name} and {file.source.name} has {listed(sorted(odd))}.",
                    fix="Give every file the hub's columns.",
                )
        self.columns = [c for c in first.columns if c in (*own, self.member)]
        self.columns[:0] = [self.member] * (self.member not in self.columns)
        roles = (name for role in ("target", *WEIGHT_ROLES) for name in named_for(layout, role))
        others = {OUTPUT_TYPE, OUTPUT_ID, ORACLE, self.value, *roles}
        self.tasks = tuple(c for c in own if c not in others)  # They say what is forecast.
        self._is_chosen = any(find_name(name, [OUTPUT_TYPE]) for name, _ in reading.where)
        self.where = reading.where
        if not self._is_chosen:
            self.where += ((OUTPUT_TYPE, tuple(output_types or [self._usual_output_type()])),)
        self._ends = np.zeros(len(files), np.intp)
        self._spellings: dict[str, dict[str, str]] = {column: {} for column in self.tasks}

    def _content(self, source: Source) -> list[str]:
        member = member_column(source, self._layout)
        return [c for c in source.columns if c != member and not is_row_label(c)]

    @property
    def output_types(self) -> tuple[str, ...]:
        return next(values for name, values in self.where if find_name(name, [OUTPUT_TYPE]))

    def files(self) -> list[Path]:
        return [path for file in self._files for path in file.source.files()]

    def type_of(self, column: str) -> Any:
        """A column whose type changes from file to file is read as text."""
        if column in (self.member, self.value):
            return pa.string() if column == self.member else pa.float64()
        kinds = {file.source.type_of(column) for file in self._files}
        return kinds.pop() if len(kinds) == 1 else pa.string()

    def row_name(self, row: int) -> str:
        if len(self._files) == 1:
            return super().row_name(row)
        place = int(np.searchsorted(self._ends, row, side="right"))
        start = int(self._ends[place - 1]) if place else 0
        return f"{super().row_name(row - start)} of {self._files[place].source.name}"

    def _usual_output_type(self) -> str:
        """The first of OUTPUT_TYPES that any row has."""
        met: set[str] = set()
        for batch in (b for file in self._files for b in file.source.batches([OUTPUT_TYPE])):
            met.update(arrow.encode(batch[OUTPUT_TYPE])[1])
            if OUTPUT_TYPES[0] in met:
                break
        return next(filter(met.__contains__, OUTPUT_TYPES), OUTPUT_TYPES[0])

    def _batches(self, columns: Sequence[str]) -> Iterator[Batch]:
        left_out, sizes, start = Counter[str](), np.zeros(len(self._files), np.intp), 0
        for part in stream_map(self._tidied, self._readings(columns)):
            sizes += np.bincount(part.files, part.sizes, sizes.size).astype(np.intp)
            self._ends = np.maximum(self._ends, sizes.cumsum())
            for column, labels in part.labels.items():
                self._require_one_spelling(column, labels, part.batch[column], start)
            left_out.update(part.left_out)
            start += sum(part.sizes)
            if part.sizes:
                yield part.batch
        for place in np.flatnonzero(sizes == 0).tolist() if start else ():
            self._journal.warn(f"{self._files[place].source.name} has no rows.")
        self._report(left_out)

    def _readings(self, columns: Sequence[str]) -> Iterator[Iterable[tuple[int, Batch]]]:
        """Small files go together, and are read by the thread that takes them."""
        texts = {name for name in columns if self.type_of(name) == pa.string()}
        waiting, n_bytes = list[Iterator[tuple[int, Batch]]](), 0
        for place, file in enumerate(self._files):
            batches = zip(repeat(place), self._read(file, columns, texts))
            size = file.source.path.stat().st_size
            is_small = 0 < size < _BATCH_BYTES / 4 and (file.source.n_rows or 0) < _BATCH_BYTES / 64
            if waiting and (n_bytes >= _BATCH_BYTES or not is_small):
                yield chain(*waiting)
                waiting, n_bytes = [], 0
            if is_small:
                waiting.append(batches)
                n_bytes += max(size, 64 * (file.source.n_rows or 0))
            else:
                yield from ([one] for one in batches)
        if waiting:
            yield chain(*waiting)

    def _read(self, file: HubFile, columns: Sequence[str], texts: set[str]) -> Iterator[Batch]:
        source, start = file.source, 0
        names = {name: name for name in columns}
        if self.member in names:
            names[self.member] = (
                OUTPUT_TYPE if file.team else member_column(source, self._layout) or ""
            )
        for stored in source.batches(list(dict.fromkeys(names.values()))):
            batch = {name: stored[own] for name, own in names.items()}
            rows = np.arange(start, start := start + len(batch[columns[0]]))
            if file.team and self.member in batch:
                batch[self.member] = arrow.take(arrow.from_texts([file.team]), rows * 0)
            if self.value in batch:
                numbers = column_as_numbers(source, self.value, batch[self.value], rows, VOTES)
                batch[self.value] = arrow.from_numpy(numbers)
            yield {
                name: arrow.as_text(own) if name in texts and own.type != pa.string() else own
                for name, own in batch.items()
            }

    def _tidied(self, reading: Iterable[tuple[int, Batch]]) -> _Part:
        read = list(reading)
        batches, labels = [batch for _, batch in read], {}
        batch = {
            name: arrow.concatenate([own[name] for own in batches]) for name in (batches or [{}])[0]
        }
        for name in batch.keys() & self.tasks:
            batch[name], labels[name] = tidied(batch[name])
        if OUTPUT_ID in batch and OUTPUT_TYPE in batch:
            batch[OUTPUT_ID] = _tidy_output_ids(batch[OUTPUT_ID], batch[OUTPUT_TYPE])
        return _Part(
            batch=batch,
            files=[place for place, _ in read],
            sizes=[len(next(iter(own.values()))) for own in batches],
            labels=labels,
            left_out=self._left_out(batch),
        )

    def _require_one_spelling(
        self, name: str, labels: list[str], column: Column, start: int
    ) -> None:
        """A file that a spreadsheet saved would else seem to forecast other places and days."""
        known = self._spellings[name]
        for label, key in zip(labels, loosely(arrow.from_texts(labels)).to_pylist(), strict=True):
            first = known.setdefault(key, label)
            if label and _DATE_LIKE.fullmatch(label):
                other = known.setdefault(" date", label)
                first = (
                    first
                    if bool(ISO_DATE.fullmatch(other)) == bool(ISO_DATE.fullmatch(label))
                    else other
                )
            if first != label:
                row = start + arrow.as_text(column).to_pylist().index(label)
                raise InputError(
                    f"{self.name}: column {name!r} has {label!r} in {self.row_name(row)}, and is "
                    f"written as {first!r} before it.",
                    fix="Write it the same way in every file, with leading zeros and ISO dates.",
                )

    def _left_out(self, batch: Batch) -> dict[str, int]:
        filters = filters_of(self.where, batch)
        wanted = next((values for name, values in filters if name == OUTPUT_TYPE), None)
        if wanted is None or self.value not in batch:
            return {}
        codes, kinds = arrow.encode(batch[OUTPUT_TYPE])
        if set(kinds) <= wanted:
            return {}
        picked = passing(batch, [one for one in filters if one[0] != OUTPUT_TYPE])
        counts = np.bincount(codes[picked], minlength=len(kinds)).tolist()
        return {kind: n for kind, n in zip(kinds, counts, strict=True) if n and kind not in wanted}

    def _report(self, left_out: Counter[str]) -> None:
        if left_out:
            kinds = ", ".join(f"{count:,} of {kind!r}" for kind, count in sorted(left_out.items()))
            say = self._journal.note if self._is_chosen else self._journal.warn
            say(f"Left out rows of other output types: {kinds}.")


def _tidy_output_ids(ids: Column, kinds: Column) -> Column:
    """With one spelling for each quantile level, and for none. A class keeps its own."""
    codes, texts = arrow.encode(ids)
    labels = [NO_ID if text in GAPS else as_label(text) for text in texts]
    levels = [str(level_named(label) or label) for label in labels]
    if levels != labels:
        codes = codes + len(labels) * passing(
            {OUTPUT_TYPE: kinds}, [(OUTPUT_TYPE, {QUANTILE_ROWS})]
        )
    return (
        ids if texts == labels == levels else arrow.take(arrow.from_texts(labels + levels), codes)
    )
