"""`prospicio oof`."""

import shlex
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from prospicio_cli.errors import InputError, counted, listed
from prospicio_cli.files.raw_data.new_data import NewFile, as_one_table, by_file, read_new_files
from prospicio_cli.files.raw_data.oof_output import (
    Named,
    id_columns,
    kept_columns,
    known_columns,
    known_of_new_rows,
    member_columns,
    notes_column,
    recorded,
    target_names,
)
from prospicio_cli.files.raw_data.reader import DataFile, read_data
from prospicio_cli.files.roles.inputs import Inputs
from prospicio_cli.files.roles.roles import WEIGHT_ROLES
from prospicio_cli.files.tables import arrow
from prospicio_cli.files.tables.atomic import check_outputs, together
from prospicio_cli.files.tables.names import KEPT, find_column
from prospicio_cli.files.tables.source import EMPTY_ROWS, Source
from prospicio_cli.files.tables.writer import output_format, write_table
from prospicio_cli.journal import Journal
from prospicio_cli.report.terminal.summary import print_json
from prospicio_cli.runner.last_run import LastRun
from prospicio_cli.runner.members.member import Estimator, Member
from prospicio_cli.runner.members.models_file import read_models
from prospicio_cli.runner.runner import Runner, StillQueued, note_tasks, require_task_room
from prospicio_cli.runner.saved.folder import check_members_output, save_members
from prospicio_cli.runner.tasks.tasks import Job, NewSplit
from prospicio_cli.settings.checks import only_with
from prospicio_cli.settings.naming import flag
from prospicio_cli.settings.oof import DEFAULT_FOLDS, Execution, NewData, Oof
from prospicio_cli.settings.reading import InputOptions
from prospicio_cli.settings.run import Run
from prospicio_cli.stats.arrays import Floats, Ints
from prospicio_cli.stats.folds.making import RowSplit, row_splits


@dataclass(frozen=True, kw_only=True, eq=False)
class _OofJob:
    file: DataFile
    members: Sequence[Member]
    splits: list[RowSplit]
    front: Named  # The output's columns before the members'.
    notes: dict[str, str]  # For the next command.
    tests: Sequence[NewFile]
    test_fronts: list[Named]


def run_oof(reading: InputOptions, oof: Oof, execution: Execution, new: NewData, run: Run) -> None:
    if execution.models is None:
        raise InputError("oof needs --models.", fix="Give a TOML file of members; see --help.")
    run.require_room_for_table()
    members = read_models(execution.models, reading.use, reading.drop)
    inputs, journal = Inputs(reading, run.journal), run.journal
    oof = replace(oof, gap=inputs.gap(oof.gap))
    new_sources = list(map(inputs.open, new.paths))
    outputs = [path for path in (*new.outs, run.out) if path]
    for path in outputs:
        output_format(path)
    code = [path for member in members for path in member.files]
    check_outputs(outputs, [*inputs.paths(), execution.models, *code])
    if oof.save_members:
        check_members_output(oof.save_members, members)
    with Runner(execution, run) as runner:
        asked = reading, oof, new, run.seed, members
        is_checkable = run.out and not oof.save_members
        last = LastRun(runner.work, asked, inputs.sources, outputs) if is_checkable else None
        if summary := last and not execution.fresh and last.recall():
            summary = _repeated(summary, journal)
        else:
            plan = _plan(inputs, new_sources, members, oof, runner, run, new.outs)
            summary = _carry_out(plan, runner, run.out, new.outs, oof.save_members, journal)
            summary["warnings"] = journal.warnings
            # A run that waited on Slurm may have warned of lost jobs, which is no news later.
            on_cluster = execution.executor == "slurm" and runner.n_reused < len(runner.keys)
            if last and not on_cluster:
                last.save(runner.keys, summary)
    if recorded_options := summary.pop("recorded"):
        journal.note(f"The table records, for the next command: {recorded_options}")
    if run.json:
        print_json(summary)


def _is_parquet(path: Path | None) -> bool:
    return output_format(path) == ".parquet"


def _as_options(notes: dict[str, str]) -> str:
    pairs = ((flag(key), value) for key, own in notes.items() for value in own.splitlines())
    return shlex.join(word.removeprefix(KEPT) for pair in pairs for word in pair)


