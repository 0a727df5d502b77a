"""Optimal weights under pinball loss or absolute error, whose corners need a solver apart."""

from collections.abc import Sequence

import numpy as np

from prospicio_cli.stats.arrays import Bools, Counts, Floats
from prospicio_cli.stats.base.losses import Pinball
from prospicio_cli.stats.base.predictions import Predictions
from prospicio_cli.stats.solvers.newton import MAX_STEPS
from prospicio_cli.stats.solvers.pinball import pinball_weights
from prospicio_cli.stats.solvers.stacking import SmoothStacker, Stacked, TwinStacker, require_proof


class QuantileStacker(TwinStacker):
    def __init__(self, data: Predictions, admitted: Bools, eligible: Bools) -> None:
        super().__init__(data, admitted, eligible)
        assert isinstance(data.response.loss, Pinball)
        self._pinball, self._truth = data.response.loss, data.truth.ravel()
        # Several responses follow one another, as the rows of one.
        several = (
            data.values.swapaxes(0, 1).reshape(1, len(data.members), -1)
            if len(data.truth) > 1
            else None
        )
        self._values = data.values if several is None else several

    def fit(self, masks: Sequence[Counts], penalty: float) -> list[Stacked]:
        return [self._solve(mask) for mask in masks]

    def _costs_without(self, columns: list[int], fitted: Stacked, mask: Counts) -> list[float]:
        loss = self._loss(fitted.weights, mask)
        return [self._loss(self._solve(mask, column).weights, mask) - loss for column in columns]

    def _solve(self, mask: Counts, banned: int | None = None) -> Stacked:
        allowed, truth = np.arange(self.leaders.size) != banned, self._truth
        predicted = [self._values[:, member] for member in self.leaders[allowed]]
        weights, counts = np.zeros(allowed.size), self.data.weigh(mask).ravel()
        weights[allowed], gap = pinball_weights(predicted, self._pinball.levels, truth, counts)
        gap *= self._pinball.factor
        equal = self._loss(self.shared(self.sizes * allowed / (self.sizes @ allowed)), mask)
        require_proof(gap, max(equal, 1e-6 * float(np.abs(truth[counts > 0]).max())))
        return Stacked(weights=self.shared(weights), gap=gap)

    def _loss(self, weights: Floats, mask: Counts) -> float:
        (losses,) = self._pinball.pointwise((weights @ self._values)[:, None], self._truth)
        return float(np.average(losses, weights=self.data.weigh(mask).ravel()))


def stacker_for(
    data: Predictions, admitted: Bools, eligible: Bools, max_steps: int | None = None
) -> TwinStacker:
    if isinstance(data.response.loss, Pinball):
        return QuantileStacker(data, admitted, eligible)
    return SmoothStacker(data, admitted, eligible, MAX_STEPS if max_steps is None else max_steps)
