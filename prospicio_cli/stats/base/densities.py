"""Each member's log density of the observed outcome, from its predictions."""

from collections.abc import Callable

import numpy as np

from prospicio_cli.stats.arrays import Floats
from prospicio_cli.stats.base.losses import MEAN_FLOOR, Loss

# Takes the loss, predictions (width, n_members, n_rows), the truth and any row weights.
# Gives (n_members, n_rows).
LogDensity = Callable[[Loss, Floats, Floats, Floats | None], Floats]

# Relative to the target's size. A member with no error at all would have an infinite density.
_LEAST_RMSE = 1e-12


def of_log_loss(loss: Loss, predicted: Floats, truth: Floats, _: Floats | None) -> Floats:
    """A log loss is minus the log density already."""
    losses = loss.pointwise(predicted, truth)
    return np.negative(losses, out=losses)


def normal(loss: Loss, predicted: Floats, truth: Floats, weights: Floats | None) -> Floats:
    """Each member's variance is its own mean squared error."""
    squares = loss.pointwise(predicted, truth)
    least = (_LEAST_RMSE * (np.abs(truth).max() or 1)) ** 2
    variance = np.average(squares, axis=1, weights=weights).clip(least)[:, None]
    return np.asarray(-(squares / variance + np.log(2 * np.pi * variance)) / 2)


def poisson(_: Loss, predicted: Floats, truth: Floats, __: Floats | None) -> Floats:
    from scipy.special import gammaln

    mean = np.maximum(predicted[0], MEAN_FLOOR)
    return np.asarray(truth * np.log(mean) - mean - gammaln(truth + 1))
