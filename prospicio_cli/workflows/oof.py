"""`prospicio oof`."""

import shlex
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from prospicio_cli.errors import InputError, counted, listed
from prospicio_cli.files.raw_data.oof_output import (
    Named,
    id_columns,
    kept_columns,
    known_columns,
    member_columns,
    notes_column,
    recorded,
)
from prospicio_cli.files.raw_data.reader import DataFile, read_data, read_new_data
from prospicio_cli.files.roles.inputs import Inputs
from prospicio_cli.files.roles.roles import WEIGHT_ROLES
from prospicio_cli.files.tables import arrow
from prospicio_cli.files.tables.atomic import check_outputs, together
from prospicio_cli.files.tables.names import KEPT, find_column
from prospicio_cli.files.tables.source import Source
from prospicio_cli.files.tables.writer import Columns, output_format, write_table
from prospicio_cli.journal import Journal
from prospicio_cli.report.terminal.summary import print_json
from prospicio_cli.runner.last_run import LastRun
from prospicio_cli.runner.members.member import Member
from prospicio_cli.runner.members.models_file import read_models
from prospicio_cli.runner.runner import Runner, StillQueued, note_tasks, require_task_room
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
    final: Sequence[NewSplit] = ()  # For --test, with `new_front` before its members' columns.
    new_front: Columns = ()


def run_oof(reading: InputOptions, oof: Oof, execution: Execution, new: NewData, run: Run) -> None:
    if execution.models is None:
        raise InputError("oof needs --models.", fix="Give a TOML file of members; see --help.")
    run.require_room_for_table()
    members = read_models(execution.models, reading.use, reading.drop)
    inputs, journal = Inputs(reading, run.journal), run.journal
    oof = replace(oof, gap=inputs.gap(oof.gap))
    new_source = None if new.path is None else inputs.open(new.path)
    outputs = [path for path in (new.out, run.out) if path]
    for path in outputs:
        output_format(path)
    code = [path for member in members for path in member.files]
    check_outputs(outputs, [*inputs.paths(), execution.models, *code])
    with Runner(execution, run) as runner:
        asked = reading, oof, new, run.seed, members
        last = LastRun(runner.work, asked, inputs.sources, outputs) if run.out else None
        if summary := last and last.recall():
            summary = _repeated(summary, journal)
        else:
            plan = _plan(inputs, new_source, members, oof, runner, run, new.out)
            summary = _carry_out(plan, runner, run.out, new.out, journal)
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
    new_source: Source | None,
    members: Sequence[Member],
    oof: Oof,
    runner: Runner,
    run: Run,
    new_out: Path | None,
) -> _OofJob:
    file = read_data(inputs, [m.features for m in members], lambda: runner.check(members))
    if not file.repeats:
        file = replace(file, repeats=[file.make_folds(DEFAULT_FOLDS, (run.seed, 0))])
        inputs.journal.note(f"No folds were given, so {DEFAULT_FOLDS} were made.")
    splits, carried = _splits(file, oof, members), _carried(file, oof.keep)
    front = [*id_columns(file.rows.keys), *known_columns(file)]
    front = _with(front, kept_columns(file.rows, carried, typed=_is_parquet(run.out)))
    _require_own_names(front, [member.name for member in members], file.data.outcome.outputs)
    plan = _OofJob(
        file=file, members=members, splits=splits, front=front, notes=recorded(file, oof.gap)
    )
    if new_source is None:
        return plan
    new_rows, table = read_new_data(new_source, file, inputs.reading.layout)
    # New rows have no use for weights, and may lack what is known only afterwards.
    present = [name for name in carried if find_column(name, new_source.columns)]
    if absent := [name for name in oof.keep if name not in present]:
        inputs.journal.warn(f"{new_source.name} has no column {listed(absent)} to keep.")
    return replace(
        plan,
        final=[NewSplit(label="test data", train=np.arange(len(file.data.table)), test=table)],
        new_front=_with(
            id_columns(new_rows.keys), kept_columns(new_rows, present, typed=_is_parquet(new_out))
        ),
    )


def _carry_out(
    plan: _OofJob, runner: Runner, out: Path | None, new_out: Path | None, journal: Journal
) -> dict[str, Any]:
    data, splits, names = plan.file.data, plan.splits, [member.name for member in plan.members]
    queued, n_written = 0, None
    try:
        [predicted] = runner.predict([Job(data, plan.members, [*splits, *plan.final])])
    except StillQueued as still:
        journal.warn(f"Nothing is written yet: {still}")
        queued = still.tasks
    else:
        rows, values = _averaged(splits, predicted[: len(splits)], len(data.table))
        front = [(name, arrow.take(column, rows)) for name, column in plan.front]
        columns, n_written = front + member_columns(names, data.outcome, values), rows.size
        if not _is_parquet(out):
            columns += notes_column(plan.notes, data, values)
        with together([new_out, out]):
            if plan.final:
                new_columns = member_columns(names, data.outcome, predicted[-1])
                write_table(new_out, [[*plan.new_front, *new_columns]], plan.notes)
            write_table(out, [columns], plan.notes)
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
