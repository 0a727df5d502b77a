"""Paired differences, and when one is clear."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from prospicio_cli.stats.arrays import Floats, Ints
from prospicio_cli.stats.comparison.dependence import Dependence

CONFIDENCE = 0.95


@dataclass(frozen=True)
class Difference:
    """The ensemble's mean loss less another's: below zero, the ensemble is better."""

    value: float
    se: float  # NaN if there is only one cluster, or the value is not finite.
    degrees: float  # Of freedom, of the standard error.

    @cached_property
    def margin(self) -> float:
        """Half the width of the confidence interval."""
        if math.isinf(self.value):
            return 0.0
        return self.se * float(critical_t(1 - CONFIDENCE, np.array(self.degrees)))

    @property
    def is_gain(self) -> bool:
        return self.value + self.margin < 0

    @property
    def is_loss(self) -> bool:
        return self.value - self.margin > 0


def means_with_errors(values: Floats, dependence: Dependence) -> tuple[Floats, Floats, Floats]:
    """The weighted mean of each row of values, its standard error and its degrees of freedom.

    It overwrites the values.
    """
    shares = dependence.shares
    with np.errstate(over="ignore", invalid="ignore"):
        means = values @ shares
        values -= means[:, None]
        values *= shares
    return means, *dependence.errors(values)


def paired_differences(ours: Floats, theirs: Floats, dependence: Dependence) -> list[Difference]:
    """ours: each entry's loss. theirs: (n_rivals, n_entries)."""
    with np.errstate(over="ignore", invalid="ignore"):
        gaps = ours - theirs
        size = np.abs(ours) @ dependence.shares
    if not np.isfinite(size):
        gaps[theirs == ours] = 0  # Two infinite losses are a tie.
    means, errors, degrees = means_with_errors(gaps, dependence)
    # Equal predictions can differ by rounding, with a standard error that is smaller still.
    means[np.abs(means) < 1e-12 * np.nan_to_num(size, posinf=0)] = 0
    return list(map(Difference, means.tolist(), errors.tolist(), degrees.tolist()))


def critical_t(alpha: float, degrees: Ints | Floats) -> Floats:
    """For each number of degrees of freedom, the t that |T| exceeds with probability alpha."""
    from scipy.special import stdtrit

    return np.asarray(-stdtrit(degrees, alpha / 2), dtype=np.float64)
