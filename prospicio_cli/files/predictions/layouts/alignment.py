"""Lines up the lines of several files as the rows of one table."""

from collections.abc import Callable, Sequence

import numpy as np

from prospicio_cli.errors import InputError, counted, listed
from prospicio_cli.files.joins.ids import (
    Ids,
    joint_rows,
    read_ids,
    refuse_respelt_ids,
    require_unique,
)
from prospicio_cli.files.joins.rows import (
    REPEAT,
    JoinedFile,
    Rows,
    is_shuffled,
    note_positions,
    require_length,
)
from prospicio_cli.files.predictions.layouts.plans import PredictionFile
from prospicio_cli.files.tables import arrow
from prospicio_cli.journal import Journal
from prospicio_cli.stats.arrays import Ints


def align(
    files: Sequence[PredictionFile],
    journal: Journal,
    repeat_of: Callable[[PredictionFile], Ints] | None = None,
    *,
    whole: bool = True,
) -> Rows:
    """repeat_of: each line's repeat, within which ids are unique.

    whole: False for one batch of a single file, whose repeated ids are looked for elsewhere.
    """
    for file in (one for one in files if one.n_empty):
        journal.warn(
            f"{file.frame.source.name}: left out {counted(file.n_empty, 'line')} without a value."
        )
    keys = _keys_of_each(files)
    keyed = [(file, key) for file, key in zip(files, keys, strict=True) if key is not None]
    for file, key in keyed:
        if len(key.parts) != len(keyed[0][1].parts):
            raise InputError(
                f"{file.frame.source.name} has only {listed(key.parts)} of the id's columns.",
                fix="Give every prediction file all of them.",
            )
    names = list(keyed[0][1].parts) if keyed else []
    keyed = [(p, Ids(dict(zip(names, key.parts.values(), strict=True)))) for p, key in keyed]
    if repeat_of:
        for file, key in keyed:
            key.parts[REPEAT] = arrow.from_numpy(repeat_of(file))
    at: dict[int, Ints] = {}  # For the files that are not in the rows' order.
    union = keyed[0][1] if keyed else None
    if keyed and whole:
        codes, union = joint_rows([key for _, key in keyed])
        for (file, key), code in zip(keyed, codes, strict=True):
            require_unique(file.frame, key, code)
            if not np.array_equal(code, np.arange(len(union))):
                at[id(file)] = code
            if len(key) < len(union) or len(keyed[0][1]) < len(union):
                first, first_key = keyed[0]
                refuse_respelt_ids(
                    (first.frame.source.name, first_key), (file.frame.source.name, key)
                )
    count = len(union) if union else len(files[0].frame)
    attached = [_attached(file, at.get(id(file), slice(None))) for file in files]
    unkeyed = [file.frame for file, key in zip(files, keys, strict=True) if key is None]
    if unkeyed and any(map(is_shuffled, attached)):
        raise InputError(
            f"{unkeyed[0].source.name} has no ids, and the other files' ids are not in one "
            "order, so its rows cannot be lined up.",
            fix="Add the id column to it.",
        )
    for frame in unkeyed:
        require_length(frame, count, (keyed[0][0] if keyed else files[0]).frame)
    if whole and unkeyed and (len(files) > 1 or files[0].plan.is_long):
        note_positions(unkeyed, journal, [file.frame for file, _ in keyed])
    return Rows(count=count, keys=union, files=attached)


def _keys_of_each(files: Sequence[PredictionFile]) -> list[Ids | None]:
    """Ids that files share are read only once."""
    known: dict[tuple[int, ...], Ids | None] = {}
    keys = []
    for file in files:
        columns = file.plan.roles.of("id")
        identity = tuple(id(file.frame.raw[column]) for column in columns.values())
        if identity not in known:
            known[identity] = read_ids(file.frame, columns)
        keys.append(known[identity])
    return keys


def _attached(file: PredictionFile, rows: Ints | slice) -> JoinedFile:
    entries = None
    if file.entries:
        owners = file.entries.owners
        own_rows = owners if isinstance(rows, slice) else rows[owners]
        entries = JoinedFile(file.entries.frame, file.plan.roles, slice(None), own_rows)
    return JoinedFile(file.frame, file.plan.roles, slice(None), rows, entries)
