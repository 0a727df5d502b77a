"""Where work reports as it goes: notes, warnings and progress."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

# Takes each share of the work as it is finished.
Advance = Callable[[float], None]


class Journal:
    """This one keeps the warnings, for the result to carry, and shows nothing."""

    def __init__(self) -> None:
        self._warnings: dict[str, str] = {}

    @property
    def warnings(self) -> tuple[str, ...]:
        return tuple(self._warnings.values())

    def note(self, text: str) -> None:
        """What was read, assumed or done."""

    def warn(self, text: str, *, topic: str | None = None) -> None:
        """Once for each topic, though work that is done in passes may meet the cause again."""
        if (key := topic or text) not in self._warnings:
            self._warnings[key] = text
            self.show_warning(text)

    def show_warning(self, text: str) -> None:
        """Called with each new warning."""

    @contextmanager
    def progress(self, label: str) -> Iterator[Advance]:
        yield lambda _: None
