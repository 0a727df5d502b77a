"""Runs cmdstanpy for session.py. When the parent ends, so does this whole process group."""

import io
import logging
import os
import queue
import shutil
import signal
import subprocess
import sys
import threading
from contextlib import suppress
from multiprocessing.connection import Connection
from typing import Any

from prospicio_cli.worker_process import connect_to_parent


def _compile(source: str, stanc_options: dict[str, Any]) -> None:
    import cmdstanpy

    cmdstanpy.compile_stan_file(source, stanc_options=stanc_options)


def _check(executable: str) -> None:
    ran = subprocess.run([executable, "info"], capture_output=True, text=True, check=False)
    if ran.returncode:
        raise RuntimeError(
            f"It was built, and does not start (error {ran.returncode}): {ran.stderr}"
        )


def _sample(executable: str, variables: list[str], out: str, options: dict[str, Any]) -> None:
    import cmdstanpy
    import numpy as np

    model = cmdstanpy.CmdStanModel(exe_file=executable)
    fit = model.sample(**options, show_progress=False, show_console=True)
    table, names = fit.draws().T, [column.partition("[")[0] for column in fit.column_names]
    kept: dict[str, Any] = {one: table[[name == one for name in names]] for one in variables}
    np.savez(out, **kept)


class _Console(io.TextIOBase):
    """Stands in for stdout, to which cmdstanpy's threads print."""

    def __init__(self, parent: Connection) -> None:
        self._parent, self._lock = parent, threading.Lock()

    def send(self, answer: tuple[str, str] | None) -> None:
        with self._lock, suppress(OSError):
            self._parent.send(answer)

    def write(self, text: str) -> int:
        self.send(("console", text))
        return len(text)


def _serve(requests: "queue.Queue[Any]", console: _Console) -> None:
    actions: dict[str, Any] = {"compile": _compile, "check": _check, "sample": _sample}
    logging.getLogger("cmdstanpy").addHandler(logging.NullHandler())
    with suppress(Exception):  # The first request will meet it again, and say so.
        import cmdstanpy  # noqa: F401 (slow, so it is loaded while the parent reads its data)
    while True:
        action, environment, arguments = requests.get()
        before = dict(os.environ)
        os.environ.update(environment)
        try:
            actions[action](**arguments)
        except Exception as error:
            console.send(("failure", str(error) or type(error).__name__))
        os.environ.clear()
        os.environ.update(before)
        console.send(None)


def main(scratch: str, parent: Connection) -> None:
    signal.signal(signal.SIGTERM, lambda *_: None)  # Children do not inherit a handler.
    requests: queue.Queue[Any] = queue.Queue()
    sys.stdout = console = _Console(parent)
    threading.Thread(target=_serve, args=(requests, console), daemon=True).start()
    try:
        while True:
            requests.put(parent.recv())
    finally:
        os.killpg(0, signal.SIGTERM)
        for _ in range(3):  # A chain that was waiting its turn may yet start, and write a file.
            shutil.rmtree(scratch, ignore_errors=True)
        os.killpg(0, signal.SIGKILL)


if __name__ == "__main__":
    main(sys.argv[1], connect_to_parent(sys.argv[2]))
