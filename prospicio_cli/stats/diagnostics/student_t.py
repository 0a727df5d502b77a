"""Quantiles of Student's t. Importing SciPy for them would take longer than most commands."""

import numpy as np

from prospicio_cli.stats.arrays import Floats, Ints

# Nodes of the trapezoid rule in log s. The integrand is smooth, so its error is below rounding.
_NODES = np.exp(np.arange(-75, 4, 0.2))[:, None]
_START = 1e-60


def critical_t(alpha: float, degrees: Ints) -> Floats:
    """For each number of degrees of freedom, the t that |T| exceeds with probability alpha.

    With a = degrees / 2, y = log(1 + T^2 / degrees) has a density in proportion to
    exp(-a y) / sqrt(1 - exp(-y)). Its log tail is convex, so Newton's method rises to the root.
    """
    a = degrees / 2

    def tail(y: Floats) -> Floats:
        """The integral of that density from y upward, over exp(-a y) and a constant."""
        terms = _NODES * np.exp(-_NODES) / np.sqrt(-np.expm1(-y - _NODES / a))
        return np.asarray(0.2 * terms.sum(axis=0))

    y = np.full(a.shape, _START)
    whole = tail(y)
    for _ in range(100):
        above = tail(y)
        excess = np.log(above / whole) - a * y - np.log(alpha)
        step = (excess * above * np.sqrt(-np.expm1(-y)) / a).clip(min=0)
        if ((y := y + step) * 1e-15 >= step).all():
            break
    return np.asarray(np.sqrt(-np.expm1(-y) * degrees) * np.exp(y / 2))
