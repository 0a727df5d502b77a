"""What the formats that have an Arrow schema share: notes, and the index that pandas saves."""

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from prospicio_cli.files.tables.arrow import from_numpy, plain
from prospicio_cli.files.tables.source import COUNTER, Batch, Source, batch_rows

RECORDED = "prospicio."  # Starts the keys of what `oof` records in a schema.


class SchemaSource(Source):
    def __init__(self, name: str, path: Path, schema: Any, n_rows: int) -> None:
        super().__init__(name, path)
        self._schema, self.n_rows = schema, n_rows
        self.metadata = {
            key.decode().removeprefix(RECORDED): value.decode()
            for key, value in (schema.metadata or {}).items()
            if key.startswith(RECORDED.encode())
        }
        self._fields = {field.strip(): field for field in schema.names}
        # pandas stores an index that counts evenly as a note, and not as a column.
        self._ranges: dict[str, range] = {}
        stored = []
        for index in (schema.pandas_metadata or {}).get("index_columns", []):
            if not isinstance(index, dict):
                stored.append(index.strip())
            elif len(steps := range(index["start"], index["stop"], index["step"])) == n_rows:
                if index["name"] is None:
                    self.counter = steps
                elif index["name"] not in schema.names:
                    self._ranges[str(index["name"])] = steps
        self.index_columns = [*self._ranges, *(name for name in stored if name in self._fields)]
        self._set_columns([*self._ranges, *(field.strip() for field in schema.names)])

    @abstractmethod
    def _record_batches(self, fields: list[str], size: int) -> Iterator[Any]: ...

    def type_of(self, column: str) -> Any:
        return (
            pa.int64() if column in self._ranges else self._schema.field(self._fields[column]).type
        )

    def show_counter(self) -> None:
        if self.counter is not None and COUNTER not in self.columns:
            self._ranges[COUNTER] = self.counter
            self.columns.insert(0, COUNTER)

    def _batches(self, columns: Sequence[str]) -> Iterator[Batch]:
        stored, start = (
            {name: self._fields[name] for name in columns if name not in self._ranges},
            0,
        )
        for batch in self._record_batches(list(stored.values()), batch_rows(len(columns))):
            read = {name: plain(batch.column(field)) for name, field in stored.items()}
            rows = slice(start, start := start + batch.num_rows)
            for name in self._ranges.keys() & columns:
                steps = self._ranges[name][rows]
                read[name] = from_numpy(np.arange(steps.start, steps.stop, steps.step))
            yield read
