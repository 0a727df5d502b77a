"""Weights in proportion to the members' scores, or to their places by score."""

from collections.abc import Sequence

import numpy as np

from prospicio_cli.ensemble.model.combiner import Mixture, equal_weights
from prospicio_cli.ensemble.model.method import Fitted, Method, Problem
from prospicio_cli.settings.naming import option
from prospicio_cli.stats.arrays import Floats
from prospicio_cli.stats.scores.cells import FittingRows


class Weighted(Method):
    name = "weighted"
    options = frozenset({"decay", "discount"})
    ranks_members = True

    def fit(self, problem: Problem, sides: Sequence[FittingRows]) -> list[Fitted]:
        return [_by_score(problem, side) for side in sides]


def _by_score(problem: Problem, side: FittingRows) -> Fitted:
    metric = problem.scorer.metric
    scores = np.where(
        problem.eligible, problem.scorer.scores(side, problem.options.discount), np.nan
    )
    weights = score_weights(scores, metric.direction, problem.options.decay)
    if weights is not None:
        return Fitted(combiner=Mixture(problem.named(weights)))
    warning = f"No member has a positive {metric.name}{problem.where}, so the weights are equal."
    if metric.sign < 0:
        warning += (
            f" Use {option('metric', metric.name.removeprefix('neg_'))} to weigh by 1 / error."
        )
    return Fitted(combiner=Mixture(equal_weights(problem.members)), warnings=(warning,))


def score_weights(scores: Floats, direction: int, decay: float | None) -> Floats | None:
    """Weights from scores, or None if no member earns any."""
    with np.errstate(divide="ignore", over="ignore"):
        merit = scores if direction > 0 else 1 / np.abs(scores)
    earning = merit > 0
    if not earning.any():
        return None
    weights = np.zeros(scores.size)
    if decay is not None:
        weights[earning] = _by_place(merit[earning], decay)
    elif np.isposinf(merit).any():
        weights[np.isposinf(merit)] = 1
    else:
        weights[earning] = merit[earning]
    shares: Floats = weights / weights.sum()
    return shares


def _by_place(merit: Floats, decay: float) -> Floats:
    order = np.argsort(-merit)
    tied = np.isclose(merit[order][1:], merit[order][:-1], rtol=1e-12, atol=0)
    level = np.append(0, np.cumsum(~tied))
    # Counting down from 1 is in proportion to decay**K down to decay, and cannot overflow.
    place_weights = decay ** -np.arange(merit.size, dtype=np.float64)
    weights = np.empty(merit.size)
    weights[order] = (np.bincount(level, place_weights) / np.bincount(level))[level]
    return weights
