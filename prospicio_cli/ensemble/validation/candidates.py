"""What may serve as the combiner in a trial."""

from collections.abc import Iterator, Sequence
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
from prospicio_cli.stats.scores.cells import Cells


@dataclass(frozen=True, eq=False)
class Answer:
    blend: Floats  # (n_outputs, n_rows)
    weights: dict[str, float] | None = None  # What each member counted for, if that is known.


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

    def predict(self, trials: Sequence[Trial]) -> Iterator[Combined]:
        @lru_cache(maxsize=1)
        def fitters(sample: Sample) -> dict[str | None, Fitter]:
            return {subset.label: self.fitter(subset) for subset in sample.subsets}

        for trial in trials:
            combined: Combined = {}
            sample, split = trial.turn or (trial.fitting, None)
            for new in trial.checking().subsets:
                if (fitter := fitters(sample()).get(new.label)) is None:
                    continue
                fitter, side = fitter.before(split) if split else (fitter, fitter.cells.whole)
                if side.admitted.any():
                    combiner = fitter.fit([side])[0].combiner
                    weights = weights_used(combiner, new.data, slice(None))
                    combined[new.label] = Answer(combine(combiner, new.data), weights)
            yield combined
