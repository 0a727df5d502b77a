"""Reads all that an ensemble is fitted on: predictions, and the files of cells and scores."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from prospicio_cli.ensemble.fitting.ensemble import Ensemble
from prospicio_cli.ensemble.model.record import ReadOptions
from prospicio_cli.ensemble.model.training import Training
from prospicio_cli.files.joins.rows import Rows
from prospicio_cli.files.predictions.cells import read_cells, read_scores
from prospicio_cli.files.predictions.gaps import GapRules, complete_subsets
from prospicio_cli.files.predictions.reader import read_predictions
from prospicio_cli.files.roles.inputs import Inputs
from prospicio_cli.files.tables.source import Source
from prospicio_cli.journal import Journal
from prospicio_cli.settings.reading import InputOptions, Scoring


class TrainingInputs(Inputs):
    fewest_members, needs_folds = 2, True

    def __init__(
        self,
        reading: InputOptions,
        scoring: Scoring,
        journal: Journal,
        held: Mapping[str, Source] | None = None,
        fitted_members: Sequence[str] = (),
    ) -> None:
        super().__init__(reading, journal, fitted_members=fitted_members, held=held)
        self._auto_cells = scoring.cells == "auto"
        self.cells = self.open(scoring.cells) if scoring.cells and not self._auto_cells else None
        self.scores = self.open(scoring.scores) if scoring.scores else None

    def read_options(self) -> ReadOptions:
        reading = self.with_recorded()
        return ReadOptions(
            where=reading.where,
            use=reading.use,
            drop=reading.drop,
            missing=reading.missing,
            loss=reading.loss,
            power=reading.power,
            folds_per_repeat=reading.folds_per_repeat,
            cells="auto" if self._auto_cells else "file" if self.cells else None,
            scores_supplied=self.scores is not None,
        )


def read_training(inputs: TrainingInputs, fitted: Ensemble | None = None) -> tuple[Training, Rows]:
    """With the rows that it is of, which have the ids."""
    read = read_predictions(inputs, fitted)
    folds, has_cells = read.data.folds, inputs.read_options().cells
    if folds and not (inputs.needs_folds or has_cells) and (lacking := folds.of_row < 0).any():
        has_meaning = (folds.ordered or folds.per_repeat) and not lacking.all()
        read = read if has_meaning else replace(read, data=replace(read.data, folds=None))
    cells = read_cells(inputs.cells, read.data) if inputs.cells else None
    missing = inputs.reading.missing
    rules = GapRules(
        missing=missing,
        awaits_outcomes=missing == "rescale" or inputs.hub is not None,
        fewest_members=inputs.fewest_members,
    )
    training = Training(
        whole=read,
        subsets=lambda: complete_subsets(read, rules, cells, inputs.journal),
        reading=inputs.read_options(),
        is_response_named=inputs.reading.response is not None,
        listed_cells=cells,
        scores=read_scores(inputs.scores, read.data) if inputs.scores else None,
    )
    return training, read.matrix.rows
