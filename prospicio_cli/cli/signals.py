"""Turns a signal to stop into an exception, so that drafts and scratch files are removed."""

import signal
import sys
import threading
import traceback
from collections.abc import Callable
from types import FrameType
from typing import Any

_NUMBERS = [getattr(signal, n) for n in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, n)]


def run_until_stopped(work: Callable[[], int]) -> int:
    """The exit code of `work`, or 128 plus the number of the signal that stopped it."""
    received: list[int] = []

    def stop(number: int, frame: FrameType | None) -> None:
        received.append(number)
        if any(one.f_code is on_unraisable.__code__ for one, _ in traceback.walk_stack(frame)):
            return send_again()  # An exception would be dropped there too.
        raise KeyboardInterrupt if number == signal.SIGINT else SystemExit(128 + number)

    def send_again() -> None:
        timer = threading.Timer(0.01, signal.raise_signal, received[-1:])
        timer.daemon = True
        timer.start()

    def on_unraisable(event: Any) -> None:
        # Python drops an exception that lands in a finaliser, so the signal is sent again.
        if received and issubclass(event.exc_type, SystemExit | KeyboardInterrupt):
            send_again()
        else:
            sys.__unraisablehook__(event)

    heeded = [number for number in _NUMBERS if signal.getsignal(number) != signal.SIG_IGN]
    sys.unraisablehook = on_unraisable
    try:
        try:
            for number in heeded:
                signal.signal(number, stop)
            return work()
        finally:
            for number in heeded:
                signal.signal(number, signal.SIG_DFL)
    except BaseException:
        # An import that is cut short may turn the exception into one of its own.
        if not received:
            raise
        return 128 + received[0]
