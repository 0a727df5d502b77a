"""Writes a table, batch by batch, in the format that its extension names."""

import csv
import gzip
import io
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import IO, Any

import numpy as np
import pyarrow as pa

from prospicio_cli.errors import InputError, listed
from prospicio_cli.files.tables.arrow import Column, as_text, from_texts
from prospicio_cli.files.tables.atomic import whole_output
from prospicio_cli.files.tables.formats.with_schema import RECORDED
from prospicio_cli.files.tables.formulas import guarded
from prospicio_cli.stats.arrays import Floats
from prospicio_cli.stats.parallel import stream_map

TABLE_FORMATS = (".csv", ".tsv", ".csv.gz", ".tsv.gz", ".parquet")

Columns = Sequence[tuple[str, Column]]


def output_format(path: Path | None, allowed: Sequence[str] = TABLE_FORMATS) -> str:
    name = ".csv" if path is None else path.name.lower()
    if (found := next(filter(name.endswith, allowed), None)) is None:
        raise InputError(
            f"The extension of {path} names no format that this command writes.",
            fix=f"End the name with {', '.join(allowed)}.",
        )
    return found


def write_table(
    path: Path | None,
    batches: Iterable[Columns],
    metadata: dict[str, str] | None = None,
    *,
    for_program: bool = False,
) -> None:
    """CSV on stdout if there is no path. Needs at least one batch. Only Parquet keeps metadata.

    for_program: no spreadsheet will open it, so text that looks like a formula is left as it is.
    """
    extension = output_format(path)
    tables = map(as_table, batches)
    with whole_output(path) as file:
        first = next(tables)
        if extension == ".parquet":
            _write_parquet(
                file,
                first.replace_schema_metadata(
                    {RECORDED + key: value for key, value in (metadata or {}).items()}
                ),
                tables,
            )
            return
        separator = "\t" if extension.startswith(".tsv") else ","
        header = io.StringIO()
        guard: Callable[[Column], Column] = (lambda texts: texts) if for_program else guarded
        names = guard(from_texts(first.column_names)).to_pylist()
        csv.writer(header, delimiter=separator, lineterminator="\r\n").writerow(names)

        def packed(text: Any) -> Any:
            # Pieces of gzip may follow one another, so each thread compresses its own.
            return gzip.compress(text, 3, mtime=0) if extension.endswith(".gz") else text

        file.write(packed(header.getvalue()[:-2].encode() + b"\n"))
        for text in stream_map(
            lambda t: packed(_text(t, separator, guard)), chain([first], tables)
        ):
            file.write(text)


def as_table(columns: Columns) -> Any:
    names = [name for name, _ in columns]
    if clashing := [name for name, count in Counter(names).items() if count > 1]:
        raise InputError(
            f"The output would have two columns named {listed(clashing)}.",
            fix="Rename that column of the input.",
        )
    return pa.Table.from_arrays([column for _, column in columns], names)


def _text(table: Any, separator: str, guard: Callable[[Column], Column]) -> Any:
    from pyarrow import csv as arrow_csv

    for position, column in enumerate(table.columns):
        spell = as_text if pa.types.is_timestamp(column.type) else guard
        if spell is as_text or column.type == pa.string():
            spelt = spell(column.combine_chunks())
            table = table.set_column(position, table.field(position).name, spelt)

    def write(quoting: str) -> Any:
        sink = pa.BufferOutputStream()
        options = arrow_csv.WriteOptions(
            include_header=False, delimiter=separator, quoting_style=quoting
        )
        arrow_csv.write_csv(table, sink, options)
        return sink.getvalue()

    try:
        return write("none")
    except pa.ArrowInvalid:  # Some text holds a separator, a quote or a line break.
        return write("needed")


def _write_parquet(file: IO[bytes], first: Any, rest: Iterator[Any]) -> None:
    import pyarrow.parquet as pq

    # Predictions neither repeat nor compress, and trying costs more than the rest of the command.
    floats = [field.name for field in first.schema if pa.types.is_floating(field.type)]
    compression = {name: "none" if name in floats else "snappy" for name in first.column_names}
    with pq.ParquetWriter(
        file, first.schema, use_dictionary=False, compression=compression, write_statistics=False
    ) as writer:
        for table in chain([first], rest):
            writer.write_table(table.cast(first.schema))


def write_array(path: Path, batches: Iterable[Floats]) -> None:
    """Joins the batches along their first axis."""
    with whole_output(path) as file:
        shape: tuple[int, ...] = (0,)

        def write_header() -> None:
            # NumPy pads the header so that the first axis can grow in place.
            header = {"descr": "<f8", "fortran_order": False, "shape": shape}
            np.lib.format.write_array_header_1_0(file, header)

        for batch in batches:
            shape = (shape[0] + len(batch), *batch.shape[1:])
            if not file.tell():
                write_header()
            file.write(np.ascontiguousarray(batch, dtype="<f8").data)
        file.seek(0)
        write_header()
