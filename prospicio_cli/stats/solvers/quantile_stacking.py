"""Optimal weights under pinball loss or absolute error, whose corners need a solver apart."""

from collections.abc import Sequence

import numpy as np

from prospicio_cli.stats.arrays import Bools, Counts, Floats, Ints
from prospicio_cli.stats.base.losses import Pinball
from prospicio_cli.stats.base.predictions import Predictions
from prospicio_cli.stats.parallel import ordered_map
from prospicio_cli.stats.solvers.newton import MAX_STEPS
from prospicio_cli.stats.solvers.pinball import PinballProblem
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
        return list(ordered_map(self._solve, list(masks)))

    def _costs_without(self, columns: list[int], fitted: Stacked, mask: Counts) -> list[float]:
        loss, problem = self._loss(fitted.weights, mask), self._problem(mask, self.leaders)
        weights = fitted.weights[self.leaders] * self.sizes

        def cost(column: int) -> float:
            if (without := problem.loss_without(column, weights)) is not None:
                return without * self._pinball.factor - loss
            return self._loss(self._solve(mask, column).weights, mask) - loss

        return list(ordered_map(cost, columns))

    def _problem(self, mask: Counts, members: Ints) -> PinballProblem:
        predicted = [self._values[:, member] for member in members]
        return PinballProblem(
            predicted, self._pinball.levels, self._truth, self.data.weigh(mask).ravel()
        )

    def _solve(self, mask: Counts, banned: int | None = None) -> Stacked:
        allowed = np.arange(self.leaders.size) != banned
        weights = np.zeros(allowed.size)
        weights[allowed], gap = self._problem(mask, self.leaders[allowed]).optimum()
        gap *= self._pinball.factor
        equal = self._loss(self.shared(self.sizes * allowed / (self.sizes @ allowed)), mask)
        largest = np.abs(self._truth[self.data.weigh(mask).ravel() > 0]).max()
        require_proof(gap, max(equal, 1e-6 * float(largest)))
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
