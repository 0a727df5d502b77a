"""Several files that are one table: the parts in a folder, or a member's files."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from prospicio_cli.errors import InputError, listed
from prospicio_cli.files.tables.arrow import as_text, from_texts, take
from prospicio_cli.files.tables.source import Batch, Source


class ChainedSource(Source):
    """Data rows are counted on from one part to the next."""

    def __init__(
        self,
        name: str,
        path: Path,
        parts: Sequence[Source],
        constants: Sequence[dict[str, str]] | None = None,
    ) -> None:
        """constants: for each part, columns that its path gives and that it lacks itself."""
        super().__init__(name, path)
        self._parts, self._constants = parts, constants or [{} for _ in parts]
        first = [*parts[0].columns, *self._constants[0]]
        for part, more in zip(parts, self._constants, strict=True):
            if odd := set(first) ^ {*part.columns, *more}:
                raise InputError(
                    f"{name}: the parts have different columns. Only one of {parts[0].name} and "
                    f"{part.name} has {listed(sorted(odd))}.",
                    fix="Give every part the same columns.",
                )
        self.columns, self.metadata = first, parts[0].metadata
        self.index_columns = parts[0].index_columns
        self.is_columnar = all(part.is_columnar for part in parts)
        self.is_text = any(part.is_text for part in parts)
        self.decimal = next((part.decimal for part in parts if part.decimal != "."), ".")
        if all(part.n_rows is not None for part in parts):
            self.n_rows = sum(part.n_rows or 0 for part in parts)

    def files(self) -> list[Path]:
        return [path for part in self._parts for path in part.files()]

    def type_of(self, column: str) -> Any:
        """A column whose type changes from part to part is read as text."""
        kinds = {
            part.type_of(column) if column in part.columns else pa.string() for part in self._parts
        }
        return kinds.pop() if len(kinds) == 1 else pa.string()

    def _batches(self, columns: Sequence[str]) -> Iterator[Batch]:
        texts = {name for name in columns if self.type_of(name) == pa.string()}
        for part, constants in zip(self._parts, self._constants, strict=True):
            stored = [name for name in columns if name not in constants]
            for batch in part.batches(stored or part.columns[:1]):
                zeros = np.zeros(len(next(iter(batch.values()))), dtype=np.int8)
                batch |= {name: take(from_texts([text]), zeros) for name, text in constants.items()}
                yield {
                    name: as_text(batch[name])
                    if name in texts and batch[name].type != pa.string()
                    else batch[name]
                    for name in columns
                }
