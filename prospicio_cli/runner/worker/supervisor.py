"""The program that runs tasks: it imports the members' libraries once, and forks for each task.

A fork starts from the same state whichever tasks came before, and can crash or be killed alone.
`serve FD` takes requests from the local executor. `task BATCH N` is one task of a Slurm array.
"""

import gc
import multiprocessing
import os
import shutil
import signal
import sys
import time
from collections import deque
from collections.abc import Generator, Sequence
from contextlib import chdir, closing, suppress
from multiprocessing.connection import Connection, wait
from pathlib import Path

from prospicio_cli.runner.members.member import Estimator, Member
from prospicio_cli.runner.tasks.tasks import Task
from prospicio_cli.runner.tasks.work_folder import TaskBatch, WorkFolder
from prospicio_cli.runner.worker.attempt import attempt, describe
from prospicio_cli.runner.worker.estimator_loading import Shown, examine
from prospicio_cli.worker_process import connect_to_parent

_LONGEST_WAIT = 1.0


class _Running:
    def __init__(self, batch: TaskBatch, index: int, task: Task, tries: int) -> None:
        self.batch, self.index, self.task, self.tries = batch, index, task, tries
        self._reasons, sender = multiprocessing.Pipe(duplex=False)
        context = multiprocessing.get_context("fork")
        self.process = context.Process(target=attempt, args=(batch, task, sender))
        with sender:
            self.process.start()
        self.deadline = time.monotonic() + (task.member.time_limit or float("inf"))

    def end(self) -> str | None:
        """Ends the attempt and all that it started. Returns why it failed, if it did."""
        pid = self.process.pid or 0
        overdue = time.monotonic() >= self.deadline and self.process.is_alive()
        if wait([self.process.sentinel], 0):
            self.process.join(_LONGEST_WAIT)  # It is on its way out, with a code of its own.
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(pid, signal.SIGKILL)
        self.process.kill()
        self.process.join()
        code, reason = self.process.exitcode or 0, None
        self.process.close()
        shutil.rmtree(self.batch.scratch(pid), ignore_errors=True)
        with self._reasons, suppress(EOFError):
            reason = self._reasons.recv() if self._reasons.poll() else None
        if overdue:
            reason = f"It passed its time limit of {self.task.member.time_limit:g} s."
        elif code and not reason:
            reason = f"It was killed by signal {-code}." if code < 0 else f"It exited with {code}."
            reason += " Systems do that when memory runs out." * (code == -signal.SIGKILL)
        if reason:
            with suppress(OSError), self.batch.work.log(self.task).open("a") as log:
                print("Failed:", reason, file=log)
        return reason


def supervise(
    batch: TaskBatch, tasks: dict[int, Task], cpus: int, caller: Sequence[Connection] = ()
) -> Generator[tuple[int, str | None], None, None]:
    """Yields each task's index as it ends, with the reason if it failed.

    caller: stops the work by closing its end, as it does when it is killed.
    """
    gc.freeze()  # Else each fork's first collection would copy most of this process's memory.
    waiting = deque((index, 0) for index in tasks)
    running: list[_Running] = []
    try:
        while waiting or running:
            index, tries = waiting[0] if waiting else (-1, 0)
            busy = sum(one.task.member.threads for one in running)
            if waiting and (not running or busy + tasks[index].member.threads <= cpus):
                waiting.popleft()
                if batch.work.load(tasks[index]) is None:
                    running.append(_Running(batch, index, tasks[index], tries))
                else:  # Another run on this work folder has done it.
                    yield index, None
                continue
            left = min(one.deadline for one in running) - time.monotonic()
            signs: list[Connection | int] = [*caller, *(one.process.sentinel for one in running)]
            ready = wait(signs, max(min(left, _LONGEST_WAIT), 0))
            if any(connection in ready for connection in caller):
                raise EOFError
            for one in list(running):
                over = one.process.sentinel in ready or not one.process.is_alive()
                if over or time.monotonic() >= one.deadline:
                    running.remove(one)
                    reason = one.end()
                    if reason and one.tries < (one.task.member.retries or 0):
                        waiting.append((one.index, one.tries + 1))
                    else:
                        yield one.index, reason
    finally:
        for one in running:
            one.end()


def _examined(member: Member, shown: Shown) -> bool | str:
    """Whether the member is a classifier, or else what is wrong with it."""
    try:
        with chdir(member.folder):
            model = member.model
            return isinstance(model, Estimator) and examine(member, model, shown)
    except (Exception, SystemExit) as error:
        return describe(error)


def _serve(caller: Connection) -> None:
    with suppress(EOFError, ConnectionError):
        while True:
            match caller.recv():
                case "examine", members, shown:
                    for member, own in zip(members, shown, strict=True):
                        caller.send(_examined(member, own))
                case "run", batch, cpus:
                    tasks = dict(enumerate(batch.tasks()))
                    with closing(supervise(batch, tasks, cpus, [caller])) as endings:
                        for ending in endings:
                            caller.send(ending)
            caller.send(None)


def _run_one(folder: Path, index: int) -> int:
    batch = TaskBatch(WorkFolder(folder.parents[1]), folder)
    task = batch.tasks()[index]
    print(f"Running {task}; its log is {batch.work.log(task)}")
    _examined(task.member, Shown())  # As in a local run, imports come before the seed.
    [(_, reason)] = supervise(batch, {index: task}, 1)
    if reason:
        batch.failure(index).write_text(reason, errors="replace")
    return 1 if reason else 0


def main(arguments: Sequence[str]) -> int:
    if arguments[0] == "task":
        return _run_one(Path(arguments[1]), int(arguments[2]))
    _serve(connect_to_parent(arguments[1]))
    return 0


if __name__ == "__main__":
    # Tearing down the members' libraries takes longer than a quick task, and saves nothing.
    os._exit(main(sys.argv[1:]))
