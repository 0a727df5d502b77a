"""How far the members disagree."""

from functools import cache

import numpy as np

from prospicio_cli.stats.arrays import Floats
from prospicio_cli.stats.base.mixtures import weighted_sum
from prospicio_cli.stats.comparison.differences import critical_t

STATISTICS = ("mean", "sd", "cv", "lower", "upper")


def member_spread(
    predicted: Floats,
    weights: Floats,
    alpha: float,
    bounds: tuple[float, float],
) -> Floats:
    """The STATISTICS of (width, n_members, n_rows) predictions, shape (5, width, n_rows).

    weights: (n_members, 1 or n_rows), summing to 1.
    All but the mean are NaN where fewer than two members have weight.
    """
    count = (weights > 0).sum(axis=0)
    quantiles = _t_quantiles(len(weights), alpha)
    with np.errstate(divide="ignore", invalid="ignore"):
        # Measuring from one member makes the sd of equal predictions exactly 0.
        origin = np.nan_to_num(predicted[:, 0], neginf=0)
        deviation = predicted - origin[:, None]
        shift = weighted_sum(deviation, weights)
        deviation -= shift[:, None]
        mean = (origin + shift).clip(*bounds)
        # 1 - sum(w^2), as a sum over pairs: one weight near 1 leaves it accurate.
        pairs = 2 * (weights[1:] * np.cumsum(weights, axis=0)[:-1]).sum(axis=0)
        sd = np.sqrt(weighted_sum(np.square(deviation, out=deviation), weights) / pairs)
        sd = np.where(count > 1, sd, np.nan)
        half = sd * (quantiles[count] * np.sqrt(np.square(weights).sum(axis=0)))
        cv = np.where(mean == 0, np.nan, sd / mean)
    return np.stack([mean, sd, cv, (mean - half).clip(*bounds), (mean + half).clip(*bounds)])


@cache
def _t_quantiles(most_members: int, alpha: float) -> Floats:
    """t(1 - alpha / 2) for each number of members from 0."""
    return np.append([np.nan, np.nan], critical_t(alpha, np.arange(1, most_members)))
