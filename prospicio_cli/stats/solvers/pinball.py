"""Weights on the simplex that minimise the pinball loss, with a proof.

With E the members' errors, (n_members, n_cells), the loss of weights w is the largest w.Eu over
slopes u between level - 1 and level. So for any such u, no weights lose less than min(Eu).
The loss less that bound is the duality gap.

Most cells lie far from their kink, where the loss is linear. A sample shows which, and only the
others enter the linear programme (Portnoy and Koenker 1997). The gap is taken over all cells.
"""

from collections.abc import Sequence

import numpy as np

from prospicio_cli.stats.arrays import Bools, Floats
from prospicio_cli.stats.parallel import row_blocks
from prospicio_cli.stats.solvers.interior_point import Programme, pinball_sum, solve

_SOLVED_WHOLE = 10_000  # Cells.


def pinball_weights(
    predicted: Sequence[Floats], levels: Floats, truth: Floats, row_weights: Floats
) -> tuple[Floats, float]:
    """The weights (n_members,), and an upper bound on the mean loss still to be gained.

    predicted: (n_levels, n_rows) for each member. levels: (n_levels,). truth: (n_rows,).
    row_weights: (n_rows,), not all zero. Rows of weight zero are not looked at.
    """
    errors, cell_levels = _weighted_errors(predicted, levels, truth, row_weights)
    own_loss = np.array([pinball_sum(member, cell_levels) for member in errors])
    best = own_loss.min()
    if best == 0 or len(errors) == 1:
        return (own_loss == best) / np.count_nonzero(own_loss == best), 0.0
    # Each member in units of its own loss, so that a wild one does not drown the others.
    errors /= own_loss[:, None]
    whole = Programme(errors, cell_levels, np.zeros(len(errors)), best / own_loss)
    amounts, slopes = _solve_near_kinks(whole)
    weights = amounts * whole.worth
    return weights / weights.sum(), max(float(whole.gap(amounts, slopes) * best), 0.0)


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


def _solve_near_kinks(whole: Programme) -> tuple[Floats, Floats]:
    n_members, n_cells = whole.errors.shape
    size = int(n_members**0.5 * n_cells ** (2 / 3))
    if n_cells <= max(_SOLVED_WHOLE, 3 * size):
        return solve(whole)
    blocks = row_blocks(n_cells, n_members)
    reach = np.concatenate([np.abs(whole.errors[:, cells]).max(axis=0) for cells in blocks])
    residuals = solve(_sample(whole, reach, size // 2))[0] @ whole.errors
    distance = np.divide(np.abs(residuals), reach, out=np.full(n_cells, np.inf), where=reach > 0)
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


def _sample(whole: Programme, reach: Floats, size: int) -> Programme:
    """Cells drawn in proportion to their reach, since a few large places can carry the loss."""
    draws = np.random.default_rng(0).choice(reach.size, size, p=reach / reach.sum())
    cells, counts = np.unique(draws, return_counts=True)
    errors = whole.errors.take(cells, 1) * (counts * reach.sum() / (size * reach[cells]))
    return Programme(errors, whole.levels[cells], whole.linear, whole.worth)
