"""Sets up a validation: from prediction files, or from data and members to refit."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from prospicio_cli.errors import InputError
from prospicio_cli.files.joins.rows import written_ids
from prospicio_cli.files.predictions.file_roles import layout_used
from prospicio_cli.files.predictions.gaps import Group, split_groups
from prospicio_cli.files.predictions.reader import Labelled, read_predictions
from prospicio_cli.files.raw_data.folds import Dealer
from prospicio_cli.files.raw_data.reader import DataFile, read_data, read_new_data
from prospicio_cli.files.raw_data.table import Data, Outcome, Table
from prospicio_cli.files.roles.inputs import BY_VARIABLE
from prospicio_cli.files.tables.source import Source
from prospicio_cli.runner.members.member import Member
from prospicio_cli.runner.runner import Runner
from prospicio_cli.runner.tasks.tasks import Job, NewSplit
from prospicio_cli.settings import Reading, only_with
from prospicio_cli.settings.validation import Validation
from prospicio_cli.stats.arrays import Floats, Ints
from prospicio_cli.stats.base.predictions import Predictions
from prospicio_cli.stats.base.responses import BINARY, MULTICLASS, RESPONSES
from prospicio_cli.stats.folds.folds import Folds
from prospicio_cli.workflows.training import Training, TrainingFiles
from prospicio_cli.workflows.validation import schemes
from prospicio_cli.workflows.validation.parts import Divider, Part

log = logging.getLogger(__name__)


@dataclass(frozen=True, kw_only=True, eq=False)
class Study:
    scheme: str
    plan: schemes.Plan
    divider: Divider
    training: Training  # Holds what the final combiner is fitted on.
    data: Data  # Ids, targets and any features of all rows.
    new: Part | None = None  # The refitted members' predictions for --test.


def study_predictions(files: TrainingFiles, asked: Validation, gap: int, seed: int) -> Study:
    dataset = read_predictions(files)
    training, whole, rows = Training(files, dataset), dataset.data, dataset.matrix.rows
    groups = [_admitted_only(group, training) for group in training.groups()]
    if _divides_groups(whole) and asked.scheme != "period":
        log.warning("The combiner is checked on new folds, which keep the groups whole.")
        whole = replace(whole, folds=None)
        groups = [replace(group, data=replace(group.data, folds=None)) for group in groups]
    used = np.flatnonzero(np.bincount(np.concatenate([group.rows for group in groups])))
    keys = written_ids(rows)

    def deal(k: int, streams: tuple[int, ...], chosen: Ints) -> Folds:
        if training.files.scores:
            raise InputError("--scores has no scores for new folds.", fix="Use --metric instead.")
        classes = np.nan_to_num(whole.truth[0]).astype(np.intp)
        strata = classes if whole.response in (BINARY, MULTICLASS) else None
        return Dealer(keys=keys, strata=strata, groups=whole.groups).deal(k, streams, chosen)

    divider = Divider(
        folds=whole.folds,
        groups=whole.groups,
        deal=deal,
        gap=gap,
        seed=seed,
        inner_folds=asked.inner_folds,
    )
    scheme = schemes.settle_scheme(asked, divider, refits=False)
    oof = Part(rows=used, groups=groups, folds=whole.folds and whole.folds.take(used))
    outcome = Outcome(
        response=whole.response.name, variables=whole.variables, classes=dataset.classes
    )
    return Study(
        scheme=scheme,
        plan=schemes.plan_on_predictions(scheme, oof, divider, asked),
        divider=divider,
        training=training,
        data=Data(
            table=Table(keys=keys, features={}),
            outcome=outcome,
            truth=whole.truth,
            row_weights=whole.row_weights,
        ),
    )


def _divides_groups(data: Predictions) -> bool:
    if data.folds is None or data.groups is None:
        return False
    return data.folds.row_of_divided_group(data.groups) is not None


def _admitted_only(group: Group, training: Training) -> Group:
    """A mask in a file is tied to the file's folds, so it is applied before rows are divided."""
    if training.files.cells is None:
        return group
    return replace(group, data=replace(group.data, present=training.cells(group).whole.admitted))


