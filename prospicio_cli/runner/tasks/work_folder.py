"""The work folder: finished tasks by key, their logs, and the inputs of tasks still to run.

Correctness rests on renaming whole files into place. Locks only save work and disk space.
"""

import hashlib
import pickle
import re
import secrets
import shutil
import socket
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from prospicio_cli.errors import InputError
from prospicio_cli.files.raw_data.table import FeatureTable, TrainingData
from prospicio_cli.files.tables.atomic import whole_output
from prospicio_cli.runner.members.member import Member
from prospicio_cli.runner.tasks.tasks import Job, Task
from prospicio_cli.stats.arrays import Floats


def slug(text: str) -> str:
    """Text that is safe in a file name, an argument list and a script. It need not be unique."""
    return re.sub(r"[^A-Za-z0-9]+", "-", text).strip("-")[:40] or "member"


def digest(value: object) -> str:
    return hashlib.sha256(repr(value).encode()).hexdigest()[:32]


@dataclass(frozen=True)
class WorkFolder:
    path: Path  # Absolute, since members run in another folder.

    def create(self) -> None:
        try:
            is_new = not self.path.exists()
            for name in ("results", "logs"):
                (self.path / name).mkdir(parents=True, exist_ok=True)
            tempfile.TemporaryFile(dir=self.path / "results").close()
            if is_new:
                (self.path / ".gitignore").write_text("*\n")
        except OSError as error:
            raise InputError(
                f"The work folder {self.path} cannot be written: {error.strerror}.",
                fix="Choose another with --work.",
            ) from error

    def log(self, task: Task) -> Path:
        name = f"{slug(task.member.name)}.{slug(task.label)}.{task.key[:10]}.log"
        return self.path / "logs" / name

    def result(self, key: str, *, reusable: bool = True) -> Path:
        """A result is not reusable if the member's files changed after its key was made."""
        return self.path / "results" / f"{key}{'' if reusable else '.once'}.npy"

    def model(self, key: str) -> Path:
        return self.path / "results" / f"{key}.model"

    def load(self, task: Task, *, reusable: bool = True) -> Floats | None:
        """None also for a file that a crash of the machine has damaged."""
        if task.keeps_model and not self.model(task.key).exists():
            return None
        try:
            values: Floats = np.load(self.result(task.key, reusable=reusable), allow_pickle=False)
        except (OSError, ValueError, EOFError):
            return None
        return values if values.shape == task.shape and np.isfinite(values).all() else None

    def save(self, task: Task, values: Floats, *, reusable: bool) -> None:
        with whole_output(self.result(task.key, reusable=reusable)) as file:
            np.save(file, values)

    def is_classifier(self, member: Member) -> bool | None:
        """None if no run has found out, which takes the import of the member's library."""
        return next((kind for kind in (True, False) if self._kind(member, kind).exists()), None)

    def note_kind(self, member: Member, *, is_classifier: bool) -> None:
        """Does nothing where there is no work folder yet."""
        with suppress(OSError):
            (path := self._kind(member, is_classifier)).parent.mkdir(exist_ok=True)
            path.touch()

    def _kind(self, member: Member, is_classifier: bool) -> Path:
        kind = "classifier" if is_classifier else "regressor"
        return self.path / "members" / f"{digest(member.identity())}.{kind}"

    @contextmanager
    def local_batch(self) -> Iterator["TaskBatch"]:
        """A batch that is removed afterwards, by the next run if this one is killed."""
        from filelock import FileLock

        # Locks may not reach across machines, so each machine clears only its own batches.
        parent = self.path / "running" / slug(socket.gethostname())
        parent.mkdir(parents=True, exist_ok=True)
        for other in filter(Path.is_dir, list(parent.iterdir())):
            with suppress(OSError), FileLock(other.with_suffix(".lock"), timeout=0):
                _remove(other)
        folder = parent / secrets.token_hex(8)
        with locked(folder.with_suffix(".lock")):
            try:
                folder.mkdir()
                yield TaskBatch(self, folder)
            finally:
                _remove(folder)


def _remove(folder: Path) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    folder.with_suffix(".lock").unlink(missing_ok=True)


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Carries on without the lock where the file system has none, or its holder is stuck."""
    from filelock import FileLock

    lock = FileLock(path)
    with suppress(OSError):
        lock.acquire(timeout=120)
    try:
        yield
    finally:
        lock.release()


@dataclass(frozen=True)
class TaskBatch:
    """Some tasks with a copy of their data, so that the user's files may change meanwhile."""

    work: WorkFolder
    path: Path

    @property
    def inputs(self) -> Path:
        return self.path / "inputs"

    def write(self, jobs: Sequence[Job], tasks: Sequence[Task]) -> None:
        self.inputs.mkdir(parents=True)
        for job in {task.job for task in tasks}:
            self._write(f"data-{job}", jobs[job].data)
        for job, split in {(task.job, task.split) for task in tasks}:
            self._write(f"split-{job}-{split}", jobs[job].splits[split])
        self._write("tasks", list(tasks))

    def tasks(self) -> list[Task]:
        tasks: list[Task] = self._read("tasks")
        return tasks

    def sides(self, task: Task) -> tuple[TrainingData, FeatureTable]:
        """The rows to fit on, and the rows to predict, which have no targets."""
        data: TrainingData = self._read(f"data-{task.job}")
        split = self._read(f"split-{task.job}-{task.split}")
        features = task.member.features or ()
        data = replace(data, table=data.table.only(features))
        # A row with no exposure has no rate to learn.
        train = (
            split.train if data.exposures is None else split.train[data.exposures[split.train] > 0]
        )
        if not task.member.weighted:
            data = replace(data, row_weights=None, row_counts=None, exposures=None)
        test = split.test if isinstance(split.test, FeatureTable) else data.table.take(split.test)
        return data.take(train), test.only(features)

    def failure(self, index: int) -> Path:
        """Where a task on a cluster leaves the reason that it failed."""
        return self.path / f"{index}.failed"

    def scratch(self, process: int) -> Path:
        return self.inputs / f"scratch-{slug(socket.gethostname())}-{process}"

    def _write(self, name: str, value: object) -> None:
        with whole_output(self.inputs / name) as file:
            pickle.dump(value, file, pickle.HIGHEST_PROTOCOL)

    def _read(self, name: str) -> Any:
        with (self.inputs / name).open("rb") as file:
            return pickle.load(file)
