"""The rules of `combine`, which need no fit."""

from collections.abc import Sequence

import numpy as np

from prospicio_cli.ensemble.methods.median import MedianMethod
from prospicio_cli.errors import InputError
from prospicio_cli.settings.combining import AverageMethod
from prospicio_cli.settings.naming import option
from prospicio_cli.stats.arrays import Floats
from prospicio_cli.stats.base.mixtures import weighted_mean, weighted_median
from prospicio_cli.stats.base.responses import Response
from prospicio_cli.stats.blending.pool import pooled_quantiles


def average(method: AverageMethod, response: Response, values: Floats, weights: Floats) -> Floats:
    """(width, n_rows), from values (width, n_members, n_rows) with NaN in the gaps.

    weights: (n_members, n_rows) or (n_members, 1), in any unit. Where all the members that are
    present have none, they count equally. A row with no member is NaN.
    """
    _require_suited(method, response, len(values))
    present = ~np.isnan(values).any(axis=0)
    weights = weights * present
    weights = np.where(weights.any(axis=0), weights, present)
    rows, blend = np.flatnonzero(present.any(axis=0)), np.full(values[:, 0].shape, np.nan)
    if rows.size:
        values, weights = np.where(present, values, 0)[..., rows], weights[:, rows]
        weights = weights / weights.sum(axis=0)
        if method == "pool" and response.is_quantile:
            blend[:, rows] = pooled_quantiles(np.array(response.parameters), values, weights)
        else:
            rule = weighted_median if method == "median" else weighted_mean
            blend[:, rows] = rule(response, values, weights)
    return blend


def output_types_for(method: AverageMethod, kinds: Sequence[str]) -> tuple[str, ...]:
    """Of a hub's kinds of rows. Members' medians do not tell the median of their mixture."""
    return tuple(kind for kind in kinds if (method, kind) != ("pool", "median"))


def whole_numbers(values: Floats, levels: Floats | None) -> Floats:
    """Quantiles go outward, and up at the median, so that no interval narrows."""
    nearest = np.floor(values + 0.5)
    if levels is None:
        return nearest
    outward = np.where(levels[:, None] < 0.5, np.floor(values), np.ceil(values))
    # A mean of whole numbers may miss one by rounding error.
    return np.where(np.abs(values - nearest) <= 1e-13 * np.abs(nearest), nearest, outward) + 0.0


def _require_suited(method: AverageMethod, response: Response, width: int) -> None:
    if method == "median" and response.is_log_density:
        raise MedianMethod().unsuited(response)
    if method == "pool" and response.is_quantile and width < 2:
        raise InputError(
            f"{option('method', method)} needs two or more quantile levels.",
            fix=f"Use {option('method', 'mean')}.",
        )


def require_distributions(method: AverageMethod, response: Response) -> None:
    """Levels that were taken for points would be averaged, and not pooled."""
    if method == "pool" and response.form == "amount":
        raise InputError(
            f"{option('method', method)} mixes distributions, and these seem to be point "
            "predictions.",
            fix=f"Say what they are with {option('response')} or {option('quantile')}, or use "
            f"{option('method', 'mean')}.",
        )
