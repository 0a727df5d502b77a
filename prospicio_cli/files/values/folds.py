"""Reads fold columns: their order, their agreement between files, and hidden repeats."""

from collections.abc import Sequence

import numpy as np

from prospicio_cli.errors import InputError
from prospicio_cli.files.joins.merging import merge
from prospicio_cli.files.joins.rows import JoinedFile, Rows
from prospicio_cli.files.roles.roles import FOLD_ROLES
from prospicio_cli.files.tables.frames import Frame
from prospicio_cli.files.values.dates import in_time_order
from prospicio_cli.settings.naming import option
from prospicio_cli.stats.arrays import Floats, Ints
from prospicio_cli.stats.base.labels import in_order, natural_order
from prospicio_cli.stats.folds.folds import Folds


def fold_positions(
    frame: Frame, column: str, ordered: bool, date_format: str | None
) -> tuple[Floats, list[str]]:
    """Each line's position in the column's ordered labels, NaN where it has none."""
    codes, labels = frame.labels(column, are_numbered=True)
    if ordered and labels:
        order = in_time_order(labels, date_format, f"{frame.source.name}: column {column!r}")
    else:
        order = sorted(labels, key=natural_order)
    positions = in_order(codes, labels, order)[0]
    return np.where(positions < 0, np.nan, positions), order


def same_folds_fix() -> str:
    return (
        f"Stack only predictions made on the same folds, or give the folds with {option('folds')}."
    )


def fold_column(file: JoinedFile) -> str | None:
    return next(iter(file.roles.columns(FOLD_ROLES)), None)


def read_folds(
    rows: Rows, files: Sequence[JoinedFile], per_repeat: int | None, date_format: str | None
) -> Folds | None:
    """Rows without a fold get -1."""
    ordered = any(file.roles.of("time_fold") for file in files)
    columns: list[tuple[JoinedFile, str, Floats]] = []
    labels: list[str] = []
    for file in sorted(files, key=lambda file: not file.roles.of("time_fold")):
        if (column := fold_column(file)) is None:
            continue
        if columns and file.is_copy(column, *columns[0][:2]):
            continue
        positions, own = fold_positions(file.frame, column, ordered, date_format)
        if not columns:
            labels, first = own, merge(rows, [(file, column, positions)], "fold", same_folds_fix())
        elif not file.frame.raw[column].equals(columns[0][0].frame.raw[columns[0][1]]):
            positions = _relabelled(positions, own, first[file.rows], file.lines, labels)
        columns.append((file, column, positions))
    if not columns:
        return None
    merged = first if len(columns) == 1 else merge(rows, columns, "fold", same_folds_fix())
    if per_repeat and (len(labels) % per_repeat or ordered):
        raise InputError(
            f"{option('folds_per_repeat', per_repeat)} does not divide the {len(labels)} folds"
            + (", or they are ordered in time." if ordered else "."),
            fix="Give the number of plain folds in each repeat.",
        )
    of_row = np.nan_to_num(merged, nan=-1).astype(np.int32)
    return Folds(labels=tuple(labels), of_row=of_row, ordered=ordered, per_repeat=per_repeat)


def _relabelled(
    positions: Floats, own: list[str], known: Floats, lines: Ints | slice, labels: list[str]
) -> Floats:
    """A file's folds under the first file's labels. A fold with no match gets a new label."""
    both = ~np.isnan(positions[lines] + known)
    mine, theirs = positions[lines][both].astype(np.intp), known[both].astype(np.intp)
    pairs, counts = np.unique(mine * len(labels) + theirs, return_counts=True)
    match: dict[int, int] = {}
    for pair in pairs[np.argsort(-counts, kind="stable")].tolist():
        one, other = divmod(pair, len(labels))
        if one not in match and other not in match.values():
            match[one] = other
    for one in sorted(set(range(len(own))) - match.keys()):
        match[one] = len(labels)
        labels.append(own[one])
    table = np.array([*(match[one] for one in range(len(own))), np.nan])
    relabelled: Floats = table[np.nan_to_num(positions, nan=-1).astype(np.intp)]
    return relabelled


def hidden_repeat_size(folds: Folds, truth: Floats) -> int | None:
    """How many folds make a block whose targets the next block repeats, if one does."""
    known = (folds.of_row >= 0) & ~np.isnan(truth)
    of_row, truth = (folds.of_row, truth) if known.all() else (folds.of_row[known], truth[known])
    sizes = np.cumsum(np.bincount(of_row, minlength=len(folds.labels)))
    sums = np.cumsum(np.bincount(of_row, truth, len(folds.labels)))
    for size in range(1, len(folds.labels) // 2 + 1):
        one, two = size - 1, 2 * size - 1
        if sizes[one] < 30 or sizes[two] != 2 * sizes[one]:
            continue
        if not np.isclose(sums[two], 2 * sums[one], rtol=1e-9, atol=1e-9 * np.abs(truth[0])):
            continue
        first, second = (np.sort(truth[of_row // size == block]) for block in (0, 1))
        # Stratified folds of a target with few values can match by design.
        if np.array_equal(first, second) and np.count_nonzero(np.diff(first)) >= 20:
            return size
    return None
