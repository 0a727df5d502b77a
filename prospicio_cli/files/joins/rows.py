"""The rows of the joined table, and the lines of each file that belong to them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from prospicio_cli.errors import InputError, counted, listed
from prospicio_cli.files.joins.ids import Ids
from prospicio_cli.files.roles.roles import Roles, is_row_label
from prospicio_cli.files.tables import arrow
from prospicio_cli.files.tables.frames import Frame
from prospicio_cli.files.tables.names import KEPT
from prospicio_cli.journal import Journal
from prospicio_cli.settings.naming import option
from prospicio_cli.stats.arrays import Ints

REPEAT = "(repeat)"
# A column added to a long file without ids: the place of each line among its member's.
POSITION = " position"


@dataclass(frozen=True, eq=False)
class JoinedFile:
    """A file's lines, and the rows that they belong to."""

    frame: Frame
    roles: Roles
    lines: Ints | slice
    rows: Ints | slice
    entries: "JoinedFile | None" = None  # Of a long file that has targets and variables.

    def is_copy(self, column: str, other: "JoinedFile", other_column: str) -> bool:
        """Whether two files' columns are known to agree on every row, without a comparison."""
        whole = all(
            isinstance(at, slice) for at in (self.lines, self.rows, other.lines, other.rows)
        )
        return whole and self.frame.raw[column] is other.frame.raw[other_column]

    def line_of(self, row: int) -> int | None:
        lines = np.arange(len(self.frame))[self.lines]
        rows = np.arange(lines.size) if isinstance(self.rows, slice) else self.rows
        matches = lines[rows == row]
        return int(matches[0]) if matches.size else None


@dataclass(frozen=True, kw_only=True, eq=False)
class Rows:
    count: int
    keys: Ids | None  # None if no file has ids.
    files: list[JoinedFile]

    def describe(self, row: int) -> str:
        return self.keys.describe(row) if self.keys else f"row {self.numbers()[row]}"

    def numbers(self) -> Ints:
        """What stands for the id where there is none: the row's number, from 1."""
        first = self.files[0]
        if POSITION in first.frame.raw:
            return np.asarray(arrow.to_numpy(first.frame.raw[POSITION], np.int64) + 1)
        own = isinstance(first.rows, slice) and not first.roles.is_long
        return first.frame.rows + 1 if own else np.arange(self.count) + 1


def written_ids(rows: Rows) -> Ids:
    """The ids under the names that the input gave them, else the rows' numbers as `id`."""
    if rows.keys is None:
        return Ids({"id": arrow.from_numpy(rows.numbers())})
    columns = next(file.roles.columns(["id"]) for file in rows.files if file.roles.of("id"))
    names = ["id" if is_row_label(column) else column.removeprefix(KEPT) for column in columns]
    return Ids(dict(zip([*names, "repeat"], rows.keys.parts.values(), strict=False)))


def is_shuffled(file: JoinedFile) -> bool:
    if file.roles.is_long:
        return False
    return not isinstance(file.rows, slice) or file.frame.is_reordered


def require_length(frame: Frame, count: int, reference: Frame) -> None:
    if len(frame) != count:
        raise InputError(
            f"{frame.source.name} has {counted(len(frame), 'row')}, against {count:,} in "
            f"{reference.source.name}, and there are no ids to join them by.",
            fix=f"Give the files an id column, or name it with {option('id')}.",
        )


def note_positions(frames: Sequence[Frame], journal: Journal, beside: Sequence[Frame]) -> None:
    """frames: those without ids. beside: others whose rows they line up with."""
    sources = [frame.source for frame in (*frames, *beside)]
    if len({source.n_files for source in sources}) > 1:
        split = max(sources, key=lambda source: source.n_files)
        raise InputError(
            f"{split.name} comes in several files, and no ids say where their rows belong.",
            fix=f"Give every file an id column, or name it with {option('id')}.",
        )
    names = listed((frame.source.name for frame in frames), 3)
    journal.note(f"No ids join {names}, so rows are lined up by position.")
