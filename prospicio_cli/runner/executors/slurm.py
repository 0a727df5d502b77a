"""The Slurm executor: submits job arrays, finds those of earlier runs, and follows them.

A task is judged by the result that it leaves. Slurm's state only tells when to stop waiting.
"""

import json
import secrets
import shutil
import time
from collections import Counter
from collections.abc import Generator, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import groupby
from pathlib import Path

from prospicio_cli.errors import ProspicioError, counted, listed
from prospicio_cli.files.tables.atomic import whole_output
from prospicio_cli.journal import Journal
from prospicio_cli.runner.executors import sbatch
from prospicio_cli.runner.executors.sbatch import State, States
from prospicio_cli.runner.executors.slurm_states import (
    CUT_SHORT,
    ENDED,
    FORGOTTEN,
    SECONDS_FOR_FILES,
    cure,
    needs_someone,
    why_never,
)
from prospicio_cli.runner.tasks.tasks import Job, Task
from prospicio_cli.runner.tasks.work_folder import TaskBatch, WorkFolder, locked, slug
from prospicio_cli.settings.oof import Execution

_SECONDS_FOR_CONTROLLER = 600.0
_SECONDS_BETWEEN_LOOKS = (0.5, 30.0)


@dataclass(frozen=True, kw_only=True)
class _Element:
    """One element of a submitted array."""

    batch: TaskBatch
    script: Path
    job: str
    position: int  # In the array.
    index: int  # In the batch.
    options: list[str]  # The user's, for sbatch.
    found_at: float = field(default_factory=time.monotonic)

    def __str__(self) -> str:
        return f"{self.job}_{self.position}"

    def state(self, states: States) -> State:
        return states.get((self.job, str(self.position)), State(FORGOTTEN))

    @property
    def reported(self) -> Path:
        """Marks an ending that the user has been told of, so that the next run starts afresh."""
        return self.batch.path / f"{self.index}.ended"


def run_on_slurm(
    work: WorkFolder,
    jobs: Sequence[Job],
    tasks: Sequence[Task],
    execution: Execution,
    journal: Journal,
) -> Generator[tuple[Task, str | None], None, None]:
    """Yields each task as it ends, with the reason if it failed. Under --no-wait, looks once."""
    cluster = _Cluster(work, jobs, tasks, execution, journal)
    try:
        yield from cluster.follow()
    except (KeyboardInterrupt, SystemExit, GeneratorExit):
        if cluster.submitted:
            with suppress(ProspicioError):
                sbatch.cancel(cluster.submitted)
                journal.warn(f"Cancelled the Slurm jobs {', '.join(cluster.submitted)}.")
        raise


