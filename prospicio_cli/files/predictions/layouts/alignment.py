"""Lines up the lines of several files as the rows of one table."""

from collections.abc import Callable, Sequence

import numpy as np

from prospicio_cli.errors import InputError, listed
from prospicio_cli.files.joins.ids import Keys, joint_rows, read_keys, require_unique
from prospicio_cli.files.joins.rows import (
    REPEAT,
    Attached,
    Rows,
    is_shuffled,
    note_positions,
    require_length,
)
from prospicio_cli.files.predictions.layouts.plans import Piece
from prospicio_cli.files.tables import arrow
from prospicio_cli.stats.arrays import Ints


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
    if unkeyed and any(map(is_shuffled, attached)):
        raise InputError(
            f"{unkeyed[0].source.name} has no ids, and the other files' ids are not in one "
            "order, so its rows cannot be lined up.",
            fix="Add the id column to it.",
        )
    for frame in unkeyed:
        require_length(frame, count, (keyed[0][0] if keyed else pieces[0]).frame)
    if whole and unkeyed and (len(pieces) > 1 or pieces[0].plan.is_long):
        note_positions(unkeyed)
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
