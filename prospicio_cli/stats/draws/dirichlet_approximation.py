"""A normal approximation to the posterior of constant log weights under a Dirichlet prior."""

import numpy as np

from prospicio_cli.stats.arrays import Floats

_MOST_STEPS = 50
_CLOSE_ENOUGH = 1e-4  # In log density.
_LARGEST_FALL = 0.9  # The share of a weight that one step may take away.


def approximate_log_weights(
    densities: Floats, counts: Floats, concentration: float
) -> tuple[Floats, Floats]:
    """The mode (n_members,), and a root (n_members, n_members - 1) of the covariance.

    Both are up to a common shift. densities: (n_members, n_rows), some above 0 in each row.
    """
    n_members = len(densities)
    # A Lagrange multiplier of this size makes the weights sum to 1 at the mode.
    total = counts.sum() + n_members * concentration
    weights, root_counts = np.full(n_members, 1 / n_members), np.sqrt(counts)
    for _ in range(_MOST_STEPS):
        shares = densities * (root_counts / (weights @ densities))
        slope = weights * (shares @ root_counts - total) + concentration
        curvature = shares @ shares.T * np.outer(weights, weights)
        # A little more than rounding error keeps it invertible for identical members.
        curvature += np.diag(concentration + 1e-10 * curvature.diagonal())
        change = np.linalg.solve(curvature, slope)
        if slope @ change < _CLOSE_ENOUGH:
            break
        weights *= 1 + change / max(1, -change.min() / _LARGEST_FALL)
    root = np.linalg.inv(np.linalg.cholesky(curvature)).T
    # The log ratios to the last member are one fewer, and QR gives them a square root.
    relative = np.linalg.qr((root[:-1] - root[-1]).T).R.T
    return np.log(weights), np.vstack([relative, np.zeros(n_members - 1)])
