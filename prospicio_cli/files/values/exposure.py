"""Turns totals over an exposure into rates."""

import numpy as np

from prospicio_cli.errors import InputError
from prospicio_cli.files.values.targets import Targets
from prospicio_cli.settings.naming import option
from prospicio_cli.stats.arrays import Floats
from prospicio_cli.stats.base.responses import COUNT, Response

_FEWEST_CLAIMS = 10


def as_rates(
    totals: Floats, exposures: Floats | None, response: Response, targets: Targets
) -> Floats:
    """A row with no exposure gets 0, and has no weight."""
    if exposures is None:
        return totals
    for variable, row in np.argwhere((exposures == 0) & (np.abs(totals) > 0))[:1]:
        raise InputError(
            f"{targets.origin(variable, row)}: the total is {totals[variable, row]:g}, over an "
            "exposure of 0.",
            fix="Correct the exposure, or remove the row.",
        )
    if response is COUNT:
        _refuse_rates(totals, exposures, targets)
    return np.asarray(totals / np.where(exposures > 0, exposures, 1))


def _refuse_rates(totals: Floats, exposures: Floats, targets: Targets) -> None:
    """Counts that are whole only when they are multiplied by the exposure are rates already."""
    given, counts = totals[0], totals[0] * exposures
    known = counts > 0
    is_whole = [np.abs(own - own.round())[known] < 1e-3 * own[known] for own in (given, counts)]
    if (
        known.sum() >= _FEWEST_CLAIMS
        and is_whole[1].all()
        and np.count_nonzero(~is_whole[0]) >= 3
        and counts[known].min() < 10
    ):
        raise InputError(
            f"{targets.origin(0)} holds counts per unit of exposure, and not the counts.",
            fix=f"Give the exposure as {option('row_weight')}, which suits rates.",
        )
