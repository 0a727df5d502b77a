"""The middle of the members' predictions."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from prospicio_cli.ensemble.model.combiner import Combiner, MemberPredictions, Stored, equal_weights
from prospicio_cli.ensemble.model.method import Fitted, Method, Problem
from prospicio_cli.stats.arrays import Floats
from prospicio_cli.stats.base.mixtures import weighted_sum
from prospicio_cli.stats.base.responses import Response
from prospicio_cli.stats.scores.cells import FittingRows


class MedianMethod(Method):
    name = "median"
    learns = None

    def suits(self, response: Response) -> bool:
        return not response.is_log_density

    def fit(self, problem: Problem, sides: Sequence[FittingRows]) -> list[Fitted]:
        return [Fitted(combiner=Median(equal_weights(problem.members)))] * len(sides)

    def restore(self, stored: Stored) -> Combiner:
        return Median(stored.weights)

    def weights_remark(self, response: Response, state: dict[str, Any] | None) -> str:
        return "In a median, all members count equally."


class Median(Combiner):
    has_shares = True

    def combine(self, new: MemberPredictions) -> Floats:
        values, weights = self.shares(new)
        known = weights > 0
        ranked = np.sort(np.where(known, values, np.nan), axis=1)
        count = known.sum(axis=0)[None, None]
        low, high = (np.take_along_axis(ranked, at // 2, axis=1)[:, 0] for at in (count - 1, count))
        median: Floats = (low + high) / 2
        if new.response.is_multiclass:
            # Medians of probabilities need not sum to 1, and can all be 0.
            median = np.where(median.sum(axis=0) == 0, weighted_sum(values, weights), median)
            median /= median.sum(axis=0)
        return median
