"""The small quadratic programme on the simplex that gives each Newton step."""

import numpy as np

from prospicio_cli.stats.arrays import Bools, Floats, Ints

# Keeps the system solvable when members are collinear. It slows a step but never moves the optimum.
_DAMPING = 1e-13
# A weight this small, with an effect this small beside other members', is rounding error.
_RESIDUE = 1e-10
_MANY = 32  # Members. With more, a system is too dear to solve for each one that leaves.
_MOST_GUESSES = 25


def minimise_on_simplex(hessian: Floats, gradient: Floats, centre: Floats) -> Floats:
    """The z on the simplex that minimises g.(z - c) + (z - c)' H (z - c) / 2, by an active set.

    `centre` is on the simplex. Weights that end on their bound are exactly 0.
    """
    point = centre.copy()
    if point.size > _MANY and (guess := _by_blocks(hessian, gradient, centre)) is not None:
        return _without_residue(guess, hessian)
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
        entering = ~free & _would_help(
            slope, point, np.abs(gradient) + np.abs(hessian) @ np.abs(point - centre)
        )
        if not entering.any() or not (step.any() or np.array_equal(point, centre)):
            break
        free |= entering
    return _without_residue(point, hessian)


def _by_blocks(hessian: Floats, gradient: Floats, centre: Floats) -> Floats | None:
    """Moves every member that is on the wrong side at once (Judice and Pires 1994).

    It usually ends in a few turns. None if it cycles, as it may where members are collinear.
    """
    point, slope, reach = centre.copy(), gradient, np.sqrt(np.abs(hessian.diagonal()))
    free, tried = point > 0, set[bytes]()
    while len(tried) < _MOST_GUESSES and free.tobytes() not in tried:
        tried.add(free.tobytes())
        members = np.flatnonzero(free)
        pivot = members[point[members].argmax()]
        point[pivot] += point[~free].sum()
        point[~free] = 0
        point += _step_within_face(hessian, gradient + hessian @ (point - centre), members, pivot)
        slope = gradient + hessian @ (point - centre)
        sizes = np.abs(gradient) + reach * (reach @ np.abs(point - centre))
        wrong = (point < 0) | (~free & _would_help(slope, point, sizes))
        if not wrong.any():
            return point
        free = free ^ wrong
    return None


def _would_help(slope: Floats, point: Floats, sizes: Floats) -> Bools:
    """sizes: of the terms in each slope, which say how much of it is rounding."""
    noise = 1e-15 * sizes
    return np.asarray(slope < slope @ point - noise - noise @ np.abs(point))


def _step_within_face(hessian: Floats, slope: Floats, members: Ints, pivot: int) -> Floats:
    """The Newton step that moves only `members`, with `pivot` making its sum zero."""
    others = members[members != pivot]
    cross = hessian[others, pivot]
    scaled = hessian.take(others, axis=0).take(others, axis=1)
    scaled -= cross
    scaled -= (cross - hessian[pivot, pivot])[:, None]
    pull = slope[pivot] - slope[others]
    # Members may differ in scale by many powers of ten. The second term bounds a flat direction.
    size = hessian[others, others] + hessian[pivot, pivot] + 1e-3 * np.abs(pull)
    unit = 1 / np.sqrt(np.where(size > 0, size, 1))
    scaled *= unit
    scaled *= unit[:, None]
    scaled.flat[:: others.size + 1] += _DAMPING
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
