"""A weighted mean, with a standard error that respects clusters of dependent values."""

from dataclasses import dataclass

import numpy as np

from prospicio_cli.stats.arrays import Floats, Ints


@dataclass(frozen=True)
class Mean:
    value: float
    se: float  # NaN if there is only one cluster, or the mean is not finite.
    n_clusters: int


def clustered_mean(weighted: Floats, weights: Floats, clusters: Ints | None) -> Mean:
    """weighted: each value times its weight. clusters: codes from 0; None if each is alone."""

    def by_cluster(values: Floats) -> Floats:
        return values if clusters is None else np.bincount(clusters, values).astype(np.float64)

    count, total = int(np.count_nonzero(by_cluster(weights))), weights.sum()
    with np.errstate(over="ignore", invalid="ignore"):
        value = float(weighted.sum() / total)
        if count < 2 or not np.isfinite(value):
            return Mean(value, np.nan, count)
        sums = by_cluster(weighted - value * weights) / total
        return Mean(value, float(np.sqrt(sums @ sums * count / (count - 1))), count)


def critical_t(alpha: float, degrees: Ints) -> Floats:
    """For each number of degrees of freedom, the t that |T| exceeds with probability alpha."""
    from scipy.special import stdtrit

    return np.asarray(-stdtrit(degrees, alpha / 2), dtype=np.float64)
