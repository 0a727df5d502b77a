"""The rows of a data file with their ids, and columns of it as codes that ignore row order."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from prospicio_cli.errors import InputError, counted
from prospicio_cli.files.joins.ids import Keys, first_repeat, joint_rows, read_keys
from prospicio_cli.files.joins.rows import Attached, Rows
from prospicio_cli.files.raw_data.feature_types import GAPS
from prospicio_cli.files.raw_data.table import row_numbers
from prospicio_cli.files.roles.roles import Roles
from prospicio_cli.files.tables import arrow
from prospicio_cli.files.tables.frames import Frame, Request, Where
from prospicio_cli.files.tables.names import natural_order
from prospicio_cli.files.tables.source import Source
from prospicio_cli.stats.arrays import Bools, Ints


@dataclass(frozen=True, kw_only=True, eq=False)
class DataRows:
    frame: Frame
    roles: Roles
    keys: Keys

    @property
    def attached(self) -> Attached:
        return Attached(self.frame, self.roles, slice(None), slice(None))

    @property
    def rows(self) -> Rows:
        return Rows(count=len(self.frame), keys=self.keys, pieces=[self.attached])

    def keep(self, kept: Bools) -> "DataRows":
        return replace(self, frame=self.frame.keep(kept), keys=self.keys.take(np.flatnonzero(kept)))


def read_filled(
    source: Source, where: Where = (), columns: Sequence[str] = ()
) -> tuple[Frame, Ints]:
    """The rows that hold anything, and their numbers from 1. columns: by default, all."""
    request = Request(
        source=source, raw=list(dict.fromkeys(columns or source.columns)), where=where
    )
    frame = request.read()
    blank = np.ones(len(frame), dtype=bool)
    for column in frame.raw.values():
        if blank.any():
            blank &= arrow.is_blank(column)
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
    keys = read_keys(frame, roles.of("id")) or row_numbers(numbers)
    (codes,), distinct = joint_rows([keys])
    if (lines := first_repeat(codes, len(distinct))) is not None:
        raise InputError(
            f"{source.name}: {keys.describe(lines[0])} is repeated, in data rows "
            f"{frame.rows[lines[0]] + 1} and {frame.rows[lines[1]] + 1}.",
            fix="Name every column of the id with --id. For rows that belong together, rename "
            "the column and use --group.",
        )
    return DataRows(frame=frame, roles=roles, keys=keys)


def id_order(keys: Keys) -> Ints:
    """The rows in order of their ids as text, which is the same in CSV and in Parquet."""
    texts = [arrow.as_text(part) for part in keys.parts.values()]
    table = pa.Table.from_arrays(texts, [str(position) for position in range(len(texts))])
    order = pc.sort_indices(table, [(name, "ascending") for name in table.column_names])
    return arrow.to_numpy(order, np.uint64).astype(np.intp)


def sorted_labels(frame: Frame, column: str, *, natural: bool = False) -> tuple[Ints, list[str]]:
    """Each row's position in the column's sorted labels; -1 where it has none.

    natural: puts 2 before 10, which is slow for many labels and matters only if users see it.
    """
    codes, texts = frame.labels(column)
    spelt = [arrow.as_label(text) for text in texts]
    labels = sorted(set(spelt) - GAPS)
    if natural:
        labels.sort(key=natural_order)
    position = {label: index for index, label in enumerate(labels)}
    return np.array([*(position.get(label, -1) for label in spelt), -1])[codes], labels


def require_filled(frame: Frame, column: str, empty: Bools, what: str) -> None:
    if empty.any():
        raise InputError(
            f"{frame.place(column, int(empty.argmax()))}: the {what} is missing "
            f"({counted(int(empty.sum()), 'such row')}).",
            fix="Fill it in, or remove these rows.",
        )


def required_labels(
    frame: Frame, column: str, what: str, *, natural: bool = False
) -> tuple[Ints, list[str]]:
    codes, labels = sorted_labels(frame, column, natural=natural)
    require_filled(frame, column, codes < 0, what)
    return codes, labels
