"""Reads new rows for fitted members to predict, whole or in batches."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from prospicio_cli.errors import InputError, listed
from prospicio_cli.files.joins.ids import Ids
from prospicio_cli.files.raw_data.feature_types import read_feature_like
from prospicio_cli.files.raw_data.reader import DataFile
from prospicio_cli.files.raw_data.rows import DataRows, are_blank, keyed_rows
from prospicio_cli.files.raw_data.table import FeatureTable, row_numbers
from prospicio_cli.files.roles.roles import FOLD_ROLES, assign_roles, is_row_label, require_column
from prospicio_cli.files.tables import arrow
from prospicio_cli.files.tables.arrow import Column
from prospicio_cli.files.tables.frames import Frame, Request, Where, join_frames
from prospicio_cli.files.tables.names import KEPT, find_column
from prospicio_cli.files.tables.source import Source
from prospicio_cli.settings.naming import option
from prospicio_cli.settings.reading import Layout
from prospicio_cli.stats.arrays import Bools, Floats


@dataclass(frozen=True, kw_only=True)
class DataColumns:
    """What the training data says of how to read new rows."""

    types: dict[str, Any]  # Of the features, in Arrow's terms.
    ids: tuple[str, ...]

    @classmethod
    def of(cls, file: DataFile) -> "DataColumns":
        return cls(
            types={name: column.type for name, column in file.data.table.features.items()},
            ids=tuple(c for c in file.rows.roles.columns(["id"]) if not is_row_label(c)),
        )


@dataclass(frozen=True, kw_only=True, eq=False)
class NewFile:
    rows: DataRows
    has_features: Bools  # False for a row with none at all, such as a sea cell of a map.
    table: FeatureTable  # Of the rows that have some. Any targets go no further.

    def spread_out(self, values: Floats) -> Floats:
        """From a value for each row of `table`, on the last axis, to one for each row."""
        every = np.full((*values.shape[:-1], self.has_features.size), np.nan)
        every[..., self.has_features] = values
        return every


class NewDataReader:
    def __init__(
        self,
        source: Source,
        known: DataColumns,
        layout: Layout,
        needed: Collection[str] | None = None,
    ) -> None:
        """needed: the features that the file must have, if not all."""
        for name in layout.id:
            require_column(source, option("id"), name)
        others = ("target", "group", "member", *FOLD_ROLES)
        self.source, self._types = source, known.types
        self.roles = assign_roles(
            source, Layout(id=layout.id), remembered=Layout(id=known.ids), unsought=others
        )
        found = {name: find_column(name.removeprefix(KEPT), source.columns) for name in known.types}
        self._columns = {name: column for name, column in found.items() if column is not None}
        if absent := [n for n in (found if needed is None else needed) if n not in self._columns]:
            raise InputError(
                f"{source.name} lacks the feature {listed(absent)}; its columns are "
                f"{listed(source.columns, 12)}.",
                fix="Add it, or list the members' features without it in the models file.",
            )

    def read(self) -> NewFile:
        frames = list(self.frames())
        return self.with_features(keyed_rows(join_frames(frames), self.roles))

    def frames(self, where: Where = ()) -> Iterator[Frame]:
        """Without an id, a row's place is all that names it, so one that holds nothing stays.

        Those at the end of a text file do not: spreadsheets add them.
        """
        request = Request(source=self.source, raw=self.source.columns, where=where)
        waiting: list[Frame] = []
        is_empty = True
        for frame in request.frames():
            filled = ~are_blank(frame.raw.values(), len(frame))
            if not self.roles.of("id"):
                filled = np.logical_or.accumulate(filled[::-1])[::-1] | (not self.source.is_text)
            if filled.any():
                yield from (*waiting, frame.keep(filled))
                waiting, is_empty = [], False
            if not (self.roles.of("id") or filled.all()):
                waiting.append(frame.keep(~filled))
        if is_empty:
            raise request.no_rows()

    def with_features(self, rows: DataRows) -> NewFile:
        features = self._features(rows.frame)
        has_features = ~are_blank(features.values(), len(rows.frame)) | (not features)
        if not has_features.all():  # Read again, since their gaps made floats of whole numbers.
            features = self._features(rows.frame.keep(has_features))
        table = FeatureTable(keys=rows.keys.take(np.flatnonzero(has_features)), features=features)
        return NewFile(rows=rows, has_features=has_features, table=table)

    def _features(self, frame: Frame) -> dict[str, Column]:
        return {
            name: read_feature_like(frame, column, self._types[name])
            for name, column in self._columns.items()
        }


def read_new_files(sources: Sequence[Source], known: DataFile, layout: Layout) -> list[NewFile]:
    files = [NewDataReader(source, DataColumns.of(known), layout).read() for source in sources]
    if empty := [file.rows.frame.source.name for file in files if not len(file.table)]:
        raise InputError(f"No row of {empty[0]} has a feature.", fix="Check the file.")
    return files


def as_one_table(files: Sequence[NewFile]) -> FeatureTable:
    """So that one fit serves them all. Ids that would clash give way to the rows' numbers."""
    tables = [file.table for file in files]
    if len(tables) == 1:
        return tables[0]
    features = {name: _joined([t.features[name] for t in tables]) for name in tables[0].features}
    keys, parts = row_numbers(np.arange(sum(map(len, tables))) + 1), tables[0].keys.parts
    if all(table.keys.parts.keys() == parts.keys() for table in tables):
        own = Ids({n: arrow.concatenate([t.keys.parts[n] for t in tables]) for n in parts})
        keys = own if np.unique(own.hashes()).size == len(own) else keys
    return FeatureTable(keys=keys, features=features)


def by_file(files: Sequence[NewFile], values: Floats) -> list[Floats]:
    """Undoes `as_one_table` on the last axis."""
    parts = np.split(values, np.cumsum([len(file.table) for file in files])[:-1], axis=-1)
    return [file.spread_out(part) for file, part in zip(files, parts, strict=True)]


def _joined(columns: Sequence[Column]) -> Column:
    if len({column.type for column in columns}) > 1:  # Gaps or fractions in some of them.
        columns = [column.cast(pa.float64(), safe=False) for column in columns]
    return pa.concat_arrays(columns)
