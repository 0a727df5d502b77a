"""Paired differences of held-out losses, with standard errors that respect clusters."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from prospicio_cli.stats.arrays import Floats, Ints
from prospicio_cli.stats.student_t import critical_t

CONFIDENCE = 0.95


@dataclass(frozen=True)
class Difference:
    """The ensemble's mean loss less another's: below zero, the ensemble is better."""

    value: float
    se: float  # NaN if there is only one cluster.
    margin: float  # Half the width of the confidence interval.

    @property
    def is_gain(self) -> bool:
        return self.value + self.margin < 0

    @property
    def is_loss(self) -> bool:
        return self.value - self.margin > 0


def paired_difference(
    ours: Floats, theirs: Floats, weights: Floats, clusterings: Sequence[Ints], repeats: int = 1
) -> Difference:
    """ours, theirs: each row's weighted loss. Of the clusterings, the widest margin counts.

    repeats: how often each row appears, if the clusters do not already join its appearances.
    """
    with np.errstate(invalid="ignore"):
        value = float((ours - theirs).sum() / weights.sum())
    if not np.isfinite(value):
        return Difference(value, np.nan, 0.0)
    errors = []
    for clusters in clusterings:
        count = int(np.count_nonzero(np.bincount(clusters, weights)))
        sums = np.bincount(clusters, ours - theirs - value * weights) / weights.sum()
        se = float(np.sqrt(sums @ sums * repeats * count / (count - 1))) if count > 1 else np.nan
        (t,) = critical_t(1 - CONFIDENCE, np.array([max(count - 1, 1)]))
        errors.append((se * float(t), se))
    margin, se = errors[int(np.argmax([margin for margin, _ in errors]))]
    # Equal predictions can differ by rounding, with a standard error that is smaller still.
    return Difference(value, se, margin + 1e-12 * float(np.abs(ours).sum() / weights.sum()))
