"""Comes close to the optimum of a large pinball problem in a few passes, with no proof.

Over very many cells the loss is nearly smooth, and its curvature is the density of residuals at
zero. So Newton's method works until only a few cells lie between it and the optimum.
"""

from dataclasses import dataclass

import numpy as np

from prospicio_cli.stats.arrays import Bools, Floats
from prospicio_cli.stats.solvers.interior_point import Programme, pinball_sum
from prospicio_cli.stats.solvers.quadratic import minimise_on_simplex

_MOST_STEPS = 12
_BAND = 150  # Cells for each member, from which the curvature is estimated.
_CLOSE_ENOUGH = 1e-7  # The best member's loss is 1.


@dataclass(frozen=True, eq=False)
class Rough:
    amounts: Floats
    residuals: Floats
    loss: float
    is_close: (
        bool  # Whether the optimum is thought to be lower by less than a rounded figure shows.
    )


def distances(residuals: Floats, reach: Floats) -> Floats:
    """About how far the amounts must move for each cell to cross its kink."""
    far = np.full(reach.size, np.inf)
    return np.asarray(np.divide(np.abs(residuals), reach, out=far, where=reach > 0))


def descend(whole: Programme, reach: Floats, amounts: Floats, allowed: Bools) -> Rough:
    """reach: each cell's largest error. amounts: where to start, with 0 unless allowed."""
    errors, levels, worth = whole.errors, whole.levels, whole.worth
    residuals = amounts @ errors
    loss, below = pinball_sum(residuals, levels), residuals < 0
    gradient = errors @ (levels - below)
    for _ in range(_MOST_STEPS):
        if (hessian := _curvature(errors, residuals, reach)) is None:
            break
        target = np.zeros_like(amounts)
        target[allowed] = minimise_on_simplex(
            (hessian / worth / worth[:, None])[np.ix_(allowed, allowed)],
            (gradient / worth)[allowed],
            (amounts * worth)[allowed],
        )
        step = target / worth - amounts
        if -gradient @ step < 2 * _CLOSE_ENOUGH:
            return Rough(amounts, residuals, loss, is_close=True)
        change = step @ errors
        for share in (1, 1 / 2, 1 / 8, 1 / 64):
            moved = residuals + share * change
            if (lower := pinball_sum(moved, levels)) < loss:
                break
        else:
            break
        amounts, residuals, loss = (amounts + share * step).clip(0), moved, lower
        crossed = np.flatnonzero((residuals < 0) != below)
        gradient = gradient + errors.take(crossed, axis=1) @ (2.0 * below[crossed] - 1)
        below = residuals < 0
    return Rough(amounts, residuals, loss, is_close=False)


def _curvature(errors: Floats, residuals: Floats, reach: Floats) -> Floats | None:
    """None if the nearest cells lie right on their kinks, as ties make them."""
    size = min(_BAND * len(errors), reach.size // 4)
    every = max(size // 200, 1) | 1
    sample = distances(residuals[::every], reach[::every])
    width = np.partition(sample, size // every)[size // every]
    if not 0 < width < np.inf:
        return None
    band = np.flatnonzero(np.abs(residuals) < width * reach)
    rooted = errors.take(band, axis=1) / np.sqrt(2 * width * reach[band])
    return np.asarray(rooted @ rooted.T)
