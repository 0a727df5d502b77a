"""Temporary files that last as long as the process."""

import atexit
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import IO, Any

from prospicio_cli.errors import ProspicioError


@contextmanager
def scratch_file(mode: str, **options: Any) -> Iterator[IO[Any]]:
    try:
        with tempfile.NamedTemporaryFile(
            mode, prefix="prospicio-", delete=False, **options
        ) as file:
            atexit.register(Path(file.name).unlink, missing_ok=True)
            yield file
    except OSError as error:
        raise ProspicioError(
            f"Keeping a copy of the input in TMPDIR failed: {error.strerror}.",
            fix="Free some space there, or point TMPDIR to a larger disk.",
        ) from error


@cache
def spooled(name: str) -> Path:
    """A pipe can be read only once, and a table is read more than once. "-" is standard input."""
    with (
        open(0 if name == "-" else name, "rb", closefd=name != "-") as pipe,
        scratch_file("wb") as file,
    ):
        shutil.copyfileobj(pipe, file)
    return Path(file.name)
