"""Compares contenders that predict different rows, in pairs (Cramer et al. 2022)."""

import numpy as np

from prospicio_cli.stats.arrays import Floats
from prospicio_cli.stats.scores.metrics import mean_of_defined


def relative_skill(losses: Floats, weights: Floats) -> Floats:
    """(n,), from losses (n, n_entries) that are NaN where a contender predicts nothing.

    It is the geometric mean of the ratios of its loss to each one's, its own included, on the
    entries that both predict.
    """
    shared = (np.nan_to_num(losses) * weights) @ (1.0 * ~np.isnan(losses)).T
    with np.errstate(divide="ignore", invalid="ignore"):
        ratios = np.log(shared) - np.log(shared.T)
    np.fill_diagonal(ratios, 0)
    # A perfect score has no ratio to another.
    return np.exp(mean_of_defined(np.where(np.isfinite(ratios), ratios, np.nan), axis=1))
