"""A CSV or TSV file, plain or compressed."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import pyarrow as pa

from prospicio_cli.errors import InputError
from prospicio_cli.files.tables.arrow import from_texts, unquoted
from prospicio_cli.files.tables.formats.dialect import find_dialect
from prospicio_cli.files.tables.formulas import unguarded
from prospicio_cli.files.tables.source import Batch, Source
from prospicio_cli.settings.reading import Spelling

# How much of the start of a file shows its dialect, and how much its encoding.
_BYTES = 1 << 16, 1 << 22
_BYTES_IN_ONE_OF_MANY = 1 << 11, 1 << 15


class TextSource(Source):
    is_text = True

    def __init__(
        self,
        name: str,
        path: Path,
        spelling: Spelling,
        compression: str | None,
        is_one_of_many: bool = False,
    ) -> None:
        super().__init__(name, path)
        self._compression = compression
        for_dialect, for_encoding = _BYTES_IN_ONE_OF_MANY if is_one_of_many else _BYTES
        self._encoding = spelling.encoding or _encoding_of(self._head(for_encoding), name)
        text = self._head(for_dialect).decode(self._encoding).removeprefix("\ufeff")
        self._block_size = max(1 << 21, 16 * max(map(len, text.splitlines()), default=0))
        self._dialect = dialect = find_dialect(text, name, spelling.header)
        self.decimal = spelling.decimal or dialect.decimal
        names = unguarded(from_texts(dialect.names)).to_pylist()
        named = [(n, i) for i, n in enumerate(names) if n or i not in dialect.empty]
        if nameless := [i + 1 for n, i in named if i and not n]:
            raise InputError(f"{name}: column {nameless[0]} has no name.", fix="Name or remove it.")
        self._set_columns([n for n, _ in named])
        self._fields = {n: str(i) for n, i in named}

    def _open(self) -> Any:
        return pa.input_stream(str(self.path), compression=self._compression)

    def _head(self, size: int) -> bytes:
        """The first lines, whole."""
        with self._open() as stream:
            head: bytes = stream.read(size)
            while (
                len(head) == size and head.count(b"\n") + head.count(b"\r") < 8 and size < 1 << 26
            ):
                head += stream.read(size)
                size *= 2
        return _whole_lines(head, size)

    def _batches(self, columns: Sequence[str]) -> Iterator[Batch]:
        from pyarrow import csv

        dialect, fields = self._dialect, [self._fields[name] for name in columns]

        def judge_ragged(row: Any) -> str:
            blank = not row.text.strip(dialect.separator + " \t")
            # An id may start with # too, and its row must not vanish for lack of a field.
            is_comment = re.match(
                rf"#(\s|#|[^\d{dialect.separator}][^{dialect.separator}]*$|$)", row.text
            )
            return "skip" if blank or is_comment else "error"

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

    # How much the text resembles prose says nothing about a table, and would let Windows-1252
    # outrank valid UTF-8. So the library is given just one character to judge that by.
    match = charset_normalizer.from_bytes(
        head, steps=1, chunk_size=1, threshold=100, cp_isolation=["utf_8", "utf_16", "cp1252"]
    ).best()
    if match is None or "\0" in str(match):
        raise InputError(
            f"{name} is not a CSV file, nor a table in another format that is read.",
            fix="Save it as CSV or Parquet. If it is text, name its encoding with --encoding.",
        )
    return match.encoding.replace("_", "-")
