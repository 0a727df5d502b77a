"""A model from the models file as the combiner, and the new rows that it may predict."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from prospicio_cli.ensemble.model.training import LabelledPredictions, Subset
from prospicio_cli.ensemble.validation.candidates import Answer, Combined, paired_subsets
from prospicio_cli.ensemble.validation.samples import Sample, Trial
from prospicio_cli.errors import InputError, listed
from prospicio_cli.files.joins.ids import Ids
from prospicio_cli.files.predictions.new_rows import Expected, NewRowReader
from prospicio_cli.files.raw_data.table import FeatureTable, Outcome, TrainingData
from prospicio_cli.files.roles.inputs import Inputs
from prospicio_cli.files.tables.arrow import concatenate
from prospicio_cli.runner.members.member import Member
from prospicio_cli.runner.runner import Runner
from prospicio_cli.runner.tasks.tasks import Job, NewSplit
from prospicio_cli.settings.checks import refuse_if
from prospicio_cli.settings.naming import option
from prospicio_cli.settings.validation import Setting
from prospicio_cli.stats.arrays import Floats
from prospicio_cli.stats.base.predictions import Predictions, find_gaps


@dataclass(frozen=True, kw_only=True, eq=False)
class NewSample(Sample):
    """The rows of --test, which are in no other table."""

    table: FeatureTable

    @classmethod
    def of(cls, fitted: LabelledPredictions, values: Floats, table: FeatureTable) -> "NewSample":
        like = fitted.data
        data = Predictions.without_truth(
            like.response, like.members, like.variables, like.outputs, values
        )
        new = LabelledPredictions(data=data, classes=fitted.classes, layout=fitted.layout, by=None)
        return cls(rows=np.arange(len(table)), subsets=list(new.subsets()), table=table)


def read_new_sample(fitted: LabelledPredictions, inputs: Inputs) -> NewSample:
    """The members' predictions of new rows."""
    refuse_if(fitted.by is not None, "With --meta and --by COL, --test is not supported.")
    expected = Expected(
        members=fitted.data.members,
        response=fitted.data.response,
        variables=fitted.data.variables,
        classes=fitted.classes,
        layout=fitted.layout,
    )
    batches = list(NewRowReader(expected, inputs).batches(fitted.data.members))
    for batch in batches:
        if (gaps := find_gaps(batch.data.values, 1)) is not None:
            raise InputError(f"{batch.matrix.first_gap(gaps)}: no prediction.", fix="Fill it in.")
    ids = {name: concatenate([b.ids.parts[name] for b in batches]) for name in batches[0].ids.parts}
    values = np.concatenate([batch.data.values for batch in batches], axis=-1)
    return NewSample.of(fitted, values, FeatureTable(keys=Ids(ids), features={}))


def without_features(fitted: LabelledPredictions, ids: Ids) -> TrainingData:
    """What such a model is fitted on beside the members, if all that we have is predictions."""
    data = fitted.data
    weights, counts = data.row_weights, data.row_counts
    if weights is not None and counts is not None:
        weights = weights / counts.clip(1)  # The two are multiplied again for the model.
    return TrainingData(
        table=FeatureTable(keys=ids, features={}),
        outcome=Outcome(
            response=data.response.name, variables=data.variables, classes=fitted.classes
        ),
        truth=data.truth,
        row_weights=weights,
        row_counts=counts,
    )


@dataclass(frozen=True, eq=False)
class ModelCandidate:
    member: Member
    data: TrainingData  # Its table has features only under --passthrough.
    runner: Runner

    @property
    def setting(self) -> Setting:
        return {"meta": self.member.name}

    def predict(self, trials: Sequence[Trial]) -> Iterator[Combined]:
        """All trials go to the executor at once."""
        jobs, labels = [], []
        for trial in trials:
            checking = trial.checking()
            pairs = list(paired_subsets(trial.fitting(), checking))
            table = checking.table if isinstance(checking, NewSample) else self.data.table
            jobs += [self._job(trial.label, *pair, table) for pair in pairs]
            labels.append([new.label for _, new in pairs])
        results = iter(self.runner.predict(jobs))
        for own in labels:
            yield {label: Answer(next(results)[0][:, 0]) for label in own}

    def _job(self, label: str, known: Subset, new: Subset, table: FeatureTable) -> Job:
        data = self.data.take(known.rows)
        data = replace(
            data,
            table=self._with_members(data.table, known.data),
            outcome=replace(data.outcome, variables=known.data.variables),
            truth=known.data.truth,
        )
        test = self._with_members(table.take(new.rows), new.data)
        complete = np.flatnonzero(known.data.present.all(axis=0))
        listed_features = self.member.features
        features = data.default_features
        if listed_features is not None:
            passed = (name for name in listed_features if name in self.data.table.features)
            features = (*_column_names(known.data), *passed)
        split = NewSplit(label=f"as combiner, {label}", train=complete, test=test)
        return Job(data, [replace(self.member, features=features)], [split])

    def _with_members(self, table: FeatureTable, data: Predictions) -> FeatureTable:
        names = _column_names(data)
        if clashing := set(names) & set(self.data.table.features):
            raise InputError(
                f"Under {option('passthrough')}, {listed(clashing)} would be both a member and a "
                "feature.",
                fix="Rename the member.",
            )
        shown = table.only(list(self.data.table.features))
        return shown.with_numbers(names, data.values.swapaxes(0, 1).reshape(len(names), -1))


def _column_names(data: Predictions) -> list[str]:
    if len(data.outputs) == 1:
        return list(data.members)
    return [f"{member}:{output}" for member in data.members for output in data.outputs]
