"""Each member's log density of the observed outcome, from its predictions."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from prospicio_cli.stats.arrays import Floats
from prospicio_cli.stats.base.losses import MEAN_FLOOR, Deviance, Loss

# Relative to the target's size. A member with no error at all would have an infinite density.
_LEAST_RMSE = 1e-12
_TERMS_EACH_SIDE = 24  # Of the largest in Tweedie's series. They reach six standard deviations.


@dataclass(frozen=True, kw_only=True, eq=False)
class Predicted:
    """One response's rows."""

    loss: Loss
    values: Floats  # (width, n_members, n_rows)
    truth: Floats
    counts: Floats  # How many observations each row is.
    exposures: Floats  # That its truth is a rate over; 1 if it is none.


@dataclass(frozen=True, eq=False)
class Densities:
    lpd: Floats  # (n_members, n_rows). With exposures, of the totals.
    name: str | None = None  # If it is not the members' own.
    dispersion: float | None = None


LogDensity = Callable[[Predicted], Densities]


def of_log_loss(rows: Predicted) -> Densities:
    """A log loss is minus the log density already."""
    losses = rows.loss.pointwise(rows.values, rows.truth)
    return Densities(np.negative(losses, out=losses))


def normal(rows: Predicted) -> Densities:
    losses = rows.loss.pointwise(rows.values, rows.truth)
    dispersion = _shared_dispersion(rows, 0)
    of_totals = np.log(2 * np.pi * dispersion * rows.exposures)
    return Densities(
        -(losses * (rows.exposures / dispersion) + of_totals) / 2, "normal", dispersion
    )


def poisson(rows: Predicted) -> Densities:
    return Densities(_tweedie(rows, 1, 1.0), "Poisson")


def tweedie(rows: Predicted) -> Densities:
    assert isinstance(rows.loss, Deviance)
    dispersion = _shared_dispersion(rows, power := rows.loss.power)
    name = "quasi-Poisson" if power == 1 else rows.loss.name.removesuffix(" deviance")
    return Densities(_tweedie(rows, power, dispersion), name, dispersion)


def _shared_dispersion(rows: Predicted, power: float) -> float:
    """Pearson's estimate, from the best of the members and their plain mean.

    With one of its own, a poor member would earn weight as the mixture's wide tail.
    """
    means = np.concatenate([rows.values, rows.values.mean(axis=1, keepdims=True)], axis=1)
    weights = rows.counts * rows.exposures
    best = means[0, np.argmin(rows.loss.pointwise(means, rows.truth) @ weights)]
    with np.errstate(over="ignore"):
        squares = np.square(rows.truth - best) / np.maximum(best, MEAN_FLOOR) ** power
    least = _LEAST_RMSE**2 * (np.abs(rows.truth).max() or 1) ** (2 - power) * rows.exposures.max()
    return float(max(squares @ weights / rows.counts.sum(), least))


def _tweedie(rows: Predicted, power: float, dispersion: float) -> Floats:
    """The deviance is all that differs between members, so the rest is worked out once."""
    from scipy.special import gammaln, xlogy

    # The totals are of the same family, with these dispersions.
    totals, spread = rows.truth * rows.exposures, dispersion * rows.exposures ** (1 - power)
    if power == 1:
        events = totals / spread
        at_truth = xlogy(events, events) - events - gammaln(events + 1)
    elif power == 2:
        at_truth = -(np.log(spread) + 1) / spread - gammaln(1 / spread) - np.log(totals)
    else:
        at_truth, positive = np.zeros_like(totals), totals > 0
        at_truth[positive] = _series(totals[positive], spread[positive], power)
    deviances = rows.loss.pointwise(rows.values, rows.truth)
    return np.asarray(at_truth - deviances * (rows.exposures / (2 * dispersion)))


def _series(totals: Floats, spread: Floats, power: float) -> Floats:
    """The log density of a positive total that is its own mean (Dunn and Smyth 2005).

    It is a Poisson number of gamma amounts. Where there are many, every few terms are enough.
    """
    from scipy.special import gammaln

    events, shape = totals ** (2 - power) / (spread * (2 - power)), (2 - power) / (power - 1)
    step = np.floor(np.sqrt(events / (1 + shape)) / 2).clip(1)
    found = np.full_like(totals, -np.inf)
    for place in range(-_TERMS_EACH_SIDE, _TERMS_EACH_SIDE + 1):
        count = np.round(events).clip(1) + place * step
        n = count.clip(1)
        of_count = n * np.log(events) - events - gammaln(n + 1)
        of_sizes = n * shape * np.log(events * shape) - events * shape - gammaln(n * shape)
        found = np.logaddexp(found, np.where(count >= 1, of_count + of_sizes, -np.inf))
    return np.asarray(found + np.log(step / totals))
