"""Claims and their like are far from normal, and a normal density gives them wrong weights."""

import numpy as np

from prospicio_cli.ensemble.model.training import Training
from prospicio_cli.errors import InputError
from prospicio_cli.journal import Journal
from prospicio_cli.settings.naming import option
from prospicio_cli.stats.arrays import Floats
from prospicio_cli.stats.base.densities import normal

_FEWEST_ROWS, _MOST_ROWS = 30, 200_000
_HEAVY_SKEW = 2.0  # That of an exponential distribution.
_SKEW_OF_ERRORS, _KURTOSIS_OF_ERRORS = 1.0, 6.0


def check_normality(training: Training, journal: Journal) -> None:
    """Refuses a normal density that was only assumed, and warns of one that was asked for."""
    data = training.whole.data
    if data.response.log_density is not normal or data.response.has_levels:
        return
    some = slice(None, None, data.n_rows // _MOST_ROWS + 1)
    for variable, name in enumerate(data.variables):
        truth, values = data.truth[variable, some], data.values[variable, :, some]
        known = ~np.isnan(truth + values.sum(axis=0)) & (
            data.weigh(data.present[variable])[some] > 0
        )
        if fault := _fault(truth[known], values[:, known]):
            totals = truth[known] * (1 if data.exposures is None else data.exposures[some][known])
            said = f"The target {name!r} is {fault}, which a normal density does not suit."
            if not training.is_response_named:
                raise InputError(
                    said,
                    fix=f"Give {_suited(totals)}. {option('response', data.response.name)} keeps "
                    "the "
                    "normal density.",
                )
            journal.warn(f"{said} The weights may be poor; try {_suited(totals)}.")


def _fault(truth: Floats, values: Floats) -> str | None:
    if truth.size < _FEWEST_ROWS or truth.min() < 0:
        return None
    if np.mean(truth == 0) > 0.5:
        return "mostly zeros"
    with np.errstate(all="ignore"):
        errors = truth - values[np.abs(truth - values).sum(axis=1).argmin()]
        # A skew that the members predict leaves normal errors.
        is_odd = _moment(errors, 3) > _SKEW_OF_ERRORS or _moment(errors, 4) > _KURTOSIS_OF_ERRORS
        return "heavily skewed" if is_odd and _moment(truth, 3) > _HEAVY_SKEW else None


def _moment(values: Floats, order: int) -> float:
    return float((((values - values.mean()) / values.std()) ** order).mean())


def _suited(totals: Floats) -> str:
    premiums = f"{option('response', 'tweedie')} with {option('power')} for amounts"
    if totals.min() > 0:
        return f"{option('response', 'gamma')} for positive amounts"
    is_whole = np.allclose(totals, totals.round())
    return f"{option('response', 'count')} for counts, or {premiums}" if is_whole else premiums
