"""A NumPy array as a table."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from prospicio_cli.errors import InputError
from prospicio_cli.files.tables.arrow import from_numpy
from prospicio_cli.files.tables.source import Batch, Source, batch_rows
from prospicio_cli.stats.parallel import slices


class ArraySource(Source):
    """A vector is one column of predictions. A matrix has columns named 0, 1, and so on."""

    def __init__(self, name: str, path: Path) -> None:
        super().__init__(name, path)
        array = np.load(path, mmap_mode="r", allow_pickle=False)
        if array.ndim not in (1, 2) or array.dtype.kind not in "biuf":
            raise InputError(
                f"{name} holds an array of {array.dtype} with shape {array.shape}.",
                fix="Save a vector of numbers, or a matrix with one row for each prediction.",
            )
        self.array = array if array.ndim == 2 else array[:, None]
        self.n_rows, width = self.array.shape
        self._set_columns(["prediction"] if width == 1 else [str(i) for i in range(width)])

    def type_of(self, column: str) -> Any:
        return pa.float64()

    def _batches(self, columns: Sequence[str]) -> Iterator[Batch]:
        positions = {name: position for position, name in enumerate(self.columns)}
        for rows in slices(len(self.array), batch_rows(len(columns))):
            block = self.array[rows].astype(np.float64)
            yield {name: from_numpy(block[:, positions[name]]) for name in columns}
