"""Optimal weights for quantile forecasts, whose loss has corners and so its own solver."""

from collections.abc import Sequence

import numpy as np

from prospicio_cli.stats.arrays import Bools, Counts, Floats
from prospicio_cli.stats.base.predictions import Predictions
from prospicio_cli.stats.solvers.newton import MAX_STEPS
from prospicio_cli.stats.solvers.pinball import pinball_weights
from prospicio_cli.stats.solvers.stacking import SmoothStacker, Stacked, TwinStacker, require_proof


class QuantileStacker(TwinStacker):
    def __init__(self, data: Predictions, admitted: Bools, eligible: Bools) -> None:
        super().__init__(data, admitted, eligible)
        self._levels = np.array(data.response.parameters)

    def fit(self, masks: Sequence[Counts], penalty: float) -> list[Stacked]:
        return [self._solve(mask) for mask in masks]

    def _costs_without(self, columns: list[int], fitted: Stacked, mask: Counts) -> list[float]:
        loss = self._loss(fitted.weights, mask)
        return [self._loss(self._solve(mask, column).weights, mask) - loss for column in columns]

    def _solve(self, mask: Counts, banned: int | None = None) -> Stacked:
        allowed, truth = np.arange(self.leaders.size) != banned, self.data.truth[0]
        predicted = [self.data.values[:, member] for member in self.leaders[allowed]]
        weights, counts = np.zeros(allowed.size), self.data.weigh(mask[0])
        weights[allowed], gap = pinball_weights(predicted, self._levels, truth, counts)
        equal = self._loss(self.shared(self.sizes * allowed / (self.sizes @ allowed)), mask)
        require_proof(gap, max(equal, 1e-6 * float(np.abs(truth[counts > 0]).max())))
        return Stacked(weights=self.shared(weights), gap=gap)

    def _loss(self, weights: Floats, mask: Counts) -> float:
        data = self.data
        (losses,) = data.response.loss.pointwise((weights @ data.values)[:, None], data.truth[0])
        return float(np.average(losses, weights=data.weigh(mask[0])))


def stacker_for(
    data: Predictions, admitted: Bools, eligible: Bools, max_steps: int | None = None
) -> TwinStacker:
    if data.response.is_quantile:
        return QuantileStacker(data, admitted, eligible)
    return SmoothStacker(data, admitted, eligible, MAX_STEPS if max_steps is None else max_steps)
