"""What may serve as the combiner in a trial."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Protocol

from prospicio_cli.ensemble.fitting.applying import combine
from prospicio_cli.ensemble.fitting.fitter import Fitter
from prospicio_cli.ensemble.fitting.held_out import weights_used
from prospicio_cli.ensemble.fitting.recipe import Recipe
from prospicio_cli.ensemble.model.training import Subset
from prospicio_cli.ensemble.validation.samples import Sample, Trial
from prospicio_cli.settings.validation import Setting
from prospicio_cli.stats.arrays import Floats
from prospicio_cli.stats.scores.cells import Cells, FittingRows


@dataclass(frozen=True, eq=False)
class Answer:
    blend: Floats  # (n_outputs, n_rows)
    weights: dict[str, float] | None = None  # What each member counted for, if that is known.


Side = tuple[Fitter, FittingRows, Subset]  # What to fit on, and what to predict.
Combined = dict[str | None, Answer]  # For each subset of a trial's checking sample, by label.


class Candidate(Protocol):
    @property
    def setting(self) -> Setting: ...

    def predict(self, trials: Sequence[Trial]) -> Iterator[Combined]:
        """Fits on each trial's fitting sample, and reads no target of its checking sample."""


def paired_subsets(fitting: Sample, checking: Sample) -> Iterator[tuple[Subset, Subset]]:
    """A subset that the fitting sample lacks cannot be predicted."""
    known = {subset.label: subset for subset in fitting.subsets}
    return ((known[new.label], new) for new in checking.subsets if new.label in known)


@dataclass(frozen=True, eq=False)
class MethodCandidate:
    setting: Setting
    recipe: Recipe

    def fitter(self, subset: Subset) -> Fitter:
        """Listed cells are tied to the input's folds, so the study has applied them already."""
        return Fitter(self.recipe, subset, Cells(subset.data, auto=self.recipe.training.auto_cells))

    def sides(self) -> Callable[[Trial], Iterator[Side]]:
        """Gives what each subset of a trial's checking sample may learn from.

        Folds of one sample get the same fitter, so that they share their work.
        """

        def fitters(sample: Sample) -> dict[str | None, Fitter]:
            return {subset.label: self.fitter(subset) for subset in sample.subsets}

        lasting = lru_cache(maxsize=1)(fitters)

        def of_trial(trial: Trial) -> Iterator[Side]:
            known = lasting(trial.turn[0]()) if trial.turn else fitters(trial.fitting())
            for new in trial.checking().subsets:
                if fitter := known.get(new.label):
                    yield (
                        *(
                            fitter.before(trial.turn[1])
                            if trial.turn
                            else (fitter, fitter.cells.whole)
                        ),
                        new,
                    )

        return of_trial

    def predict(self, trials: Sequence[Trial]) -> Iterator[Combined]:
        return map(_answers, map(self.sides(), trials))


def _answers(sides: Iterator[Side]) -> Combined:
    combined: Combined = {}
    for fitter, side, new in sides:
        if side.admitted.any():
            combiner = fitter.fit([side])[0].combiner
            weights = weights_used(combiner, new.data, slice(None))
            combined[new.label] = Answer(combine(combiner, new.data), weights)
    return combined
