"""Sets up a validation from raw data, with members to refit."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from prospicio_cli.ensemble.model.training import LabelledPredictions, Training
from prospicio_cli.ensemble.validation.samples import Sample
from prospicio_cli.ensemble.validation.schemes import SampleOrder, plan_with_members, settle_scheme
from prospicio_cli.ensemble.validation.splitter import Splitter
from prospicio_cli.ensemble.validation.study import Study
from prospicio_cli.errors import InputError
from prospicio_cli.files.predictions.file_roles import layout_used
from prospicio_cli.files.predictions.training import TrainingInputs
from prospicio_cli.files.raw_data.new_data import NewFile, as_one_table, read_new_files
from prospicio_cli.files.raw_data.reader import DataFile, read_data
from prospicio_cli.files.raw_data.table import TrainingData
from prospicio_cli.files.roles.inputs import BY_VARIABLE
from prospicio_cli.files.tables.source import Source
from prospicio_cli.runner.members.member import Member
from prospicio_cli.runner.runner import Runner, require_task_room
from prospicio_cli.runner.tasks.tasks import Job, NewSplit
from prospicio_cli.settings.checks import only_with
from prospicio_cli.settings.naming import option
from prospicio_cli.settings.oof import DEFAULT_FOLDS
from prospicio_cli.settings.reading import InputOptions
from prospicio_cli.settings.validation import ValidationOptions
from prospicio_cli.stats.arrays import Floats, Ints
from prospicio_cli.stats.base.predictions import Predictions
from prospicio_cli.stats.base.responses import RESPONSES, with_settings
from prospicio_cli.stats.base.row_weights import combined_weights, times_exposure
from prospicio_cli.stats.folds.folds import Folds
from prospicio_cli.workflows.validate.meta_models import NewSample


@dataclass(frozen=True, eq=False)
class Prepared:
    study: Study
    data: TrainingData  # Ids, targets and any features of all rows.
    new: NewSample | None = None  # The refitted members' predictions for --test.
    tests: Sequence[NewFile] = ()  # The files that those rows are from.


def study_members(
    files: TrainingInputs,
    members: Sequence[Member],
    metas: Sequence[Member],
    runner: Runner,
    asked: ValidationOptions,
    sources: Sequence[Source],
    settle: Callable[[Training], None],
    gap: int,
    seed: int,
) -> Prepared:
    """settle: checks the options against the kind of data, before any member is fitted."""
    reading = files.reading
    _refuse_options_for_predictions(files, members)
    readers = [*members, *(metas if asked.passthrough else ())]
    file = read_data(files, [m.features for m in readers], lambda: runner.check(members))
    if len(file.repeats) > 1:
        files.journal.warn("The folds are repeated; only the first repeat is used.")
    tests = read_new_files(sources, file, reading.layout)
    table = as_one_table(tests) if tests else None
    splitter = Splitter(
        folds=file.repeats[0] if file.repeats else None,
        groups=file.groups.of_row if file.groups else None,
        deal=file.make_folds,
        gap=gap,
        seed=seed,
        inner_folds=asked.inner_folds,
    )
    scheme = settle_scheme(asked, splitter, refits=True)
    n_folds = len(splitter.folds.labels) if splitter.folds else asked.outer_folds or DEFAULT_FOLDS
    n_inner = (asked.inner_folds or DEFAULT_FOLDS) + 1 if scheme == "nested" else 0
    if scheme != "holdout" and not splitter.is_ordered:
        require_task_room(len(members), n_folds * (1 + n_inner), len(file.data.table))
    maker = _SampleMaker(file, reading, tuple(member.name for member in members))
    every = np.arange(len(file.data.table))
    blank = maker.labelled(maker.blank(every.size), every, splitter.folds)
    settle(_training(files, blank))
    new: list[NewSample] = []
    made: dict[Sample, LabelledPredictions] = {}

    def run(orders: Sequence[SampleOrder], final_rows: Ints) -> list[Sample]:
        jobs = [Job(file.data, members, order.splits) for order in orders]
        if table:
            split = NewSplit(label="test", train=final_rows, test=table)
            jobs.append(Job(file.data, members, [split]))
        results = runner.predict(jobs)
        if table:
            new.append(NewSample.of(blank, results.pop()[0], table))
        made.update(maker.sample(*pair) for pair in zip(orders, results, strict=True))
        return list(made)

    plan = plan_with_members(scheme, every, splitter, asked, run)
    checked = plan.checked or plan.final
    return Prepared(
        Study(
            scheme=scheme,
            plan=plan,
            splitter=splitter,
            training=_training(files, made[plan.final]),
            checked=made[checked],
            checked_rows=checked.rows,
        ),
        file.data if asked.passthrough else replace(file.data, table=file.data.table.only([])),
        new[0] if new else None,
        tests,
    )


def _training(files: TrainingInputs, labelled: LabelledPredictions) -> Training:
    """Members that we ran leave no gaps."""
    return Training(whole=labelled, subsets=labelled.subsets, reading=files.read_options())


def _refuse_options_for_predictions(files: TrainingInputs, members: Sequence[Member]) -> None:
    reading, layout = files.reading, files.reading.layout
    for named, given in {
        "A second file": reading.paths[1:],
        option("truth"): reading.truth,
        option("lpd"): reading.lpd or None,
        option("member"): layout.member,
        option("value"): layout.value,
        option("variable"): layout.variable,
        option("classes"): layout.classes,
        option("class_prefix"): layout.class_prefix,
        option("by", form="COL"): None if layout.by == BY_VARIABLE else layout.by,
        option("folds_per_repeat"): reading.folds_per_repeat,
        option("known_at"): layout.known_at,
        option("missing", "rescale"): reading.missing == "rescale" or None,
        option("cells", form="FILE"): files.cells,
        option("scores"): files.scores,
        option("missing", "drop-members"): reading.missing == "drop-members" or None,
        option("response", "quantile"): reading.response == "quantile" or None,
    }.items():
        only_with(named, given, f"prediction files in place of {option('models')}", False)
    if len(members) < 2:
        raise InputError("An ensemble needs two members.", fix="Add one to the models file.")


@dataclass(frozen=True, eq=False)
class _SampleMaker:
    """Puts the members' predictions into the shape that the reader gives them."""

    file: DataFile
    reading: InputOptions
    members: tuple[str, ...]

    def blank(self, n_rows: int) -> Floats:
        return np.broadcast_to(
            0.0, (len(self.file.data.outcome.outputs), len(self.members), n_rows)
        )

    def labelled(self, values: Floats, rows: Ints, folds: Folds | None) -> LabelledPredictions:
        data, groups = self.file.data, self.file.groups
        weights = combined_weights(
            times_exposure(data.row_weights, data.exposures), data.row_counts
        )
        weights = None if weights is None else weights[rows]
        predictions = Predictions(
            response=with_settings(
                RESPONSES[data.outcome.response], self.reading.loss, self.file.power
            ),
            members=self.members,
            variables=data.outcome.variables,
            outputs=data.outcome.outputs,
            values=values,
            truth=data.truth.take(rows, axis=-1),
            present=np.ones((len(data.truth), rows.size), dtype=bool)
            & (weights is None or weights > 0),
            row_weights=weights,
            row_counts=None if data.row_counts is None else data.row_counts[rows],
            exposures=None if data.exposures is None else data.exposures[rows],
            folds=folds,
            groups=groups.of_row[rows] if groups else None,
        )
        layout = layout_used([self.file.rows.roles], self.reading.layout)
        return LabelledPredictions(
            data=predictions, classes=data.outcome.classes, layout=layout, by=None
        )

    def sample(
        self, order: SampleOrder, results: Sequence[Floats]
    ) -> tuple[Sample, LabelledPredictions]:
        rows = np.concatenate([split.test for split in order.splits])
        values = np.concatenate(results, axis=-1).take(np.argsort(rows), axis=-1)
        rows, folds = np.sort(rows), None
        if order.folds and order.rows is not None:
            folds = order.folds.take(np.searchsorted(order.rows, rows))
        elif self.file.repeats and self.file.repeats[0].ordered:
            folds = self.file.repeats[0].take(rows)
        labelled = self.labelled(values, rows, folds)
        subsets = [replace(subset, rows=rows) for subset in labelled.subsets()]
        return Sample(rows=rows, subsets=subsets, folds=folds), labelled
