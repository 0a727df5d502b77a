"""Reads what a combiner is fitted on, and sets up one fitter for each group."""

import logging
from collections.abc import Iterator

from prospicio_cli.ensemble.fitting.fitter import Fitter, WeightSampler
from prospicio_cli.ensemble.model.record import ReadOptions
from prospicio_cli.errors import InputError
from prospicio_cli.files.predictions.cells import read_cells, read_scores
from prospicio_cli.files.predictions.gaps import Group, complete_groups, split_groups
from prospicio_cli.files.predictions.reader import Dataset, Labelled
from prospicio_cli.files.roles.inputs import Inputs
from prospicio_cli.settings import DENSITY_METHODS, Reading, Recipe, Run, Scoring, flag, only_with
from prospicio_cli.stats.base.responses import BINARY, LPD, Response
from prospicio_cli.stats.parallel import granted_cpus
from prospicio_cli.stats.scores.cells import Cells, Scorer
from prospicio_cli.stats.scores.metrics import Metric, find_metric

log = logging.getLogger(__name__)


class TrainingFiles(Inputs):
    def __init__(self, reading: Reading, scoring: Scoring) -> None:
        if reading.missing == "rescale":
            raise InputError(
                "--missing rescale is for predict and spread: weights cannot be fitted on gaps.",
                fix="Use --missing drop-rows or --missing drop-members.",
            )
        super().__init__(reading)
        self.auto_cells = scoring.cells == "auto"
        self.cells = self.open(scoring.cells) if scoring.cells and not self.auto_cells else None
        self.scores = self.open(scoring.scores) if scoring.scores else None

    def recorded(self) -> ReadOptions:
        reading = self.reading
        return ReadOptions(
            where=reading.where,
            use=reading.use,
            drop=reading.drop,
            missing=reading.missing,
            folds_per_repeat=reading.folds_per_repeat,
            cells="auto" if self.auto_cells else "file" if self.cells else None,
            scores_supplied=self.scores is not None,
        )


class Training:
    def __init__(self, files: TrainingFiles, dataset: Labelled) -> None:
        self.files, self.dataset = files, dataset
        data = dataset.data
        if files.auto_cells and (data.response is LPD or not data.folds):
            raise InputError("--cells auto needs a target and folds.", fix="Leave --cells out.")
        self._listed = read_cells(files.cells, data) if files.cells else None
        self._supplied = read_scores(files.scores, data) if files.scores else None
        if self._supplied is not None and dataset.by is not None:
            raise InputError(
                "--scores has no score for each group of --by.", fix="Use --metric instead."
            )

    def groups(self) -> Iterator[Group]:
        if not isinstance(self.dataset, Dataset):  # Members that we ran leave no gaps.
            return split_groups(self.dataset)
        return complete_groups(self.dataset, self.files.reading.missing, self._listed)

    def cells(self, group: Group) -> Cells:
        listed = None if self._listed is None else self._listed[group.variables]
        return Cells(group.data, listed, self.files.auto_cells)

    def metric(self, recipe: Recipe) -> Metric:
        """Also refuses a recipe that does not suit the data."""
        data = self.dataset.data
        only_with("--gap", recipe.gap, "--time-fold", bool(data.folds and data.folds.ordered))
        for name in ("penalty", "max_steps"):
            only_with(
                flag(name), getattr(recipe, name), "a smooth loss", not data.response.is_quantile
            )
        if not _suits(recipe.method, data.response):
            raise InputError(
                f"--method {recipe.method} cannot combine {data.response.name} predictions.",
                fix="Choose another --method, or check --response.",
            )
        metric = find_metric(recipe.metric, data.response)
        if recipe.ranks_members and not metric.direction:
            raise InputError(
                f"--metric {metric.name} has no better direction, so it cannot rank members.",
                fix="Choose another --metric.",
            )
        if self._supplied is not None and metric.direction < 0 and (self._supplied < 0).any():
            if recipe.metric is not None:
                raise InputError(
                    f"--scores holds negative values, which {metric.name} cannot take.",
                    fix=f"Pass --metric neg_{metric.name}, or the metric that they measure.",
                )
            return find_metric(f"neg_{metric.name}", data.response)
        return metric

    def fitter(self, group: Group, cells: Cells, recipe: Recipe, run: Run) -> Fitter:
        supplied = self._supplied
        if supplied is not None:
            supplied = supplied[group.variables][..., group.members]
        scorer = Scorer(cells, self.metric(recipe), supplied)
        return Fitter(scorer, recipe, run.seed, _sampler(recipe, run))


def _suits(method: str, response: Response) -> bool:
    if method in DENSITY_METHODS:
        return response is LPD
    if method == "linear":
        return response is not LPD and not response.is_quantile
    return response is BINARY if method == "committee" else (method, response) != ("median", LPD)


def _sampler(recipe: Recipe, run: Run) -> WeightSampler | None:
    if recipe.method != "bayes":
        return None
    from prospicio_cli.workflows.bayes import dirichlet_draws  # Only this method needs Stan.

    concentration, jobs = recipe.concentration or 1.0, run.jobs or granted_cpus()
    return lambda densities, counts: dirichlet_draws(
        densities, counts, concentration, run.seed, jobs
    )