def _repeated(summary: dict[str, Any], journal: Journal) -> dict[str, Any]:
    """Says again what the last run said, since nothing has changed."""
    for warning in summary["warnings"]:
        journal.warn(warning)
    note_tasks(summary["tasks"], summary["tasks"], journal)
    journal.note(f"The output is up to date, with {counted(summary['rows'], 'row')}.")
    return summary | {"tasks_reused": summary["tasks"]}


def _plan(
    inputs: Inputs,
    new_sources: Sequence[Source],
    members: Sequence[Member],
    oof: Oof,
    runner: Runner,
    run: Run,
    new_outs: Sequence[Path],
) -> _OofJob:
    file = read_data(inputs, [m.features for m in members], lambda: runner.check(members))
    if not file.repeats:
        file = replace(file, repeats=[file.make_folds(DEFAULT_FOLDS, (run.seed, 0))])
        inputs.journal.note(f"No folds were given, so {DEFAULT_FOLDS} were made.")
    splits, carried = _splits(file, oof, members), _carried(file, oof.keep)
    front = [*id_columns(file.rows.keys), *known_columns(file)]
    front = _with(front, kept_columns(file.rows, carried, typed=_is_parquet(run.out)))
    _require_own_names(front, [member.name for member in members], file.data.outcome.outputs)
    tests, test_fronts = read_new_files(new_sources, file, inputs.reading.layout), []
    for test, out in zip(tests, new_outs, strict=True):
        rows, source, typed = test.rows, test.rows.frame.source, _is_parquet(out)
        # New rows may lack what is known only afterwards.
        present = [name for name in carried if find_column(name, source.columns)]
        if absent := [name for name in oof.keep if name not in present]:
            inputs.journal.warn(f"{source.name} has no column {listed(absent)} to keep.")
        if n_empty := len(rows.keys) - len(test.table):
            inputs.journal.note(
                f"{source.name}: no prediction for {counted(n_empty, 'row')} without any feature."
            )
        known = [*id_columns(rows.keys), *known_of_new_rows(rows, file, typed=typed)]
        test_fronts.append(_with(known, kept_columns(rows, present, typed=typed)))
    return _OofJob(
        file=file,
        members=members,
        splits=splits,
        front=front,
        notes=recorded(file, oof.gap),
        tests=tests,
        test_fronts=test_fronts,
    )


def _final_job(plan: _OofJob, *, saves: bool) -> list[Job]:
    """The members on all rows, if anything needs them."""
    data, members = plan.file.data, plan.members
    every = np.arange(len(data.table))
    if plan.tests:
        label, table = "test data", as_one_table(plan.tests)
    elif saves:  # One row shows that the model works.
        label, table = "all rows", data.table.take(every[:1])
        members = [member for member in members if isinstance(member.model, Estimator)]
    else:
        return []
    return [
        Job(data, members, [NewSplit(label=label, train=every, test=table, keeps_models=saves)])
    ]


def _carry_out(
    plan: _OofJob,
    runner: Runner,
    out: Path | None,
    new_outs: Sequence[Path],
    saved: Path | None,
    journal: Journal,
) -> dict[str, Any]:
    data, splits, names = plan.file.data, plan.splits, [member.name for member in plan.members]
    jobs = [Job(data, plan.members, splits), *_final_job(plan, saves=saved is not None)]
    queued, n_written = 0, None
    try:
        predicted, *final = runner.predict(jobs)
    except StillQueued as still:
        journal.warn(f"Nothing is written yet: {still}")
        queued = still.tasks
    else:
        rows, values = _averaged(splits, predicted, len(data.table))
        front = [(name, arrow.take(column, rows)) for name, column in plan.front]
        n_written = rows.size
        with together([*new_outs, out]):
            new_values = by_file(plan.tests, final[0][0]) if plan.tests else []
            for path, new_front, own in zip(new_outs, plan.test_fronts, new_values, strict=True):
                _write(path, new_front, own, plan)
            _write(out, front, values, plan)
            if saved:
                _save(saved, plan, runner, journal)
        if left_out := len(data.table) - n_written:
            journal.warn(f"Left out: {counted(left_out, 'row')} of the first time folds.")
        journal.note(f"Wrote {counted(n_written, 'row')}.")
    return {
        "finished": not queued,
        "response": data.outcome.response,
        "members": names,
        "rows": n_written,
        "tasks": len(runner.keys),
        "tasks_reused": runner.n_reused,
        "tasks_queued": queued,
        "recorded": "" if queued else _as_options(plan.notes),
    }


