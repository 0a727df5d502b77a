"""Metrics by name, each with its direction."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from prospicio_cli.errors import InputError, listed
from prospicio_cli.settings.naming import option
from prospicio_cli.stats.arrays import Floats
from prospicio_cli.stats.base.responses import Response
from prospicio_cli.stats.scores.binary import CUT_RULES, SWEEP_METRICS, SWEEP_SLOPES
from prospicio_cli.stats.scores.formulas import (
    CLASS_BRIER,
    MSE,
    NUMERIC_FORMULAS,
    ORDINAL_SCORES,
    Formula,
    deviance,
    mean_of,
    ordinal,
    over_classes,
    swept,
)

RELATIVE_WIS = "relative_wis"
_MORE_FOR_QUANTILES = ("coverage_50 and the like", f"and in `score`, {RELATIVE_WIS}")
_ERRORS = {
    "mse",
    "rmse",
    "mae",
    "max_error",
    "poisson_deviance",
    "gamma_deviance",
    "tweedie_deviance",
    "log_loss",
    "brier",
    "wis",
    "pofd",
    "far",
}


@dataclass(frozen=True)
class Metric:
    name: str
    formula: Formula
    direction: int  # 1 if higher is better, -1 if lower is, 0 if neither.
    cut: str | None = None  # The rule that chooses where it is read, if any.
    sign: int = 1  # -1 for the neg_ form of an error.
    ideal: float = 1.0  # Of a metric with no direction.
    is_relative: bool = False  # If so, it is set against every other member's on shared rows.

    def __call__(self, predicted: Floats, truth: Floats, weights: Floats) -> Floats:
        """One value for each member: see `formulas` for the shapes."""
        with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
            return self.sign * self.formula.prepare(predicted, truth)(weights)

    def merit(self, value: float) -> float:
        """Higher for a better value."""
        if np.isnan(value):
            return -np.inf
        return self.direction * value if self.direction else -abs(value - self.ideal)


def metrics_for(response: Response) -> dict[str, Metric]:
    metrics = {
        name: Metric(
            name,
            formula,
            -1 if name in _ERRORS else 0 if name in ("bias", "balance") else 1,
            CUT_RULES.get(name) if response.is_binary else None,
        )
        for name, formula in _formulas(response).items()
    }
    return metrics | {
        f"neg_{name}": replace(metric, name=f"neg_{name}", direction=1, sign=-1)
        for name, metric in metrics.items()
        if name in _ERRORS
    }


def find_metric(name: str | None, response: Response) -> Metric:
    metrics = metrics_for(response)
    if response.is_quantile and (found := re.fullmatch(r"coverage_(\d\d?(\.\d+)?)", name or "")):
        return _coverage(found[0], float(found[1]) / 100, response.parameters)
    if name is not None and name not in metrics:
        if name == "tweedie_deviance" and response.form == "amount":
            raise InputError(
                f"{option('metric', name)} needs a power.", fix=f"Give it with {option('power')}."
            )
        raise InputError(
            f"{option('metric')} {name!r} is not a metric for the response {response.name}.",
            fix="Choose from "
            f"{', '.join([*metrics, *_MORE_FOR_QUANTILES * response.is_quantile])}.",
        )
    return metrics[name or response.default_metric]


def _coverage(name: str, share: float, levels: Sequence[float]) -> Metric:
    """Of the central interval, with its bounds."""
    ends = [round((1 + side * share) / 2, 7) for side in (-1, 1)]
    if not set(ends) <= set(levels):
        raise InputError(
            f"{option('metric', name)} needs the levels {ends[0]:g} and {ends[1]:g}, and there are "
            f"{listed(levels, 30)}.",
            fix="Choose a coverage that the levels give.",
        )
    low, high = map(levels.index, ends)
    return Metric(
        name, mean_of(lambda p, y: 1.0 * ((p[low] <= y) & (y <= p[high]))), 0, ideal=share
    )


def _formulas(response: Response) -> dict[str, Formula]:
    if response.is_log_density:
        return {"elpd": mean_of(lambda p, y: p[0])}
    if response.is_quantile:
        return {"wis": mean_of(lambda p, y: 2 * response.loss.pointwise(p, y))}
    if not response.has_classes:
        own = {"tweedie_deviance": deviance(response.power)} if response.power else {}
        return (
            NUMERIC_FORMULAS | own | {f"ordinal_{name}": ordinal(name) for name in ORDINAL_SCORES}
        )
    log_loss = mean_of(response.loss.pointwise)
    sweeps = {name: swept(read, SWEEP_SLOPES.get(name)) for name, read in SWEEP_METRICS.items()}
    if response.is_binary:
        return (
            sweeps
            | {
                "log_loss": log_loss,
                "brier": MSE,
                "accuracy_at_half": mean_of(lambda p, y: 1.0 * ((p[0] >= 0.5) == y)),
            }
            | NUMERIC_FORMULAS
        )
    return {
        "accuracy": mean_of(lambda p, y: 1.0 * (p.argmax(axis=0) == y)),
        "log_loss": log_loss,
        "brier": CLASS_BRIER,
        "roc_auc": over_classes(sweeps["roc_auc"]),
    }


def mean_of_defined(values: Floats, axis: int) -> Floats:
    with np.errstate(invalid="ignore"):
        mean: Floats = np.nansum(values, axis=axis) / (~np.isnan(values)).sum(axis=axis)
    return mean
