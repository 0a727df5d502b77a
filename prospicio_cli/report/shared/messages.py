"""Notes, warnings and progress on stderr."""

import logging
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from prospicio_cli.report.shared.text import message

log = logging.getLogger("prospicio_cli")

_SECONDS_BEFORE_BAR = 1.0
_SECONDS_BETWEEN_LINES = 30.0


class _Stderr(logging.Handler):
    """Says each warning once, though work that is done in passes may meet its cause again."""

    def __init__(self) -> None:
        super().__init__()
        self._said: set[str] = set()

    def emit(self, record: logging.LogRecord) -> None:
        if record.levelno >= logging.WARNING:
            if record.getMessage() in self._said:
                return
            self._said.add(record.getMessage())
        prefix = "Warning: " if record.levelno >= logging.WARNING else ""
        print(message(prefix + record.getMessage()), file=sys.stderr, flush=True)


def show_messages(*, quiet: bool) -> None:
    log.handlers = [_Stderr()]
    log.propagate = False
    log.setLevel(logging.WARNING if quiet else logging.INFO)


@contextmanager
def collected_warnings() -> Iterator[list[str]]:
    """The warnings of the block so far, for a summary."""
    warnings: list[str] = []

    class Collector(logging.Handler):
        def emit(self, record: logging.LogRecord) -> None:
            if record.getMessage() not in warnings:
                warnings.append(record.getMessage())

    log.addHandler(collector := Collector(logging.WARNING))
    try:
        yield warnings
    finally:
        log.removeHandler(collector)


@contextmanager
def progress(label: str) -> Iterator[Callable[[float], None]]:
    """Yields a function that takes each share of the work as it is finished.

    Quick work shows nothing. Slow work shows a bar on a terminal, and a line now and then in a log.
    """
    started = last_line = time.monotonic()
    done, bar = 0.0, None

    def advance(share: float) -> None:
        nonlocal done, bar, last_line
        done, now = done + share, time.monotonic()
        if not log.isEnabledFor(logging.INFO) or now - started < _SECONDS_BEFORE_BAR:
            return
        if sys.stderr.isatty():
            if bar is None:
                from rich.console import Console
                from rich.progress import Progress

                bar = Progress(console=Console(stderr=True), transient=True, redirect_stdout=False)
                bar.add_task(label, total=1)
                bar.start()
            bar.update(bar.task_ids[0], completed=done)
        elif now - last_line > _SECONDS_BETWEEN_LINES and 0 < done < 1:
            last_line, left = now, (now - started) * (1 - done) / done
            log.info("%s: %.0f%%, about %.0f s left.", label, 100 * done, left)

    try:
        yield advance
    finally:
        if bar is not None:
            bar.stop()
