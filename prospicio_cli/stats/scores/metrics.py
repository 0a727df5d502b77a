"""Metrics by name, each with its direction.

A formula takes predictions (width, n_members, n_rows), the truth (n_rows,) and positive row
weights (n_rows,). It gives one value per member, NaN where the metric is not defined.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from prospicio_cli.errors import InputError
from prospicio_cli.settings.naming import option
from prospicio_cli.stats.arrays import Floats
from prospicio_cli.stats.base.losses import Loss, unit_deviance
from prospicio_cli.stats.base.responses import Response
from prospicio_cli.stats.scores.binary import SWEEP_METRICS
from prospicio_cli.stats.scores.thresholds import Ranking, Sweep, has_both_classes

MetricFormula = Callable[[Floats, Floats, Floats], Floats]

_ERRORS = {
    "mse",
    "rmse",
    "mae",
    "max_error",
    "poisson_deviance",
    "log_loss",
    "brier",
    "wis",
    "pofd",
    "far",
}


@dataclass(frozen=True)
class Metric:
    name: str
    formula: MetricFormula
    direction: int  # 1 if higher is better, -1 if lower is, 0 if neither.
    sign: int = 1  # -1 for the neg_ form of an error.

    def __call__(self, predicted: Floats, truth: Floats, weights: Floats) -> Floats:
        with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
            return self.sign * self.formula(predicted, truth, weights)


def metrics_for(response: Response) -> dict[str, Metric]:
    metrics = {
        name: Metric(name, formula, -1 if name in _ERRORS else 0 if name == "bias" else 1)
        for name, formula in _formulas(response).items()
    }
    return metrics | {
        f"neg_{name}": replace(metric, name=f"neg_{name}", direction=1, sign=-1)
        for name, metric in metrics.items()
        if name in _ERRORS
    }


def find_metric(name: str | None, response: Response) -> Metric:
    metrics = metrics_for(response)
    if name is not None and name not in metrics:
        raise InputError(
            f"{option('metric')} {name!r} is not a metric for the response {response.name}.",
            fix=f"Choose from {', '.join(metrics)}.",
        )
    return metrics[name or response.default_metric]


def _formulas(response: Response) -> dict[str, MetricFormula]:
    if response.is_log_density:
        return {"elpd": lambda p, y, w: _mean(p[0], w)}
    if response.is_quantile:
        return {"wis": lambda p, y, w: 2 * _mean_loss(response.loss)(p, y, w)}
    if response.is_multiclass:
        return {
            "accuracy": lambda p, y, w: _mean(1.0 * (p.argmax(axis=0) == y), w),
            "log_loss": _mean_loss(response.loss),
            "brier": _class_brier,
        }
    numeric: dict[str, MetricFormula] = {
        "r_squared": _r_squared,
        "pearson": _pearson,
        "mse": _mse,
        "rmse": lambda p, y, w: np.sqrt(_mse(p, y, w)),
        "mae": lambda p, y, w: _mean(np.abs(p[0] - y), w),
        "max_error": lambda p, y, w: np.abs(p[0] - y).max(axis=1),
        "poisson_deviance": _poisson_deviance,
    }
    if response.is_binary:
        swept = {name: _swept(read) for name, read in SWEEP_METRICS.items()}
        return swept | {"log_loss": _mean_loss(response.loss), "brier": _mse} | numeric
    return numeric | {f"ordinal_{name}": _ordinal(name) for name in _ORDINAL}


def mean_of_defined(values: Floats, axis: int) -> Floats:
    with np.errstate(invalid="ignore"):
        mean: Floats = np.nansum(values, axis=axis) / (~np.isnan(values)).sum(axis=axis)
    return mean


def _mean(values: Floats, weights: Floats) -> Floats:
    mean: Floats = (values * weights).sum(axis=-1) / weights.sum()
    return mean


def _mean_loss(loss: Loss) -> MetricFormula:
    return lambda predicted, truth, weights: _mean(loss.pointwise(predicted, truth), weights)


def _swept(read: Callable[[Sweep], Floats]) -> MetricFormula:
    def formula(predicted: Floats, truth: Floats, weights: Floats) -> Floats:
        if not has_both_classes(truth, weights):
            return np.full(predicted.shape[1], np.nan)
        return read(Ranking(predicted[0]).sweep(truth, weights))

    return formula


def _mse(predicted: Floats, truth: Floats, weights: Floats) -> Floats:
    return _mean(np.square(predicted[0] - truth), weights)


def _class_brier(predicted: Floats, truth: Floats, weights: Floats) -> Floats:
    observed = truth == np.arange(len(predicted))[:, None, None]
    return _mean(np.square(predicted - observed).sum(axis=0), weights)


def _centred(values: Floats, weights: Floats) -> Floats:
    """Exactly zero for a constant, whose mean would otherwise leave rounding error behind."""
    shifted = values - values[..., :1]
    return shifted - _mean(shifted, weights)[..., None]


def _r_squared(predicted: Floats, truth: Floats, weights: Floats) -> Floats:
    variance = _mean(np.square(_centred(truth, weights)), weights)
    return 1 - _mse(predicted, truth, weights) / (variance or np.nan)


def _pearson(predicted: Floats, truth: Floats, weights: Floats) -> Floats:
    p, y = _centred(predicted[0], weights), _centred(truth, weights)
    return _mean(p * y, weights) / np.sqrt(_mean(p * p, weights)) / np.sqrt(_mean(y * y, weights))


def _poisson_deviance(predicted: Floats, truth: Floats, weights: Floats) -> Floats:
    # An impossible mean is infinitely bad. As NaN, its fold would be dropped from the score.
    deviance = np.where(predicted[0] < 0, np.inf, unit_deviance(predicted[0], truth))
    return _mean(np.where(truth < 0, np.nan, deviance), weights)


_ORDINAL = ("accuracy", "recall", "precision", "f1")


def _ordinal(name: str) -> MetricFormula:
    """Each prediction is read as the nearest observed class, the lower one on a tie."""

    def formula(predicted: Floats, truth: Floats, weights: Floats) -> Floats:
        classes, observed = np.unique(truth, return_inverse=True)
        sizes = np.bincount(observed, weights)
        values = []
        for nearest in np.searchsorted((classes[:-1] + classes[1:]) / 2, predicted[0]):
            right = np.bincount(observed, weights * (nearest == observed))
            recall = np.mean(right / sizes)
            precision = np.nansum(right / np.bincount(nearest, weights, sizes.size)) / sizes.size
            f1 = 2 * recall * precision / (recall + precision) if right.any() else 0.0
            values.append((right.sum() / sizes.sum(), recall, precision, f1)[_ORDINAL.index(name)])
        return np.array(values)

    return formula
