"""Joins a file of truth, folds or covariates to the predictions' rows."""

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
from prospicio_cli.files.roles.inputs import Inputs
from prospicio_cli.files.roles.roles import USUAL_NAMES, Roles, assign_roles
from prospicio_cli.files.tables.frames import Frame, Request
from prospicio_cli.files.tables.source import Source
from prospicio_cli.settings import Layout, Reading
from prospicio_cli.stats.arrays import Ints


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
    if any(map(is_shuffled, rows.pieces)):
        raise InputError(
            f"{frame.source.name} has no ids, and the prediction files' ids are not in one order.",
            fix="Add the id column to it.",
        )
    lines: Ints | slice = slice(None)
    unfiltered = len(frame) == first.frame.n_unfiltered and not first.roles.is_long
    if len(frame) != rows.count == len(first.frame) and unfiltered:
        lines = first.frame.rows  # --where took rows from the predictions alone.
    else:
        require_length(frame, rows.count, first.frame)
    note_positions([frame])
    return Attached(frame, roles, lines, slice(None))


def read_side_file(source: Source, roles: Roles, reading: Reading, rows: Rows) -> Attached:
    """A file of truth or folds, joined to the predictions' rows."""
    if rows.keys is not None and not roles.of("id") and roles.free and reading.layout.id:
        raise InputError(
            f"{source.name} has none of the id columns {listed(reading.layout.id)}; its columns "
            f"are {listed(source.columns)}.",
            fix="Give its id the same name as in the predictions.",
        )
    request = Request(source=source, raw=roles.columns(), where=reading.where, key=roles.one("id"))
    frame, variable = request.read(), roles.one("variable")
    return attach(rows, frame, roles, None if variable is None else frame.labels(variable)[0] + 1)


def attach_covariates(inputs: Inputs, layout: Layout, rows: Rows) -> list[Attached]:
    """The file of `--covariates`, if there is one."""
    if inputs.covariates is None:
        return []
    own = Layout(id=layout.id, continuous=layout.continuous, discrete=layout.discrete)
    roles = assign_roles(inputs.covariates, own, unsought=USUAL_NAMES.keys() - {"id"})
    return [read_side_file(inputs.covariates, roles, inputs.reading, rows)]
