"""A regression on the members, on the scale of the response's link."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from prospicio_cli.ensemble.model.bagging import BaggableMethod
from prospicio_cli.ensemble.model.combiner import (
    Combiner,
    MemberPredictions,
    Mixture,
    Stored,
    equal_weights,
)
from prospicio_cli.ensemble.model.losses import fitted_losses
from prospicio_cli.ensemble.model.method import Fitted, Problem
from prospicio_cli.stats.arrays import Counts, Floats
from prospicio_cli.stats.base.mixtures import weighted_sum
from prospicio_cli.stats.base.responses import Response
from prospicio_cli.stats.solvers.regression import fit_linear


class Linear(BaggableMethod):
    name = "linear"
    options = frozenset({"penalty", "bag", "discount"})
    can_rescale = False
    subtracts = True

    def suits(self, response: Response) -> bool:
        return response.link is not None

    def fit_counts(self, problem: Problem, samples: Sequence[Counts]) -> list[Fitted]:
        return [Fitted(combiner=_regression(problem, sample)) for sample in samples]

    def restore(self, stored: Stored) -> Combiner:
        return Regression(stored.weights, stored.intercept or 0.0)

    def weights_remark(self, response: Response, state: dict[str, Any] | None) -> str:
        scale = f" on {response.link.scale}" if response.link and response.link.scale else ""
        return f"This is a regression{scale}: coefficients are not shares."


class Regression(Combiner):
    def __init__(self, coefficients: dict[str, float], intercept: float) -> None:
        super().__init__(coefficients)
        self._intercept = intercept
        # With every coefficient 0, the members still say which rows are predicted.
        self.used = self.used or tuple(coefficients)

    def combine(self, new: MemberPredictions) -> Floats:
        link = new.response.link
        assert link is not None
        terms = weighted_sum(link.forward(new.of(self.used)), self.row_weights)
        with np.errstate(invalid="ignore"):  # A gap stays one.
            return link.inverse(self._intercept + terms)

    def stored(self) -> Stored:
        return Stored(weights=self.weights, intercept=self._intercept)


def _regression(problem: Problem, mask: Counts) -> Regression:
    data, ridge = problem.data, problem.options.penalty or 0.0
    if ridge and data.response.loss.degree:  # The penalty then needs the loss's units.
        ridge *= float(fitted_losses(data, Mixture(equal_weights(problem.members)), mask).means[0])
    coefficients = fit_linear(data, mask, problem.eligible, ridge)
    return Regression(problem.named(coefficients[:-1]), float(coefficients[-1]))
