"""Importing and calling the package leaves the caller's process as it was."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

from api_data import binary

import prospicio_cli as prospicio

SCRIPT = """
import gc, logging, os, signal, sys, threading, warnings

def state():
    handlers = [signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)]
    hooks = sys.unraisablehook, sys.stdout, logging.root.handlers[:], threading.active_count()
    return dict(os.environ), gc.get_threshold(), handlers, hooks

before = state()
import prospicio_cli as prospicio
assert state() == before
assert not {"numpy", "pyarrow", "typer", "pydantic", "scipy"} & set(sys.modules)

import numpy as np, pyarrow as pa, threadpoolctl

def libraries():
    threads = {one["filepath"]: one["num_threads"] for one in threadpoolctl.threadpool_info()}
    return threads, pa.cpu_count(), np.geterr(), np.random.get_state()[1].tobytes()

threadpoolctl.threadpool_limits(2)
earlier = libraries()
y, a, b = np.random.default_rng(0).normal(size=(3, 60_000))
members = {"a": y + a, "b": y + b, "twin": y + b}
fit = prospicio.stack(members, y, folds=np.arange(y.size) % 3, jobs=2)
assert fit.warnings and fit.predict(members, jobs=2).shape == y.shape
assert (state(), libraries()) == (before, earlier)
assert "pandas" not in sys.modules

if not (child := os.fork()):  # Threads do not survive a fork, so none may be kept for later.
    signal.alarm(30)
    os._exit(prospicio.stack(members, y, jobs=2).loss > fit.loss + 1e-9)
assert os.waitpid(child, 0)[1] == 0
"""


def test_nothing_is_printed_or_changed():
    command = [sys.executable, "-W", "ignore::DeprecationWarning", "-c", SCRIPT]
    done = subprocess.run(command, capture_output=True, text=True)
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")


def test_calls_from_several_threads_keep_their_own_warnings():
    def warnings_of(n_gaps):
        table = binary(2000)
        table.loc[: n_gaps - 1, "y"] = None
        return prospicio.stack(table, missing="drop-rows").warnings

    with ThreadPoolExecutor(4) as pool:
        found = list(pool.map(warnings_of, range(2, 14)))
    assert found == [[f"Left out {n} rows without a target."] for n in range(2, 14)]
