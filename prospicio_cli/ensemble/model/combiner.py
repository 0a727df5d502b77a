"""A fitted way to turn the members' predictions into one."""

from dataclasses import dataclass

import numpy as np

from prospicio_cli.stats.arrays import Bools, Floats, any_along
from prospicio_cli.stats.base.losses import relative_densities
from prospicio_cli.stats.base.responses import LPD, MULTICLASS, Response
from prospicio_cli.stats.solvers.regression import link_for


@dataclass(frozen=True, kw_only=True, eq=False)
class Combiner:
    method: str
    # (n_members,), or (n_members, n_rows) if they vary by row. They sum to 1 over the members,
    # unless they are the coefficients of a regression.
    weights: Floats
    eligible: Bools  # (n_members,)
    cuts: Floats | None = None  # A committee's, (n_variables, n_members); NaN for no vote.
    intercept: float | None = None  # A regression's.

    def combine(
        self, predicted: Floats, response: Response, variable: int, known: Bools | None = None
    ) -> Floats:
        """One response's (width, n_members, n_rows) predictions as (width, n_rows).

        known: (n_members, n_rows), to share the weight of absent members among the others.
        The result is NaN where no member is left.
        """
        used = is_used(self.weights)
        if self.cuts is not None:
            used &= ~np.isnan(self.cuts[variable])
        if not used.any():
            return np.full(predicted[:, 0].shape, np.nan)
        predicted, weights = used_members(predicted, self.weights, used, known)
        if self.cuts is not None:
            votes = predicted >= self.cuts[variable, used, None]
            voting = np.ceil(weights)  # Whole votes make the share exact.
            share: Floats = weighted_sum(votes.astype(np.float64), voting) / voting.sum(axis=0)
            return share
        if self.intercept is not None:
            link = link_for(response)
            return link.inverse(self.intercept + weighted_sum(link.forward(predicted), weights))
        if self.method == "median":
            return _median(predicted, weights, response)
        if response is LPD:
            return mixture_lpd(predicted[0], weights)[None]
        # Weights that sum to 1 only within rounding could carry a probability past 1.
        return weighted_sum(predicted, weights).clip(*response.bounds)


def plain_mean(eligible: Bools) -> Combiner:
    return Combiner(method="mean", weights=eligible / eligible.sum(), eligible=eligible)


def is_used(weights: Floats) -> Bools:
    return any_along(weights.reshape(len(weights), -1) != 0, 1)


def used_members(
    predicted: Floats, weights: Floats, used: Bools, known: Bools | None
) -> tuple[Floats, Floats]:
    """The used members' predictions, with 0 in the gaps, and weights (n_used, 1 or n_rows)."""
    if not used.all():
        predicted = predicted[:, used]
    weights = weights.reshape(len(weights), -1)[used]
    if known is None:
        return predicted, weights
    left = weights * known[used]
    with np.errstate(invalid="ignore", divide="ignore"):
        # Rows without gaps keep their weights to the bit.
        weights = np.where(known[used].all(axis=0), weights, left / left.sum(axis=0))
    return np.where(known[used], predicted, 0), weights


def weighted_sum(values: Floats, weights: Floats) -> Floats:
    """Sums (..., n_members, n_rows) over members.

    Members are added in turn, so that a row's result does not depend on the rows beside it.
    """
    total: Floats = values[..., 0, :] * weights[0]
    for member in range(1, len(weights)):
        total += values[..., member, :] * weights[member]
    return total


def mixture_lpd(lpd: Floats, weights: Floats) -> Floats:
    """Log density of the mixture, (n_rows,), from log densities (n_members, n_rows)."""
    if not weights.all():
        lpd = np.where(weights > 0, lpd, -np.inf)
    shares, highest = relative_densities(lpd)
    with np.errstate(divide="ignore"):
        return np.log(weighted_sum(shares, weights)) + highest


def _median(predicted: Floats, weights: Floats, response: Response) -> Floats:
    known = weights > 0
    ranked = np.sort(np.where(known, predicted, np.nan), axis=1)
    count = known.sum(axis=0)[None, None]
    low, high = (np.take_along_axis(ranked, at // 2, axis=1)[:, 0] for at in (count - 1, count))
    median: Floats = (low + high) / 2
    if response is MULTICLASS:
        # Medians of probabilities need not sum to 1, and can all be 0.
        median = np.where(median.sum(axis=0) == 0, weighted_sum(predicted, weights), median)
        median /= median.sum(axis=0)
    return median
