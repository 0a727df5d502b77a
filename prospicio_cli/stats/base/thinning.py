"""Fewer rows, for work whose answer more of them would hardly change."""

import numpy as np

from prospicio_cli.stats.arrays import Bools
from prospicio_cli.stats.base.predictions import Predictions


def thinned_rows(data: Predictions, mask: Bools, most: int) -> Bools:
    """Rows at random that hold about so many of the mask's entries, or more if classes are rare."""
    share = most / int(np.count_nonzero(mask))
    if share < 1 and data.response.has_classes:
        sizes = np.bincount(data.truth[mask].astype(np.intp))
        share = max(share, most / 10 / max(sizes.sum() - sizes.max(), 1))
    return np.random.default_rng(0).random(data.n_rows) < share
