"""The cache, which many jobs may fill at once and may later be read-only."""

import os
import shutil
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from prospicio_cli.errors import ProspicioError
from prospicio_cli.journal import Journal

_LONGEST_WAIT = 1800.0
_ABANDONED_AFTER = 86_400.0


def cache_folder() -> Path:
    if chosen := os.environ.get("PROSPICIO_CACHE"):
        return Path(chosen).expanduser().absolute()
    from platformdirs import user_cache_path

    return user_cache_path("prospicio", appauthor=False)


def build_once(target: Path, build: Callable[[Path], None], what: str, journal: Journal) -> None:
    """Makes the folder `target` unless it exists. `build` fills a draft, which is then renamed.

    The rename keeps the cache sound. The lock only saves work, since NFS may not honour it.
    """
    if os.path.isdir(target):  # noqa: PTH112 (Path.is_dir raises for an unreadable parent)
        return
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with _lock(target, what, journal):
            if not target.is_dir():
                _build(target, build)
    except OSError as error:
        raise ProspicioError(
            f"The cache {cache_folder()} lacks {what}, and cannot be written: "
            f"{error.strerror or error}.",
            fix="Set PROSPICIO_CACHE to a writable folder with 1.5 GB free, or to one that "
            "`prospicio setup` has filled.",
        ) from error


def _build(target: Path, build: Callable[[Path], None]) -> None:
    for old in target.parent.glob(".draft-*"):  # Left by a job that was killed.
        with suppress(OSError):
            if time.time() - old.stat().st_mtime > _ABANDONED_AFTER:
                shutil.rmtree(old)
    with tempfile.TemporaryDirectory(
        prefix=".draft-", dir=target.parent, ignore_cleanup_errors=True
    ) as private:
        # A folder of its own has the usual permissions, so that others may share the cache.
        draft = Path(private, target.name)
        draft.mkdir()
        build(draft)
        try:
            draft.rename(target)
        except OSError:
            if not target.is_dir():  # Else another job got there first.
                raise


@contextmanager
def _lock(target: Path, what: str, journal: Journal) -> Iterator[None]:
    from filelock import FileLock, Timeout

    lock = FileLock(target.with_name(f".{target.name}.lock"))
    with ExitStack() as held:
        with suppress(OSError):  # No locks here, or a holder that is stuck: build anyway.
            try:
                held.enter_context(lock.acquire(timeout=0))
            except Timeout:
                journal.note(f"Waiting for another job that is preparing {what}.")
                held.enter_context(lock.acquire(timeout=_LONGEST_WAIT, poll_interval=0.5))
        yield
