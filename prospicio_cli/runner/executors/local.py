"""The local executor: starts the supervisor when it is first needed, and talks to it."""

import os
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from multiprocessing.connection import Pipe

from prospicio_cli.errors import ProspicioError
from prospicio_cli.runner.members.member import Member
from prospicio_cli.runner.tasks.work_folder import Batch
from prospicio_cli.runner.worker.environment import SUPERVISOR, supervisor_variables


class Supervisor:
    def __init__(self) -> None:
        self._connection, theirs = Pipe()
        self._output = tempfile.TemporaryFile(prefix="prospicio-")  # noqa: SIM115
        with theirs:
            self._process = subprocess.Popen(
                [*SUPERVISOR, "serve", str(theirs.fileno())],
                stdin=subprocess.DEVNULL,
                stdout=self._output,
                stderr=self._output,
                pass_fds=[theirs.fileno()],
                env=os.environ | supervisor_variables(),
                start_new_session=True,  # It outlives a signal to our group, and ends the tasks.
            )

    def examine(self, members: Sequence[Member], *, has_weights: bool) -> list[bool | str]:
        """For each member, whether it is a classifier, or else what is wrong with it."""
        with self._talking():
            self._connection.send(("examine", members, has_weights))
            answers: list[bool | str] = self._connection.recv()
        return answers

    def run(self, batch: Batch, cpus: int) -> Iterator[tuple[int, str | None]]:
        """Yields each task's index as it ends, with the reason if it failed."""
        with self._talking():
            self._connection.send(("run", batch, cpus))
            yield from iter(self._connection.recv, None)

    def close(self) -> None:
        self._connection.close()
        try:
            self._process.wait(2)
        except subprocess.TimeoutExpired:  # It is still importing, or stuck in a member's code.
            self._process.kill()
            self._process.wait()
        self._output.close()

    @contextmanager
    def _talking(self) -> Iterator[None]:
        try:
            yield
        except (EOFError, ConnectionError):
            code = self._process.wait()
            self._output.seek(0)
            last = self._output.read().decode(errors="replace").strip().rpartition("\n")[2]
            raise ProspicioError(
                f"The process that runs the members ended with code {code}. {last[:300]}".strip(),
                fix="Finished tasks are kept, so the same command carries on from here.",
            ) from None
