"""A Python process that works for this one, and ends when this one does.

A request is a tuple, and its answers are any number of values and then None. The connection
closes when the parent ends, even by SIGKILL, which is how the worker knows to stop.
"""

import os
import signal
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import suppress
from multiprocessing.connection import Connection, Pipe
from typing import Any

# -P keeps the user's files from shadowing our imports; -u keeps a killed worker's log whole.
RUN_MODULE = (sys.executable, "-P", "-u", "-m")
_SECONDS_TO_STOP = 2


class WorkerDiedError(Exception):
    def __init__(self, code: int, last_lines: list[str]) -> None:
        self.code, self.last_lines = code, last_lines

    def describe(self, job: str) -> str:
        said = self.last_lines[-1][:300]
        return f"The process that {job} ended with code {self.code}. {said}".strip()


class WorkerProcess:
    def __init__(self, command: Sequence[str], variables: dict[str, str]) -> None:
        """The command is given one more argument, to pass to `connect_to_parent`."""
        self._output = tempfile.TemporaryFile(prefix="prospicio-")  # noqa: SIM115
        self._connection, theirs = Pipe()
        with theirs:
            self._process = subprocess.Popen(
                [*command, str(theirs.fileno())],
                stdin=subprocess.DEVNULL,
                stdout=self._output,
                stderr=self._output,
                pass_fds=[theirs.fileno()],
                env=os.environ | variables,
                start_new_session=True,  # It outlives a signal to our group, and ends its own.
            )

    def ask(self, *request: object) -> Iterator[Any]:
        try:
            self._connection.send(request)
            yield from iter(self._connection.recv, None)
        except (EOFError, ConnectionError):
            code = self._process.wait()
            self._output.seek(0)
            said = self._output.read().decode(errors="replace").strip()
            raise WorkerDiedError(code, said.split("\n")[-5:]) from None

    def close(self) -> None:
        self._connection.close()
        with suppress(subprocess.TimeoutExpired):  # It may be importing, or stuck in users' code.
            self._process.wait(_SECONDS_TO_STOP)
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self._process.pid, signal.SIGKILL)
        self._process.wait()
        self._output.close()


def connect_to_parent(argument: str) -> Connection:
    parent = Connection(int(argument))
    # A child that kept this end open would hide the worker's death from the parent.
    os.set_inheritable(parent.fileno(), False)
    os.register_at_fork(after_in_child=parent.close)
    return parent
