"""A Parquet file."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from prospicio_cli.files.tables.formats.with_schema import SchemaSource


class ParquetSource(SchemaSource):
    is_columnar = True

    def __init__(self, name: str, path: Path) -> None:
        import pyarrow.parquet as pq

        self._footer = pq.read_metadata(path)
        super().__init__(name, path, self._footer.schema.to_arrow_schema(), self._footer.num_rows)

    def _record_batches(self, fields: list[str], size: int) -> Iterator[Any]:
        import pyarrow.parquet as pq

        # A reader of its own, since threads may read other columns meanwhile.
        file = pq.ParquetFile(
            self.path, metadata=self._footer, buffer_size=1 << 16, pre_buffer=False
        )
        yield from file.iter_batches(size, columns=fields, use_threads=len(fields) > 1)
