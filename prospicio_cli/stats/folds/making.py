"""Deals rows into folds, and turns folds into explicit training and test rows."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from prospicio_cli.errors import InputError, counted, require_within
from prospicio_cli.settings.naming import option
from prospicio_cli.stats.arrays import Floats, Ints
from prospicio_cli.stats.folds.folds import Folds, Split, make_splits, order_by_code, rows_by_code

MAX_SPLIT_ROWS = 500_000_000  # Each split lists its rows.
_MOST_BANDS = 20
_SINGLE_TURNS = 2000


@dataclass(frozen=True, kw_only=True, eq=False)
class RowSplit:
    label: str  # For messages and logs, such as "fold 3".
    train: Ints
    test: Ints
    of_folds: Split | None = None  # The same in terms of folds, if it is one fold's.


def require_split_room(n_splits: int, n_rows: int) -> None:
    require_within(n_splits * n_rows, MAX_SPLIT_ROWS, "Splits times rows", "Use fewer folds.")


def row_splits(
    folds: Folds, rows: Ints | None = None, *, gap: int = 0, min_train: int = 1, prefix: str = ""
) -> list[RowSplit]:
    """rows: the data row behind each entry of `folds`, if they cover only some rows.

    min_train: how many ordered folds a split must have to train on.
    """
    rows = np.arange(folds.of_row.size) if rows is None else rows
    splits = make_splits(folds, gap=gap)
    require_split_room(len(splits), rows.size)
    return [
        RowSplit(
            label=f"{prefix}fold {folds.labels[split.test]}",
            train=rows[folds.rows_known(split.train, split.test)],
            test=rows[folds.of_row == split.test],
            of_folds=split,
        )
        for split in splits
        if np.count_nonzero(split.train) >= min_train
    ]


def numbered(of_row: Ints, *, ordered: bool = False) -> Folds:
    labels = tuple(str(number) for number in range(1, int(of_row.max()) + 2))
    return Folds(labels=labels, of_row=of_row, ordered=ordered)


def deal_rows(by_id: Ints, strata: Ints, k: int, rng: np.random.Generator) -> Folds:
    """`k` folds of nearly one size, with each stratum spread evenly. Needs k rows.

    by_id: the rows, in an order that does not depend on the file's.
    strata: (n_rows,) codes from 0 that do not depend on it either.
    """
    shuffled = by_id[rng.permutation(by_id.size)]
    in_turn = shuffled[order_by_code(strata[shuffled])]
    of_row = np.empty(by_id.size, dtype=np.intp)
    of_row[in_turn] = np.arange(by_id.size) % k
    return numbered(of_row)


def deal_groups(groups: Ints, strata: Ints, k: int, rng: np.random.Generator) -> Folds:
    """Gives each group to the fold that is shortest of its strata, large groups first.

    groups: (n_rows,) dense codes, k or more, that do not depend on the file's order.
    """
    sizes = np.bincount(groups)
    # Without the jitter, groups of unequal sizes would fall the same way in every repeat.
    order = np.argsort(-sizes * rng.uniform(0.5, 1.5, sizes.size), kind="stable")
    return _fill(order, groups, strata[None], k, worth=np.ones(strata.max() + 1))


def deal_by_shares(groups: Ints, strata: Ints, k: int, rng: np.random.Generator) -> Folds:
    """As `deal_groups`, for several columns. A rare stratum counts as much as a common one.

    strata: (n_columns, n_rows).
    """
    codes = strata + np.cumsum([0, *(strata.max(axis=1) + 1)])[:-1, None]
    totals = np.bincount(codes.ravel())
    # A group goes early if it holds much of some stratum, while every fold can still take it.
    held = np.bincount(groups, (1 / totals[codes]).max(axis=0))
    order = np.argsort(-held * rng.uniform(0.5, 1.5, held.size), kind="stable")
    n_single = max(_SINGLE_TURNS, 20 * k)
    order = np.concatenate([rng.permutation(order[n_single:]), order[:n_single]])
    return _fill(order, groups, codes, k, worth=1 / totals.clip(1))


def _fill(order: Ints, groups: Ints, codes: Ints, k: int, worth: Floats) -> Folds:
    """Gives each group in turn to the fold that is shortest of its strata, by their worth."""
    sizes, totals = np.bincount(groups), np.bincount(codes.ravel())
    turn = np.empty(sizes.size, dtype=np.intp)
    turn[order] = _turns(sizes[order], max(_SINGLE_TURNS, 20 * k))
    shares, filled = np.zeros((k, totals.size)), np.zeros(k)
    of_row = np.empty(groups.size, dtype=np.intp)
    for rows in rows_by_code(turn[groups], int(turn.max()) + 1):
        present, counts = np.unique(codes[:, rows], return_counts=True)
        of_row[rows] = fold = np.lexsort((filled, shares[:, present] @ (counts * worth[present])))[
            0
        ]
        shares[fold, present] += counts / totals[present]
        filled[fold] += rows.size
    return numbered(of_row)


def _turns(sizes: Ints, n_single: int) -> Ints:
    """Numbers the groups from 0. Very many would be slow one by one, so neighbours share a turn.

    The last `n_single` have a turn each, and even out what the shared turns leave.
    """
    stretch = (np.cumsum(sizes) - sizes) * n_single // sizes.sum()
    is_new = np.diff(stretch, prepend=-1) > 0
    is_new[-n_single:] = True
    turns: Ints = np.cumsum(is_new) - 1
    return turns


def dense(values: Ints | Floats) -> Ints:
    """Each value's place among the distinct values, in order."""
    return np.unique(values, return_inverse=True)[1]


