"""The rows of a data file with their ids."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from prospicio_cli.files.joins.ids import Ids, read_ids, require_unique
from prospicio_cli.files.joins.rows import JoinedFile, Rows
from prospicio_cli.files.raw_data.table import row_numbers
from prospicio_cli.files.roles.roles import Roles
from prospicio_cli.files.tables import arrow
from prospicio_cli.files.tables.arrow import Column
from prospicio_cli.files.tables.frames import Frame, Request, Where
from prospicio_cli.files.tables.source import Source
from prospicio_cli.stats.arrays import Bools, Ints


@dataclass(frozen=True, kw_only=True, eq=False)
class DataRows:
    frame: Frame
    roles: Roles
    keys: Ids

    @property
    def attached(self) -> JoinedFile:
        return JoinedFile(self.frame, self.roles, slice(None), slice(None))

    @property
    def rows(self) -> Rows:
        return Rows(count=len(self.frame), keys=self.keys, files=[self.attached])

    def keep(self, kept: Bools) -> "DataRows":
        return replace(self, frame=self.frame.keep(kept), keys=self.keys.take(np.flatnonzero(kept)))


def are_blank(columns: Iterable[Column], n_rows: int) -> Bools:
    blank = np.ones(n_rows, dtype=bool)
    for column in columns:
        if blank.any():
            blank &= arrow.is_blank(column)
    return blank


def read_filled(
    source: Source, where: Where = (), columns: Sequence[str] = ()
) -> tuple[Frame, Ints]:
    """The rows that hold anything, and their numbers from 1. columns: by default, all."""
    request = Request(
        source=source, raw=list(dict.fromkeys(columns or source.columns)), where=where
    )
    frame = request.read()
    blank = are_blank(frame.raw.values(), len(frame))
    if blank.any() and len(frame.raw) < len(source.columns):
        return read_filled(source, where)  # Only the other columns can tell if those are empty.
    if blank.all():
        raise request.no_rows()
    return frame.keep(~blank), (frame.rows + 1 - np.cumsum(blank))[~blank]


def read_rows(
    source: Source, roles: Roles, where: Where = (), only: Sequence[str] | None = None
) -> DataRows:
    """only: the columns to read besides the id, if not all."""
    columns = [] if only is None else [*roles.columns(["id"]), *only] or source.columns[:1]
    frame, numbers = read_filled(source, where, columns)
    return keyed_rows(frame, roles, numbers)


def keyed_rows(frame: Frame, roles: Roles, numbers: Ints | None = None) -> DataRows:
    """numbers: the keys of rows without an id, if not their places in the file."""
    keys = read_ids(frame, roles.of("id")) or row_numbers(
        frame.rows + 1 if numbers is None else numbers
    )
    fix = (
        "Name every column of the id with --id. For rows that belong together, rename the column "
        "and use --group."
    )
    require_unique(frame, keys, fix=fix)
    return DataRows(frame=frame, roles=roles, keys=keys)
