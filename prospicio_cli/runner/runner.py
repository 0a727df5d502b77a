"""Runs members on splits, through the work folder and either executor."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace
from functools import cached_property
from typing import Self

import numpy as np

from prospicio_cli.errors import ProspicioError, counted, listed, require_within
from prospicio_cli.files.raw_data.table import TrainingData
from prospicio_cli.files.tables.names import find_column
from prospicio_cli.journal import Journal
from prospicio_cli.runner.executors.local import Supervisor
from prospicio_cli.runner.executors.slurm import run_on_slurm
from prospicio_cli.runner.members.member import Estimator, Member
from prospicio_cli.runner.members.models_file import refuse_members
from prospicio_cli.runner.tasks.tasks import Job, Task, plan_tasks
from prospicio_cli.runner.tasks.work_folder import WorkFolder
from prospicio_cli.runner.worker.estimator_frames import text_columns
from prospicio_cli.runner.worker.estimator_loading import Shown
from prospicio_cli.settings.oof import DEFAULT_WORK, Execution
from prospicio_cli.settings.run import Run
from prospicio_cli.stats.arrays import Floats
from prospicio_cli.stats.folds.making import require_split_room
from prospicio_cli.stats.parallel import cpus_in_use

MAX_TASKS = 100_000

_FAILURES_SHOWN = 5


class StillQueued(Exception):  # noqa: N818
    """Under --no-wait: tasks are on the cluster, and the same command will collect them."""

    def __init__(self, tasks: int, *, fresh: bool) -> None:
        again = "without --fresh" if fresh else "again"
        super().__init__(
            f"{counted(tasks, 'task')} queued or running. Run the same command {again} to collect."
        )
        self.tasks = tasks


def require_task_room(n_members: int, n_splits: int, n_rows: int) -> None:
    """Call this before listing the splits' rows."""
    _require_few_tasks(n_members * n_splits)
    require_split_room(n_splits, n_rows)


def _require_few_tasks(n_tasks: int) -> None:
    require_within(n_tasks, MAX_TASKS, "Tasks", "Use fewer folds or members.")


def note_tasks(n_tasks: int, n_reused: int, journal: Journal) -> None:
    journal.note(f"{counted(n_tasks, 'task')}, {n_reused:,} of them done before and reused.")


