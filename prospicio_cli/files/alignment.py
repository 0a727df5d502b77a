"""Lines up the lines of several files as the rows of one table."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from prospicio_cli.errors import InputError, counted, listed
from prospicio_cli.files import columns as arrow
from prospicio_cli.files.frames import Frame
from prospicio_cli.files.keys import Keys, joint_rows, read_keys, require_unique
from prospicio_cli.files.long_lines import POSITION
from prospicio_cli.files.pieces import Piece
from prospicio_cli.files.roles import Roles
from prospicio_cli.stats.arrays import Floats, Ints

log = logging.getLogger(__name__)

REPEAT = "(repeat)"


@dataclass(frozen=True, eq=False)
class Attached:
    """A file's lines, and the rows that they belong to."""

    frame: Frame
    roles: Roles
    lines: Ints | slice
    rows: Ints | slice
    entries: "Attached | None" = None  # Of a long file that has targets and variables.

    def is_copy(self, column: str, other: "Attached", other_column: str) -> bool:
        """Whether two files' columns are known to agree on every row, without a comparison."""
        whole = all(
            isinstance(at, slice) for at in (self.lines, self.rows, other.lines, other.rows)
        )
        return whole and self.frame.raw[column] is other.frame.raw[other_column]

    def line_of(self, row: int) -> int | None:
        lines = np.arange(len(self.frame))[self.lines]
        rows = np.arange(lines.size) if isinstance(self.rows, slice) else self.rows
        matches = lines[rows == row]
        return int(matches[0]) if matches.size else None


@dataclass(frozen=True, kw_only=True, eq=False)
class Rows:
    count: int
    keys: Keys | None  # None if no file has ids.
    pieces: list[Attached]

    def describe(self, row: int) -> str:
        return self.keys.describe(row) if self.keys else f"row {self.numbers()[row]}"

    def numbers(self) -> Ints:
        """What stands for the id where there is none: the row's number, from 1."""
        first = self.pieces[0]
        if POSITION in first.frame.raw:
            return np.asarray(arrow.to_numpy(first.frame.raw[POSITION], np.int64) + 1)
        own = isinstance(first.rows, slice) and not first.roles.is_long
        return first.frame.rows + 1 if own else np.arange(self.count) + 1


def align(
    pieces: Sequence[Piece], repeat_of: Callable[[Piece], Ints] | None = None, *, whole: bool = True
) -> Rows:
    """repeat_of: each line's repeat, within which ids are unique.

    whole: False for one batch of a single file, whose repeated ids are looked for elsewhere.
    """
    keys = _keys_of_each(pieces)
    keyed = [(piece, key) for piece, key in zip(pieces, keys, strict=True) if key is not None]
    for piece, key in keyed:
        if len(key.parts) != len(keyed[0][1].parts):
            raise InputError(
                f"{piece.frame.source.name} has only {listed(key.parts)} of the id's columns.",
                fix="Give every prediction file all of them.",
            )
    names = list(keyed[0][1].parts) if keyed else []
    keyed = [(p, Keys(dict(zip(names, key.parts.values(), strict=True)))) for p, key in keyed]
    if repeat_of:
        for piece, key in keyed:
            key.parts[REPEAT] = arrow.from_numpy(repeat_of(piece))
    at: dict[int, Ints] = {}  # For the pieces that are not in the rows' order.
    union = keyed[0][1] if keyed else None
    if keyed and whole:
        codes, union = joint_rows([key for _, key in keyed])
        for (piece, key), code in zip(keyed, codes, strict=True):
            require_unique(piece.frame, key, code, len(union))
            if not np.array_equal(code, np.arange(len(union))):
                at[id(piece)] = code
    count = len(union) if union else len(pieces[0].frame)
    attached = [_attached(piece, at.get(id(piece), slice(None))) for piece in pieces]
    unkeyed = [piece.frame for piece, key in zip(pieces, keys, strict=True) if key is None]
    if unkeyed and any(map(_is_shuffled, attached)):
        raise InputError(
            f"{unkeyed[0].source.name} has no ids, and the other files' ids are not in one "
            "order, so its rows cannot be lined up.",
            fix="Add the id column to it.",
        )
    for frame in unkeyed:
        _require_length(frame, count, (keyed[0][0] if keyed else pieces[0]).frame)
    if whole and unkeyed and (len(pieces) > 1 or pieces[0].plan.is_long):
        _note_positions(unkeyed)
    return Rows(count=count, keys=union, pieces=attached)


