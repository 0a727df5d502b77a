"""What an actuary checks a tariff by: lift, actual against expected, and the Lorenz curve."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from prospicio_cli.errors import figure
from prospicio_cli.stats.arrays import Floats, Ints
from prospicio_cli.stats.base.covariates import Covariate, Covariates
from prospicio_cli.stats.base.labels import natural_order
from prospicio_cli.stats.comparison.entries import ScoredEntries
from prospicio_cli.stats.folds.folds import rows_by_code
from prospicio_cli.stats.folds.making import dense
from prospicio_cli.stats.scores.metrics import find_metric

_BANDS, _MOST_LEVELS, _LORENZ_POINTS = 10, 12, 200


@dataclass(frozen=True, kw_only=True, eq=False)
class Bands:
    """Weighted means in some sets of rows. Arrays are (n_bands,)."""

    names: list[str]
    shares: Floats  # Of the exposure.
    expected: Floats
    actual: Floats
    standard_error: Floats  # Of the actual less the expected.


@dataclass(frozen=True, kw_only=True, eq=False)
class TariffChecks:
    lift: Bands
    along: dict[str, Bands]  # By column.
    lorenz: dict[str | None, tuple[Floats, float]]  # Points (2, n) and Gini; None is the ensemble.


def check_tariff(
    entries: ScoredEntries, columns: Covariates, members: Sequence[str]
) -> TariffChecks:
    """members: those whose Lorenz curves stand beside the ensemble's."""
    bands = _equal_bands(entries.ensemble[0], entries.weights)
    predicted: dict[str | None, Floats] = {None: entries.ensemble[0]}
    predicted |= {member: entries.predicted([member])[0, 0] for member in members}
    return TariffChecks(
        lift=_means(entries, {str(place): rows for place, rows in enumerate(bands, 1)}),
        along={
            one.name: _means(entries, sets)
            for one in columns
            if len(sets := _sets_of(entries, one)) > 1
        },
        lorenz={
            name: _lorenz(entries, own)
            for name, own in predicted.items()
            if entries.truth.min() >= 0 < entries.truth.max() and not np.isnan(own).any()
        },
    )


def _equal_bands(values: Floats, weights: Floats) -> list[Ints]:
    """Of about equal weight, rising. Equal values are never parted."""
    edges = np.quantile(
        values, np.arange(1, _BANDS) / _BANDS, weights=weights, method="inverted_cdf"
    )
    return [rows for rows in rows_by_code(np.searchsorted(edges, values), _BANDS) if rows.size]


def _sets_of(entries: ScoredEntries, column: Covariate) -> dict[str, Ints]:
    values = entries.flat(np.broadcast_to(column.values, entries.counted.shape))
    known, sets = np.flatnonzero(~np.isnan(values)), {}
    if (labels := column.labels) is not None:
        by_level = rows_by_code(values[known].astype(np.intp), len(labels))
        heaviest = sorted(
            range(len(labels)), key=lambda level: -entries.weights[known[by_level[level]]].sum()
        )
        for level in sorted(
            heaviest[:_MOST_LEVELS], key=lambda level: natural_order(labels[level])
        ):
            sets[labels[level]] = known[by_level[level]]
        if rest := heaviest[_MOST_LEVELS:]:
            sets["(others)"] = known[np.concatenate([by_level[level] for level in rest])]
    elif known.size:
        for rows in _equal_bands(values[known], entries.weights[known]):
            ends = dict.fromkeys(
                figure(float(f"{end(values[known[rows]]):.4g}")) for end in (np.min, np.max)
            )
            name = " to ".join(ends)
            sets[name] = np.concatenate([sets.get(name, known[:0]), known[rows]])
    sets["(no value)"] = np.flatnonzero(np.isnan(values))
    return {name: rows for name, rows in sets.items() if rows.size}


def _means(entries: ScoredEntries, sets: dict[str, Ints]) -> Bands:
    expected, weights, excess = (
        entries.ensemble[0],
        entries.weights,
        entries.truth - entries.ensemble[0],
    )
    means = np.array([np.average(expected[rows], weights=weights[rows]) for rows in sets.values()])
    excesses, errors = np.array([entries.mean(excess, rows) for rows in sets.values()]).T
    return Bands(
        names=list(sets),
        shares=np.array([weights[rows].sum() for rows in sets.values()]) / weights.sum(),
        expected=means,
        actual=means + excesses,
        standard_error=errors,
    )


def _lorenz(entries: ScoredEntries, predicted: Floats) -> tuple[Floats, float]:
    ranks, weights = dense(predicted), entries.weights
    x, y = (
        np.append(0, np.bincount(ranks, own).cumsum() / own.sum())
        for own in (weights, weights * entries.truth)
    )
    grid = np.linspace(0, 1, _LORENZ_POINTS + 1)
    (gini,) = find_metric("gini", entries.response)(predicted[None, None], entries.truth, weights)
    return np.stack([grid, np.interp(grid, x, y)]), float(gini)
