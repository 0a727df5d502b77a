"""The middle of the members' predictions."""

from collections.abc import Sequence
from typing import Any

from prospicio_cli.ensemble.methods.mean import EqualMixture
from prospicio_cli.ensemble.model.combiner import Combiner, MemberPredictions, Stored, equal_weights
from prospicio_cli.ensemble.model.method import Fitted, Method, Problem
from prospicio_cli.stats.arrays import Floats
from prospicio_cli.stats.base.mixtures import weighted_median
from prospicio_cli.stats.base.responses import Response
from prospicio_cli.stats.scores.cells import FittingRows


class MedianMethod(Method):
    name = "median"
    learns = None
    heeds_absence = True

    def suits(self, response: Response) -> bool:
        return not response.is_log_density

    def fit(self, problem: Problem, sides: Sequence[FittingRows]) -> list[Fitted]:
        return [Fitted(combiner=Median(equal_weights(problem.members)))] * len(sides)

    def restore(self, stored: Stored) -> Combiner:
        return Median(stored.weights)

    def weights_remark(self, response: Response, state: dict[str, Any] | None) -> str:
        return "In a median, all members count equally."


class Median(EqualMixture):
    is_mixture = False

    def combine(self, new: MemberPredictions) -> Floats:
        return weighted_median(new.response, *self.shares(new))
