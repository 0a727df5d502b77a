"""How the weights of hierarchical stacking change along one covariate at a time."""

from dataclasses import dataclass

import numpy as np

from prospicio_cli.stats.arrays import Floats
from prospicio_cli.stats.hstack.coding import Coding
from prospicio_cli.stats.hstack.weights import posterior_weights

_GRID = 61


@dataclass(frozen=True, eq=False)
class WeightCurve:
    covariate: str
    values: Floats | tuple[str, ...]  # A grid over the fitted range, or the levels.
    weights: Floats  # The posterior mean and its two bounds, (3, n_members, n_values).


def weight_curves(coding: Coding, coefficients: Floats, interval: float) -> list[WeightCurve]:
    """The other covariates stay at their median or their commonest level.

    coefficients: (n_members, n_terms, n_draws). Terms for unseen levels, at the end, are ignored.
    """
    usual = [one.levels.index(one.commonest) for one in coding.discrete]
    typical = np.array([*usual, *(one.median for one in coding.continuous)], dtype=np.float64)

    def along(place: int, values: Floats) -> Floats:
        table = np.repeat(typical[:, None], values.size, axis=1)
        table[place] = values
        x = coding.encode(list(table[: len(usual)].astype(np.intp)), list(table[len(usual) :]))
        weights = posterior_weights(coefficients[:, : len(x)], x, interval=interval)
        return np.concatenate([weights.mean[None], weights.bounds])

    curves = [
        WeightCurve(one.name, one.levels, along(place, np.arange(float(len(one.levels)))))
        for place, one in enumerate(coding.discrete)
    ]
    for place, covariate in enumerate(coding.continuous, len(usual)):
        grid = np.union1d(np.linspace(covariate.low, covariate.high, _GRID), covariate.median)
        curves.append(WeightCurve(covariate.name, grid, along(place, grid)))
    return curves
