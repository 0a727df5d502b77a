"""Joins the file of `--folds` to the rows of predictions or of data."""

from dataclasses import replace

import numpy as np

from prospicio_cli.errors import InputError, listed
from prospicio_cli.files.joins.rows import JoinedFile, Rows
from prospicio_cli.files.joins.side_files import read_side_file, side_roles
from prospicio_cli.files.roles.inputs import Inputs
from prospicio_cli.files.roles.roles import FOLD_ROLES, Roles, is_row_label
from prospicio_cli.files.tables.names import find_name
from prospicio_cli.files.tables.source import Source
from prospicio_cli.files.values.labels import required_labels
from prospicio_cli.settings.naming import option
from prospicio_cli.settings.reading import InputOptions


def join_fold_file(inputs: Inputs, rows: Rows) -> list[JoinedFile]:
    """Its lines for each repeat, in order; none if there is no such file."""
    if inputs.folds is None:
        return []
    file = read_side_file(inputs.folds, _roles(inputs.folds, inputs.reading), inputs, rows)
    if (column := file.roles.one("repeat")) is None:
        return [file]
    repeat = required_labels(file.frame, column, "repeat", natural=True)[0][file.lines]
    if repeat.size == rows.count and np.unique(np.arange(rows.count)[file.rows]).size == rows.count:
        return [file]  # No row comes twice.
    lines, at = np.arange(len(file.frame))[file.lines], np.arange(rows.count)[file.rows]
    own = (repeat == one for one in np.unique(repeat))
    return [replace(file, lines=lines[some], rows=at[some]) for some in own]


def _roles(source: Source, reading: InputOptions) -> Roles:
    layout = replace(reading.layout, target=())
    roles = side_roles(source, replace(reading, layout=layout))
    if len(layout.id) < 2 and all(map(is_row_label, roles.columns(["id"]))):
        # `folds` calls any single id "id".
        roles = side_roles(source, replace(reading, layout=replace(layout, id=())))
    if repeat := find_name("repeat", roles.free):
        roles = roles.claim("repeat", {repeat: repeat})
    if not roles.columns(FOLD_ROLES) and len(roles.free) == 1:
        role = "time_fold" if layout.time_fold else "fold"
        roles = roles.claim(role, {roles.free[0]: roles.free[0]})
    if not roles.columns(FOLD_ROLES):
        raise InputError(
            f"{source.name} has no fold column; its columns are {listed(source.columns)}.",
            fix=f"Name it with {option('fold')} or {option('time_fold')}.",
        )
    if len(layout.id) > 1 and not roles.of("id"):
        raise InputError(
            f"{source.name} has none of the id columns {listed(layout.id)}.",
            fix=f"Give prospicio folds the same {option('id')}.",
        )
    return roles
