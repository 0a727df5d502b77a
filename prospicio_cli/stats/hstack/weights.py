"""Weights that vary by row: the softmax of linear scores, over posterior draws.

x is (n_terms, n_rows), with a first row of ones. Coefficients are (n_members, n_terms, n_draws).
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from prospicio_cli.stats.arrays import Floats, Ints
from prospicio_cli.stats.parallel import ordered_map

# Scores up to this size need no shift before exp, even in single precision.
_MODEST_SCORE = 30.0
_BLOCK_BYTES = 800_000
_TASK_BLOCKS = 16
_LEAST_REPEATS = 8  # Of a column of covariates, on average, for collapsing them to pay.

Reals = NDArray[np.floating[Any]]


class Scores:
    """The draws' scores against the last member's, which spares one exp in every row."""

    def __init__(self, coefficients: Floats, *, rough: bool = False) -> None:
        """rough: single precision will do. It is twice as fast."""
        self.n_members, _, self.n_draws = coefficients.shape
        self._exact = np.ascontiguousarray(coefficients[:-1] - coefficients[-1])
        self._usual: Reals = self._exact.astype(np.float32) if rough else self._exact
        self._largest = np.abs(self._exact).max(axis=2)
        row_bytes = self.n_members * self.n_draws * self._usual.itemsize
        self._block_rows = max(_BLOCK_BYTES // row_bytes, 8)

    def odds(self, x: Floats) -> Reals:
        """Weights up to a factor, (n_members, n_rows, n_draws)."""
        modest = (self._largest @ np.abs(x)).max() < _MODEST_SCORE
        relative = self._usual if modest else self._exact
        odds = np.empty((self.n_members, x.shape[1], self.n_draws), relative.dtype)
        scores = np.matmul(x.T.astype(relative.dtype, order="C"), relative, out=odds[:-1])
        if modest:
            np.exp(scores, out=scores)
            odds[-1] = 1
            return odds
        odds[-1] = 0
        odds -= odds.max(axis=0)
        return np.exp(odds, out=odds)

    def blocks(self, rows: slice) -> Iterator[slice]:
        """Pieces whose odds stay in the processor's cache."""
        return _pieces(rows, self._block_rows)

    def tasks(self, rows: slice) -> Iterator[slice]:
        """Pieces large enough to hand to a thread."""
        return _pieces(rows, self._block_rows * _TASK_BLOCKS)


def _pieces(rows: slice, size: int) -> Iterator[slice]:
    return (slice(at, min(at + size, rows.stop)) for at in range(rows.start, rows.stop, size))


def distinct_columns(x: Floats) -> tuple[Floats, Ints] | None:
    """The distinct columns and each column's position in them, if they are much fewer."""
    n_rows = x.shape[1]
    codes = np.zeros(n_rows, dtype=np.intp)
    first = codes[:1]
    for term in x[::-1]:  # Continuous covariates come last, and soonest show that all differ.
        values, own = np.unique(term, return_inverse=True)
        if values.size * _LEAST_REPEATS > n_rows:
            return None
        _, first, codes = np.unique(
            codes * values.size + own, return_index=True, return_inverse=True
        )
        if first.size * _LEAST_REPEATS > n_rows:
            return None
    return x[:, first], codes


@dataclass(frozen=True, kw_only=True, eq=False)
class Weights:
    mean: Floats  # (n_members, n_rows), over the draws.
    bounds: Floats  # (2, n_members, n_rows) if an interval was asked for; else (0, ...).
    average: Floats  # (n_members, n_draws): over the rows, if their counts were given.


def posterior_weights(
    coefficients: Floats, x: Floats, *, interval: float | None = None, counts: Floats | None = None
) -> Weights:
    x, positions = distinct_columns(x) or (x, None)
    if counts is not None and positions is not None:
        counts = np.bincount(positions, counts).astype(np.float64)
    scores = Scores(coefficients)
    levels = [] if interval is None else [(1 - interval) / 2, (1 + interval) / 2]
    by_row = np.empty((1 + len(levels), scores.n_members, x.shape[1]))
    ones = np.ones(scores.n_members)  # BLAS sums faster than `sum` does.

    def fill(task: slice) -> Floats:
        by_draw = np.zeros((scores.n_members, scores.n_draws))
        for rows in scores.blocks(task):
            odds = scores.odds(x[:, rows])
            factors = (ones @ odds.reshape(len(odds), -1)).reshape(odds.shape[1:])
            np.vecdot(odds, np.divide(1, factors, out=factors), out=by_row[0, :, rows])
            if counts is None and not levels:
                continue
            weights = np.multiply(odds, factors, out=odds)
            if counts is not None:
                by_draw += counts[rows] @ weights
            if levels:
                weights.sort(axis=2)
                by_row[1:, :, rows] = [_quantile(weights, level) for level in levels]
        return by_draw

    by_draw = sum(ordered_map(fill, scores.tasks(slice(0, x.shape[1]))), np.zeros(1))
    by_row[0] /= by_row[0].sum(axis=0)
    if positions is not None:
        by_row = by_row.take(positions, axis=2)
    average = by_draw if counts is None else by_draw / counts.sum()
    return Weights(mean=by_row[0], bounds=by_row[1:], average=average)


def thinned(coefficients: Floats, most: int) -> Floats:
    """Evenly spaced draws, moved to have the mean of all, so that little accuracy is lost."""
    n_draws = coefficients.shape[2]
    if n_draws <= most:
        return coefficients
    kept = coefficients.take(np.arange(most) * n_draws // most, axis=2)
    error = kept.mean(axis=2, keepdims=True) - coefficients.mean(axis=2, keepdims=True)
    return np.asarray(kept - error)


def _quantile(ranked: Reals, level: float) -> Reals:
    """`np.quantile` for sorted draws. Sorting and then this is several times as fast."""
    last = ranked.shape[-1] - 1
    below, share = divmod(level * last, 1)
    low, high = ranked[..., int(below)], ranked[..., min(int(below) + 1, last)]
    return np.asarray(low + share * (high - low))
