"""The plain mean."""

from collections.abc import Sequence

from prospicio_cli.ensemble.model.combiner import Mixture, equal_weights
from prospicio_cli.ensemble.model.method import Fitted, Method, Problem
from prospicio_cli.stats.scores.cells import FittingRows


class PlainMean(Method):
    name = "mean"
    learns = None

    def fit(self, problem: Problem, sides: Sequence[FittingRows]) -> list[Fitted]:
        return [Fitted(combiner=Mixture(equal_weights(problem.members)))] * len(sides)
