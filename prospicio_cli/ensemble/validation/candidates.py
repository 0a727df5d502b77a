"""What may serve as the combiner in a trial."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Protocol

from prospicio_cli.ensemble.fitting.applying import combine
from prospicio_cli.ensemble.fitting.fitter import Fitter
from prospicio_cli.ensemble.fitting.recipe import Recipe
from prospicio_cli.ensemble.model.training import Subset
from prospicio_cli.ensemble.validation.samples import Sample, Trial
from prospicio_cli.settings.validation import Setting
from prospicio_cli.stats.arrays import Floats
from prospicio_cli.stats.scores.cells import Cells

# For each subset of a trial's checking sample, by label: predictions (n_outputs, n_rows).
Combined = dict[str | None, Floats]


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
        for trial in trials:
            combined: Combined = {}
            for known, new in paired_subsets(trial.fitting(), trial.checking()):
                fitter = self.fitter(known)
                if fitter.cells.whole.admitted.any():
                    (fitted,) = fitter.fit([fitter.cells.whole])
                    combined[new.label] = combine(fitted.combiner, new.data)
            yield combined
