"""Finds predictions that were never made: rows left at the zeros that an array began with."""

import numpy as np

from prospicio_cli.errors import InputError, counted
from prospicio_cli.files.predictions.matrix import Matrix
from prospicio_cli.journal import Journal
from prospicio_cli.settings.naming import option
from prospicio_cli.settings.reading import InputOptions
from prospicio_cli.stats.arrays import Bools, Floats, any_along
from prospicio_cli.stats.folds.folds import Folds

_FEWEST_ZEROS = 3
_RARE = 0.02  # The share of zeros in a member's other rows, up to which a run of them is no chance.


def settle_zeros(
    matrix: Matrix, truth: Floats, folds: Folds | None, reading: InputOptions, journal: Journal
) -> None:
    """Refuses them, or under `missing` makes them gaps. `use` vouches for a member's zeros."""
    lowest, highest = matrix.extremes
    for member in np.flatnonzero(((lowest <= 0) & (highest >= 0)).all(axis=0)).tolist():
        name = matrix.placement.members[member]
        if name in reading.use or (rows := _unfilled(matrix, member, truth, folds)) is None:
            continue
        what = f"is exactly 0 in a block of {counted(int(rows.sum()), 'row')}, and hardly elsewhere"
        if reading.missing is None:
            raise InputError(
                f"{matrix.origin(0, member, int(rows.argmax()))}: it {what}, as if those were "
                "never predicted.",
                fix=f"Pass {option('missing', 'drop-rows')} to take them for gaps. If the zeros "
                f"are predictions, name each member with {option('use')}.",
            )
        matrix.values[:, member, rows] = np.nan
        journal.warn(f"Member {name!r} {what}, so those are taken for gaps.")


def _unfilled(matrix: Matrix, member: int, truth: Floats, folds: Folds | None) -> Bools | None:
    """Whole folds, or the first or last rows, in which all is zero although the truth is not."""
    zero = ~any_along(matrix.values[:, member] != 0, 0)
    if np.count_nonzero(zero) < _FEWEST_ZEROS or zero.all():
        return None
    block = np.logical_and.accumulate(zero) | np.logical_and.accumulate(zero[::-1])[::-1]
    if (steps := np.diff(matrix.values[0, member])).min() >= 0 or steps.max() <= 0:
        block[:] = False  # The rows are sorted by this member.
    if folds:
        codes = folds.of_row + 1
        block |= (np.bincount(codes, ~zero) == 0)[codes]
    if np.count_nonzero(block) < _FEWEST_ZEROS:
        return None
    rest, observed = matrix.values[:, member, ~block], truth[:, block]
    is_rare = zero[~block].mean() <= _RARE and np.unique(rest[:, :1000]).size > 2
    # Sorted rows, or a season with nothing in it, make zeros that are right. Log densities have
    # no truth to say so.
    is_right = truth.any() and np.mean(observed != 0) <= np.mean(truth != 0) / 4
    return block if is_rare and not is_right else None
