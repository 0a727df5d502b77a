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
_LOST_ROWS = 0.1  # The share by which two repeats may differ in size.
_MANY_VALUES = 20  # Of a target, for two blocks of folds not to share them all by chance.
_SAMPLE_ROWS, _SAMPLE_SERIES, _MOST_ROWS = 200, 16, 20_000
_CLEAR = 5.0  # In standard deviations.


def refuse_hidden_repeats(read: PredictionsAsRead) -> None:
    data, folds = read.data, read.data.folds
    if not folds or folds.ordered or folds.per_repeat:
        return
    n_folds, truth = len(folds.labels), data.truth
    known = (folds.of_row >= 0) & ~np.isnan(truth).any(axis=0)
    of_row, truth = (folds.of_row, truth) if known.all() else (folds.of_row[known], truth[:, known])
    is_doubtful = n_folds > _MOST_PLAIN_FOLDS and not read.layout.id
    some = slice(None, None, of_row.size // _MOST_ROWS + 1)
    is_varied = np.unique(truth[0, some]).size > _MANY_VALUES
    sums = np.cumsum([np.bincount(of_row, each, n_folds) for each in (None, truth[0])], axis=1)

    def is_repeat(size: int) -> bool:
        rows, totals = np.diff(sums[:, size - 1 :: size], prepend=0)
        if rows[0] < max(_FEWEST_ROWS, size + 1) or abs(rows[1] / rows[0] - 1) > _LOST_ROWS:
            return False
        alike = (rows == rows[0]) & np.isclose(totals, totals[0], 1e-9, 1e-9 * abs(truth[0, 0]))
        can_be = size > 1 and not n_folds % size
        if (is_varied and alike[1]) or (can_be and is_doubtful and alike.all()):
            first, second = (np.sort(truth[:, of_row // size == block]) for block in (0, 1))
            if np.array_equal(first, second):
                return True
        return can_be and _pair_up(data, folds.of_row, size)

    all_differ = f"If the rows all differ, pass {option('folds_per_repeat', n_folds)}."
    if sizes := list(filter(is_repeat, range(1, n_folds // 2 + 1))):
        size, declare = sizes[0], option("folds_per_repeat", sizes[0])
        if sizes[1:]:
            fitting = ", ".join(map(str, sizes))
            declare = f"{option('folds_per_repeat')}, the number of folds in each ({fitting} fit)"
        raise InputError(
            f"{read.fold_source}: folds {listed(folds.labels[size : 2 * size])} may repeat the "
            f"rows of {listed(folds.labels[:size])}, for they hold as many, with like values.",
            fix=f"Declare the repeats with {declare}. {all_differ}",
        )
    if is_varied and not read.layout.id and (times := _times_across_folds(truth[0], of_row)) > 1:
        raise InputError(
            f"{read.fold_source}: every target comes {times} times, in different folds, so the "
            "rows may be repeats.",
            fix="Number the folds on through the repeats, and declare them with "
            f"{option('folds_per_repeat')}. {all_differ}",
        )


def _times_across_folds(truth: Floats, of_row: Ints) -> int:
    """How often every target comes, if its copies are spread over the folds."""
    # A few values settle most inputs, without a sort.
    tried = truth[:: truth.size // _MANY_VALUES + 1]
    if any(np.count_nonzero(truth == value) == 1 for value in tried):
        return 1
    _, first, codes, counts = np.unique(truth, True, True, True)
    is_spread = np.mean(of_row != of_row[first][codes]) > 0.1
    return int(np.gcd.reduce(counts)) if is_spread else 1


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
    tried = np.random.default_rng(0).permutation(rows.size)[:_SAMPLE_ROWS]
    distances = sizes - 2 * points[:, tried].T @ points
    distances[np.arange(tried.size), tried] = np.inf
    distances[data.truth[0, rows[tried], None] != data.truth[0, rows]] = np.inf
    first, second = (distances[:, block == one].min(axis=1) for one in (0, 1))
    across = np.where(block[tried] == 0, second < first - 1e-9, first < second - 1e-9)
    # Two rows are often each other's nearest, which halves the number of independent trials.
    return bool(across.mean() > 0.5 + _CLEAR * np.sqrt(0.5 / tried.size))
