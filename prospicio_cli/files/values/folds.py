"""Reads fold columns: their order, and their agreement with each other and with groups."""

import re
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

_REPEAT_LAST = re.compile(r"(?i)^(fold\d+)(\Wrep\w*\d+)$")  # As caret's Fold2.Rep1 is.


def fold_positions(
    frame: Frame, column: str, ordered: bool, date_format: str | None
) -> tuple[Floats, list[str]]:
    """Each line's position in the column's ordered labels, NaN where it has none."""
    codes, labels = frame.labels(column, are_numbered=True)
    if ordered and labels:
        order = in_time_order(labels, date_format, f"{frame.source.name}: column {column!r}")
    else:
        order = sorted(labels, key=lambda label: natural_order(_REPEAT_LAST.sub(r"\2\1", label)))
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


def refuse_divided_group(
    folds: Folds, groups: Ints, labels: Sequence[str], where: str, fix: str, *, named: bool
) -> None:
    """named: an option says that the column is the group, and not just its usual name."""
    if (row := folds.row_of_divided_group(groups)) is not None:
        no_group = f"leave {option('group')} out" if named else f"pass {option('no_group')}"
        raise InputError(
            f"{where}: the group {labels[groups[row]]!r} has rows in more than one fold. A member "
            "that is fitted on part of a group seems better on the rest than it is on new groups.",
            fix=f"{fix} If rows of one value do not belong together, {no_group}.",
        )