class Runner:
    """A context manager. It starts and writes nothing until a task has to run."""

    def __init__(self, execution: Execution, run: Run) -> None:
        self._execution, self._seed, self._journal = execution, run.seed, run.journal
        self.work = WorkFolder((execution.work or DEFAULT_WORK).absolute())
        self.keys: list[str] = []  # Of every task so far.
        self.n_reused = 0
        self.kept: dict[
            str, Task
        ] = {}  # By member, the task that left its model in the work folder.
        self._exits = ExitStack()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._exits.close()

    @cached_property
    def _supervisor(self) -> Supervisor:
        return self._exits.enter_context(closing(Supervisor()))

    def check(self, members: Sequence[Member]) -> bool:
        """Refuses estimators that cannot be built. True if there are some, and all classify."""
        estimators = _estimators(members)
        kinds = [self.work.is_classifier(member) for member in estimators]
        is_unknown = self._execution.fresh or None in kinds
        return bool(kinds) and all(self._examine(estimators) if is_unknown else kinds)

    def _examine(self, estimators: Sequence[Member], shown: Sequence[Shown] = ()) -> list[bool]:
        """Imports and builds each, in the process that forks the tasks. Which are classifiers?"""
        if not estimators:
            return []
        answers = self._supervisor.examine(estimators, shown or [Shown()] * len(estimators))
        pairs = list(zip(estimators, answers, strict=True))
        refuse_members(
            self._execution.models, [(m.name, a) for m, a in pairs if isinstance(a, str)]
        )
        for member, answer in pairs:
            if not member.has_changed():  # Noted on the way out, when the work folder exists.
                self._exits.callback(self.work.note_kind, member, is_classifier=bool(answer))
        return list(map(bool, answers))

    def predict(self, jobs: Sequence[Job]) -> list[list[Floats]]:
        """For each job and each of its splits, an array (n_outputs, n_members, n_test_rows)."""
        _require_few_tasks(sum(len(job.members) * len(job.splits) for job in jobs))
        jobs = [replace(job, members=self._settled(job.members, job.data)) for job in jobs]
        planned = [list(plan_tasks(job, index, self._seed)) for index, job in enumerate(jobs)]
        tasks = {task.key: task for own in planned for task in own}
        for key in tasks.keys() - set(self.keys) if self._execution.fresh else ():
            self.work.result(key).unlink(missing_ok=True)
        results = {key: r for key, task in tasks.items() if (r := self.work.load(task)) is not None}
        missing = [task for key, task in tasks.items() if key not in results]
        self.keys += tasks
        self.kept |= {task.member.name: task for task in tasks.values() if task.keeps_model}
        self.n_reused += len(results)
        note_tasks(len(tasks), len(results), self._journal)
        if missing:
            examples = {
                t.member.name: t for t in missing if isinstance(t.member.model, Estimator)
            }.values()
            self._examine(
                [t.member for t in examples], [_shown(t.member, jobs[t.job].data) for t in examples]
            )
            with self._execute(jobs, missing) as endings:
                results |= self._collect(endings, len(missing))
        for job in jobs:
            _warn_of_absent_classes(job, self._journal)
        return [
            [
                np.stack([results[task.key] for task in own[start : start + len(job.members)]], 1)
                for start in range(0, len(own), len(job.members))
            ]
            for job, own in zip(jobs, planned, strict=True)
        ]

    def _settled(self, members: Sequence[Member], data: TrainingData) -> list[Member]:
        """The members with their features as the data spells them, and the options' limits."""
        settled, faults = [], []
        for member in members:
            features = data.default_features
            if member.features is not None:
                found = {name: find_column(name, data.table.features) for name in member.features}
                features = tuple(dict.fromkeys(filter(None, found.values())))
                if absent := [name for name, column in found.items() if column is None]:
                    what = "is a target, a fold, the exposure or no column of the data"
                    faults.append((member.name, f"the feature {listed(absent)} {what}"))
            limit = member.time_limit or self._execution.time_limit
            retries = self._execution.retries if member.retries is None else member.retries
            settled.append(replace(member, features=features, time_limit=limit, retries=retries))
        refuse_members(self._execution.models, faults)
        return settled

    @contextmanager
    def _execute(
        self, jobs: Sequence[Job], tasks: Sequence[Task]
    ) -> Iterator[Iterable[tuple[Task, str | None]]]:
        if self._execution.executor == "slurm":
            with closing(
                run_on_slurm(self.work, jobs, tasks, self._execution, self._journal)
            ) as endings:
                yield endings
            return
        self.work.create()
        with self.work.local_batch() as batch:
            batch.write(jobs, tasks)
            try:
                yield (
                    (tasks[i], reason) for i, reason in self._supervisor.run(batch, cpus_in_use())
                )
            except BaseException:
                self._exits.close()  # The tasks end before their inputs are removed.
                raise

    def _collect(
        self, endings: Iterable[tuple[Task, str | None]], expected: int
    ) -> dict[str, Floats]:
        results: dict[str, Floats] = {}
        failures: dict[str, list[tuple[Task, str]]] = {}
        edited = set()
        with self._journal.progress("Fitting members") as advance:
            for task, reason in endings:
                advance(1 / expected)
                values, name = self.work.load(task), task.member.name
                if values is None and not reason:
                    values = self.work.load(task, reusable=False)
                    edited.add(name)
                if values is not None:
                    results[task.key] = values
                    continue
                if name not in failures:
                    self._journal.warn(f"A task failed ({task}); the others carry on.")
                failures.setdefault(name, []).append((task, reason or "It left no result."))
        if failures:
            raise self._failure(list(failures.values()), expected)
        if edited:
            self._journal.warn(
                f"Files of {listed(sorted(edited))} changed during the run, so its tasks are not "
                "kept for the next one."
            )
        if len(results) < expected:
            raise StillQueued(expected - len(results), fresh=self._execution.fresh)
        return results

    def _failure(self, by_member: list[list[tuple[Task, str]]], expected: int) -> ProspicioError:
        lines = [f"{sum(map(len, by_member)):,} of {counted(expected, 'task')} failed."]
        for own in by_member[:_FAILURES_SHOWN]:
            (task, reason), *rest = sorted(own, key=lambda pair: (pair[0].job, pair[0].split))
            lines += [f"{task}: {reason}", f"  Log: {self.work.log(task)}"]
            if rest:
                lines.append(f"  It also failed on {listed(other.label for other, _ in rest)}.")
        if others := by_member[_FAILURES_SHOWN:]:
            lines.append(f"So did {listed(own[0][0].member.name for own in others)}.")
        return ProspicioError(
            "\n".join(lines),
            fix="Correct or --drop the member, and run the command again. Finished tasks are kept.",
        )


def _estimators(members: Iterable[Member]) -> list[Member]:
    return [member for member in members if isinstance(member.model, Estimator)]


def _shown(member: Member, data: TrainingData) -> Shown:
    texts = text_columns(data.table.only(member.features or ()))
    return Shown(weights=bool(data.weight_columns), text=bool(texts))


def _warn_of_absent_classes(job: Job, journal: Journal) -> None:
    outcome = job.data.outcome
    absences: dict[str, list[str]] = {}
    for split in job.splits if outcome.is_categorical else ():
        for variable, truth in zip(outcome.variables, job.data.truth, strict=True):
            counts = np.bincount(truth[split.train].astype(int), minlength=len(outcome.classes))
            for code in np.flatnonzero(counts == 0):
                what = f"class {outcome.classes[code]!r} of {variable!r}"
                absences.setdefault(what, []).append(split.label)
    for what, labels in list(absences.items())[:_FAILURES_SHOWN]:
        journal.warn(
            f"The training rows for {listed(labels, 3)} lack {what}, so it gets probability 0 "
            "there."
        )
