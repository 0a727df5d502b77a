"""Weights on the simplex that minimise the pinball loss, with a proof.

With E the members' errors, (n_members, n_cells), the loss of weights w is the largest w.Eu over
slopes u between level - 1 and level. So for any such u, no weights lose less than min(Eu).
The loss less that bound is the duality gap.

Most cells lie far from their kink, where the loss is linear. A rough optimum shows which, and
only the others enter the linear programme (Portnoy and Koenker 1997). The gap is taken over all.
"""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from prospicio_cli.stats.arrays import Bools, Floats
from prospicio_cli.stats.parallel import row_blocks
from prospicio_cli.stats.solvers.interior_point import Programme, pinball_sum, solve
from prospicio_cli.stats.solvers.pinball_descent import descend, distances

_SOLVED_WHOLE = 10_000  # Cells.
_NEAR = 20  # Cells for each member, in the first programme.


class PinballProblem:
    def __init__(
        self, predicted: Sequence[Floats], levels: Floats, truth: Floats, row_weights: Floats
    ) -> None:
        """predicted: (n_levels, n_rows) for each member. levels: (n_levels,). truth: (n_rows,).
        row_weights: (n_rows,), not all zero. Rows of weight zero are not looked at.
        """
        errors, cell_levels = _weighted_errors(predicted, levels, truth, row_weights)
        self.own_losses = own = np.array([pinball_sum(member, cell_levels) for member in errors])
        self._best, self._everyone = float(own.min()), np.ones(own.size, dtype=bool)
        # Each member in units of its own loss, so that a wild one does not drown the others.
        units = np.where(own > 0, own, 1)
        errors /= units[:, None]
        self._whole = Programme(errors, cell_levels, np.zeros(own.size), self._best / units)
        self.is_large = bool(
            self._best and errors.shape[1] > max(_SOLVED_WHOLE, 10 * _NEAR * own.size)
        )

    def optimum(self) -> tuple[Floats, float]:
        """The weights (n_members,), and an upper bound on the mean loss still to be gained."""
        whole, is_best = self._whole, self.own_losses == self._best
        if self._best == 0 or is_best.size == 1:
            return is_best / is_best.sum(), 0.0
        if self.is_large:
            start = np.full(is_best.size, 1 / whole.worth.sum())
            rough = descend(whole, self._reach, start, self._everyone)
            amounts, slopes = _solve_near_kinks(whole, rough.residuals, self._reach)
        else:
            amounts, slopes = solve(whole)
        weights = amounts * whole.worth
        return weights / weights.sum(), max(float(whole.gap(amounts, slopes) * self._best), 0.0)

    def loss_without(self, member: int, weights: Floats) -> float | None:
        """The lowest mean loss to about six digits, if a descent from these weights finds it."""
        allowed = np.arange(weights.size) != member
        if not (self.is_large and weights @ allowed > 0):
            return None
        start = weights * allowed / (weights @ allowed) / self._whole.worth
        rough = descend(self._whole, self._reach, start, allowed)
        return rough.loss * self._best if rough.is_close else None

    @cached_property
    def _reach(self) -> Floats:
        errors = self._whole.errors
        blocks = row_blocks(errors.shape[1], len(errors))
        return np.concatenate([np.abs(errors[:, cells]).max(axis=0) for cells in blocks])


def _weighted_errors(
    predicted: Sequence[Floats], levels: Floats, truth: Floats, row_weights: Floats
) -> tuple[Floats, Floats]:
    """Errors (n_members, n_cells) whose summed loss is the weighted mean, and each one's level."""
    rows = np.flatnonzero(row_weights)
    truth, shares = truth[rows], row_weights[rows] / row_weights.max()
    shares /= shares.sum() * len(levels)
    errors = np.empty((len(predicted), len(levels), rows.size))
    for member, own_errors in zip(predicted, errors, strict=True):
        for quantile, out in zip(member, own_errors, strict=True):
            np.multiply(truth - quantile.take(rows), shares, out=out)
    return errors.reshape(len(errors), -1), np.repeat(levels, shares.size)


def _solve_near_kinks(whole: Programme, residuals: Floats, reach: Floats) -> tuple[Floats, Floats]:
    size, distance = max(_NEAR * len(whole.errors), 500), distances(residuals, reach)
    slopes = whole.levels - (residuals < 0)
    near = _smallest(distance, size)
    while True:  # Each round adds cells, so at worst it ends with all of them.
        linear = whole.errors @ np.where(near, 0, slopes)
        part = Programme(whole.errors.compress(near, 1), whole.levels[near], linear, whole.worth)
        amounts, near_slopes = solve(part)
        crossed = ~near & (np.where(residuals < 0, -1, 1) * (amounts @ whole.errors) < 0)
        if not crossed.any():
            slopes[near] = near_slopes
            return amounts, slopes
        if np.count_nonzero(crossed) > size // 4:  # The band was too narrow to hold the answer.
            size *= 2
            crossed = _smallest(distance, size)
        near |= crossed


def _smallest(values: Floats, count: int) -> Bools:
    last = min(count, values.size) - 1
    return np.asarray((values <= np.partition(values, last)[last]) & np.isfinite(values))
