"""Checks the values that a member predicted."""

import numpy as np

from prospicio_cli.errors import ProspicioError, counted
from prospicio_cli.files.raw_data.table import FeatureTable, Outcome
from prospicio_cli.files.values.classes import is_off_one
from prospicio_cli.stats.arrays import Floats
from prospicio_cli.stats.base.responses import RESPONSES

# Sums of float32 probabilities miss their bounds by this much.
_ROUNDING = 1e-6


def checked(values: Floats, outcome: Outcome, test: FeatureTable) -> Floats:
    shape = len(outcome.outputs), len(test)
    if values.shape != shape:
        raise ProspicioError(
            f"It gave {counted(values.size, 'prediction')} for {counted(shape[1], 'row')} "
            f"and {counted(shape[0], 'output')}."
        )
    response = outcome.response
    low, high = RESPONSES[response].bounds
    outside = (values < low - _ROUNDING) | (values > high + _ROUNDING)
    faults = [
        (values, ~np.isfinite(values), "is missing or infinite"),
        (values, outside, f"lies outside [{low:g}, {high:g}], the range of a {response} response"),
    ]
    if response == "multiclass":
        sums = values.sum(axis=0, keepdims=True)
        off = is_off_one(sums, len(values))
        faults.append((sums, off, "is the sum of the class probabilities, which must be 1"))
    for shown, bad, what in faults:
        if bad.any():
            output, row = np.argwhere(bad)[0]
            raise ProspicioError(
                f"For {test.keys.describe(row)}, {shown[output, row]:g} {what} "
                f"({counted(int(bad.any(axis=0).sum()), 'such row')})."
            )
    return np.ascontiguousarray(np.clip(values, low, high))
