"""What may serve as the combiner: a recipe of ours, or a model from the models file."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np

from prospicio_cli.ensemble.fitting.fitter import Fitter
from prospicio_cli.errors import InputError, listed
from prospicio_cli.files.predictions.gaps import Group
from prospicio_cli.files.raw_data.table import Data, Table
from prospicio_cli.runner.members.member import Member
from prospicio_cli.runner.runner import Runner
from prospicio_cli.runner.tasks.tasks import Job, NewSplit
from prospicio_cli.settings import Recipe, Run
from prospicio_cli.settings.validation import Setting
from prospicio_cli.stats.arrays import Floats
from prospicio_cli.stats.base.predictions import Predictions
from prospicio_cli.stats.scores.cells import Cells
from prospicio_cli.workflows.training import Training
from prospicio_cli.workflows.validation.parts import Part, Trial

# For each group of a trial's checking part, by label: predictions (n_outputs, n_rows).
Combined = dict[str | None, Floats]


class Candidate(Protocol):
    @property
    def setting(self) -> Setting: ...

    def predict(self, trials: Sequence[Trial]) -> Iterator[Combined]:
        """Fits on each trial's fitting part, and reads only the members of its checking part."""


def paired_groups(fitting: Part, checking: Part) -> Iterator[tuple[Group, Group]]:
    """A group that the fitting part lacks cannot be predicted."""
    known = {group.label: group for group in fitting.groups}
    return ((known[group.label], group) for group in checking.groups if group.label in known)


@dataclass(frozen=True, eq=False)
class RecipeCandidate:
    setting: Setting
    recipe: Recipe
    training: Training
    run: Run

    def fitter(self, group: Group) -> Fitter:
        cells = Cells(group.data, auto=self.training.files.auto_cells)
        return self.training.fitter(group, cells, self.recipe, self.run)

    def predict(self, trials: Sequence[Trial]) -> Iterator[Combined]:
        for trial in trials:
            combined: Combined = {}
            for known, new in paired_groups(trial.fitting(), trial.checking()):
                fitter, data = self.fitter(known), new.data
                if fitter.cells.whole.admitted.any():
                    combiner = fitter.fit([fitter.cells.whole])[0].combiner
                    blends = (
                        combiner.combine(
                            data.predicted(variable, slice(None)), data.response, variable
                        )
                        for variable in range(len(data.variables))
                    )
                    combined[new.label] = np.concatenate(list(blends))
            yield combined


@dataclass(frozen=True, eq=False)
class ModelCandidate:
    member: Member
    data: Data  # Its table has features only under --passthrough.
    runner: Runner

    @property
    def setting(self) -> Setting:
        return {"meta": self.member.name}

    def predict(self, trials: Sequence[Trial]) -> Iterator[Combined]:
        """All trials go to the executor at once."""
        jobs, labels = [], []
        for trial in trials:
            checking = trial.checking()
            pairs = list(paired_groups(trial.fitting(), checking))
            jobs += [self._job(trial.label, *pair, checking.table) for pair in pairs]
            labels.append([new.label for _, new in pairs])
        results = iter(self.runner.predict(jobs))
        for own in labels:
            yield {label: next(results)[0][:, 0] for label in own}

    def _job(self, label: str, known: Group, new: Group, table: Table | None) -> Job:
        data = self.data.take(known.rows)
        data = replace(
            data,
            table=self._with_members(data.table, known.data),
            outcome=replace(data.outcome, variables=known.data.variables),
            truth=known.data.truth,
        )
        test = self._with_members((table or self.data.table).take(new.rows), new.data)
        complete = np.flatnonzero(known.data.present.all(axis=0))
        listed_features = self.member.features
        features = data.default_features
        if listed_features is not None:
            passed = (name for name in listed_features if name in self.data.table.features)
            features = (*_column_names(known.data), *passed)
        split = NewSplit(label=f"as combiner, {label}", train=complete, test=test)
        return Job(data, [replace(self.member, features=features)], [split])

    def _with_members(self, table: Table, data: Predictions) -> Table:
        names = _column_names(data)
        if clashing := set(names) & set(self.data.table.features):
            raise InputError(
                f"Under --passthrough, {listed(clashing)} would be both a member and a feature.",
                fix="Rename the member.",
            )
        shown = table.only(list(self.data.table.features))
        return shown.with_numbers(names, data.values.swapaxes(0, 1).reshape(len(names), -1))


def _column_names(data: Predictions) -> list[str]:
    if len(data.outputs) == 1:
        return list(data.members)
    return [f"{member}:{output}" for member in data.members for output in data.outputs]
