"""Newton's method on the simplex, for every smooth loss.

Each search is a generator that yields the weights it wants evaluated. `solve` runs several in
step, so that they share each pass over the data.
"""

from collections.abc import Generator, Sequence
from dataclasses import dataclass, replace
from typing import cast

import numpy as np

from prospicio_cli.stats.arrays import Bools, Counts, Floats, Ints
from prospicio_cli.stats.base.losses import SquaredError
from prospicio_cli.stats.parallel import ordered_map
from prospicio_cli.stats.solvers.objective import Objective
from prospicio_cli.stats.solvers.quadratic import minimise_on_simplex

MAX_STEPS = 200
# With more members than this, a step considers only those in use and the most promising others.
_WORKING_SET = 48
_SOLVED_APART = 200  # Members.
# A slope this steep means that some row's blend is all but zero.
_CLIFF = 1e3


@dataclass(frozen=True, eq=False)
class Curvature:
    columns: Ints
    hessian: Floats


@dataclass(frozen=True, kw_only=True, eq=False)
class Goal:
    mask: Counts  # (n_variables, n_rows): the entries to fit.
    aim: float  # Stop at this optimality gap; relative to the loss, if that has units.
    # Adds sum(strength * (weights - centre)**2) to the loss, given as (strength, centre).
    pull: tuple[Floats, Floats] | None = None
    enough: float = 0.0  # Or once a step promises less than this, on the same scale.
    banned: int | None = None  # A member that must get no weight.
    start: "Solution | None" = None
    only_descends: bool = False  # If so, it never ends above its start.


@dataclass(frozen=True, kw_only=True, eq=False)
class Solution:
    weights: Floats
    loss: float
    # The gradient less its weighted mean: the slope toward each member.
    slopes: Floats
    # g.w - min(g) over the allowed members. If the loss is convex, no weights gain more.
    gap: float
    curvature: Curvature | None = None


_Search = Generator[Floats, Solution, Solution]


def solve(objective: Objective, goals: Sequence[Goal], max_steps: int) -> list[Solution]:
    """Minimise the objective for each goal. The caller judges the gaps that come back."""
    sample = objective.sample()
    if sample is not None and not any(goal.start for goal in goals):
        rough = _run(sample, [replace(goal, enough=1e-5) for goal in goals], max_steps)
        goals = [
            replace(goal, start=replace(start, curvature=_curvature(sample, goal, start)))
            for goal, start in zip(goals, rough, strict=True)
        ]
    return _run(objective, goals, max_steps)


def _run(objective: Objective, goals: Sequence[Goal], max_steps: int) -> list[Solution]:
    searches = [_search(objective, goal, max_steps) for goal in goals]

    def advance(turn: tuple[int, Solution | None]) -> Floats | Solution:
        index, point = turn
        try:
            return next(searches[index]) if point is None else searches[index].send(point)
        except StopIteration as finished:
            return cast(Solution, finished.value)

    # With many members the time goes into each search's own systems, and not into the passes.
    each = ordered_map if objective.members.size > _SOLVED_APART else map
    turns: dict[int, Solution | None] = dict.fromkeys(range(len(goals)))
    solutions: dict[int, Solution] = {}
    while True:
        answers = dict(zip(turns, each(advance, list(turns.items())), strict=True))
        solutions |= {index: one for index, one in answers.items() if isinstance(one, Solution)}
        wanted = {index: one for index, one in answers.items() if not isinstance(one, Solution)}
        if not wanted:
            return [solutions[index] for index in range(len(goals))]
        masks = [goals[index].mask for index in wanted]
        found = zip(
            wanted, *objective.evaluate(np.stack(list(wanted.values())), masks), strict=True
        )
        turns = {index: _point(goals[index], wanted[index], *rest) for index, *rest in found}


def _point(goal: Goal, weights: Floats, loss: float, gradient: Floats) -> Solution:
    if (pull := goal.pull) is not None:
        loss += float(pull[0] @ np.square(weights - pull[1]))
        gradient += 2 * pull[0] * (weights - pull[1])
    slopes = gradient - gradient @ weights
    gap = max(0.0, -float(slopes[_allowed(goal, weights.size)].min()))
    return Solution(weights=weights, loss=float(loss), slopes=slopes, gap=gap)


def _allowed(goal: Goal, n_members: int) -> Bools:
    allowed = np.ones(n_members, dtype=bool)
    if goal.banned is not None:
        allowed[goal.banned] = False
    return allowed


def _search(objective: Objective, goal: Goal, max_steps: int) -> _Search:
    point = yield from _first_point(objective, goal)
    model = goal.start.curvature if goal.start and objective.is_large else None
    stalls = 0
    for _ in range(max_steps):
        if point.gap <= goal.aim * _scale(objective, point) or stalls == 2:
            break
        fresh = model is None or not _covers(model, goal, point)
        if model is None or fresh:
            model = _curvature(objective, goal, point)
        target = _newton_target(model, goal, point)
        if goal.enough and -point.slopes @ target < goal.enough * _scale(objective, point):
            break
        reached = yield from _line_search(point, target, objective.loss.is_convex)
        stuck = reached.gap > point.gap / 2 and reached.loss >= point.loss * (1 - 1e-14)
        stalls = stalls + fresh if stuck else 0
        # A Hessian is kept while it still cuts the gap quickly.
        quick = objective.is_large and reached.gap < point.gap / 2
        model = _updated(model, point, reached) if quick else None
        if not stuck or reached.gap < point.gap:
            point = reached
    return replace(point, curvature=model)


