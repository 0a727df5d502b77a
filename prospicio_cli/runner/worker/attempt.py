"""One attempt at one task, in a process of its own, under either executor."""

import importlib
import os
import random
import signal
import socket
import sys
import threading
import time
import traceback
from contextlib import suppress
from multiprocessing import parent_process
from multiprocessing.connection import Connection, wait

import numpy as np

from prospicio_cli.errors import ProspicioError
from prospicio_cli.files.raw_data.table import TrainingData
from prospicio_cli.files.tables.atomic import whole_output
from prospicio_cli.runner.members.member import Command
from prospicio_cli.runner.tasks.tasks import Task
from prospicio_cli.runner.tasks.work_folder import TaskBatch
from prospicio_cli.runner.worker.checked import checked
from prospicio_cli.runner.worker.commands import predict_with_command
from prospicio_cli.runner.worker.environment import thread_limits
from prospicio_cli.runner.worker.estimators import FittedEstimator, fit_estimator, predict_fitted
from prospicio_cli.runner.worker.pickles import dump_fits
from prospicio_cli.stats.arrays import Floats


def attempt(batch: TaskBatch, task: Task, reasons: Connection) -> None:
    """Saves the task's result, or sends the reason why there is none and exits with 1."""
    os.setpgid(0, 0)  # So that whatever the member starts can be ended with it.
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    threading.Thread(target=_end_with_parent, daemon=True).start()
    try:
        with batch.work.log(task).open("ab") as log:
            os.dup2(log.fileno(), 1)
            os.dup2(log.fileno(), 2)
        print(f"== {task}, {time.strftime('%F %T')} on {socket.gethostname()}", flush=True)
        os.chdir(task.member.folder)
        _use_threads(task.member.threads)
        changed = task.member.has_changed()
        values, fits = _predict(batch, task)
        if task.keeps_model:
            with whole_output(batch.work.model(task.key)) as file:
                dump_fits(fits, file)
        batch.work.save(task, values, reusable=not (changed or task.member.has_changed()))
    except BaseException as error:  # A member's own sys.exit is a failure too.
        reasons.send(describe(error))
        with suppress(OSError):
            if not isinstance(error, ProspicioError):
                traceback.print_exc()
        sys.exit(1)


def describe(error: BaseException) -> str:
    text = (
        error.message if isinstance(error, ProspicioError) else f"{type(error).__name__}: {error}"
    )
    return " ".join(text.split())[:400]


def _end_with_parent() -> None:
    if parent := parent_process():
        wait([parent.sentinel])
        os.killpg(0, signal.SIGKILL)


def _use_threads(threads: int) -> None:
    os.environ.update(thread_limits(threads))
    if threads > 1:
        with suppress(ImportError):  # Libraries that are loaded have read the variables already.
            importlib.import_module("threadpoolctl").threadpool_limits(threads)


def _predict(batch: TaskBatch, task: Task) -> tuple[Floats, list[FittedEstimator]]:
    """With the fits that made the predictions, if the task keeps them."""
    train, test = batch.sides(task)
    member, model, fits = task.member, task.member.model, []

    def once(rows: TrainingData, seed: int) -> Floats:
        random.seed(seed)
        np.random.seed(seed)  # noqa: NPY002 (for members that use the global generator)
        if isinstance(model, Command):
            values = predict_with_command(model, rows, test, seed, batch.scratch(os.getpid()))
        else:
            fitted = fit_estimator(member, model, rows, seed)
            values = predict_fitted(fitted, test, train.outcome)
            if task.keeps_model:
                fits.append(fitted)
        return checked(values, train.outcome, test)

    if member.bag is None:
        return once(train, task.seed), fits
    total, size = np.zeros(task.shape), len(train.table)
    for rng in np.random.default_rng(task.seed).spawn(member.bag):
        total += once(train.take(np.sort(rng.integers(size, size=size))), int(rng.integers(2**31)))
    return total / member.bag, fits
