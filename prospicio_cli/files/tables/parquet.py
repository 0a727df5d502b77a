"""A Parquet file, or a folder of them."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from prospicio_cli.errors import InputError
from prospicio_cli.files.tables.arrow import as_text, from_numpy, plain
from prospicio_cli.files.tables.source import Batch, Source, batch_rows
from prospicio_cli.stats.base.labels import natural_order


class ParquetSource(Source):
    """One file, or a folder of parts with the same columns."""

    is_columnar = True

    def __init__(self, name: str, path: Path) -> None:
        import pyarrow.parquet as pq

        super().__init__(name, path)
        self._parts = {part: pq.read_metadata(part) for part in self.files()}
        if not self._parts:
            raise InputError(f"{name} is a folder with no Parquet parts.", fix="Name its files.")
        schema, *others = (part.schema.to_arrow_schema() for part in self._parts.values())
        if any(set(other.names) != set(schema.names) for other in others):
            raise InputError(f"{name}: the parts have different columns.", fix="Name its files.")
        # A column whose type changes from part to part is read as text.
        self._mixed = {
            f.name.strip() for f in schema for o in others if o.field(f.name).type != f.type
        }
        self.metadata = {
            key.decode(): value.decode()
            for key, value in (schema.metadata or {}).items()
            if key.startswith(b"prospicio.")
        }
        self.n_rows = sum(part.num_rows for part in self._parts.values())
        self._fields = {field.strip(): field for field in schema.names}
        # pandas stores an index that counts evenly as a note, and not as a column.
        indexes = (schema.pandas_metadata or {}).get("index_columns", [])
        self._ranges = {
            str(index["name"]): index
            for index in indexes
            if isinstance(index, dict) and index["name"] not in (None, *schema.names)
            if len(range(index["start"], index["stop"], index["step"])) == self.n_rows
        }
        self._set_columns([*self._ranges, *(field.strip() for field in schema.names)])

    def files(self) -> list[Path]:
        if not self.path.is_dir():
            return [self.path]
        parts = (part for part in self.path.iterdir() if not part.name.startswith((".", "_")))
        parts = (part for part in parts if part.suffix in (".parquet", ".pq"))
        return sorted(parts, key=lambda part: natural_order(part.name))

    def _batches(self, columns: Sequence[str]) -> Iterator[Batch]:
        import pyarrow.parquet as pq

        stored = [name for name in columns if name not in self._ranges]
        fields, start = [self._fields[name] for name in stored], 0
        for path, metadata in self._parts.items():
            # A reader of its own, since threads may read other columns meanwhile.
            part = pq.ParquetFile(path, metadata=metadata, buffer_size=1 << 16, pre_buffer=False)
            for batch in part.iter_batches(
                batch_rows(len(columns)), columns=fields, use_threads=len(fields) > 1
            ):
                read = {name: plain(batch.column(self._fields[name])) for name in stored}
                read |= {name: as_text(read[name]) for name in self._mixed.intersection(read)}
                rows = np.arange(start, start := start + batch.num_rows)
                for name in self._ranges.keys() & columns:
                    index = self._ranges[name]
                    read[name] = from_numpy(index["start"] + index["step"] * rows)
                yield read