def _scale(objective: Objective, point: Solution) -> float:
    return point.loss if objective.loss.degree else 1.0


def _first_point(objective: Objective, goal: Goal) -> _Search:
    allowed = _allowed(goal, objective.members.size)
    start = goal.start
    weights = allowed * (start.weights if start else 1.0)
    if start and start.curvature and weights.any() and goal.banned is not None:
        # The optimum with every member already predicts the one without this member.
        kept = 0.01 * (not isinstance(objective.loss, SquaredError))  # For it, that is exact.
        target = _newton_target(start.curvature, goal, start)
        weights = kept * weights / weights.sum() + (1 - kept) * target
    weights = weights if weights.any() else _equal_on(_steepest(goal.start, allowed), allowed.size)
    point = yield weights / weights.sum()
    if goal.start is None and allowed.sum() > _WORKING_SET:
        point = yield _equal_on(_steepest(point, allowed), allowed.size)
    # Newton's method only doubles a tiny blend at each step, so lift such rows at once.
    while objective.loss.has_barrier and not goal.only_descends:
        needed = (
            allowed & (point.weights == 0) & (point.slopes < -_CLIFF * _scale(objective, point))
        )
        if not needed.any():
            break
        point = yield 0.9 * point.weights + 0.1 * _equal_on(_steepest(point, needed), needed.size)
    return point


def _steepest(point: Solution | None, among: Bools, most: int = _WORKING_SET) -> Ints:
    candidates = np.flatnonzero(among)
    if point is None:
        return candidates
    return candidates[np.argsort(point.slopes[candidates], kind="stable")[:most]]


def _equal_on(members: Ints, n_members: int) -> Floats:
    weights = np.zeros(n_members)
    weights[members] = 1 / members.size
    return weights


def _curvature(objective: Objective, goal: Goal, point: Solution) -> Curvature:
    used = point.weights > 0
    unused = _allowed(goal, used.size) & ~used
    promising = _steepest(point, unused, max(_WORKING_SET, int(used.sum())))
    columns = np.sort(np.concatenate([np.flatnonzero(used), promising]))
    hessian = objective.hessian(point.weights, goal.mask, columns)
    if goal.pull is not None:
        hessian += np.diag(2 * goal.pull[0][columns])
    return Curvature(columns, hessian)


def _covers(model: Curvature, goal: Goal, point: Solution) -> bool:
    needed = point.weights > 0
    needed[_steepest(point, _allowed(goal, needed.size), 1)] = True
    needed[model.columns] = False
    return not needed.any()


def _newton_target(model: Curvature, goal: Goal, point: Solution) -> Floats:
    kept = model.columns != goal.banned
    columns, weights = model.columns[kept], point.weights[model.columns]
    # Any feasible point will do as the centre, with the slopes that the model gives it.
    centre = weights * kept / (weights @ kept)
    slopes = point.slopes[model.columns] + model.hessian @ (centre - weights)
    target = np.zeros_like(point.weights)
    target[columns] = minimise_on_simplex(
        model.hessian if kept.all() else model.hessian[kept].compress(kept, axis=1),
        slopes[kept],
        centre[kept],
    )
    return target


def _line_search(point: Solution, target: Floats, is_convex: bool) -> _Search:
    """The first point toward `target` that is lower and not on a cliff; else `point` itself."""
    direction = target - point.weights
    descent = float(point.slopes @ direction)
    share = 1.0
    while descent < 0 and share > 1e-12:
        trial = yield (1 - share) * point.weights + share * target
        ascent = float(trial.slopes @ direction)
        # Near the optimum the losses differ by less than rounding, and the slopes must decide.
        level = abs(trial.loss - point.loss) <= 1e-13 * point.loss
        lower = trial.loss <= point.loss + 1e-4 * share * descent or level
        if (lower and ascent <= -descent) or (ascent <= 0 and (is_convex or lower)):
            return trial
        if level and share < 0.1:
            break
        share *= 0.9 if share == 1 else 0.5
    return point


def _updated(model: Curvature, before: Solution, after: Solution) -> Curvature:
    """The BFGS correction for the curvature seen along the last step."""
    step = (after.weights - before.weights)[model.columns]
    seen = (after.slopes - before.slopes)[model.columns]
    expected = model.hessian @ step
    if min(seen @ step, expected @ step) <= 0 or np.isclose(
        seen @ step / (expected @ step), 1, 1e-9
    ):
        return model
    change = np.outer(seen, seen) / (seen @ step) - np.outer(expected, expected) / (expected @ step)
    return Curvature(model.columns, model.hessian + change)
