"""Outputs that appear whole or not at all."""

import os
import secrets
import shutil
import sys
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from prospicio_cli.errors import InputError, ProspicioError


def check_output(path: Path | None, inputs: Iterable[Path]) -> None:
    """Refuses, before any work, an output that cannot or must not be written."""
    if path is None:
        return
    try:
        folder = path.resolve().parent
        for source in inputs:
            if (path.exists() and path.samefile(source)) or folder == source.resolve():
                raise InputError(f"The output {path} is also an input.", fix="Choose another path.")
        if path.exists() and not (path.is_file() and os.access(path, os.W_OK)):
            raise InputError(
                f"The output {path} is not a writable file.", fix="Choose another path."
            )
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        raise InputError(
            f"The output {path} cannot be written: {error.strerror}.",
            fix="Make its folder, or choose another path.",
        ) from error


def check_outputs(paths: Iterable[Path | None], inputs: Sequence[Path]) -> None:
    seen = set()
    for path in filter(None, paths):
        check_output(path, inputs)
        if path.resolve() in seen:
            raise InputError(f"Two outputs are both {path}.", fix="Give each its own path.")
        seen.add(path.resolve())


@contextmanager
def whole_output(path: Path | None) -> Iterator[IO[bytes]]:
    """A file that replaces `path`, or goes to stdout, only if the block ends without an error."""
    try:
        with _to_stdout() if path is None else _to_file(path.resolve()) as file:
            yield file
    except BrokenPipeError:
        raise
    except OSError as error:
        raise ProspicioError(
            f"Writing {path or 'the output'} failed: {error.strerror or error}.",
            fix="Free some space there and in TMPDIR. No earlier output was changed.",
        ) from error


@contextmanager
def _to_stdout() -> Iterator[IO[bytes]]:
    with tempfile.SpooledTemporaryFile(1 << 24, prefix="prospicio-") as spool:
        yield spool
        spool.seek(0)
        sys.stdout.flush()
        shutil.copyfileobj(spool, sys.stdout.buffer)
        sys.stdout.buffer.flush()


@contextmanager
def _to_file(path: Path) -> Iterator[IO[bytes]]:
    draft = path.with_name(f".prospicio-{secrets.token_hex(8)}.tmp")
    try:
        with draft.open("xb") as file:
            yield file
        with suppress(FileNotFoundError, PermissionError):
            shutil.copymode(path, draft)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
