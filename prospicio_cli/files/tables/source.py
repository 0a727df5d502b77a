"""Tables on disk, read as batches of untouched Arrow columns."""

import hashlib
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl

import pyarrow as pa

from prospicio_cli.errors import InputError, listed, require_within
from prospicio_cli.files.tables.arrow import Column
from prospicio_cli.files.tables.limits import MAX_COLUMNS

Batch = dict[str, Column]

COUNTER = "__index_level_0__"
# Starts the name of a column that holds no data, but says in its name what `oof` recorded.
NOTES = "keep:prospicio?"
# Among those notes: rows without any prediction are meant so, as the sea cells of a map are.
EMPTY_ROWS = {"empty_rows": "kept"}
_BATCH_VALUES = 1 << 20


class Source(ABC):
    name: str  # As the user gave it, for messages.
    path: Path
    columns: list[str]
    n_rows: int | None = None  # If it is known without reading the rows.
    decimal: str | None = "."
    is_columnar = False  # Whether a few columns can be read without the others.
    is_text = False  # Whether its numbers are text too, as in CSV.
    has_few_ids = False  # Whether its distinct ids fit in memory, however long it is.
    n_files = 1  # That the user gave for it.
    index_columns: Sequence[str] = ()  # Those of a pandas index.
    counter: range | None = None  # A pandas index without a name, which is no column by default.
    # The id, if its values showed it and not its name. Empty if its row labels are no id.
    found_id: tuple[str, ...] | None = None

    def __init__(self, name: str, path: Path) -> None:
        self.name, self.path = name, path
        self.metadata: dict[str, str] = {}  # What `oof` recorded.

    @abstractmethod
    def _batches(self, columns: Sequence[str]) -> Iterator[Batch]: ...

    def batches(self, columns: Sequence[str]) -> Iterator[Batch]:
        with unreadable_as_input_error(self.name):
            yield from self._batches(columns)

    def files(self) -> list[Path]:
        return [self.path]

    def paths(self) -> list[Path]:
        """What no output may replace."""
        return [self.path, *self.files()]

    def type_of(self, column: str) -> Any:
        return pa.string()

    def row_name(self, row: int) -> str:
        return f"data row {row + 1}"

    def row_names(self, first: int, second: int) -> str:
        both = f"{self.row_name(first)} and {self.row_name(second)}"
        return f"data rows {first + 1} and {second + 1}" if self.n_files == 1 else both

    def show_counter(self) -> None:  # noqa: B027 (few formats have one)
        """Makes `counter` the column COUNTER."""

    def were_trained_on(self) -> bool | None:
        """For members that were run as it was read: whether they learned from some of its rows."""
        return False

    def sha256(self) -> str:
        digest = hashlib.sha256()
        for path in self.files():
            with path.open("rb") as file:
                hashlib.file_digest(file, lambda: digest)
        return digest.hexdigest()

    def _set_columns(self, names: list[str]) -> None:
        require_within(len(names), MAX_COLUMNS, f"{self.name}: columns", "Write it in long layout.")
        if repeated := [name for name, count in Counter(names).items() if count > 1]:
            raise InputError(
                f"{self.name}: more than one column is named {listed(repeated)}.",
                fix="Give each column its own name, in the file or with --header NAME,NAME,...",
            )
        self.columns = [name for name in names if not name.startswith(NOTES)]
        for name in set(names).difference(self.columns):
            self.metadata |= dict(parse_qsl(name.removeprefix(NOTES)))


@contextmanager
def unreadable_as_input_error(name: str) -> Iterator[None]:
    try:
        yield
    except (pa.ArrowException, OSError, EOFError, ValueError) as error:
        if isinstance(error, MemoryError):
            raise
        if isinstance(error, UnicodeError) or "UTF8" in str(error):
            raise InputError(
                f"{name} mixes character encodings, or is not text: {error}",
                fix="Save it as UTF-8, or name its encoding, as in --encoding cp1252.",
            ) from error
        reason = error.strerror if isinstance(error, OSError) and error.strerror else str(error)
        raise InputError(
            f"{name} cannot be read: {reason.strip()[:300]}",
            fix="Check the path, and that the file is whole and every row has the header's fields.",
        ) from error


def batch_rows(n_columns: int) -> int:
    return min(max(_BATCH_VALUES // max(n_columns, 1), 2048), 1 << 16)
