"""The metrics' formulas.

Each takes predictions (width, n_members, n_rows), the truth (n_rows,) and row weights (n_rows,),
and gives one value per member, NaN where the metric is not defined. Rows of weight zero are as if
absent.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from prospicio_cli.stats.arrays import Floats, Ints
from prospicio_cli.stats.base.losses import unit_deviance
from prospicio_cli.stats.scores.thresholds import Ranking, Sweep, has_both_classes

Function = Callable[[Floats, Floats, Floats], Floats]


@dataclass(frozen=True)
class Formula:
    # Takes the predictions and the truth, and gives the metric as a function of the weights.
    prepare: Callable[[Floats, Floats], Callable[[Floats], Floats]]
    # Each row's weight times the metric's slope in that weight, (n_members, n_rows). None if the
    # metric moves in steps.
    influences: Function | None = None

    @classmethod
    def of(cls, value: Function, influences: Function | None = None) -> "Formula":
        return cls(lambda predicted, truth: partial(value, predicted, truth), influences)


def mean_of(pointwise: Callable[[Floats, Floats], Floats]) -> Formula:
    return Formula.of(
        lambda p, y, w: _mean(pointwise(p, y), w), lambda p, y, w: _swings(pointwise(p, y), w)
    )


def swept(read: Callable[[Sweep], Floats], slopes: Callable[[Sweep], Floats] | None) -> Formula:
    """read, slopes: see `SWEEP_METRICS` and `SWEEP_SLOPES`."""

    def prepare(predicted: Floats, truth: Floats) -> Callable[[Floats], Floats]:
        ranking, undefined = Ranking(predicted[0]), np.full(predicted.shape[1], np.nan)
        return lambda w: read(ranking.sweep(truth, w)) if has_both_classes(truth, w) else undefined

    def influences(predicted: Floats, truth: Floats, weights: Floats) -> Floats:
        assert slopes is not None
        ranking, by_row = Ranking(predicted[0]), np.empty(predicted.shape[1:])
        np.put_along_axis(by_row, ranking.order, slopes(ranking.sweep(truth, weights)), axis=1)
        return by_row * weights

    return Formula(prepare, influences if slopes else None)


def over_classes(binary: Formula) -> Formula:
    """The mean over the classes that occur, each set against all the others."""

    def each_class(function: Function, predicted: Floats, truth: Floats, weights: Floats) -> Floats:
        classes = np.unique(truth[weights > 0]).astype(np.intp).tolist()
        parts = (function(predicted[[one]], 1.0 * (truth == one), weights) for one in classes)
        return sum(parts, np.zeros(1)) / len(classes)

    assert binary.influences is not None
    return Formula.of(
        partial(each_class, lambda p, y, w: binary.prepare(p, y)(w)),
        partial(each_class, binary.influences),
    )


def _mean(values: Floats, weights: Floats) -> Floats:
    mean: Floats = (values * weights).sum(axis=-1) / weights.sum()
    return mean


def _swings(values: Floats, weights: Floats) -> Floats:
    """The influences on a mean."""
    return np.asarray((values - _mean(values, weights)[..., None]) * (weights / weights.sum()))


def _centred(values: Floats, weights: Floats) -> Floats:
    """Exactly zero for a constant, whose mean would otherwise leave rounding error behind."""
    shifted = values - values[..., :1]
    return shifted - _mean(shifted, weights)[..., None]


def _squares(predicted: Floats, truth: Floats) -> Floats:
    return np.asarray(np.square(predicted[0] - truth))


def _rmse(predicted: Floats, truth: Floats, weights: Floats) -> Floats:
    return np.sqrt(_mean(_squares(predicted, truth), weights))


def _rmse_influences(predicted: Floats, truth: Floats, weights: Floats) -> Floats:
    rmse = _rmse(predicted, truth, weights)[:, None]
    return _swings(_squares(predicted, truth), weights) / np.where(rmse > 0, 2 * rmse, 1)


def _r_squared(predicted: Floats, truth: Floats, weights: Floats) -> Floats:
    variance = _mean(np.square(_centred(truth, weights)), weights)
    return 1 - _mean(_squares(predicted, truth), weights) / (variance or np.nan)


def _r_squared_influences(predicted: Floats, truth: Floats, weights: Floats) -> Floats:
    spread, left = np.square(_centred(truth, weights)), 1 - _r_squared(predicted, truth, weights)
    unexplained = _squares(predicted, truth) - left[:, None] * spread
    return -_swings(unexplained, weights) / _mean(spread, weights)


def _standardised(values: Floats, weights: Floats) -> Floats:
    centred = _centred(values, weights)
    return np.asarray(centred / np.sqrt(_mean(centred * centred, weights))[..., None])


def _pearson(predicted: Floats, truth: Floats, weights: Floats) -> Floats:
    return _mean(_standardised(predicted[0], weights) * _standardised(truth, weights), weights)


def _pearson_influences(predicted: Floats, truth: Floats, weights: Floats) -> Floats:
    p, y = _standardised(predicted[0], weights), _standardised(truth, weights)
    return _swings(p * y - _mean(p * y, weights)[:, None] * (p * p + y * y) / 2, weights)


def deviance(power: float) -> Formula:
    def pointwise(predicted: Floats, truth: Floats) -> Floats:
        # An impossible mean is infinitely bad. As NaN, its fold would be dropped from the score.
        is_impossible = (predicted[0] < 0) | ((predicted[0] == 0) & (truth > 0))
        losses = np.where(is_impossible, np.inf, unit_deviance(predicted[0], truth, power))
        return np.where((truth <= 0) if power == 2 else (truth < 0), np.nan, losses)

    return mean_of(pointwise)


def _balance(predicted: Floats, truth: Floats, weights: Floats) -> Floats:
    return np.asarray(predicted[0] @ weights / (truth @ weights or np.nan))


def _balance_influences(predicted: Floats, truth: Floats, weights: Floats) -> Floats:
    excess = predicted[0] - _balance(predicted, truth, weights)[:, None] * truth
    return np.asarray(excess * weights / (truth @ weights))


def _lorenz_terms(
    predicted: Floats, truth: Floats, weights: Floats
) -> Iterator[tuple[Floats, Floats, Floats]]:
    """For each member: each row's share of the outcomes, and the shares of the weight and of the
    outcomes that are predicted lower. Half of a tie counts.
    """
    amounts = truth * weights / (truth @ weights if truth.min() >= 0 else np.nan)
    for own in predicted[0]:
        ranks = np.unique(own, return_inverse=True)[1]
        sums = np.stack([np.bincount(ranks, each) for each in (weights / weights.sum(), amounts)])
        weight_below, amount_below = (sums.cumsum(axis=1) - sums / 2)[:, ranks]
        yield amounts, weight_below, amount_below


def _gini(predicted: Floats, truth: Floats, weights: Floats) -> Floats:
    terms = _lorenz_terms(predicted, truth, weights)
    return np.array([2 * amounts @ weight_below - 1 for amounts, weight_below, _ in terms])


def _gini_influences(predicted: Floats, truth: Floats, weights: Floats) -> Floats:
    found = []
    for amounts, weight_below, amount_below in _lorenz_terms(predicted, truth, weights):
        area = amounts @ weight_below
        found.append(
            amounts * (weight_below - area) + weights / weights.sum() * (1 - amount_below - area)
        )
    return np.asarray(2 * np.array(found))


def _class_squares(predicted: Floats, truth: Floats) -> Floats:
    observed = truth == np.arange(len(predicted))[:, None, None]
    return np.asarray(np.square(predicted - observed).sum(axis=0))


ORDINAL_SCORES = ("accuracy", "recall", "precision", "f1")


def ordinal(name: str) -> Formula:
    """Each prediction is read as the nearest observed class, the lower one on a tie."""

    def prepare(predicted: Floats, truth: Floats) -> Callable[[Floats], Floats]:
        classes, observed = np.unique(truth, return_inverse=True)
        picks = np.searchsorted((classes[:-1] + classes[1:]) / 2, predicted[0])

        def score(nearest: Ints, weights: Floats) -> float:
            sizes = np.bincount(observed, weights)
            right = np.bincount(observed, weights * (nearest == observed))
            recall = np.nanmean(right / sizes)
            precision = np.nansum(right / np.bincount(nearest, weights, sizes.size)) / sizes.size
            f1 = 2 * recall * precision / (recall + precision) if right.any() else 0.0
            scores = right.sum() / sizes.sum(), recall, precision, f1
            return float(scores[ORDINAL_SCORES.index(name)])

        return lambda weights: np.array([score(nearest, weights) for nearest in picks])

    return Formula(prepare)


MSE = mean_of(_squares)
CLASS_BRIER = mean_of(_class_squares)
NUMERIC_FORMULAS = {
    "r_squared": Formula.of(_r_squared, _r_squared_influences),
    "pearson": Formula.of(_pearson, _pearson_influences),
    "mse": MSE,
    "rmse": Formula.of(_rmse, _rmse_influences),
    "mae": mean_of(lambda p, y: np.abs(p[0] - y)),
    "max_error": Formula.of(lambda p, y, w: np.abs(p[0] - y).max(axis=1, where=w > 0, initial=0)),
    "poisson_deviance": deviance(1),
    "gamma_deviance": deviance(2),
    "balance": Formula.of(_balance, _balance_influences),
    "gini": Formula.of(_gini, _gini_influences),
}
