"""Runs cmdstanpy in a process group of its own. This file is run as a script, by session.py.

Requests come as JSON lines on stdin, and each is answered by a line that starts with REPLY.
Stdin closes when the parent ends, even by SIGKILL, and then the whole group is ended.
"""

import json
import logging
import os
import queue
import shutil
import signal
import subprocess
import sys
import threading
from typing import Any

REPLY = "prospicio-reply:"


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


def _serve(requests: "queue.Queue[str]") -> None:
    actions: dict[str, Any] = {"compile": _compile, "check": _check, "sample": _sample}
    logging.getLogger("cmdstanpy").addHandler(logging.NullHandler())
    try:
        import cmdstanpy  # noqa: F401 (slow, so it is loaded while the parent reads its data)

        while True:
            request, failure = json.loads(requests.get()), None
            before = dict(os.environ)
            os.environ.update(request["environment"])
            try:
                actions[request["action"]](**request["arguments"])
            except Exception as error:
                failure = str(error) or type(error).__name__
            os.environ.clear()
            os.environ.update(before)
            print(f"\n{REPLY}{json.dumps(failure)}", flush=True)
    except Exception as error:
        print(f"\n{REPLY}{json.dumps(str(error))}", flush=True)


def main(scratch: str) -> None:
    signal.signal(signal.SIGTERM, lambda *_: None)  # Children do not inherit a handler.
    requests: queue.Queue[str] = queue.Queue()
    threading.Thread(target=_serve, args=(requests,), daemon=True).start()
    try:
        for line in sys.stdin:
            requests.put(line)
    finally:
        os.killpg(0, signal.SIGTERM)
        for _ in range(3):  # A chain that was waiting its turn may yet start, and write a file.
            shutil.rmtree(scratch, ignore_errors=True)
        os.killpg(0, signal.SIGKILL)


if __name__ == "__main__":
    main(sys.argv[1])
