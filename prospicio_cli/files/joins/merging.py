"""One value for each row, from a column that several files or lines repeat."""

from collections.abc import Sequence

import numpy as np

from prospicio_cli.errors import InputError, counted
from prospicio_cli.files.joins.rows import JoinedFile, Rows
from prospicio_cli.stats.arrays import Bools, Floats, Ints


def merge(
    rows: Rows,
    columns: Sequence[tuple[JoinedFile, str, Floats]],
    what: str,
    fix: str,
    tolerance: float = 0.0,
) -> Floats:
    """One value per row, from columns that must agree where they overlap. NaN where none has one.

    columns: a file, the name of its column, and that column's value on each of the file's lines.
    """
    merged = np.full(rows.count, np.nan)
    for position, (file, column, per_line) in enumerate(columns):
        values = per_line[file.lines]
        if position == 0 and isinstance(file.rows, slice):
            merged[:] = values
        if np.array_equal(merged[file.rows], values):
            continue
        at = np.arange(rows.count) if isinstance(file.rows, slice) else file.rows
        new = np.isnan(merged[at]) & ~np.isnan(values)
        merged[at[new][::-1]] = values[new][::-1]  # Of lines that repeat a row, the first stays.
        differs = _differ(merged[at], values, tolerance)
        if differs.any():
            clash = int(differs.argmax())
            line = int(np.arange(len(file.frame))[file.lines][clash])
            elsewhere = columns[0][0].frame.source.name if position else "an earlier row"
            raise InputError(
                f"{file.frame.place(column, line)}: the {what} of {rows.describe(at[clash])} is "
                f"{str(file.frame.raw[column][line].as_py())!r}, but it is something else in "
                f"{elsewhere} ({counted(int(differs.sum()), 'such row')}).",
                fix=fix,
            )
    return merged


def _differ(ours: Floats, theirs: Floats, tolerance: float) -> Bools:
    """By more than rounding. That is small beside their spread as well as beside their size."""
    with np.errstate(invalid="ignore", over="ignore"):
        spread = np.fmax.reduce(theirs, initial=-np.inf) - np.fmin.reduce(theirs, initial=np.inf)
        allowed = tolerance * np.fmin(np.abs(theirs), 1000 * spread or np.inf)
        is_copy = (ours == theirs.astype(np.float32)) | (theirs == ours.astype(np.float32))
        return np.asarray((np.abs(ours - theirs) > allowed) & ~(is_copy & bool(tolerance)))


def merge_labels(
    rows: Rows, columns: Sequence[tuple[JoinedFile, str]], what: str, known: Sequence[str] = ()
) -> tuple[Ints, list[str]]:
    """The labels of columns that must agree, and each row's position in them; -1 for none."""
    positions: dict[str, int] = {}
    coded = []
    for file, column in columns:
        codes, labels = file.frame.labels(column, known)
        own = [positions.setdefault(label, len(positions)) for label in labels]
        coded.append((file, column, np.array([*own, np.nan])[codes]))
    merged = merge(rows, coded, what, "Make the files agree.")
    return np.nan_to_num(merged, nan=-1).astype(np.int32), list(positions)


def role_labels(
    rows: Rows, files: Sequence[JoinedFile], role: str, known: Sequence[str] = ()
) -> tuple[Ints, list[str]] | None:
    """`merge_labels` for the columns of a role; None if no file has it."""
    columns = [(file, column) for file in files for column in file.roles.columns([role])]
    return merge_labels(rows, columns, role, known) if columns else None
