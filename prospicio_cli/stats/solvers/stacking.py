"""Optimal stacking weights, with their proof."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np

from prospicio_cli.errors import UntrustedError
from prospicio_cli.settings.naming import option
from prospicio_cli.stats.arrays import Bools, Counts, Floats
from prospicio_cli.stats.base.losses import DENSITY_FLOOR
from prospicio_cli.stats.base.predictions import Predictions
from prospicio_cli.stats.base.twins import twin_sets
from prospicio_cli.stats.parallel import slices
from prospicio_cli.stats.solvers.newton import Goal, Solution, solve
from prospicio_cli.stats.solvers.objective import Objective

GAP_TOLERANCE = 1e-8
# Each member taken out costs a refit, so only the heaviest are tried.
MOST_REMOVALS = 30
# Problems that share a pass over the data.
BATCH = 12
_STARTS_AT_MEMBERS = 4  # Where the loss is not convex.


@dataclass(frozen=True, kw_only=True, eq=False)
class Stacked:
    weights: Floats  # (n_members,)
    gap: float | None  # In the units of the loss. None if nothing is proven.
    solution: Solution | None = None


def require_proof(gap: float, scale: float) -> None:
    if not gap <= GAP_TOLERANCE * scale:
        raise UntrustedError(
            f"The solver did not reach the optimum: its optimality gap is {gap / scale:.3g} of "
            f"the loss's scale, and {GAP_TOLERANCE:g} is allowed.",
            fix=f"Raise {option('max_steps')}, or {option('drop')} members whose predictions are "
            "on another scale.",
        )


class TwinStacker(ABC):
    """Fits weights for one set of eligible members, on any part of the admitted entries.

    It works with one column for each set of twins, in the order of their names, so that the
    order of the input's columns cannot matter even where the optimum is not unique.
    """

    def __init__(self, data: Predictions, admitted: Bools, eligible: Bools) -> None:
        self.data = data
        self.sets = twin_sets(data, admitted, np.flatnonzero(eligible).tolist())
        self.leaders = np.array([twins[0] for twins in self.sets])
        self.sizes = np.array([float(len(twins)) for twins in self.sets])

    @abstractmethod
    def fit(self, masks: Sequence[Counts], penalty: float) -> list[Stacked]:
        """The optimum for each mask.

        No fit starts from another's answer: where the optimum is not unique, that would carry
        held-out targets into the weights.
        """

    @abstractmethod
    def _costs_without(self, columns: list[int], fitted: Stacked, mask: Counts) -> list[float]: ...

    def removal_costs(self, fitted: Stacked, mask: Counts) -> Floats:
        """How much the loss rises when each member is taken out and the rest are refitted."""
        weights = fitted.weights[self.leaders]
        alone = (weights > 0) & (self.sizes == 1)
        columns = [c for c in np.argsort(-weights, kind="stable").tolist() if alone[c]]
        columns = columns[: MOST_REMOVALS if len(self.sets) > 1 else 0]
        costs = np.zeros(fitted.weights.size)
        costs[self.leaders[alone]] = np.nan
        costs[self.leaders[columns]] = np.maximum(self._costs_without(columns, fitted, mask), 0)
        return costs

    def shared(self, column_weights: Floats) -> Floats:
        weights = np.zeros(len(self.data.members))
        for twins, weight in zip(self.sets, column_weights, strict=True):
            weights[twins] = weight / len(twins)
        return weights


class SmoothStacker(TwinStacker):
    def __init__(self, data: Predictions, admitted: Bools, eligible: Bools, max_steps: int) -> None:
        super().__init__(data, admitted, eligible)
        self.max_steps = max_steps
        self.objective = Objective(data, self.leaders)
        self._equal = self.sizes / self.sizes.sum()

    def fit(self, masks: Sequence[Counts], penalty: float) -> list[Stacked]:
        aim = GAP_TOLERANCE / 2 if self.objective.is_large else 1e-13
        goals = [Goal(mask=mask, aim=aim, pull=self._pull(mask, penalty)) for mask in masks]
        fits = []
        for solution, mask in zip(self._solve(goals), masks, strict=True):
            require_proof(solution.gap, self._scale(solution, mask))
            gap = self._in_loss_units(solution.gap) if self.objective.loss.is_convex else None
            fits.append(Stacked(weights=self.shared(solution.weights), gap=gap, solution=solution))
        return fits

    def _solve(self, goals: Sequence[Goal]) -> list[Solution]:
        found = self._descend(goals)
        if self.objective.loss.is_convex:
            return found
        # There may be several valleys. Starting at the best member ensures an end no higher.
        starts = [self._at_best_members(goal) for goal in goals]
        others = iter(self._descend([goal for own in starts for goal in own]))
        return [
            min(
                [first, *islice(others, len(own))],
                key=lambda one: one.loss * (1 + 1e-12 * (one.gap > first.gap)),
            )
            for first, own in zip(found, starts, strict=True)
        ]

    def _descend(self, goals: Sequence[Goal]) -> list[Solution]:
        batches = (goals[some] for some in slices(len(goals), BATCH))
        return [one for batch in batches for one in solve(self.objective, batch, self.max_steps)]

    def _at_best_members(self, goal: Goal) -> list[Goal]:
        losses = self.objective.alone(goal.mask)
        best = [
            column for column in np.argsort(losses, kind="stable").tolist() if column != goal.banned
        ]
        corners = np.eye(losses.size)[best[: _STARTS_AT_MEMBERS if goal.banned is None else 1]]
        starts = (Solution(weights=own, loss=np.inf, slopes=0 * own, gap=np.inf) for own in corners)
        return [replace(goal, start=start, only_descends=True) for start in starts]

    def _pull(self, mask: Counts, penalty: float) -> tuple[Floats, Floats] | None:
        if not penalty:
            return None
        if self.objective.loss.degree:
            penalty *= float(self.objective.evaluate(self._equal[None], [mask])[0][0])
        return penalty / self.sizes, self._equal

    def _costs_without(self, columns: list[int], fitted: Stacked, mask: Counts) -> list[float]:
        best = fitted.solution
        assert best is not None
        goals = [
            Goal(mask=mask, aim=1e-7, enough=2e-7, banned=column, start=best) for column in columns
        ]
        return [
            self._cost_in_log_space(best, mask, self.leaders[column])
            if solution.slopes[column] < -np.sqrt(1 / DENSITY_FLOOR)
            and self.data.response.is_log_density
            else self._in_loss_units(solution.loss - best.loss)
            for column, solution in zip(columns, self._solve(goals), strict=True)
        ]

    def _cost_in_log_space(self, best: Solution, mask: Counts, member: int) -> float:
        """For a member without which some density is below what the shared design can hold."""
        others, counted = np.zeros(len(self.data.members), dtype=bool), mask > 0
        others[self.leaders] = True
        highest = self.data.values.max(axis=1, where=others[:, None], initial=-np.inf)[counted]
        others[member] = False
        drop = (
            highest - self.data.values.max(axis=1, where=others[:, None], initial=-np.inf)[counted]
        )
        objective = Objective(self.data, np.flatnonzero(others))
        (refit,) = solve(objective, [Goal(mask=mask, aim=1e-5)], self.max_steps)
        return (
            refit.loss - best.loss + float(np.average(drop, weights=self.data.weigh(mask)[counted]))
        )

    def _in_loss_units(self, amount: float) -> float:
        root = float(self.objective.unit ** (self.objective.loss.degree / 2))
        return amount * root * root  # In two steps, lest the unit alone overflow.

    def _scale(self, solution: Solution, mask: Counts) -> float:
        """What the gap is measured against: the equal-weight loss, if the loss has units."""
        if not self.objective.loss.degree:
            return 1.0
        if solution.gap <= GAP_TOLERANCE * solution.loss:
            return solution.loss  # At most the equal-weight loss, and known without a pass.
        heaviest = np.arange(self.sizes.size) == solution.weights.argmax()
        equal, alone = self.objective.evaluate(np.stack([self._equal, heaviest]), [mask, mask])[0]
        # Where equal weights fit perfectly, their loss is zero and the gap is all rounding.
        return float(max(equal, 1e-6 * alone if self.objective.loss.degree == 2 else 1e-6))