def _keys_of_each(pieces: Sequence[Piece]) -> list[Keys | None]:
    """Ids that pieces share are read only once."""
    known: dict[tuple[int, ...], Keys | None] = {}
    keys = []
    for piece in pieces:
        columns = piece.plan.roles.of("id")
        identity = tuple(id(piece.frame.raw[column]) for column in columns.values())
        if identity not in known:
            known[identity] = read_keys(piece.frame, columns)
        keys.append(known[identity])
    return keys


def _attached(piece: Piece, rows: Ints | slice) -> Attached:
    entries = None
    if piece.entries:
        owners = piece.entries.owners
        own_rows = owners if isinstance(rows, slice) else rows[owners]
        entries = Attached(piece.entries.frame, piece.plan.roles, slice(None), own_rows)
    return Attached(piece.frame, piece.plan.roles, slice(None), rows, entries)


def _is_shuffled(file: Attached) -> bool:
    if file.roles.is_long:
        return False
    return not isinstance(file.rows, slice) or file.frame.is_reordered


def _require_length(frame: Frame, count: int, reference: Frame) -> None:
    if len(frame) != count:
        raise InputError(
            f"{frame.source.name} has {counted(len(frame), 'row')}, against {count:,} in "
            f"{reference.source.name}, and there are no ids to join them by.",
            fix="Give the files an id column, or name it with --id.",
        )


def _note_positions(frames: Sequence[Frame]) -> None:
    names = listed((frame.source.name for frame in frames), 3)
    log.info("No ids join %s, so rows are lined up by position.", names)


def attach(rows: Rows, frame: Frame, roles: Roles, within: Ints | None = None) -> Attached:
    """Joins a file of truth, folds or covariates, which may hold extra ids or a part of the id.

    within: a code for each line, if ids are unique only together with it.
    """
    keys = read_keys(frame, roles.of("id"))
    if keys is None or rows.keys is None:
        return _attach_by_position(rows, frame, roles)
    own = [name for name in rows.keys.parts if name != REPEAT]
    if len(own) == len(keys.parts):
        keys = Keys(dict(zip(own, keys.parts.values(), strict=True)))
    (wanted, offered), union = joint_rows([rows.keys.only(list(keys.parts)), keys])
    groups = np.zeros(len(frame), dtype=np.intp) if within is None else within
    n_groups = int(groups.max()) + 1
    require_unique(frame, keys, groups * len(union) + offered, n_groups * len(union))
    line_of = np.full((n_groups, len(union)), -1)
    line_of[groups, offered] = np.arange(len(frame))
    lines = line_of[:, wanted]
    found = lines >= 0
    if not found.any():
        raise InputError(
            f"{frame.source.name} shares no id with the predictions: it starts with "
            f"{keys.describe(0)}, and they with {rows.describe(0)}.",
            fix="Ids are compared as text, so write them the same way in every file.",
        )
    if found.all() and n_groups == 1:
        return Attached(frame, roles, lines[0], slice(None))
    return Attached(frame, roles, lines[found], np.nonzero(found)[1])


def _attach_by_position(rows: Rows, frame: Frame, roles: Roles) -> Attached:
    first = rows.pieces[0]
    if any(map(_is_shuffled, rows.pieces)):
        raise InputError(
            f"{frame.source.name} has no ids, and the prediction files' ids are not in one order.",
            fix="Add the id column to it.",
        )
    lines: Ints | slice = slice(None)
    unfiltered = len(frame) == first.frame.n_unfiltered and not first.roles.is_long
    if len(frame) != rows.count == len(first.frame) and unfiltered:
        lines = first.frame.rows  # --where took rows from the predictions alone.
    else:
        _require_length(frame, rows.count, first.frame)
    _note_positions([frame])
    return Attached(frame, roles, lines, slice(None))


def merge(
    rows: Rows,
    columns: Sequence[tuple[Attached, str, Floats]],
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
        with np.errstate(invalid="ignore"):
            differs = np.abs(merged[at] - values) > tolerance * np.abs(values)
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


def merge_labels(rows: Rows, files: Sequence[Attached], role: str) -> tuple[Ints, list[str]] | None:
    """A role's labels and each row's position in them (-1 for none); None if no file has it."""
    positions: dict[str, int] = {}
    columns = []
    for file in files:
        if (column := file.roles.one(role)) is not None:
            codes, labels = file.frame.labels(column)
            known = [positions.setdefault(label, len(positions)) for label in labels]
            columns.append((file, column, np.array([*known, np.nan])[codes]))
    if not columns:
        return None
    merged = merge(rows, columns, role, "Make the files agree.")
    return np.nan_to_num(merged, nan=-1).astype(np.int32), list(positions)