def _write(path: Path | None, front: Named, values: Floats, plan: _OofJob) -> None:
    data, names = plan.file.data, [member.name for member in plan.members]
    columns = front + member_columns(names, data.outcome, values)
    empty = EMPTY_ROWS if np.isnan(values[0, 0]).any() else {}
    has_targets = target_names(data.outcome.variables)[0] in dict(front)
    if not _is_parquet(path) and (has_targets or empty):
        columns += notes_column(plan.notes | empty, data, values)
    write_table(path, [columns], plan.notes | empty)


def _save(path: Path, plan: _OofJob, runner: Runner, journal: Journal) -> None:
    kept = runner.kept
    members = [kept[m.name].member if m.name in kept else m for m in plan.members]
    fits = {name: runner.work.model(task.key) for name, task in kept.items()}
    save_members(path, members, fits, plan.file, plan.notes)
    journal.note(f"Saved {counted(len(fits), 'member')} in {path}.")
    if commands := [member.name for member in members if member.name not in fits]:
        journal.warn(
            f"A command leaves no model to save: {listed(commands)}. A fit that gives it weight "
            "needs --test."
        )


def _splits(file: DataFile, oof: Oof, members: Sequence[Member]) -> list[RowSplit]:
    repeats = file.repeats
    only_with("--gap", oof.gap, "time folds", repeats[0].ordered)
    only_with("--min-train", oof.min_train, "time folds", repeats[0].ordered)
    n_folds = [int(np.count_nonzero(np.bincount(folds.of_row))) for folds in repeats]
    require_task_room(len(members), sum(n_folds), len(file.data.table))
    splits = []
    for number, folds in enumerate(repeats, 1):
        prefix = f"repeat {number}, " * (len(repeats) > 1)
        own = row_splits(folds, gap=oof.gap or 0, min_train=oof.min_train or 1, prefix=prefix)
        if not own:
            raise InputError(
                f"With {counted(n_folds[number - 1], 'fold')}, none can be predicted from others.",
                fix="Use more folds"
                + (", or lower --min-train or --gap." if folds.ordered else "."),
            )
        splits += own
    return splits


def _carried(file: DataFile, keep: Sequence[str]) -> list[str]:
    """What --keep names, what an earlier level kept, and the row weights."""
    earlier = [
        column.removeprefix(KEPT) for column in file.rows.frame.raw if column.startswith(KEPT)
    ]
    return [*keep, *earlier, *file.rows.roles.columns(WEIGHT_ROLES)]


def _with(columns: Named, kept: dict[str, arrow.Column]) -> Named:
    """A part of a compound id is carried already."""
    return [*columns, *(item for item in kept.items() if item[0] not in dict(columns))]


def _require_own_names(front: Named, members: Sequence[str], outputs: Sequence[str]) -> None:
    taken = [name for name, _ in front]
    clashing = [name for name in taken if name in members or taken.count(name) > 1]
    clashing += [n for n in members if ":" in n and n.rpartition(":")[2] in taken]
    if clashing:
        raise InputError(
            f"The output could not be read back: {listed(dict.fromkeys(clashing))} clashes with "
            f"the name of a role or of a response ({listed(outputs)}).",
            fix="Rename the member or the column.",
        )


def _averaged(
    splits: Sequence[RowSplit], predicted: Sequence[Floats], n_rows: int
) -> tuple[Ints, Floats]:
    """The rows that were held out, and their mean predictions over the repeats."""
    total, times = np.zeros((*predicted[0].shape[:2], n_rows)), np.zeros(n_rows)
    for split, values in zip(splits, predicted, strict=True):
        total[..., split.test] += values
        times[split.test] += 1
    rows = np.flatnonzero(times)
    return rows, total[..., rows] / times[rows]
