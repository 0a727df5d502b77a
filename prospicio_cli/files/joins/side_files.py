"""Joins a file of truth, folds or covariates to the predictions' rows."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from prospicio_cli.errors import InputError, listed
from prospicio_cli.files.joins.ids import (
    Ids,
    encode_ids,
    find_ids,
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
from prospicio_cli.files.roles.inputs import Inputs
from prospicio_cli.files.roles.roles import USUAL_NAMES, Roles, assign_roles
from prospicio_cli.files.tables.frames import Frame, Request
from prospicio_cli.files.tables.names import find_name
from prospicio_cli.files.tables.source import Source
from prospicio_cli.journal import Journal
from prospicio_cli.settings.naming import option
from prospicio_cli.settings.reading import InputOptions, Layout
from prospicio_cli.stats.arrays import Ints
from prospicio_cli.stats.folds.folds import rows_by_code


def attach(
    rows: Rows, frame: Frame, roles: Roles, journal: Journal, within: Ints | None = None
) -> JoinedFile:
    """Joins a file of truth, folds or covariates, which may hold extra ids or a part of the id.

    within: a code for each line, if ids are unique only together with it.
    """
    keys = read_ids(frame, roles.of("id"))
    if keys is None or rows.keys is None:
        return _attach_by_position(rows, frame, roles, journal)
    own = [name for name in rows.keys.parts if name != REPEAT]
    if len(own) != len(keys.parts) and not keys.parts.keys() <= set(own):
        raise InputError(
            f"{frame.source.name} has the id {listed(roles.columns(['id']))}, and the other files "
            f"have {listed(own)}.",
            fix=f"Name every column of the id with {option('id')}.",
        )
    if keys.parts.keys() != set(own) and len(own) == len(keys.parts):
        keys = Ids(dict(zip(own, keys.parts.values(), strict=True)))
    wanted = rows.keys.only(list(keys.parts))
    if within is None:
        require_unique(frame, keys)
        lines = find_ids(wanted, keys)[None]
    else:
        n_codes = int(within.max()) + 1
        require_unique(frame, keys, encode_ids(keys)[0].astype(np.int64) * n_codes + within)
        lines = np.stack(
            [
                np.append(own, -1)[find_ids(wanted, keys.take(own))]
                for own in rows_by_code(within, n_codes)
            ]
        )
    if not (found := lines >= 0).all():
        ours = rows.files[0].frame.source.name if rows.files else "The file of draws"
        refuse_respelt_ids((ours, wanted), (frame.source.name, keys))
    if not found.any():
        raise InputError(
            f"{frame.source.name} shares no id with the predictions: it starts with "
            f"{keys.describe(0)}, and they with {rows.describe(0)}.",
            fix="Ids are compared as text, so write them the same way in every file, and give "
            f"every command the same {option('id')}.",
        )
    if found.all() and len(lines) == 1:
        return JoinedFile(frame, roles, lines[0], slice(None))
    return JoinedFile(frame, roles, lines[found], np.nonzero(found)[1])


def _attach_by_position(rows: Rows, frame: Frame, roles: Roles, journal: Journal) -> JoinedFile:
    first = rows.files[0]
    if any(map(is_shuffled, rows.files)):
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
    note_positions([frame], journal, [first.frame])
    return JoinedFile(frame, roles, lines, slice(None))


def read_side_file(source: Source, roles: Roles, inputs: Inputs, rows: Rows) -> JoinedFile:
    """A file of truth, folds or covariates, joined to the rows."""
    reading = inputs.reading
    if rows.keys is not None and not roles.of("id") and roles.free and reading.layout.id:
        raise InputError(
            f"{source.name} has none of the id columns {listed(reading.layout.id)}; its columns "
            f"are {listed(source.columns)}.",
            fix="Give its id the same name as in the other files.",
        )
    raw = roles.columns(roles.found)
    frame = Request(source=source, raw=raw, where=reading.where, key=roles.one("id")).read()
    # An id comes once for each variable, and once for each repeat.
    parts = {c: frame.raw[c] for c in roles.columns(["variable", "repeat"])}
    for column in parts:
        frame.require_plain(column)
    return attach(rows, frame, roles, inputs.journal, encode_ids(Ids(parts))[0] if parts else None)


def attach_covariates(inputs: Inputs, layout: Layout, rows: Rows) -> list[JoinedFile]:
    """The file of `--covariates`, if there is one."""
    if inputs.covariates is None:
        return []
    own = Layout(id=layout.id, continuous=layout.continuous, discrete=layout.discrete)
    roles = assign_roles(inputs.covariates, own, unsought=USUAL_NAMES.keys() - {"id"})
    return [read_side_file(inputs.covariates, roles, inputs, rows)]


def side_roles(source: Source, reading: InputOptions) -> Roles:
    layout = reading.layout
    # What was observed does not depend on the quantile level.
    variable = None if reading.response == "quantile" else layout.variable
    own = replace(layout, member=None, value=None, variable=variable)
    roles = assign_roles(source, own, unsought=["target", "member", "value"])
    variable = None if layout.variable else find_name("variable", roles.free)
    return roles if variable is None else roles.claim("variable", {variable: variable})


def require_one_order(rows: Rows, files: Sequence[JoinedFile]) -> None:
    """Tables that have ids, and that all line up with rows that have none, must agree."""
    if rows.keys is not None:
        return
    keyed = [(file, ids) for file in files if (ids := read_ids(file.frame, file.roles.of("id")))]
    for file, ids in keyed[1:]:
        comparable = len(ids) == len(keyed[0][1]) and len(ids.parts) == len(keyed[0][1].parts)
        lines = find_ids(ids, keyed[0][1]) if comparable else np.zeros(0, dtype=int)
        if lines.min(initial=0) >= 0 and (lines != np.arange(lines.size)).any():
            raise InputError(
                f"The predictions have no ids, and those of {keyed[0][0].frame.source.name} and "
                f"{file.frame.source.name} are not in one order.",
                fix="Add the id column to the predictions.",
            )
