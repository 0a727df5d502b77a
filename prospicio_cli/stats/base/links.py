"""The scales on which a regression on the members works, each with its loss there."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial

import numpy as np

from prospicio_cli.stats.arrays import Floats
from prospicio_cli.stats.base.losses import (
    MEAN_FLOOR,
    PROBABILITY_CLIP,
    relative_densities,
    unit_deviance,
)


@dataclass(frozen=True)
class Link:
    forward: Callable[[Floats], Floats]
    inverse: Callable[[Floats], Floats]
    # The loss, its slope and its curvature at a linear predictor, given the truth.
    curve: Callable[[Floats, Floats], tuple[Floats, Floats, Floats]]
    scale: str | None = None  # What the members are turned into, in words.


def _logit(probability: Floats) -> Floats:
    clipped = probability.clip(PROBABILITY_CLIP, 1 - PROBABILITY_CLIP)
    odds: Floats = clipped / (1 - clipped)
    return np.log(odds)


def _logistic(score: Floats) -> Floats:
    return np.exp(-np.logaddexp(0, -score))


def _logistic_curve(score: Floats, truth: Floats) -> tuple[Floats, Floats, Floats]:
    mean = _logistic(score)
    return np.logaddexp(0, (1 - 2 * truth) * score), mean - truth, mean * (1 - mean)


def _exp(score: Floats) -> Floats:
    bounded: Floats = score.clip(-300, 300)
    return np.exp(bounded)


def _deviance_curve(power: float, score: Floats, truth: Floats) -> tuple[Floats, Floats, Floats]:
    mean = _exp(score)
    scale = 2 * mean ** (1 - power)
    curvature = scale * ((2 - power) * mean + (power - 1) * truth)
    return unit_deviance(mean, truth, power), scale * (mean - truth), curvature


@cache
def log_link(power: float) -> Link:
    """Under the deviance of this power."""
    return Link(
        lambda mean: np.log(mean.clip(min=MEAN_FLOOR)),
        _exp,
        partial(_deviance_curve, power),
        "log means",
    )


def _squared_curve(score: Floats, truth: Floats) -> tuple[Floats, Floats, Floats]:
    return np.square(score - truth), 2 * (score - truth), np.full_like(score, 2)


def _softmax(scores: Floats) -> Floats:
    shares, _ = relative_densities(scores)
    probabilities: Floats = shares / shares.sum(axis=0)
    return probabilities


def _softmax_curve(scores: Floats, truth: Floats) -> tuple[Floats, Floats, Floats]:
    observed, mean = truth == np.arange(len(scores))[:, None], _softmax(scores)
    return observed * (np.logaddexp.reduce(scores, axis=0) - scores), mean - observed, mean


IDENTITY = Link(lambda value: value, lambda score: score, _squared_curve)
LOGIT = Link(_logit, _logistic, _logistic_curve, "logits")
SOFTMAX = Link(lambda p: np.log(p.clip(min=PROBABILITY_CLIP)), _softmax, _softmax_curve)
