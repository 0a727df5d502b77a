"""Optimal stacking weights, with their proof."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from prospicio_cli.errors import UntrustedError
from prospicio_cli.stats.arrays import Bools, Floats
from prospicio_cli.stats.losses import DENSITY_FLOOR
from prospicio_cli.stats.objective import Objective
from prospicio_cli.stats.predictions import Predictions
from prospicio_cli.stats.solver import Solution, Task, solve
from prospicio_cli.stats.twins import twin_sets

GAP_TOLERANCE = 1e-8
# Each member taken out costs a refit, so only the heaviest are tried.
MOST_REMOVALS = 50
BATCH = 12


@dataclass(frozen=True, kw_only=True, eq=False)
class Stacked:
    weights: Floats  # (n_members,)
    gap: float  # In the units of the loss.
    solution: Solution


class Stacker:
    """Fits weights for one set of eligible members, on any part of the admitted entries."""

    def __init__(self, data: Predictions, admitted: Bools, eligible: Bools, max_steps: int) -> None:
        self.data = data
        self.max_steps = max_steps
        # One column for each set of twins, in the order of their names, so that the order of
        # the input's columns cannot matter even where the optimum is not unique.
        self.sets = twin_sets(data, admitted, np.flatnonzero(eligible).tolist())
        self.objective = Objective(data, np.array([twins[0] for twins in self.sets]))

    def fit(self, masks: Sequence[Bools]) -> list[Stacked]:
        """The optimum for each mask.

        No fit starts from another's answer: where the optimum is not unique, that would carry
        held-out targets into the weights.
        """
        aim = 1e-10 if self.objective.is_large else 1e-13
        tasks = [Task(mask=mask, aim=aim) for mask in masks]
        solutions = solve(self.objective, tasks, self.max_steps)
        return [self._proven(*pair) for pair in zip(solutions, masks, strict=True)]

    def removal_costs(self, fitted: Stacked, mask: Bools) -> Floats:
        """How much the loss rises when each member is taken out and the rest are refitted."""
        best = fitted.solution
        costs = np.where(fitted.weights > 0, np.nan, 0.0)
        columns = []
        for column in np.argsort(-best.weights, kind="stable"):
            if len(self.sets[column]) > 1:
                costs[self.sets[column]] = 0
            elif best.weights[column] > 0 and len(self.sets) > 1:
                columns.append(int(column))
        tasks = [Task(mask=mask, aim=1e-6, banned=c, start=best) for c in columns[:MOST_REMOVALS]]
        for first in range(0, len(tasks), BATCH):
            batch = tasks[first : first + BATCH]
            solutions = solve(self.objective, batch, self.max_steps)
            for column, solution in zip(columns[first:], solutions, strict=False):
                if solution.slopes[column] < -np.sqrt(1 / DENSITY_FLOOR):
                    cost = self._cost_in_log_space(fitted, mask, self.sets[column][0])
                else:
                    cost = self._in_loss_units(solution.loss - best.loss)
                costs[self.sets[column]] = max(cost, 0.0)
        return costs

    def _cost_in_log_space(self, fitted: Stacked, mask: Bools, member: int) -> float:
        """For a member without which some density is below what the shared design can hold."""
        others = np.zeros(fitted.weights.size, dtype=bool)
        others[self.objective.members] = True
        lpd = self.data.values[0]
        counts = self.data.weigh(mask[0])
        highest = lpd.max(axis=0, where=others[:, None], initial=-np.inf)
        others[member] = False
        drop = (highest - lpd.max(axis=0, where=others[:, None], initial=-np.inf))[counts > 0]
        (refit,) = Stacker(self.data, mask, others, self.max_steps).fit([mask])
        offset = float(np.average(drop, weights=counts[counts > 0]))
        return refit.solution.loss - fitted.solution.loss + offset

    def _in_loss_units(self, amount: float) -> float:
        for _ in range(self.objective.loss.degree):
            amount *= self.objective.unit
        return amount

    def _equal_weight_scale(self, solution: Solution, mask: Bools) -> float:
        sizes = np.array([len(twins) for twins in self.sets])
        heaviest = np.arange(sizes.size) == solution.weights.argmax()
        trials = np.stack([sizes / sizes.sum(), heaviest])
        equal, alone = self.objective.evaluate(trials, [mask, mask])[0]
        # Where equal weights fit perfectly, their loss is zero and the gap is all rounding.
        rounding = 1e-6 * alone if self.objective.loss.degree == 2 else 1e-6
        return float(max(equal, rounding))

    def _proven(self, solution: Solution, mask: Bools) -> Stacked:
        scale = 1.0
        if self.objective.loss.degree:
            scale = solution.loss  # At most the equal-weight loss, and known without a pass.
            if solution.gap > GAP_TOLERANCE * scale:
                scale = self._equal_weight_scale(solution, mask)
        gap = self._in_loss_units(solution.gap)
        if not solution.gap <= GAP_TOLERANCE * scale:
            raise UntrustedError(
                f"The solver did not reach the optimum: its optimality gap is {gap:.3g}, and "
                f"{self._in_loss_units(GAP_TOLERANCE * scale):.3g} is allowed.",
                fix="Raise --max-steps, or --drop members whose predictions are on another scale.",
            )
        weights = np.zeros(len(self.data.members))
        for twins, weight in zip(self.sets, solution.weights, strict=True):
            weights[twins] = weight / len(twins)
        return Stacked(weights=weights, gap=gap, solution=solution)
