"""An Arrow table that is held whole: a Python caller's, or one from Arrow IPC or JSON Lines."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pyarrow as pa

from prospicio_cli.files.tables.arrow import Column
from prospicio_cli.files.tables.formats.with_schema import SchemaSource
from prospicio_cli.files.tables.source import Source


class MemorySource(SchemaSource):
    def __init__(self, name: str, path: Path, table: Any) -> None:
        self._table = table
        super().__init__(name, path, table.schema, table.num_rows)

    @classmethod
    def of_columns(cls, name: str, columns: dict[str, Column]) -> "MemorySource":
        table = pa.Table.from_arrays(list(columns.values()), list(columns))
        return cls(name, Path(os.devnull), table)

    def _record_batches(self, fields: list[str], size: int) -> Iterator[Any]:
        yield from self._table.select(fields or self._table.column_names[:1]).to_batches(size)


def read_ipc_file(name: str, path: Path) -> Source:
    return MemorySource(name, path, pa.ipc.open_file(pa.memory_map(str(path))).read_all())


def read_ipc_stream(name: str, path: Path) -> Source:
    return MemorySource(name, path, pa.ipc.open_stream(pa.memory_map(str(path))).read_all())


def read_json_lines(name: str, path: Path, compression: str | None) -> Source:
    from pyarrow import json as arrow_json

    with pa.input_stream(str(path), compression=compression) as stream:
        return MemorySource(name, path, arrow_json.read_json(stream))
