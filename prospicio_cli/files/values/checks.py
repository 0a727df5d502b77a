"""Refuses targets and row weights that cannot be what they are taken for."""

import numpy as np

from prospicio_cli.errors import InputError, counted
from prospicio_cli.files.tables.frames import Frame
from prospicio_cli.files.values.targets import Targets
from prospicio_cli.settings.naming import option
from prospicio_cli.stats.arrays import Floats
from prospicio_cli.stats.base.responses import Response

LARGEST = 1e300  # Sums and differences of larger numbers overflow.


def check_truth(truth: Floats, response: Response, targets: Targets) -> None:
    faults = [(np.abs(truth) > LARGEST, "is infinite or too large")]
    faults += [
        (rule.is_broken(truth), f"{rule.fault}, unlike a target of kind {response.name}")
        for rule in response.truth_rules
    ]
    for bad, what in faults:
        for variable, row in np.argwhere(bad)[:1] if bad.any() else ():
            raise InputError(
                f"{targets.origin(variable, row)}: {truth[variable, row]:g} {what} "
                f"({counted(int(bad.sum()), 'such row')}).",
                fix=f"Correct the target, or check {option('response')}.",
            )


def check_row_weights(frame: Frame, column: str) -> Floats:
    weights = frame.as_numbers(column)
    if (bad := (weights < 0) | np.isinf(weights)).any():
        raise InputError(
            f"{frame.place(column, int(bad.argmax()))}: the row weight {weights[bad][0]:g} is "
            "negative or infinite.",
            fix="Use finite weights of zero or more.",
        )
    return weights
