"""Notes, warnings and progress on stderr."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager

from prospicio_cli.journal import Advance, Journal
from prospicio_cli.report.shared.text import message

_SECONDS_BEFORE_BAR = 1.0
_SECONDS_BETWEEN_LINES = 30.0


class StderrJournal(Journal):
    def __init__(self, *, quiet: bool) -> None:
        super().__init__()
        self._quiet = quiet

    def note(self, text: str) -> None:
        if not self._quiet:
            print(message(text), file=sys.stderr, flush=True)

    def show_warning(self, text: str) -> None:
        print(message(f"Warning: {text}"), file=sys.stderr, flush=True)

    @contextmanager
    def progress(self, label: str) -> Iterator[Advance]:
        """Slow work shows a bar on a terminal, and a line now and then in a log."""
        started = last_line = time.monotonic()
        done, bar = 0.0, None

        def advance(share: float) -> None:
            nonlocal done, bar, last_line
            done, now = done + share, time.monotonic()
            if self._quiet or now - started < _SECONDS_BEFORE_BAR:
                return
            if sys.stderr.isatty():
                if bar is None:
                    from rich.console import Console
                    from rich.progress import Progress

                    bar = Progress(
                        console=Console(stderr=True), transient=True, redirect_stdout=False
                    )
                    bar.add_task(label, total=1)
                    bar.start()
                bar.update(bar.task_ids[0], completed=done)
            elif now - last_line > _SECONDS_BETWEEN_LINES and 0 < done < 1:
                last_line, left = now, (now - started) * (1 - done) / done
                self.note(f"{label}: {done:.0%}, about {left:.0f} s left.")

        try:
            yield advance
        finally:
            if bar is not None:
                bar.stop()
