"""Weighted sums and medians over the members."""

from dataclasses import replace

import numpy as np

from prospicio_cli.stats.arrays import Bools, Floats
from prospicio_cli.stats.base.losses import relative_densities
from prospicio_cli.stats.base.predictions import Predictions, find_gaps
from prospicio_cli.stats.base.responses import Response
from prospicio_cli.stats.parallel import row_blocks


def weighted_sum(values: Floats, weights: Floats) -> Floats:
    """Sums (..., n_members, n_rows) over members.

    Members are added in turn, so that a row's result does not depend on the rows beside it.
    """
    if values.shape[-1] < 32 and weights.ndim == 2:  # The same sums, without a call for each.
        return np.add.accumulate(values * weights, axis=-2)[..., -1, :]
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


def shared_round_gaps(values: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """Values (width, n_members, n_rows) with 0 for NaN, and weights that leave those out."""
    if (gaps := find_gaps(values, 1)) is None:
        return values, weights
    known = ~gaps[0]
    left = weights * known
    with np.errstate(invalid="ignore", divide="ignore"):
        # Rows without gaps keep their weights to the bit.
        weights = np.where(known.all(axis=0), weights, left / left.sum(axis=0))
    return np.where(known, values, 0), weights


def weighted_mean(response: Response, values: Floats, weights: Floats) -> Floats:
    """(width, n_rows), of predictions or of the densities behind log densities."""
    if response.is_log_density:
        return mixture_lpd(values[0], weights)[None]
    # Weights that sum to 1 only within rounding could carry a probability past 1.
    return weighted_sum(values, weights).clip(*response.bounds)


def weighted_median(response: Response, values: Floats, weights: Floats) -> Floats:
    """(width, n_rows): the value at half the weight, or the mean of two that share the middle."""
    known = weights > 0
    ranked = np.where(known, values, np.nan)
    if ((weights == weights.max(axis=0)) | ~known).all():
        count = known.sum(axis=0)[None, None]
        middle = (count - 1) // 2, count // 2
        ranked.sort(axis=1)
    else:
        order = ranked.argsort(axis=1)
        reached = np.take_along_axis(np.broadcast_to(weights, order.shape), order, 1).cumsum(1)
        middle = (reached < 0.5 - 1e-12).sum(1)[:, None], (reached < 0.5 + 1e-12).sum(1)[:, None]
        ranked = np.take_along_axis(ranked, order, 1)
    low, high = (np.take_along_axis(ranked, at, axis=1)[:, 0] for at in middle)
    median: Floats = (low + high) / 2
    if response.is_multiclass:
        # Medians of probabilities need not sum to 1, and can all be 0.
        median = np.where(median.sum(axis=0) == 0, weighted_sum(values, weights), median)
        median /= median.sum(axis=0)
    return median


def consensus(response: Response, values: Floats) -> Floats:
    """What the members that are present say: their median, or their mean if that may be 0."""
    rule = weighted_mean if response.is_log_density or response.is_multiclass else weighted_median
    n_members = values.shape[1]
    return rule(response, *shared_round_gaps(values, np.full((n_members, 1), 1 / n_members)))


def with_gaps_filled(data: Predictions, gaps: Bools) -> Predictions:
    """gaps: (n_variables, n_members, n_rows)."""
    values = data.values.copy()
    for variable, own in enumerate(gaps):
        for rows in row_blocks(data.n_rows, len(data.members) * data.width):
            block = values[data.outputs_of(variable), :, rows]
            np.copyto(block, consensus(data.response, block)[:, None], where=own[:, rows])
    return replace(data, values=values, absent=gaps)
