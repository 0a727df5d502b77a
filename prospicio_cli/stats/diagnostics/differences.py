"""Paired differences of held-out losses, with standard errors that respect clusters."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from prospicio_cli.stats.arrays import Floats, Ints
from prospicio_cli.stats.diagnostics.clustered_mean import clustered_mean, critical_t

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
        means = [clustered_mean(ours - theirs, weights, clusters) for clusters in clusterings]
    if not np.isfinite(value := means[0].value):
        return Difference(value, np.nan, 0.0)
    errors = np.array([mean.se for mean in means]) * np.sqrt(repeats)
    degrees = np.array([max(mean.n_clusters - 1, 1) for mean in means])
    margins = errors * critical_t(1 - CONFIDENCE, degrees)
    margin, se = float(margins.max()), float(errors[margins.argmax()])
    # Equal predictions can differ by rounding, with a standard error that is smaller still.
    return Difference(value, se, margin + 1e-12 * float(np.abs(ours).sum() / weights.sum()))
