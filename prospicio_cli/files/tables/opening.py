"""Opens a file, a folder or a pipe as the kind of table that its first bytes show."""

import re
from collections.abc import Callable, Sequence
from pathlib import Path

import pyarrow as pa

from prospicio_cli.errors import InputError
from prospicio_cli.files.tables.formats.chained import ChainedSource
from prospicio_cli.files.tables.formats.csv import TextSource
from prospicio_cli.files.tables.formats.excel import ExcelSource
from prospicio_cli.files.tables.formats.folder import read_folder
from prospicio_cli.files.tables.formats.in_memory import (
    read_ipc_file,
    read_ipc_stream,
    read_json_lines,
)
from prospicio_cli.files.tables.formats.npy import ArraySource
from prospicio_cli.files.tables.formats.parquet import ParquetSource
from prospicio_cli.files.tables.scratch import spooled
from prospicio_cli.files.tables.source import Source, unreadable_as_input_error
from prospicio_cli.settings.reading import Spelling

_READERS: dict[bytes, Callable[[str, Path], Source]] = {
    b"PAR1": ParquetSource,
    b"\x93NUMPY": ArraySource,
    b"ARROW1": read_ipc_file,
    b"\xff\xff\xff\xff": read_ipc_stream,
}
_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")  # xlsx or ods, and xls.
_COMPRESSIONS = {rb"\x1f\x8b": "gzip", rb"\x28\xb5\x2f\xfd": "zstd", rb"BZh\d1AY": "bz2"}
# Patterns for the first bytes, after any decompression.
_UNREAD = {
    rb"\xfd7zXZ": "compressed with xz",
    rb"\x04\x22\x4d\x18": "compressed with lz4",
    rb"7z\xbc\xaf": "a 7-Zip archive",
    rb"(?s).{257}ustar": "a tar archive",
    rb"RD[XAB]\d\n": "an RData file",
    rb"X\n\0\0\0": "an RDS file",
    rb"\x89HDF|CDF[\x01\x02\x05]": "an HDF5 or NetCDF file",
    rb"\x80[\x02-\x05]": "a pickle",
    rb"SQLite format": "an SQLite database",
    rb"(?s).{8}DUCK": "a DuckDB database",
    rb"ORC[\0-\x1f]": "an ORC file",
    rb"Obj\x01": "an Avro file",
    rb"FEA1": "a Feather file of version 1",
    rb"PAR1": "compressed Parquet",
    rb"<stata_dta>": "a Stata file",
    rb"\$FL[23]": "an SPSS file",
    rb"\0{12}\xc2\xea": "a SAS file",
    rb"MATLAB \d": "a MATLAB file",
    rb"%PDF-": "a PDF file",
    rb"(?i)\s*<(\?xml|!doctype|html)": "an XML or HTML file",
    rb'\s*(\[\s*[\[{]|\{\s*\n|\{\s*"[^"]*"\s*:\s*[\[{])': "one JSON document, and not JSON Lines",
    rb"version https://git-lfs": "a pointer of Git LFS, and not the file itself",
}
_JSON_LINES = rb'(\xef\xbb\xbf)?\s*\{\s*"'


def open_source(name: str, spelling: Spelling, *, is_one_of_many: bool = False) -> Source:
    """is_one_of_many: among hundreds of like files, a few lines must show how it is written."""
    shown = "standard input" if name == "-" else name
    with unreadable_as_input_error(shown):
        path = Path(name)
        if name != "-" and path.is_dir():
            return read_folder(shown, path)
        if name == "-" or (path.exists() and not path.is_file()):
            path = spooled(name)
        with path.open("rb") as file:
            start = file.read(16)
        for magic, read in _READERS.items():
            if start.startswith(magic):
                return read(shown, path)
        if start.startswith(_WORKBOOKS):
            return ExcelSource(shown, path, spelling)
        return _open_text(shown, path, spelling, _matching(_COMPRESSIONS, start), is_one_of_many)


def chain_sources(member: str, parts: Sequence[Source]) -> Source:
    """Files that hold different rows of one member."""
    if len(parts) == 1:
        return parts[0]
    name = f"{member} ({parts[0].name} and {len(parts) - 1} more)"
    source = ChainedSource(name, parts[0].path, parts)
    source.n_files = len(parts)
    return source


def _open_text(
    name: str, path: Path, spelling: Spelling, compression: str | None, is_one_of_many: bool
) -> Source:
    with pa.input_stream(str(path), compression=compression) as stream:
        start = stream.read(512)
    if kind := _matching(_UNREAD, start):
        raise InputError(
            f"{name} is {kind}, which is not read.",
            fix="Save its table as CSV, Parquet, Arrow IPC, JSON Lines or xlsx.",
        )
    if re.match(_JSON_LINES, start):
        return read_json_lines(name, path, compression)
    return TextSource(name, path, spelling, compression, is_one_of_many)


def _matching(patterns: dict[bytes, str], start: bytes) -> str | None:
    return next((name for pattern, name in patterns.items() if re.match(pattern, start)), None)
