"""The plain mean."""

from collections.abc import Sequence

from prospicio_cli.ensemble.model.combiner import Combiner, Mixture, Stored, equal_weights
from prospicio_cli.ensemble.model.method import Fitted, Method, Problem
from prospicio_cli.stats.scores.cells import FittingRows


class PlainMean(Method):
    name = "mean"
    learns = None
    heeds_absence = True

    def fit(self, problem: Problem, sides: Sequence[FittingRows]) -> list[Fitted]:
        return [Fitted(combiner=EqualMixture(equal_weights(problem.members)))] * len(sides)

    def restore(self, stored: Stored) -> Combiner:
        return EqualMixture(stored.weights)


class EqualMixture(Mixture):
    def joined_by(self, newcomers: Sequence[str]) -> Combiner:
        return type(self)(equal_weights([*self.weights, *newcomers]))
