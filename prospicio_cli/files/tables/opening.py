"""Opens a file or a pipe as the kind of table that it holds."""

import atexit
import shutil
import sys
import tempfile
from functools import cache
from pathlib import Path

from prospicio_cli.files.tables.csv import TextSource
from prospicio_cli.files.tables.npy import ArraySource
from prospicio_cli.files.tables.parquet import ParquetSource
from prospicio_cli.files.tables.source import Source, unreadable_as_input_error
from prospicio_cli.settings.reading import Spelling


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
