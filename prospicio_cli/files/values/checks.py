"""Refuses targets and row weights that cannot be what they are taken for."""

import numpy as np

from prospicio_cli.errors import InputError, counted
from prospicio_cli.files.tables.frames import Frame
from prospicio_cli.files.values.targets import Targets
from prospicio_cli.settings.naming import option
from prospicio_cli.stats.arrays import LARGEST, Floats
from prospicio_cli.stats.base.responses import Response

_MOST_COUNTED = 1e12


def check_truth(
    truth: Floats, response: Response, targets: Targets, weights: Floats | None = None
) -> None:
    """A row without weight may have a target of 0, as a policy without claims has no severity."""
    counts = True if weights is None else (weights != 0) | (truth != 0)
    faults = [(np.abs(truth) > LARGEST, "is infinite or too large")]
    faults += [
        (rule.is_broken(truth) & counts, f"{rule.fault}, unlike a target of kind {response.name}")
        for rule in response.truth_rules
    ]
    for bad, what in faults:
        for variable, row in np.argwhere(bad)[:1] if bad.any() else ():
            raise InputError(
                f"{targets.origin(variable, row)}: {truth[variable, row]:g} {what} "
                f"({counted(int(bad.sum()), 'such row')}).",
                fix=f"Correct the target, or check {option('response')}.",
            )


def check_row_weights(frame: Frame, column: str, role: str) -> Floats:
    """role: one of WEIGHT_ROLES."""
    weights, what = frame.as_numbers(column), role.replace("_", " ")
    if (bad := (weights < 0) | (weights > LARGEST)).any():
        raise InputError(
            f"{frame.place(column, int(bad.argmax()))}: the {what} {weights[bad][0]:g} is "
            "negative or infinite.",
            fix=f"Use finite {what}s of zero or more.",
        )
    if role == "row_count" and (bad := (weights % 1 > 0) | (weights > _MOST_COUNTED)).any():
        raise InputError(
            f"{frame.place(column, int(bad.argmax()))}: {weights[bad][0]:g} is no number of rows.",
            fix=f"Give whole numbers up to {_MOST_COUNTED:g}. {option('row_weight')} takes "
            "weights in any unit.",
        )
    return weights
