"""Row weights, which are relative, and row counts, which say how many rows each stands for."""

import numpy as np

from prospicio_cli.stats.arrays import Floats

_WIDEST_RATIO = 1e12


def combined_weights(weights: Floats | None, counts: Floats | None) -> Floats | None:
    """What a mean over the rows weighs each by, whatever the unit of the weights. NaN stays.

    The smallest weight becomes 1, so that whole multiples of it stay whole, and their sums exact.
    """
    if weights is None:
        return counts
    if (positive := weights[weights > 0]).size:
        weights = weights / max(positive.min(), positive.max() / _WIDEST_RATIO)
    return weights if counts is None else weights * counts


def as_observations(combined: Floats, counts: Floats | None) -> Floats:
    """The weights in the unit that a likelihood or a penalty needs: they sum to the rows.

    Rounding them leaves no trace of their own unit, which a sampler or a tree would magnify.
    """
    used = combined > 0
    n_rows = np.count_nonzero(used) if counts is None else counts @ used
    scaled = combined / combined.sum() * n_rows if n_rows else combined
    return scaled.astype(np.float32).astype(np.float64)


def times_exposure(weights: Floats | None, exposures: Floats | None) -> Floats | None:
    if weights is None or exposures is None:
        return exposures if weights is None else weights
    return weights * exposures