class _Cluster:
    def __init__(
        self,
        work: WorkFolder,
        jobs: Sequence[Job],
        tasks: Sequence[Task],
        execution: Execution,
        journal: Journal,
    ) -> None:
        sbatch.require_slurm(work.path)
        shared = sbatch.directives(execution.sbatch or "", "--sbatch")
        self._options = {
            member.name: shared + sbatch.directives(member.sbatch, f"Member {member.name!r}")
            for job in jobs
            for member in job.members
        }
        self._work, self._jobs, self._waits = work, jobs, not execution.no_wait
        self._folder, self._journal = work.path / "slurm", journal
        self._open = {task.key: task for task in tasks}
        self._elements: dict[str, _Element] = {}
        self._losses: Counter[str] = Counter()
        self._ended_at: dict[str, float] = {}
        self._reasons_told = {"", "None"}
        self.submitted: list[str] = []

    def follow(self) -> Iterator[tuple[Task, str | None]]:
        self._work.create()
        self._folder.mkdir(exist_ok=True)
        started = time.monotonic()
        with locked(self._folder / "lock"):  # Two runs then share one set of jobs.
            recorded = dict(self._recorded())
            self._elements = {key: e for key, e in recorded.items() if key in self._open}
            if self._elements:
                self._journal.note(
                    f"{counted(len(self._elements), 'task')} submitted by an earlier run."
                )
            endings = list(self._endings(sbatch.states(), earlier=True))
            self._submit()
        yield from endings
        while self._open and self._waits:
            # Look seldom at long jobs: the controller serves the whole site.
            least, most = _SECONDS_BETWEEN_LOOKS
            time.sleep(min(max((time.monotonic() - started) / 20, least), most))
            yield from self._endings(_patient_states(self._journal), earlier=False)
            self._submit()
        with suppress(ProspicioError, OSError), locked(self._folder / "lock"):
            self._remove_spent_inputs()

    def _recorded(self, batch: str = "*") -> Iterator[tuple[str, _Element]]:
        """Oldest first, the elements whose ending no run has dealt with."""
        for path in sorted(self._folder.glob(f"{batch}/*.json")):
            with suppress(OSError, ValueError, KeyError):
                record = json.loads(path.read_bytes())
                for position, key in enumerate(record["keys"]):
                    element = _Element(
                        batch=TaskBatch(self._work, path.parent),
                        script=path.with_suffix(".sh"),
                        job=record["job"],
                        position=position,
                        index=record["first"] + position,
                        options=record.get("options", []),
                    )
                    if not element.reported.exists():
                        yield key, element

    def _endings(self, states: States, *, earlier: bool) -> Iterator[tuple[Task, str | None]]:
        """Tasks that were lost stay open, and lose their element."""
        yield from self._cancel_hopeless(states)
        self._say_why_pending(states)
        lost: dict[str, list[Task]] = {}
        for key, element in list(self._elements.items()):
            task, state = self._open[key], element.state(states).name
            reason, note = None, element.batch.failure(element.index)
            if self._work.load(task) is None:
                if state not in ENDED:
                    continue
                unkept = self._work.result(key, reusable=False).exists()
                if note.exists() and state not in CUT_SHORT:
                    reason = note.read_text(errors="replace")
                elif not (unkept or earlier) and self._may_yet_show(element, state):
                    continue
                elif not (unkept and state == "COMPLETED"):
                    self._losses[key] += not earlier
                    output = f"{element.script.with_suffix('')}.{element.position}.out"
                    reason = f"Slurm job {element} is {state}; see {output}.{cure(state)}"
                    # Another node may be faster, but the task will need as much memory there.
                    if self._losses[key] <= max(task.member.retries or 0, state != "OUT_OF_MEMORY"):
                        lost.setdefault(state, []).append(task)
                        element.reported.touch()
                        del self._elements[key]
                        continue
                element.reported.touch()
            del self._elements[key], self._open[key]
            yield task, reason
        for state, tasks in lost.items():
            names = "; ".join(map(str, tasks[:3])) + ("; ..." if tasks[3:] else "")
            self._journal.warn(
                f"{counted(len(tasks), 'task')} lost ({state}), and sent again: "
                f"{names}.{cure(state)}"
            )

    def _cancel_hopeless(self, states: States) -> Iterator[tuple[Task, str]]:
        """Their tasks fail, unless the user has changed the options since."""
        hopeless = {
            key: (element, why)
            for key, element in self._elements.items()
            if (why := why_never(element.state(states), time.monotonic() - element.found_at))
        }
        if hopeless:
            sbatch.cancel(str(element) for element, _ in hopeless.values())
        for key, (element, why) in hopeless.items():
            self._elements.pop(key).reported.touch()
            if element.options == self._options[self._open[key].member.name]:
                yield self._open.pop(key), f"Slurm job {element} {why}."

    def _say_why_pending(self, states: States) -> None:
        for element in self._elements.values():
            state, reason = element.state(states)
            if state == "PENDING" and reason not in self._reasons_told:
                self._reasons_told.add(reason)
                say = self._journal.warn if needs_someone(reason) else self._journal.note
                say(f"Slurm job {element.job} is pending: {reason}.")

    def _may_yet_show(self, element: _Element, state: str) -> bool:
        first = self._ended_at.setdefault(str(element), time.monotonic())
        return time.monotonic() - first < SECONDS_FOR_FILES.get(state, 0)

    def _submit(self) -> None:
        """An array for each member with open tasks, split at the site's limit."""
        unsent = [task for key, task in self._open.items() if key not in self._elements]
        if not (tasks := sorted(unsent, key=lambda task: task.member.name)):
            return
        limit, first, before = sbatch.array_limit(), 0, len(self.submitted)
        name = f"{time.strftime('%Y%m%dT%H%M%S', time.gmtime())}-{secrets.token_hex(4)}"
        batch = TaskBatch(self._work, self._folder / name)
        batch.write(self._jobs, tasks)
        # An interrupt waits for the thread, so no job is submitted without our knowing of it.
        with ThreadPoolExecutor(1) as thread:
            for _, own in groupby(tasks, lambda task: task.member.name):
                end = first + len(list(own))
                for start in range(first, end, limit):
                    indexes = range(start, min(start + limit, end))
                    thread.submit(self._submit_array, batch, tasks, indexes).result()
                first = end
        self._elements |= self._recorded(name)
        numbers = listed(self.submitted[before:]).replace("'", "")
        self._journal.note(
            f"Submitted {counted(first, 'task')} as Slurm jobs {numbers}, from {batch.path}."
        )

    def _submit_array(self, batch: TaskBatch, tasks: Sequence[Task], indexes: range) -> None:
        member = tasks[indexes.start].member
        path = batch.path / f"{slug(member.name)}-{indexes.start}.sh"
        options = sbatch.array_options(path, member, len(indexes), self._options[member.name])
        path.write_text(sbatch.script(path, member, indexes, options))
        try:
            self.submitted.append(job := sbatch.submit(path, options))
        except ProspicioError as error:
            error.message = f"{path}: {error.message}"
            if not indexes.start:
                shutil.rmtree(batch.inputs)  # No job will read them.
            raise
        record = {
            "job": job,
            "first": indexes.start,
            "keys": [tasks[i].key for i in indexes],
            "options": self._options[member.name],
        }
        with whole_output(path.with_suffix(".json")) as file:
            file.write(json.dumps(record).encode())

    def _remove_spent_inputs(self) -> None:
        """A batch's copy of the data goes once none of its tasks can run. Its scripts stay."""
        states = sbatch.states()
        for inputs in self._folder.glob("*/inputs"):
            if not any(inputs.parent.glob("*.json")):
                continue  # Another run is submitting it.
            elements = self._recorded(inputs.parent.name)
            unfinished = [e for key, e in elements if not self._work.result(key).exists()]
            if all(element.state(states).name in ENDED for element in unfinished):
                shutil.rmtree(inputs, ignore_errors=True)
                for record in () if unfinished else inputs.parent.glob("*.json"):
                    record.unlink()


def _patient_states(journal: Journal) -> States:
    """A controller that is busy or restarting has not lost the jobs."""
    deadline = time.monotonic() + _SECONDS_FOR_CONTROLLER
    while True:
        try:
            return sbatch.states()
        except ProspicioError as error:
            if time.monotonic() > deadline:
                raise
            journal.note(f"{error.message} Trying again.")
            time.sleep(10)
