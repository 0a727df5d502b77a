"""The worker process and its scratch folder. Neither outlives the command."""

import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import Any

from prospicio_cli.errors import ProspicioError
from prospicio_cli.worker_process import RUN_MODULE, WorkerDiedError, WorkerProcess

SCRATCH_FIX = "Free some space there, or set TMPDIR to another folder."


class WorkerError(Exception):
    """Holds all that cmdstanpy said."""


class Session:
    def __init__(self, scratch: Path, worker: WorkerProcess) -> None:
        self.scratch, self._worker = scratch, worker

    def call(
        self,
        action: str,
        environment: dict[str, str],
        watch: Callable[[str], None] = lambda _: None,
        **arguments: Any,
    ) -> None:
        """`watch` is given the text of CmdStan's console as it comes."""
        failure = None
        try:
            for kind, text in self._worker.ask(action, environment, arguments):
                if kind == "failure":
                    failure = text
                else:
                    watch(text)
        except WorkerDiedError as death:
            failure = "\n".join(["The process that runs CmdStan ended early.", *death.last_lines])
        if failure is not None:
            raise WorkerError(failure)


@contextmanager
def open_session() -> Iterator[Session]:
    with ExitStack() as stack:
        try:
            folder = tempfile.TemporaryDirectory(prefix="prospicio-", ignore_cleanup_errors=True)
            scratch = stack.enter_context(folder)
        except OSError as error:
            raise ProspicioError(
                f"No scratch folder can be made under TMPDIR: {error.strerror}.", fix=SCRATCH_FIX
            ) from error
        command = (*RUN_MODULE, "prospicio_cli.cmdstan.worker", scratch)
        worker = stack.enter_context(closing(WorkerProcess(command, {"TMPDIR": scratch})))
        yield Session(Path(scratch), worker)
