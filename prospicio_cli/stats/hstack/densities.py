"""Each member's log density of the observed outcome, from its point predictions."""

import math

import numpy as np

from prospicio_cli.stats.arrays import Floats, Ints
from prospicio_cli.stats.base.losses import MEAN_FLOOR
from prospicio_cli.stats.base.predictions import Predictions
from prospicio_cli.stats.base.responses import COUNT

# Relative to the target's size. A member with no error at all would have an infinite density.
_LEAST_RMSE = 1e-12


def log_densities(data: Predictions) -> tuple[Floats, Ints]:
    """(n_members, n_entries) over the entries present, and the row of each entry."""
    parts, rows = [], [np.flatnonzero(present) for present in data.present]
    for variable, own in enumerate(rows):
        if not own.size:
            continue
        chosen = slice(None) if own.size == data.n_rows else own
        predicted, truth = data.predicted(variable, chosen), data.truth[variable, chosen]
        losses = data.response.loss.pointwise(predicted, truth)
        if data.response is COUNT:
            mean = np.maximum(predicted[0], MEAN_FLOOR)
            values, which = np.unique(truth, return_inverse=True)
            log_factorial = np.array([math.lgamma(value + 1) for value in values])[which]
            parts.append(truth * np.log(mean) - mean - log_factorial)
        elif data.response.loss.degree == 2:
            weights = None if data.row_weights is None else data.row_weights[own]
            least = (_LEAST_RMSE * (np.abs(truth).max() or 1)) ** 2
            variance = np.average(losses, axis=1, weights=weights).clip(least)[:, None]
            parts.append(-(losses / variance + np.log(2 * np.pi * variance)) / 2)
        else:  # The log losses are minus the log density already.
            parts.append(np.negative(losses, out=losses))
    return (parts[0] if len(parts) == 1 else np.hstack(parts)), np.concatenate(rows)
