"""Weights that vary with covariates."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from prospicio_cli.ensemble.methods.hstack.mixture import VaryingMixture
from prospicio_cli.ensemble.methods.hstack.normality import check_normality
from prospicio_cli.ensemble.model.combiner import Combiner, Stored
from prospicio_cli.ensemble.model.context import FitContext
from prospicio_cli.ensemble.model.method import Fitted, Method, Problem
from prospicio_cli.ensemble.model.training import Training
from prospicio_cli.errors import InputError
from prospicio_cli.journal import Journal
from prospicio_cli.settings.naming import option
from prospicio_cli.settings.stan import HstackOptions
from prospicio_cli.stats.base.responses import Response
from prospicio_cli.stats.scores.cells import FittingRows


@dataclass(frozen=True)
class Hstack(Method):
    settings: HstackOptions = field(default_factory=HstackOptions)

    name = "hstack"
    needs_covariates = True
    can_rescale = False
    assesses_itself = True  # Its refits are approximate, and its rivals are its own.

    def suits(self, response: Response) -> bool:
        return response.log_density is not None

    def unsuited(self, response: Response) -> InputError:
        return InputError(
            f"hstack needs densities, and {response.form} do not give them.",
            fix=f"Use `stack`, with {option('by')} for weights that differ between groups.",
        )

    def check(self, training: Training, journal: Journal) -> None:
        check_normality(training, journal)

    def fit(self, problem: Problem, sides: Sequence[FittingRows]) -> list[Fitted]:
        from prospicio_cli.ensemble.methods.hstack.fitting import fit_hierarchy  # Loads SciPy.

        return [fit_hierarchy(problem, side, self.settings) for side in sides]

    def restore(self, stored: Stored) -> Combiner:
        assert stored.hierarchy is not None
        return VaryingMixture(stored.weights, stored.hierarchy)

    def open_context(self, seed: int, journal: Journal) -> FitContext:
        """Enter it before reading the data, so that Stan's interface loads meanwhile."""
        sampling = self.settings.sampling
        context = FitContext(seed, journal, offline=sampling.offline)
        if sampling.algorithm == "nuts":
            context.sampler.start()
        return context
