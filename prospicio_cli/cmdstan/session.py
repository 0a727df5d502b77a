"""The worker process and its scratch folder. Neither outlives the command."""

import json
import os
import signal
import subprocess
import sys
import tempfile
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from prospicio_cli.cmdstan import worker
from prospicio_cli.errors import ProspicioError

SCRATCH_FIX = "Free some space there, or set TMPDIR to another folder."


class WorkerError(Exception):
    """Holds all that cmdstanpy said."""


class Session:
    def __init__(self, scratch: Path, process: "subprocess.Popen[str]") -> None:
        self.scratch, self._process = scratch, process

    def call(
        self,
        action: str,
        environment: dict[str, str],
        watch: Callable[[str], None] = lambda _: None,
        **arguments: Any,
    ) -> None:
        """`watch` is given each line of CmdStan's console."""
        requests, replies = self._process.stdin, self._process.stdout
        assert requests
        assert replies
        request = {"action": action, "environment": environment, "arguments": arguments}
        with suppress(BrokenPipeError):  # The worker's last words say more.
            os.write(requests.fileno(), json.dumps(request, default=str).encode() + b"\n")
        last: deque[str] = deque(maxlen=5)
        for line in replies:
            if line.startswith(worker.REPLY):
                if (failure := json.loads(line.removeprefix(worker.REPLY))) is not None:
                    raise WorkerError(failure)
                return
            last.append(line)
            watch(line)
        raise WorkerError(f"The process that runs CmdStan ended early.\n{''.join(last)}")


@contextmanager
def open_session() -> Iterator[Session]:
    try:
        folder = tempfile.TemporaryDirectory(prefix="prospicio-", ignore_cleanup_errors=True)
    except OSError as error:
        raise ProspicioError(
            f"No scratch folder can be made under TMPDIR: {error.strerror}.", fix=SCRATCH_FIX
        ) from error
    with folder as scratch:
        process = subprocess.Popen(
            [sys.executable, "-P", "-u", worker.__file__, scratch],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            env=os.environ | {"TMPDIR": scratch, "PYTHONIOENCODING": "utf-8"},
            encoding="utf-8",
            errors="replace",
            process_group=0,
        )
        with process:
            try:
                yield Session(Path(scratch), process)
            finally:
                with suppress(ProcessLookupError, PermissionError):
                    os.killpg(process.pid, signal.SIGKILL)
