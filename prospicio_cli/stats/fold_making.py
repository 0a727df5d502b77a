"""Deals rows into folds, and turns folds into explicit training and test rows."""

from dataclasses import dataclass

import numpy as np

from prospicio_cli.stats.arrays import Floats, Ints
from prospicio_cli.stats.splits import Folds, make_splits, rows_by_code

_MOST_BANDS = 20


@dataclass(frozen=True, kw_only=True, eq=False)
class RowSplit:
    label: str  # For messages and logs, such as "fold 3".
    train: Ints
    test: Ints


def row_splits(
    folds: Folds, rows: Ints | None = None, *, gap: int = 0, min_train: int = 1, prefix: str = ""
) -> list[RowSplit]:
    """rows: the data row behind each entry of `folds`, if they cover only some rows.

    min_train: how many ordered folds a split must have to train on.
    """
    rows = np.arange(folds.of_row.size) if rows is None else rows
    return [
        RowSplit(
            label=f"{prefix}fold {folds.labels[split.test]}",
            train=rows[folds.rows(split.train)],
            test=rows[folds.of_row == split.test],
        )
        for split in make_splits(folds, gap=gap)
        if np.count_nonzero(split.train) >= min_train
    ]


def numbered(of_row: Ints, *, ordered: bool = False) -> Folds:
    labels = tuple(str(number) for number in range(1, int(of_row.max()) + 2))
    return Folds(labels=labels, of_row=of_row, ordered=ordered)


def deal_folds(
    rank: Ints,
    k: int,
    rng: np.random.Generator,
    *,
    strata: Ints | None = None,
    groups: Ints | None = None,
) -> Folds:
    """`k` folds of nearly one size, with each stratum spread evenly and each group kept whole.

    rank: (n_rows,) the rows' places in an order that does not depend on the file's.
    strata, groups: (n_rows,) codes that do not depend on it either. Needs k groups, or k rows.
    """
    strata = np.zeros(rank.size, dtype=np.intp) if strata is None else dense(strata)
    if groups is not None:
        return numbered(_deal_groups(dense(groups), strata, k, rng))
    shuffled = np.argsort(rank)[rng.permutation(rank.size)]
    in_turn = shuffled[np.argsort(strata[shuffled], kind="stable")]
    of_row = np.empty(rank.size, dtype=np.intp)
    of_row[in_turn] = np.arange(rank.size) % k
    return numbered(of_row)


def _deal_groups(groups: Ints, strata: Ints, k: int, rng: np.random.Generator) -> Ints:
    """Gives each group to the fold that is shortest of its strata, large groups first."""
    sizes, totals = np.bincount(groups), np.bincount(strata)
    # Without the jitter, groups of unequal sizes would fall the same way in every repeat.
    order = np.argsort(-sizes * rng.uniform(0.5, 1.5, sizes.size), kind="stable")
    rows_of = rows_by_code(groups, sizes.size)
    shares, filled = np.zeros((k, totals.size)), np.zeros(k)
    fold_of = np.empty(sizes.size, dtype=np.intp)
    for group in order.tolist():
        counts = np.bincount(strata[rows_of[group]], minlength=totals.size)
        fold_of[group] = fold = np.lexsort((filled, shares @ counts))[0]
        shares[fold] += counts / totals
        filled[fold] += sizes[group]
    return fold_of[groups]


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
