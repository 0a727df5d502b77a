"""The linear pool of quantile forecasts: the quantiles of the mixture of their distributions.

Between its quantiles, and beyond them, a member's normal score is taken to be linear. That is
exact for a normal forecast. Equal quantiles are a point mass.
"""

from collections.abc import Callable

import numpy as np

from prospicio_cli.stats.arrays import Floats, Ints
from prospicio_cli.stats.parallel import ordered_map, slices

_MOST_STEPS = 60
_CLOSE_ENOUGH = 1e-12  # In probability.


def pooled_quantiles(levels: Floats, values: Floats, weights: Floats) -> Floats:
    """(n_levels, n_rows). values: (n_levels, n_members, n_rows), rising with the level.

    weights: (n_members, n_rows), summing to 1 in each row.
    """

    def of_block(rows: slice) -> Floats:
        used = weights[:, rows].any(axis=1)
        return _Pool(levels, values[:, used, rows].T, weights[used, rows].T).quantiles().T

    size = max(200_000 // (len(levels) * len(weights) ** 2), 16)
    return np.concatenate(list(ordered_map(of_block, slices(values.shape[2], size))), axis=1)


class _Pool:
    def __init__(self, levels: Floats, knots: Floats, weights: Floats) -> None:
        """knots: (n_rows, n_members, n_levels). weights: (n_rows, n_members)."""
        from scipy.special import ndtri

        n_rows, n_members, n_levels = knots.shape
        # A member without weight takes the heaviest's knots, so that it adds none.
        heaviest = knots[np.arange(n_rows), weights.argmax(axis=1)][:, None]
        knots = np.where(weights[..., None] > 0, knots, heaviest)
        self._levels, self._weights, self._knots = levels, weights[:, None], knots
        order = knots.reshape(n_rows, -1).argsort(axis=1, kind="stable")
        self._sorted = np.take_along_axis(knots.reshape(n_rows, -1), order, axis=1)
        # For the stretch after each sorted knot, how many of each member's own lie below it.
        owners = (order // n_levels)[..., None] == np.arange(n_members)
        self._passed = owners.cumsum(axis=1, dtype=np.int16)
        scores, steps = ndtri(levels), np.diff(knots, axis=2)
        slopes = np.divide(np.diff(scores), steps, out=np.zeros_like(steps), where=steps > 0)
        lower, upper = slopes[..., :1], slopes[..., -1:]
        inner = np.broadcast_to(scores[:-1], slopes.shape)
        # By the count of knots passed. Where the outermost two are equal, there is no tail.
        self._slopes = np.concatenate([lower, slopes, upper], axis=2)
        self._starts = np.concatenate([knots[..., :1], knots], axis=2)
        self._scores = np.concatenate(
            [
                np.where(lower > 0, scores[0], -np.inf),
                inner,
                np.where(upper > 0, scores[-1], np.inf),
            ],
            axis=2,
        )
        self._rows = np.arange(n_rows)[:, None]
        self._first_piece = (np.arange(n_rows * n_members) * (n_levels + 1)).reshape(n_rows, 1, -1)

    def quantiles(self) -> Floats:
        """(n_rows, n_levels)"""
        last = self._sorted.shape[1] - 1
        low = np.zeros((len(self._sorted), len(self._levels)), dtype=np.intp)
        high = np.full_like(low, last)
        while (high - low).max() > 1:  # For the stretch between two knots that holds the answer.
            middle = (low + high) // 2
            is_below = self._excess_after(middle)(self._sorted[self._rows, middle]) < 0
            low, high = (
                np.where(is_below, middle, low),
                np.where(is_below, high, np.maximum(middle, low + 1)),
            )
        found = _root(
            self._excess_after(low), self._sorted[self._rows, low], self._sorted[self._rows, high]
        )
        bounded = found.clip(self._knots.min(axis=1), self._knots.max(axis=1))
        return np.asarray(np.maximum.accumulate(bounded, axis=1))

    def _excess_after(self, knot: Ints) -> Callable[[Floats], Floats]:
        """The pool's probability up to a value in the stretch after that knot, less the level."""
        from scipy.special import ndtr

        piece = self._first_piece + self._passed[self._rows, knot]
        start, score, slope = (
            own.take(piece) for own in (self._starts, self._scores, self._slopes)
        )
        return lambda x: (
            np.vecdot(ndtr(score + slope * (x[..., None] - start)), self._weights) - self._levels
        )


def _root(excess: Callable[[Floats], Floats], low: Floats, high: Floats) -> Floats:
    """Of a function that rises, or the nearer bound. By false position, with Illinois's halving."""
    at_low, at_high = excess(low), excess(high)
    x = np.where(at_low >= -_CLOSE_ENOUGH, low, high)
    is_open, was_below = (at_low < -_CLOSE_ENOUGH) & (at_high > _CLOSE_ENOUGH), None
    for _ in range(_MOST_STEPS):
        if not is_open.any():
            break
        share = at_low / np.where(is_open, at_low - at_high, 1)
        x = np.where(is_open, low + share * (high - low), x)
        is_below = (here := excess(x)) < 0
        kept = np.where(is_below == was_below, 0.5, 1.0)
        low, at_low = np.where(is_below, x, low), np.where(is_below, here, at_low * kept)
        high, at_high = np.where(is_below, high, x), np.where(is_below, at_high * kept, here)
        is_open, was_below = is_open & (np.abs(here) > _CLOSE_ENOUGH), is_below
    return x
