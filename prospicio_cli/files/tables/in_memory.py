"""A table that a Python caller holds."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from prospicio_cli.files.tables.arrow import Column, plain
from prospicio_cli.files.tables.source import Batch, Source, batch_rows
from prospicio_cli.stats.parallel import slices


class MemorySource(Source):
    def __init__(self, name: str, columns: dict[str, Column]) -> None:
        """columns: of one length."""
        super().__init__(name, Path(os.devnull))
        self._set_columns(list(columns))
        self._data, self.n_rows = columns, len(next(iter(columns.values()), ()))

    def _batches(self, columns: Sequence[str]) -> Iterator[Batch]:
        for rows in slices(self.n_rows or 0, batch_rows(len(columns))):
            yield {name: plain(self._data[name][rows]) for name in columns}