def study_members(
    files: TrainingFiles,
    members: Sequence[Member],
    metas: Sequence[Member],
    runner: Runner,
    asked: Validation,
    test: Source | None,
    settle: Callable[[Training], None],
    gap: int,
    seed: int,
) -> Study:
    """settle: checks the options against the kind of data, before any member is fitted."""
    reading = files.reading
    _refuse_options_for_predictions(files, members)
    readers = [*members, *(metas if asked.passthrough else ())]
    file = read_data(files, [m.features for m in readers], lambda: runner.check(members))
    if len(file.repeats) > 1:
        log.warning("The folds are repeated; only the first repeat is used.")
    table = read_new_data(test, file, reading.layout)[1] if test else None
    divider = Divider(
        folds=file.repeats[0] if file.repeats else None,
        groups=file.groups.of_row if file.groups else None,
        deal=file.make_folds,
        gap=gap,
        seed=seed,
        inner_folds=asked.inner_folds,
    )
    scheme = schemes.settle_scheme(asked, divider, refits=True)
    maker = _PartMaker(file, reading, tuple(member.name for member in members))
    every = np.arange(len(file.data.table))
    settle(Training(files, maker.labelled(maker.blank(every.size), every, divider.folds)))
    new: list[Part] = []
    final: list[Labelled] = []

    def run(orders: Sequence[schemes.Order], final_rows: Ints) -> list[Part]:
        jobs = [Job(file.data, members, order.splits) for order in orders]
        if table:
            split = NewSplit(label="test", train=final_rows, test=table)
            jobs.append(Job(file.data, members, [split]))
        results = runner.predict(jobs)
        if table:
            new.append(maker.new_part(results.pop()[0], table))
        made = [maker.part(*pair) for pair in zip(orders, results, strict=True)]
        final.append(made[0][1])
        return [part for part, _ in made]

    plan = schemes.plan_with_members(scheme, every, divider, asked, run)
    return Study(
        scheme=scheme,
        plan=plan,
        divider=divider,
        training=Training(files, final[0]),
        data=file.data if asked.passthrough else replace(file.data, table=file.data.table.only([])),
        new=new[0] if new else None,
    )


def _refuse_options_for_predictions(files: TrainingFiles, members: Sequence[Member]) -> None:
    reading, layout = files.reading, files.reading.layout
    for option, given in {
        "A second file": reading.paths[1:],
        "--truth": reading.truth,
        "--lpd": reading.lpd or None,
        "--member": layout.member,
        "--value": layout.value,
        "--variable": layout.variable,
        "--class": layout.classes,
        "--class-prefix": layout.class_prefix,
        "--by COL": None if layout.by == BY_VARIABLE else layout.by,
        "--folds-per-repeat": reading.folds_per_repeat,
        "--cells FILE": files.cells,
        "--scores": files.scores,
        "--missing drop-members": reading.missing == "drop-members" or None,
        "--response quantile": reading.response == "quantile" or None,
    }.items():
        only_with(option, given, "prediction files in place of --models", False)
    if len(members) < 2:
        raise InputError("An ensemble needs two members.", fix="Add one to the models file.")


@dataclass(frozen=True, eq=False)
class _PartMaker:
    """Puts the members' predictions into the shape that the reader gives them."""

    file: DataFile
    reading: Reading
    members: tuple[str, ...]

    def blank(self, n_rows: int) -> Floats:
        return np.broadcast_to(
            0.0, (len(self.file.data.outcome.outputs), len(self.members), n_rows)
        )

    def labelled(self, values: Floats, rows: Ints, folds: Folds | None) -> Labelled:
        data, groups = self.file.data, self.file.groups
        weights = None if data.row_weights is None else data.row_weights[rows]
        predictions = Predictions(
            response=RESPONSES[data.outcome.response],
            members=self.members,
            variables=data.outcome.variables,
            outputs=data.outcome.outputs,
            values=values,
            truth=data.truth.take(rows, axis=-1),
            present=np.ones((len(data.truth), rows.size), dtype=bool)
            & (weights is None or weights > 0),
            row_weights=weights,
            folds=folds,
            groups=groups.of_row[rows] if groups else None,
        )
        layout = layout_used([self.file.rows.roles], self.reading.layout)
        return Labelled(data=predictions, classes=data.outcome.classes, layout=layout, by=None)

    def part(self, order: schemes.Order, results: Sequence[Floats]) -> tuple[Part, Labelled]:
        rows = np.concatenate([split.test for split in order.splits])
        values = np.concatenate(results, axis=-1).take(np.argsort(rows), axis=-1)
        rows, folds = np.sort(rows), None
        if order.folds and order.rows is not None:
            folds = order.folds.take(np.searchsorted(order.rows, rows))
        elif self.file.repeats and self.file.repeats[0].ordered:
            folds = self.file.repeats[0].take(rows)
        labelled = self.labelled(values, rows, folds)
        groups = [replace(group, rows=rows) for group in split_groups(labelled)]
        return Part(rows=rows, groups=groups, folds=folds), labelled

    def new_part(self, values: Floats, table: Table) -> Part:
        # No combiner reads the targets of the part that it predicts, so any row's will do.
        labelled = self.labelled(values, np.zeros(len(table), dtype=np.intp), None)
        return Part(rows=np.arange(len(table)), groups=list(split_groups(labelled)), table=table)
