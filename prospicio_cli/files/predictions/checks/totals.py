"""Refuses predictions that are totals over the exposure, where rates are due."""

import numpy as np

from prospicio_cli.errors import InputError, listed
from prospicio_cli.files.predictions.matrix import Matrix
from prospicio_cli.settings.naming import option
from prospicio_cli.stats.arrays import Floats

_MOST_ROWS, _FEWEST_ROWS = 100_000, 20
_STEEP, _CLEAR = 0.6, 5.0  # A slope on the log exposure, and its size in standard errors.
_NEAR, _FAR = 1.25, 2.5  # Ratios of the predicted total to the actual.


def refuse_totals(matrix: Matrix, rates: Floats, exposures: Floats) -> None:
    some = slice(None, None, exposures.size // _MOST_ROWS + 1)
    exposures, totals = exposures[some], rates[0, some] * exposures[some]
    rising, off = [], []
    for own in matrix.values[0, :, some]:
        rows = (own > 0) & (exposures > 0) & (totals >= 0)
        is_known = rows.sum() >= _FEWEST_ROWS and totals[rows].any()
        rising.append(is_known and _rises_with(own[rows], exposures[rows], totals[rows]))
        off.append(is_known and _balances_only_as_totals(own[rows], exposures[rows], totals[rows]))
    # A single member may be out of balance by any factor, but hardly all of them by that one.
    if members := np.flatnonzero(np.logical_or(rising, all(off))).tolist():
        names = listed(matrix.placement.members[member] for member in members)
        raise InputError(
            f"{matrix.files[0].frame.source.name}: the predictions of {names} follow the exposure, "
            f"so they are totals already. Under {option('exposure')} they must be rates.",
            fix=f"Divide them by the exposure, or leave {option('exposure')} out.",
        )


def _rises_with(predicted: Floats, exposures: Floats, totals: Floats) -> bool:
    """In proportion to the exposure, and further than the outcomes' rates do."""
    x, y = (logs - logs.mean() for logs in (np.log(exposures), np.log(predicted)))
    if x @ x < 1e-12:
        return False
    slope = x @ y / (x @ x)
    error = np.sqrt(np.square(y - slope * x).mean() / (x @ x))
    as_totals, as_rates = (
        totals @ np.log(own / own.sum()) for own in (predicted, predicted * exposures)
    )
    return bool(slope > max(_STEEP, _CLEAR * error) and as_totals > as_rates)


def _balances_only_as_totals(predicted: Floats, exposures: Floats, totals: Floats) -> bool:
    as_totals, as_rates = np.abs(np.log([predicted.sum(), predicted @ exposures] / totals.sum()))
    return bool(as_totals < np.log(_NEAR) and as_rates > np.log(_FAR))
