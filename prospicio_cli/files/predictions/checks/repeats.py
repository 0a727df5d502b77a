"""Refuses folds that hold the same rows again, unless the repeats are declared.

Holding out one of them would leak, and counting each row anew would claim a false certainty.
"""

import numpy as np

from prospicio_cli.errors import InputError, listed
from prospicio_cli.files.predictions.as_read import PredictionsAsRead
from prospicio_cli.settings.naming import option
from prospicio_cli.stats.arrays import Floats, Ints
from prospicio_cli.stats.base.predictions import Predictions, take_rows

# Stratified folds match by design, and up to this many are the usual single run.
_MOST_PLAIN_FOLDS = 10
_FEWEST_ROWS = 10  # In a repeat.
_MANY_VALUES = 20  # Of a target, for two blocks of folds not to share them all by chance.
_SAMPLE_ROWS, _SAMPLE_SERIES, _MOST_ROWS = 200, 16, 20_000
_CLEAR = 5.0  # In standard deviations.


def refuse_hidden_repeats(read: PredictionsAsRead) -> None:
    data, folds = read.data, read.data.folds
    if not folds or folds.ordered or folds.per_repeat:
        return
    n_folds = len(folds.labels)
    is_doubtful = n_folds > _MOST_PLAIN_FOLDS and not read.layout.id
    sizes = [
        size
        for size, all_alike in _matching_blocks(data.truth, folds.of_row, n_folds).items()
        if _has_many_values(data.truth, folds.of_row, size)
        or (all_alike and size > 1 and (is_doubtful or _pair_up(data, folds.of_row, size)))
        if _have_same_targets(data.truth, folds.of_row, size)
    ]
    if sizes:
        size = sizes[0]
        same = "as many rows" if data.response.is_log_density else "the same targets"
        declare = option("folds_per_repeat", size)
        if sizes[1:]:
            fitting = ", ".join(map(str, sizes))
            declare = f"{option('folds_per_repeat')}, the number of folds in each ({fitting} fit)"
        raise InputError(
            f"{read.fold_source}: folds {listed(folds.labels[size : 2 * size])} hold {same} as "
            f"{listed(folds.labels[:size])}, so they may be a repeat of the same rows.",
            fix=f"Declare the repeats with {declare}. If the rows all differ, pass "
            f"{option('folds_per_repeat', n_folds)}.",
        )


def _matching_blocks(truth: Floats, of_row: Ints, n_folds: int) -> dict[int, bool]:
    """Each number of folds for which the first two blocks of so many have one size and total.

    With each, whether all the blocks have.
    """
    known = (of_row >= 0) & ~np.isnan(truth).any(axis=0)
    of_row, truth = (of_row, truth) if known.all() else (of_row[known], truth[:, known])
    sums = np.cumsum([np.bincount(of_row, each, n_folds) for each in (None, truth[0])], axis=1)
    rounding, found = 1e-9 * np.abs(truth[0]).sum(), {}
    for size in range(1, n_folds // 2 + 1):
        n_rows = sums[0, size - 1]
        if n_rows < max(_FEWEST_ROWS, size + 1) or sums[0, 2 * size - 1] != 2 * n_rows:
            continue
        rows, totals = np.diff(sums[:, size - 1 :: size], prepend=0)
        alike = (rows == n_rows) & (np.abs(totals - totals[0]) <= rounding)
        if alike[1]:
            found[size] = bool(alike.all()) and not n_folds % size
    return found


def _has_many_values(truth: Floats, of_row: Ints, size: int) -> bool:
    some = slice(None, None, of_row.size // _MOST_ROWS + 1)
    return np.unique(truth[0, some][of_row[some] // size == 0]).size > _MANY_VALUES


def _have_same_targets(truth: Floats, of_row: Ints, size: int) -> bool:
    first, second = (np.sort(truth[:, of_row // size == block]) for block in (0, 1))
    return np.array_equal(first[~np.isnan(first)], second[~np.isnan(second)])


def _pair_up(data: Predictions, of_row: Ints, size: int) -> bool:
    """Whether a row's likest row lies in the other block far more than half the time."""
    rows = np.flatnonzero((of_row >= 0) & (of_row < 2 * size))
    if rows.size > _MOST_ROWS:
        return False
    series = data.values.reshape(-1, data.n_rows)[:_SAMPLE_SERIES]
    points = np.nan_to_num(take_rows(series, rows)).clip(-1e100, 1e100)
    points -= points.mean(axis=1, keepdims=True)
    points /= points.std(axis=1, keepdims=True).clip(1e-100)
    block, sizes = of_row[rows] // size, np.square(points).sum(axis=0)
    tried = np.arange(0, rows.size, rows.size // _SAMPLE_ROWS + 1)
    distances = sizes - 2 * points[:, tried].T @ points
    distances[np.arange(tried.size), tried] = np.inf
    distances[data.truth[0, rows[tried], None] != data.truth[0, rows]] = np.inf
    first, second = (distances[:, block == one].min(axis=1) for one in (0, 1))
    across = np.where(block[tried] == 0, second < first - 1e-9, first < second - 1e-9)
    # Two rows are often each other's nearest, which halves the number of independent trials.
    return bool(across.mean() > 0.5 + _CLEAR * np.sqrt(0.5 / tried.size))
