"""Tables on disk, read as batches of untouched Arrow columns."""

import atexit
import hashlib
import shutil
import sys
import tempfile
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from prospicio_cli.errors import InputError, listed
from prospicio_cli.files.columns import Column, as_text, from_numpy, plain, unquoted
from prospicio_cli.files.dialect import find_dialect
from prospicio_cli.files.limits import MAX_COLUMNS, require_within
from prospicio_cli.files.names import natural_order
from prospicio_cli.settings import Spelling

Batch = dict[str, Column]

_HEAD_BYTES = 1 << 16
_BATCH_VALUES = 1 << 20


class Source(ABC):
    name: str  # As the user gave it, for messages.
    path: Path
    columns: list[str]
    n_rows: int | None = None  # If it is known without reading the rows.
    decimal: str | None = "."
    is_columnar = False  # Whether a few columns can be read without the others.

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
        self.columns = names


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
                fix="Save it as UTF-8, or name its encoding with --encoding.",
            ) from error
        reason = error.strerror if isinstance(error, OSError) and error.strerror else str(error)
        raise InputError(
            f"{name} cannot be read: {reason.strip()[:300]}",
            fix="Check the path, and that the file is whole and every row has the header's fields.",
        ) from error


class TextSource(Source):
    def __init__(self, name: str, path: Path, spelling: Spelling, compressed: bool) -> None:
        super().__init__(name, path)
        self._compression = "gzip" if compressed else None
        head = self._head()
        self._encoding = spelling.encoding or _encoding_of(self._first_beyond_ascii() or head, name)
        text = head.decode(self._encoding).removeprefix("\ufeff")
        self._block_size = max(1 << 21, 16 * max(map(len, text.splitlines()), default=0))
        self._dialect = dialect = find_dialect(text, name, spelling.header)
        self.decimal = spelling.decimal or dialect.decimal
        named = [(n, i) for i, n in enumerate(dialect.names) if n or i not in dialect.empty]
        if nameless := [i + 1 for n, i in named if i and not n]:
            raise InputError(f"{name}: column {nameless[0]} has no name.", fix="Name or remove it.")
        self._set_columns([n for n, _ in named])
        self._fields = {n: str(i) for n, i in named}

    def _open(self) -> Any:
        return pa.input_stream(str(self.path), compression=self._compression)

    def _head(self) -> bytes:
        """The first lines, whole."""
        with self._open() as stream:
            head: bytes = stream.read(size := _HEAD_BYTES)
            while (
                len(head) == size and head.count(b"\n") + head.count(b"\r") < 8 and size < 1 << 26
            ):
                head += stream.read(size)
                size *= 2
        return _whole_lines(head, size)

    def _first_beyond_ascii(self) -> bytes:
        """The first lines that say anything about the encoding: a name's accent may come late."""
        with self._open() as stream:
            while block := stream.read(_HEAD_BYTES):
                if not block.isascii():
                    return _whole_lines(block + stream.read(_HEAD_BYTES), 2 * _HEAD_BYTES)
        return b""

    def _batches(self, columns: Sequence[str]) -> Iterator[Batch]:
        from pyarrow import csv

        dialect, fields = self._dialect, [self._fields[name] for name in columns]

        def judge_ragged(row: Any) -> str:
            blank = not row.text.strip(dialect.separator + " \t")
            return "skip" if blank or row.text.startswith("#") else "error"

        read = csv.ReadOptions(
            column_names=[str(i) for i in range(len(dialect.names))],
            skip_rows=dialect.lines_to_skip,
            encoding=self._encoding,
            block_size=self._block_size,
            use_threads=False,  # Errors then give their row.
        )
        parse = csv.ParseOptions(
            delimiter=dialect.separator,
            newlines_in_values=True,
            invalid_row_handler=judge_ragged,
            # In a table of one column, an empty line is a missing value.
            ignore_empty_lines=len(dialect.names) > 1,
        )
        convert = csv.ConvertOptions(include_columns=fields, default_column_type=pa.string())
        if dialect.has_rows:
            with self._open() as stream:
                for batch in csv.open_csv(stream, read, parse, convert):
                    read_columns = (
                        map(unquoted, batch.columns) if dialect.spaced_quotes else batch.columns
                    )
                    yield dict(zip(columns, read_columns, strict=True))


def _whole_lines(block: bytes, asked: int) -> bytes:
    """Without a last line that was cut short, as it may be if the block has the size asked for."""
    end = max(block.rfind(b"\n"), block.rfind(b"\r")) + 1
    if len(block) < asked or not end:
        return block
    return block[:end] + b"\0" * (end % 2) * block.startswith(b"\xff\xfe")  # UTF-16 has pairs.


def _encoding_of(head: bytes, name: str) -> str:
    import charset_normalizer

    allowed = ["utf_8", "utf_16", "cp1252"]
    matches = charset_normalizer.from_bytes(head, cp_isolation=allowed, threshold=100)
    # The library ranks by how much the text resembles prose, which says little about a table.
    match = min(matches, key=lambda one: allowed.index(one.encoding), default=None)
    if match is None or "\0" in str(match):
        raise InputError(
            f"{name} is not a CSV, Parquet or .npy table.",
            fix="Save it as one of these. If it is text, name its encoding with --encoding.",
        )
    return match.encoding.replace("_", "-")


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
                _batch_rows(len(columns)), columns=fields, use_threads=len(fields) > 1
            ):
                read = {name: plain(batch.column(self._fields[name])) for name in stored}
                read |= {name: as_text(read[name]) for name in self._mixed.intersection(read)}
                rows = np.arange(start, start := start + batch.num_rows)
                for name in self._ranges.keys() & columns:
                    index = self._ranges[name]
                    read[name] = from_numpy(index["start"] + index["step"] * rows)
                yield read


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

    def _batches(self, columns: Sequence[str]) -> Iterator[Batch]:
        positions = {name: position for position, name in enumerate(self.columns)}
        size = _batch_rows(len(columns))
        for start in range(0, len(self.array), size):
            block = self.array[start : start + size].astype(np.float64)
            yield {name: from_numpy(block[:, positions[name]]) for name in columns}


def _batch_rows(n_columns: int) -> int:
    return min(max(_BATCH_VALUES // max(n_columns, 1), 2048), 1 << 16)


def open_source(name: str, spelling: Spelling) -> Source:
    """The format is told from the first bytes, so pipes and odd extensions work."""
    shown = "standard input" if name == "-" else name
    with unreadable_as_input_error(shown):
        path = Path(name)
        if name != "-" and path.is_dir():
            return ParquetSource(shown, path)
        if name == "-" or (path.exists() and not path.is_file()):
            path = spooled(name)
        with path.open("rb") as file:
            magic = file.read(6)
        if magic.startswith(b"PAR1"):
            return ParquetSource(shown, path)
        if magic == b"\x93NUMPY":
            return ArraySource(shown, path)
        return TextSource(shown, path, spelling, compressed=magic.startswith(b"\x1f\x8b"))


@cache
def spooled(name: str) -> Path:
    """A pipe can be read only once, and a table is read more than once."""
    with (
        tempfile.NamedTemporaryFile(prefix="prospicio-", delete=False) as spool,
        open(sys.stdin.fileno() if name == "-" else name, "rb", closefd=name != "-") as pipe,
    ):
        path = Path(spool.name)
        atexit.register(path.unlink, missing_ok=True)
        shutil.copyfileobj(pipe, spool)
    return path
