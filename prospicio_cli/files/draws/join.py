"""Joins a table of covariates or groups to the rows that posterior draws are of."""

import logging
from collections.abc import Sequence

import numpy as np

from prospicio_cli.errors import InputError, counted, listed
from prospicio_cli.files.joins.ids import Keys, read_keys
from prospicio_cli.files.joins.rows import Attached, Rows
from prospicio_cli.files.joins.side_files import attach
from prospicio_cli.files.roles.roles import COVARIATE_ROLES, USUAL_NAMES, assign_roles, find_column
from prospicio_cli.files.tables import arrow
from prospicio_cli.files.tables.frames import Request
from prospicio_cli.files.tables.source import Source
from prospicio_cli.settings import Layout, Reading

log = logging.getLogger(__name__)


def join_to_draws(ids: Sequence[str], source: Source, fitted: Layout, reading: Reading) -> Rows:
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
    keys = read_keys(frame, roles.of("id"))
    offered = set[str]()
    if keys is not None and len(keys.parts) == 1:
        offered.update(arrow.as_text(*keys.parts.values()).to_pylist())
    own = Keys({"id": arrow.from_texts(ids)})
    if offered.issuperset(ids):
        log.info("The draws' columns are joined to %s by id.", source.name)
        table = attach(Rows(count=len(ids), keys=own, pieces=[]), frame, roles)
        return Rows(count=len(ids), keys=own, pieces=[table])
    counting = (np.arange(len(ids)) + start for start in (0, 1))
    if len(frame) != len(ids) or not any(set(ids) == set(map(str, one)) for one in counting):
        raise InputError(
            f"{source.name} has {counted(len(frame), 'row')} and no id "
            f"{listed([one for one in ids if one not in offered], 3)}, and the draws are of "
            f"{counted(len(ids), 'row')}.",
            fix="Give it one row for each column of draws, in their order or under their ids.",
        )
    log.info("No ids join %s to the draws, so rows are lined up by position.", source.name)
    lines = np.array([int(one) for one in ids])
    table = Attached(frame, roles, lines - lines.min(), slice(None))
    return Rows(count=len(ids), keys=own, pieces=[table])
