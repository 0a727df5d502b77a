"""Outputs that appear whole or not at all."""

import os
import secrets
import shutil
import stat
import sys
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, nullcontext, suppress
from contextvars import ContextVar
from pathlib import Path
from typing import IO

from prospicio_cli.errors import InputError, ProspicioError

# The outputs of the innermost `together`, each with its draft once it has one.
_waiting: ContextVar[dict[Path, Path | None]] = ContextVar("waiting")


def check_output(path: Path | None, inputs: Iterable[Path]) -> None:
    """Refuses, before any work, an output that cannot or must not be written."""
    if path is None:
        return
    fix = "Choose another path."
    try:
        with suppress(FileNotFoundError):
            if not stat.S_ISREG((found := path.stat()).st_mode) or not os.access(path, os.W_OK):
                raise InputError(f"The output {path} is not a writable file.", fix=fix)
            if any(os.path.samestat(found, os.fstat(stream)) for stream in (1, 2)):
                raise InputError(
                    f"The output {path} is where stdout or stderr goes, and would replace that.",
                    fix="Give it a file of its own. Without a path, a table goes to stdout.",
                )
        for source in inputs:
            is_same = path.exists() and path.samefile(source)
            if is_same or source.resolve() in path.resolve().parents:
                raise InputError(f"The output {path} is also an input.", fix=fix)
        tempfile.TemporaryFile(dir=path.resolve().parent).close()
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
def together(paths: Iterable[Path | None]) -> Iterator[None]:
    """None of these outputs replaces an earlier one until the block has written them all."""
    waiting: dict[Path, Path | None] = {path.resolve(): None for path in paths if path}
    token = _waiting.set(waiting)
    try:
        yield
        for path, draft in waiting.items():
            if draft:
                draft.replace(path)
    finally:
        _waiting.reset(token)
        for draft in filter(None, waiting.values()):
            draft.unlink(missing_ok=True)


@contextmanager
def _to_file(path: Path) -> Iterator[IO[bytes]]:
    with nullcontext() if path in _waiting.get({}) else together([path]):
        draft = _waiting.get()[path] = path.with_name(f".prospicio-{secrets.token_hex(8)}.tmp")
        with draft.open("xb") as file:
            yield file
        with suppress(FileNotFoundError, PermissionError):
            shutil.copymode(path, draft)
