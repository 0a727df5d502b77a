"""How an ensemble's predictions stand against what was observed."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from prospicio_cli.stats.arrays import Floats, Ints
from prospicio_cli.stats.comparison.entries import ScoredEntries
from prospicio_cli.stats.folds.folds import rows_by_code

_BINS = 10
_FEWEST_IN_BIN = 10
_MOST_POINTS = 1000
_MOST_CLASSES = 6


@dataclass(frozen=True, eq=False)
class Curve:
    x: Floats
    y: Floats
    standard_error: Floats


@dataclass(frozen=True, eq=False)
class Calibration:
    kind: Literal["reliability", "coverage", "residuals", "gains"]
    curves: dict[int, Curve]  # By class, if there are classes.
    points: Floats | None = None  # (2, n): an even sample of single entries.


def calibrate(entries: ScoredEntries, best: str) -> Calibration:
    """best: the member that log densities, which come without outcomes, are set against."""
    ensemble, truth = entries.ensemble, entries.truth
    if entries.response.is_binary:
        return Calibration("reliability", {0: _reliability(entries, ensemble[0], truth)})
    if entries.response.is_multiclass:
        counts = np.bincount(truth.astype(np.intp), entries.weights, len(ensemble))
        commonest = sorted(np.argsort(-counts, kind="stable")[:_MOST_CLASSES].tolist())
        curves = {c: _reliability(entries, ensemble[c], 1.0 * (truth == c)) for c in commonest}
        return Calibration("reliability", curves)
    if entries.response.is_quantile:
        # Half of a tie counts, or counts that are often zero would seem over-covered.
        below = ((np.sign(quantile - truth) + 1) / 2 for quantile in ensemble)
        shares = [entries.mean(one) for one in below]
        levels = np.array(entries.response.parameters)
        return Calibration("coverage", {0: Curve(levels, *np.array(shares).T)})
    if entries.response.is_log_density:
        x = entries.predicted([best])[0, 0]
        known = np.isfinite(x) & np.isfinite(ensemble[0])
        x = x[known]
        return Calibration("gains", {}, _thinned(x, ensemble[0, known] - x))
    x, residuals = ensemble[0], truth - ensemble[0]
    curve = _bin_means(entries, x, residuals, _bins(x))
    return Calibration("residuals", {0: curve}, _thinned(x, residuals))


def _reliability(entries: ScoredEntries, probabilities: Floats, happened: Floats) -> Curve:
    bins = _bins(probabilities)
    curve = _bin_means(entries, probabilities, happened, bins)
    # Outcomes that all agree have a standard error of 0, which would pass for certainty.
    by_chance = np.sqrt((curve.x * (1 - curve.x)).clip(0) / [rows.size for rows in bins])
    agree = [np.ptp(happened[rows]) == 0 for rows in bins]
    return replace(curve, standard_error=np.where(agree, by_chance, curve.standard_error))


def _bins(x: Floats) -> list[Ints]:
    """The entries in bins of about equal counts. Equal values are never parted."""
    n_bins = min(max(x.size // _FEWEST_IN_BIN, 1), _BINS)
    edges = np.quantile(x, np.arange(1, n_bins) / n_bins)
    return [rows for rows in rows_by_code(np.searchsorted(edges, x), n_bins) if rows.size]


def _bin_means(entries: ScoredEntries, x: Floats, y: Floats, bins: list[Ints]) -> Curve:
    points = [
        (np.average(x[rows], weights=entries.weights[rows]), *entries.mean(y, rows))
        for rows in bins
    ]
    return Curve(*np.array(points).T)


def _thinned(x: Floats, y: Floats) -> Floats:
    """Even in the order of y, so that both extremes are among them."""
    ranks = np.linspace(0, y.size - 1, min(y.size, _MOST_POINTS)).astype(np.intp)
    chosen = np.argsort(y, kind="stable")[ranks]
    return np.stack([x[chosen], y[chosen]])
