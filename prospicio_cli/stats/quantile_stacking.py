"""Optimal weights for quantile forecasts, whose loss has corners and so its own solver."""

from collections.abc import Sequence

import numpy as np

from prospicio_cli.stats.arrays import Bools, Counts, Floats
from prospicio_cli.stats.pinball import pinball_weights
from prospicio_cli.stats.predictions import Predictions
from prospicio_cli.stats.stacking import Stacked, TwinStacker, require_proof


class QuantileStacker(TwinStacker):
    def __init__(self, data: Predictions, admitted: Bools, eligible: Bools) -> None:
        super().__init__(data, admitted, eligible)
        self._levels = np.array([float(level) for level in data.outputs])

    def fit(self, masks: Sequence[Counts], penalty: float) -> list[Stacked]:
        return [self._solve(mask, None)[0] for mask in masks]

    def _costs_without(self, columns: list[int], fitted: Stacked, mask: Bools) -> list[float]:
        loss = self._loss(
            self.data.values, self.data.truth[0], self.data.weigh(mask[0]), fitted.weights
        )
        return [self._solve(mask, column)[1] - loss for column in columns]

    def _solve(self, mask: Counts, banned: int | None) -> tuple[Stacked, float]:
        rows, allowed = np.flatnonzero(mask[0]), np.arange(self.leaders.size) != banned
        values = self.data.values.take(self.leaders[allowed], axis=1)
        values = values if rows.size == self.data.n_rows else values.take(rows, axis=-1)
        truth, counts = self.data.truth[0, rows], self.data.weigh(mask[0, rows], rows)
        weights = np.zeros(allowed.size)
        weights[allowed], gap = pinball_weights(values, self._levels, truth, counts)
        equal = self._loss(values, truth, counts, self.sizes[allowed] / self.sizes[allowed].sum())
        require_proof(gap, max(equal, 1e-6 * float(np.abs(truth).max())))
        loss = self._loss(values, truth, counts, weights[allowed])
        return Stacked(weights=self.shared(weights), gap=gap), loss

    def _loss(self, values: Floats, truth: Floats, counts: Floats, weights: Floats) -> float:
        (losses,) = self.data.response.loss.pointwise((weights @ values)[:, None], truth)
        return float(losses @ counts / counts.sum())
