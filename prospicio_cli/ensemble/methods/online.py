"""Weights that follow the members' recent regrets, fold by fold."""

from collections.abc import Sequence
from typing import Any

from prospicio_cli.ensemble.model.combiner import Mixture
from prospicio_cli.ensemble.model.method import Fitted, Method, Problem
from prospicio_cli.stats.base.responses import Response
from prospicio_cli.stats.scores.cells import FittingRows
from prospicio_cli.stats.solvers.mlpol import Mlpol


class Online(Method):
    name = "online"
    heeds_absence = needs_time = True
    oldest_format = 2

    def fit(self, problem: Problem, sides: Sequence[FittingRows]) -> list[Fitted]:
        rule = problem.lasting(_rule)
        weights = (rule.weights(problem.data, side.admitted) for side in sides)
        return [Fitted(combiner=Mixture(problem.named(own))) for own in weights]

    def weights_remark(self, response: Response, state: dict[str, Any] | None) -> str:
        return "These are the weights for the next time fold."


def _rule(problem: Problem) -> Mlpol:
    return Mlpol(problem.eligible, problem.options.gap or 0)
