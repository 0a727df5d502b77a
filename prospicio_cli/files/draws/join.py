"""Joins a table of covariates or groups to the rows that posterior draws are of."""

from collections.abc import Sequence

import numpy as np

from prospicio_cli.errors import InputError, counted, listed
from prospicio_cli.files.joins.ids import Ids, find_ids, read_ids
from prospicio_cli.files.joins.rows import JoinedFile, Rows
from prospicio_cli.files.joins.side_files import attach
from prospicio_cli.files.roles.roles import COVARIATE_ROLES, USUAL_NAMES, assign_roles
from prospicio_cli.files.tables import arrow
from prospicio_cli.files.tables.frames import Request
from prospicio_cli.files.tables.names import find_column
from prospicio_cli.files.tables.source import Source
from prospicio_cli.journal import Journal
from prospicio_cli.settings.reading import InputOptions, Layout


def join_to_draws(
    ids: Sequence[str], source: Source, fitted: Layout, reading: InputOptions, journal: Journal
) -> Rows:
    """By id if the table has every one. Else by position, if the draws only count their rows."""
    asked = reading.layout
    wanted = [
        *asked.id,
        *(column for column, _ in reading.where),
        *filter(None, [asked.by or fitted.by]),
    ]
    if absent := [name for name in wanted if find_column(name, source.columns) is None]:
        raise InputError(
            f"{source.name} has no column {listed(absent)}; it has {listed(source.columns, 12)}.",
            fix="Add it, or correct --id, --by or --where.",
        )
    roles = assign_roles(source, asked, remembered=fitted, unsought=USUAL_NAMES.keys() - {"id"})
    raw = roles.columns(["id", "by", *COVARIATE_ROLES])
    frame = Request(source=source, raw=raw, where=reading.where, key=roles.one("id")).read()
    keys = read_ids(frame, roles.of("id"))
    own = Ids({"id": arrow.from_texts(ids)})
    lacking = find_ids(own, keys) < 0 if keys and len(keys.parts) == 1 else np.full(len(ids), True)
    if not lacking.any():
        journal.note(f"The draws' columns are joined to {source.name} by id.")
        table = attach(Rows(count=len(ids), keys=own, files=[]), frame, roles, journal)
        return Rows(count=len(ids), keys=own, files=[table])
    counting = (np.arange(len(ids)) + start for start in (0, 1))
    if len(frame) != len(ids) or not any(set(ids) == set(map(str, one)) for one in counting):
        raise InputError(
            f"{source.name} has {counted(len(frame), 'row')} and no id "
            f"{listed(np.array(ids)[lacking], 3)}, and the draws are of "
            f"{counted(len(ids), 'row')}.",
            fix="Give it one row for each column of draws, in their order or under their ids.",
        )
    journal.note(f"No ids join {source.name} to the draws, so rows are lined up by position.")
    lines = np.array([int(one) for one in ids])
    table = JoinedFile(frame, roles, lines - lines.min(), slice(None))
    return Rows(count=len(ids), keys=own, files=[table])
