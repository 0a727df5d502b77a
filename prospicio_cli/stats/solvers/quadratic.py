"""The small quadratic programme on the simplex that gives each Newton step."""

import numpy as np

from prospicio_cli.stats.arrays import Floats, Ints

# Keeps the system solvable when members are collinear. It slows a step but never moves the optimum.
_DAMPING = 1e-13
# A weight this small, with an effect this small beside other members', is rounding error.
_RESIDUE = 1e-10


def minimise_on_simplex(hessian: Floats, gradient: Floats, centre: Floats) -> Floats:
    """The z on the simplex that minimises g.(z - c) + (z - c)' H (z - c) / 2, by an active set.

    `centre` is on the simplex. Weights that end on their bound are exactly 0.
    """
    point = centre.copy()
    free = point > 0
    for _ in range(50 + 10 * point.size):
        members = np.flatnonzero(free)
        slope = gradient + hessian @ (point - centre)
        step = _step_within_face(hessian, slope, members, members[point[members].argmax()])
        crossing = np.flatnonzero(point + step < 0)
        if crossing.size:
            reach = point[crossing] / -step[crossing]
            point = np.maximum(point + reach.min() * step, 0)
            stopped = crossing[reach == reach.min()]
            point[stopped], free[stopped] = 0, False
            continue
        point += step
        slope += hessian @ step
        noise = 1e-15 * (np.abs(gradient) + np.abs(hessian) @ np.abs(point - centre))
        entering = ~free & (slope < slope @ point - noise - noise @ point)
        if not entering.any() or not (step.any() or np.array_equal(point, centre)):
            break
        free |= entering
    return _without_residue(point, hessian)


def _step_within_face(hessian: Floats, slope: Floats, members: Ints, pivot: int) -> Floats:
    """The Newton step that moves only `members`, with `pivot` making its sum zero."""
    others = members[members != pivot]
    cross = hessian[others, pivot]
    reduced = hessian[np.ix_(others, others)] - cross - cross[:, None] + hessian[pivot, pivot]
    pull = slope[pivot] - slope[others]
    # Members may differ in scale by many powers of ten. The second term bounds a flat direction.
    size = hessian[others, others] + hessian[pivot, pivot] + 1e-3 * np.abs(pull)
    unit = 1 / np.sqrt(np.where(size > 0, size, 1))
    scaled = reduced * unit * unit[:, None] + _DAMPING * np.eye(others.size)
    step = np.zeros_like(slope)
    step[others] = unit * np.linalg.solve(scaled, unit * pull)
    step[pivot] = -step.sum()
    return step


def _without_residue(point: Floats, hessian: Floats) -> Floats:
    reach = np.sqrt(np.abs(hessian.diagonal()))
    typical = np.sort(reach)[:2].max()  # The nearest member may be the blend itself.
    point[(point < _RESIDUE) & (point * reach <= _RESIDUE * typical)] = 0
    normalised: Floats = point / point.sum()
    return normalised
