"""How alike the members' errors are on given rows."""

from collections.abc import Sequence

import numpy as np

from prospicio_cli.stats.arrays import Floats
from prospicio_cli.stats.comparison.entries import ScoredEntries
from prospicio_cli.stats.parallel import row_blocks


def error_correlations(entries: ScoredEntries, members: Sequence[str]) -> Floats:
    """Of prediction less outcome, or of log densities, over the entries that both members have.

    Tariffs' errors are nearly all noise, so for them it is of the logarithms of the predictions.
    """
    sums = np.zeros((4, len(members), len(members)))
    centre, each = None, [entries.predicted([member])[:, 0] for member in members]
    for rows in row_blocks(entries.truth.size, len(members) * len(entries.ensemble)):
        predicted = np.stack([own[:, rows] for own in each], axis=1)
        truth = entries.response.observed(entries.truth[rows], len(predicted))
        if entries.data.are_tariffs:
            predicted = np.log(np.where(predicted > 0, predicted, np.nan))
        elif not entries.response.is_log_density:
            predicted = predicted - truth
        errors = np.hstack(list(predicted))
        known = np.isfinite(errors)
        counts = (known * np.tile(entries.weights[rows], len(predicted))).T
        # A constant has no correlation, nor has a member whose squared errors overflow.
        with np.errstate(over="ignore", invalid="ignore"):
            if centre is None:  # Any value near the mean keeps the sums from cancelling.
                centre = np.where(known, errors, 0).sum(axis=1) / known.sum(axis=1).clip(1)
            errors = np.where(known, errors - centre[:, None], 0)
            products = errors @ (errors.T * counts)
            sums += [known @ counts, errors @ counts, errors**2 @ counts, products]
    with np.errstate(all="ignore"):
        mean, square, product = sums[1:] / sums[0]
        spread = np.sqrt(np.where(square - mean**2 > 1e-12 * square, square - mean**2, np.nan))
        return np.asarray(((product - mean * mean.T) / spread / spread.T).clip(-1, 1))
