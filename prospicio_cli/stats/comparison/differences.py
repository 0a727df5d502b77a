"""Paired differences, and when one is clear."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from prospicio_cli.stats.arrays import Floats, Ints
from prospicio_cli.stats.comparison.entries import ScoredEntries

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


def paired_losses(
    entries: ScoredEntries, theirs: Iterable[tuple[slice, Floats]]
) -> list[tuple[float, Difference]]:
    """Each one's mean loss, and the ensemble's difference from it.

    theirs: blocks of entries, with the losses there (n, n_entries). These are overwritten.
    """
    ours, shares, means = entries.ensemble_losses, entries.dependence.shares, list[Floats]()

    def terms(at: slice, losses: Floats) -> tuple[slice, Floats]:
        means.append(losses @ shares[at])
        # Two infinite losses are a tie.
        ties = None if math.isfinite(entries.ensemble_loss) else losses == ours[at]
        gaps = np.subtract(ours[at], losses, out=losses)
        if ties is not None:
            gaps[ties] = 0
        return at, np.multiply(gaps, shares[at], out=gaps)

    found = entries.dependence.estimates(terms(*block) for block in theirs)
    # Equal predictions can differ by rounding, with a standard error that is smaller still.
    rounding = 1e-12 * abs(np.nan_to_num(entries.ensemble_loss, posinf=0))
    values = np.where(np.abs(found.totals) < rounding, 0, found.totals)
    differences = map(Difference, values.tolist(), found.errors.tolist(), found.degrees.tolist())
    return list(zip(np.sum(means, axis=0).tolist(), differences, strict=True))


def critical_t(alpha: float, degrees: Ints | Floats) -> Floats:
    """For each number of degrees of freedom, the t that |T| exceeds with probability alpha."""
    from scipy.special import stdtrit

    return np.asarray(-stdtrit(degrees, alpha / 2), dtype=np.float64)
