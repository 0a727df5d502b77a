"""Weighted sums over the members."""

import numpy as np

from prospicio_cli.stats.arrays import Floats
from prospicio_cli.stats.base.losses import relative_densities
from prospicio_cli.stats.base.predictions import find_gaps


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
