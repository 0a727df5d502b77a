"""Weights from the members' total log densities (Yao et al. 2018)."""

import numpy as np

from prospicio_cli.errors import InputError
from prospicio_cli.stats.arrays import Floats
from prospicio_cli.stats.losses import relative_densities
from prospicio_cli.stats.parallel import ordered_map

BOOTSTRAP_DRAWS = 2000
_BLOCK_ROWS = 256


def pseudo_bma(lpd: Floats, row_weights: Floats, seed: int | None = None) -> Floats:
    """Softmax of the totals of (n_members, n_rows) log densities.

    With a seed, the mean of that over draws of the Bayesian bootstrap.
    """
    possible = np.isfinite(lpd.min(axis=1))
    if not possible.any():
        raise InputError(
            "Every member has a log density of -inf somewhere, so pseudo-BMA can favour none.",
            fix="Use --method stack.",
        )
    relative = lpd[possible] - lpd.max(axis=0)

    def resampled(first: int) -> Floats:
        rows, rng = slice(first, first + _BLOCK_ROWS), np.random.default_rng([seed or 0, first])
        shapes = row_weights[rows, None]
        draws = rng.standard_gamma(shapes, (shapes.size, BOOTSTRAP_DRAWS))
        return np.vstack([relative[:, rows] @ draws, draws.sum(axis=0)])

    totals = relative @ row_weights[:, None]
    if seed is not None:
        sums = sum(ordered_map(resampled, range(0, lpd.shape[1], _BLOCK_ROWS)), np.zeros(1))
        totals = sums[:-1] / sums[-1].clip(min=1e-300) * row_weights.sum()
    shares, _ = relative_densities(totals)
    weights = np.zeros(len(lpd))
    weights[possible] = (shares / shares.sum(axis=0)).mean(axis=1)
    return weights
