"""Weights on the simplex that provably minimise the loss."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from prospicio_cli.ensemble.model.bagging import BaggableMethod
from prospicio_cli.ensemble.model.combiner import Mixture
from prospicio_cli.ensemble.model.method import Fitted, Problem
from prospicio_cli.stats.arrays import Counts
from prospicio_cli.stats.base.responses import Response
from prospicio_cli.stats.solvers.quantile_stacking import stacker_for
from prospicio_cli.stats.solvers.stacking import TwinStacker


class Stack(BaggableMethod):
    name = "stack"
    options = frozenset({"penalty", "max_steps", "bag", "discount"})

    def fit_counts(self, problem: Problem, samples: Sequence[Counts]) -> list[Fitted]:
        stacker, penalty = problem.shared(_stacker), problem.options.penalty or 0
        # With stand-ins for absent members, or a factor to follow, this is only a like problem.
        is_exact = problem.data.absent is None and not problem.options.balance
        # Under a penalty or a discount, the loss could even fall without a member.
        has_costs = is_exact and not penalty and not problem.options.discount
        return [
            Fitted(
                combiner=Mixture(problem.named(stacked.weights)),
                gap=stacked.gap if is_exact else None,
                removal_costs=partial(stacker.removal_costs, stacked, sample)
                if has_costs
                else None,
            )
            for stacked, sample in zip(stacker.fit(samples, penalty), samples, strict=True)
        ]

    def weights_remark(self, response: Response, state: dict[str, Any] | None) -> str | None:
        if response.loss.is_convex:
            return None
        return "This loss is not convex: these are the best weights that several searches found."


def _stacker(problem: Problem) -> TwinStacker:
    admitted = problem.scorer.cells.whole.admitted
    return stacker_for(problem.data, admitted, problem.eligible, problem.options.max_steps)
