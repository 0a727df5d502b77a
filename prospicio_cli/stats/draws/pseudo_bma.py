"""Weights from the members' total log densities (Yao et al. 2018)."""

import numpy as np

from prospicio_cli.errors import InputError
from prospicio_cli.settings.naming import option
from prospicio_cli.stats.arrays import Floats
from prospicio_cli.stats.base.losses import relative_densities
from prospicio_cli.stats.parallel import ordered_map

BOOTSTRAP_DRAWS = 2000
_BLOCK_ROWS = 256
# Rows below this add at most twice its root, 0.06, to the skewness of any contrast of the totals.
# Ignoring that moves a probability by 0.004, against a Monte Carlo error of 0.011.
_SLIGHT_LEVERAGE = 1e-3


def pseudo_bma(lpd: Floats, row_weights: Floats, seed: int | None = None) -> Floats:
    """Softmax of the totals of (n_members, n_rows) log densities.

    With a seed, the mean of that over draws of the Bayesian bootstrap.
    """
    possible = np.isfinite(lpd.min(axis=1))
    if not possible.any():
        raise InputError(
            "Every member has a log density of -inf somewhere, so pseudo-BMA can favour none.",
            fix=f"Use {option('method', 'stack')}.",
        )
    relative = lpd[possible] - lpd.max(axis=0)
    if seed is None:
        totals = relative @ row_weights[:, None]
    else:
        sums = _bootstrap_sums(np.vstack([relative, np.ones_like(row_weights)]), row_weights, seed)
        totals = sums[:-1] / sums[-1].clip(min=1e-300) * row_weights.sum()
    shares, _ = relative_densities(totals)
    weights = np.zeros(len(lpd))
    weights[possible] = (shares / shares.sum(axis=0)).mean(axis=1)
    return weights


def _bootstrap_sums(values: Floats, shapes: Floats, seed: int) -> Floats:
    """Draws of `values @ g` with each g ~ Gamma(shape), (n_values, BOOTSTRAP_DRAWS).

    Only rows with leverage get draws of their own, so the time hardly grows with the rows. The
    sum of the others is drawn as normal, with its exact mean and covariance.
    """
    size = np.abs(values).max(axis=1, keepdims=True).clip(min=1)  # So that squares stay finite.
    values = values / size
    precision = np.linalg.pinv((values * shapes) @ values.T, hermitian=True)
    slight = np.einsum("ir,ir->r", precision @ values, values) < _SLIGHT_LEVERAGE
    pooled = values * (shapes * slight)
    variances, axes = np.linalg.eigh(pooled @ values.T)
    normal = np.random.default_rng([seed, 0, 1]).standard_normal((len(values), BOOTSTRAP_DRAWS))
    of_slight = pooled.sum(axis=1, keepdims=True) + (axes * np.sqrt(variances.clip(0))) @ normal
    others = np.flatnonzero(~slight)

    def resampled(first: int) -> Floats:
        rows, rng = others[first : first + _BLOCK_ROWS], np.random.default_rng([seed, first])
        draws = rng.standard_gamma(shapes[rows, None], (rows.size, BOOTSTRAP_DRAWS))
        return np.asarray(values[:, rows] @ draws)

    sums = sum(ordered_map(resampled, range(0, others.size, _BLOCK_ROWS)), of_slight)
    return np.asarray(size * sums)