def number_strata(values: Floats, k: int) -> Ints:
    """A stratum for each value if they are few, else for each band of equal count. NaN has one."""
    codes = dense(values)
    if codes.max() < max(values.size // k, 2) and not (values > np.floor(values)).any():
        return codes
    bands = int(np.clip(values.size // k, 2, _MOST_BANDS))
    if codes.max() < bands:
        return codes
    below = np.concatenate([[0], np.cumsum(np.bincount(codes))])[codes]
    return np.where(np.isnan(values), bands, below * bands // values.size)


@dataclass(frozen=True, kw_only=True, eq=False)
class FoldDealer:
    """Makes folds of any subset of the rows."""

    # Gives the rows in an order that does not depend on the file's. It is asked at most once.
    id_order: Callable[[], Ints]
    strata: Ints | None = None  # (n_rows,), or (n_columns, n_rows) to deal by shares.
    groups: Ints | None = None

    @cached_property
    def _by_id(self) -> Ints:
        return self.id_order()

    def deal(self, k: int, seed: tuple[int, ...], rows: Ints) -> Folds:
        """The result covers `rows`, in their order."""
        strata = (
            np.zeros(rows.size, dtype=np.intp) if self.strata is None else self.strata[..., rows]
        )
        rng = np.random.default_rng(seed)
        if self.groups is not None:
            groups = dense(self.groups[rows])
            no_group = f", or pass {option('no_group')} if a column called group is none"
            _require_enough(int(groups.max(initial=-1)) + 1, "group", k, no_group)
            return (deal_groups if strata.ndim == 1 else deal_by_shares)(groups, strata, k, rng)
        _require_enough(rows.size, "row", k)
        place = np.full(self._by_id.size, -1)
        place[rows] = np.arange(rows.size)
        by_id = place[self._by_id]
        by_id = by_id[by_id >= 0]
        if strata.ndim == 1:
            return deal_rows(by_id, strata, k, rng)
        return deal_by_shares(np.argsort(by_id), strata, k, rng)


def _require_enough(count: int, unit: str, k: int, other_fix: str = "") -> None:
    if count < k:
        raise InputError(
            f"{counted(count, unit)} cannot fill {k} folds.", fix=f"Ask for fewer folds{other_fix}."
        )
