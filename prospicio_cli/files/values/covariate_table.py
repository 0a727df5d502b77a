"""Reads a table of covariates in batches, at flat memory, for `weights --at`."""

from collections.abc import Iterator
from dataclasses import replace

from prospicio_cli.files.joins.ids import read_ids
from prospicio_cli.files.joins.rows import JoinedFile, Rows
from prospicio_cli.files.roles.roles import (
    COVARIATE_ROLES,
    USUAL_NAMES,
    assign_roles,
    require_column,
)
from prospicio_cli.files.tables.frames import Request
from prospicio_cli.files.tables.source import Source
from prospicio_cli.settings.naming import option
from prospicio_cli.settings.reading import Layout


def covariate_batches(
    source: Source, fitted: Layout, id_columns: tuple[str, ...]
) -> Iterator[Rows]:
    """Rows stand alone and are joined to nothing, so an id may repeat."""
    asked = Layout(id=id_columns, continuous=fitted.continuous, discrete=fitted.discrete)
    remembered = replace(asked, id=fitted.id)
    roles = assign_roles(source, asked, remembered=remembered, unsought=USUAL_NAMES.keys() - {"id"})
    for name in id_columns:
        require_column(source, option("id"), name)
    raw = roles.columns(["id", *COVARIATE_ROLES])
    for frame in Request(source=source, raw=raw, key=roles.one("id")).frames():
        whole = JoinedFile(frame, roles, slice(None), slice(None))
        yield Rows(count=len(frame), keys=read_ids(frame, roles.of("id")), files=[whole])
