"""Refuses values that cannot be what they are taken for."""

import re

import numpy as np

from prospicio_cli.errors import InputError, counted, listed
from prospicio_cli.files.predictions.matrix import Matrix
from prospicio_cli.files.tables.arrow import as_text
from prospicio_cli.files.values.classes import is_off_one
from prospicio_cli.journal import Journal
from prospicio_cli.settings.naming import option
from prospicio_cli.stats.arrays import LARGEST, Floats
from prospicio_cli.stats.base.responses import Response

_FEWEST_ROWS = 20  # For the range of a target to mean something.


def check_predictions(matrix: Matrix, response: Response) -> None:
    low = -np.inf if response.is_log_density else max(response.bounds[0], -LARGEST)
    high = min(response.bounds[1], LARGEST)
    lowest, highest = matrix.extremes
    for output, member in np.argwhere((lowest < low) | (highest > high))[:1]:
        values = matrix.values[output, member]
        bad = (values < low) | (values > high)
        value = values[bad][0]
        what = f"is negative, and a {response.name}'s mean cannot be"
        if abs(value) > LARGEST:
            what = "is infinite or too large"
        elif response.has_classes:
            what = "is not a probability: it lies outside [0, 1]"
        raise InputError(
            f"{matrix.origin(output, member, int(bad.argmax()))}: {value:.17g} {what} "
            f"({counted(int(bad.sum()), 'such row')}).",
            fix=f"Correct these predictions, {option('drop')} the member, or check "
            f"{option('response')}.",
        )
    if response.is_multiclass:
        for member in range(matrix.values.shape[1]):
            sums = matrix.values[:, member].sum(axis=0)
            if (bad := is_off_one(sums, len(matrix.values))).any():
                raise InputError(
                    f"{matrix.origin(0, member, int(bad.argmax()))}: the class probabilities sum "
                    f"to {sums[bad][0]:.6g}, not 1 ({counted(int(bad.sum()), 'such row')}).",
                    fix="Give every class a column, and scale each row to sum to 1.",
                )


def refuse_total_row(matrix: Matrix) -> None:
    """A spreadsheet's line of totals would pass for one more observation, and outweigh the rest."""
    if (keys := matrix.rows.keys) is None or len(keys) < 3:
        return
    label = as_text(next(iter(keys.parts.values()))[-1:])[0].as_py()
    if re.fullmatch(r"(grand )?(totals?|sum|mean|average):?", label, re.IGNORECASE):
        *others, last = matrix.values[0, 0]
        if np.isclose(last, [np.nansum(others), np.nanmean(others)], rtol=1e-3).any():
            raise InputError(
                f"{matrix.origin(0, 0, len(keys) - 1)} sums up the rows above it.",
                fix="Remove the row. If it is an observation, move it up or rename it.",
            )


def warn_of_unlikely(matrix: Matrix, truth: Floats, response: Response, journal: Journal) -> None:
    """What is legal, but more often a slip."""
    lowest, highest = matrix.extremes
    members = np.array(matrix.placement.members)
    if response.is_log_density and (positive := (lowest > 0).all(axis=0)).any():
        journal.warn(
            f"Every log density of {listed(members[positive])} is positive. If these are losses or "
            "negative log likelihoods, change their sign; if likelihoods, take their logarithm."
        )
    if response.form != "amount" or truth.shape[1] < _FEWEST_ROWS:
        return
    low, high = np.fmin.reduce(truth, axis=1)[:, None], np.fmax.reduce(truth, axis=1)[:, None]
    apart = ((lowest > high + (high - low)) | (highest < low - (high - low))) & (low < high)
    if (apart := apart.all(axis=0)).any():
        journal.warn(
            f"No value of {listed(members[apart])} comes near the target's range. A feature, or a "
            "prediction on another scale, is no member."
        )
