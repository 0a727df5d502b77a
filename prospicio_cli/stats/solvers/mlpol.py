"""The online rule MLpol (Gaillard, Stoltz and van Erven 2014), on linearised losses.

A member's regret sums how much a step toward it would have lowered the loss. Its weight is in
proportion to its positive regret, over the sum of its squared regrets and the largest of any.
An absent member has no regret.
"""

from bisect import bisect_right

import numpy as np

from prospicio_cli.stats.arrays import Bools, Floats, Ints
from prospicio_cli.stats.base.predictions import Predictions
from prospicio_cli.stats.parallel import row_blocks


class Mlpol:
    """Goes through the outcomes as they arrived. It resumes if it is given more of the same."""

    def __init__(self, eligible: Bools, gap: int) -> None:
        self._eligible, self._gap = eligible, gap
        self._restart()

    def _restart(self) -> None:
        self._truth: Floats | None = None
        self._sums, self._squares = np.zeros((2, self._eligible.size))
        self._largest = self._unit = 0.0
        self._moments, self._weights = [-1], [self._eligible / self._eligible.sum()]

    def weights(self, data: Predictions, admitted: Bools) -> Floats:
        """(n_members,), after all these entries. data: it has time folds."""
        assert data.folds is not None
        arrivals = data.folds.arrivals(self._gap)
        truth = np.where(admitted, data.truth, np.nan)
        passed = arrivals <= self._moments[-1]
        if self._truth is None or not np.array_equal(
            truth[:, passed], self._truth[:, passed], equal_nan=True
        ):
            self._restart()
        self._truth = truth
        rows = np.flatnonzero(admitted.any(axis=0) & (arrivals > self._moments[-1]))
        rows = rows[np.argsort(arrivals[rows], kind="stable")]
        moments, starts = np.unique(arrivals[rows], return_index=True)
        for moment, own in zip(moments.tolist(), np.split(rows, starts[1:]), strict=False):
            self._step(moment, self._regrets(data, admitted, own))
        return np.asarray(self._weights[-1])

    def _regrets(self, data: Predictions, admitted: Bools, rows: Ints) -> Floats:
        """Against what the rule predicted for these rows at the time."""
        assert data.folds is not None
        folds, of_row = np.unique(data.folds.of_row[rows], return_inverse=True)
        then = [self._weights[bisect_right(self._moments, fold) - 1] for fold in folds.tolist()]
        weights, total = np.transpose(then), np.zeros(self._eligible.size)
        for variable, counted in enumerate(admitted):
            for block in row_blocks(rows.size, total.size * data.width):
                some, awake = rows[block], self._eligible[:, None]
                if data.absent is not None:
                    awake = awake & ~data.absent[variable][:, some]
                shares = weights[:, of_row[block]] * awake
                shares = np.where(shares.any(axis=0), shares, awake | ~awake.any(axis=0))
                regrets = data.response.loss.regrets(
                    data.predicted(variable, some),
                    data.truth[variable, some],
                    shares / shares.sum(0),
                )
                total += (regrets * awake) @ data.weigh(counted[some], some)
        return total

    def _step(self, moment: int, regrets: Floats) -> None:
        # The rule has no scale of its own, and this one keeps the squares finite.
        self._unit = self._unit or float(np.abs(regrets).max())
        regrets = regrets / (self._unit or 1)
        self._sums += regrets
        self._squares += regrets**2
        self._largest = max(self._largest, float((regrets**2).max()))
        weights = self._sums.clip(0) / (self._squares + (self._largest or 1))
        self._moments.append(moment)
        self._weights.append(weights / weights.sum() if weights.any() else self._weights[0])
