"""The local executor: starts the supervisor when it is first needed, and talks to it."""

from collections.abc import Iterator, Sequence
from typing import Any

from prospicio_cli.errors import ProspicioError
from prospicio_cli.runner.members.member import Member
from prospicio_cli.runner.tasks.work_folder import TaskBatch
from prospicio_cli.runner.worker.environment import SUPERVISOR, supervisor_variables
from prospicio_cli.runner.worker.estimator_loading import Shown
from prospicio_cli.worker_process import WorkerDiedError, WorkerProcess


class Supervisor:
    def __init__(self) -> None:
        self._worker = WorkerProcess([*SUPERVISOR, "serve"], supervisor_variables())

    def examine(self, members: Sequence[Member], shown: Sequence[Shown]) -> list[bool | str]:
        """For each member, whether it is a classifier, or else what is wrong with it."""
        return list(self._ask("examine", members, shown))

    def run(self, batch: TaskBatch, cpus: int) -> Iterator[tuple[int, str | None]]:
        """Yields each task's index as it ends, with the reason if it failed."""
        return self._ask("run", batch, cpus)

    def close(self) -> None:
        self._worker.close()

    def _ask(self, *request: object) -> Iterator[Any]:
        try:
            yield from self._worker.ask(*request)
        except WorkerDiedError as death:
            raise ProspicioError(
                death.describe("runs the members"),
                fix="Finished tasks are kept, so the same command carries on from here.",
            ) from None
