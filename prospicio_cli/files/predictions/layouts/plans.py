"""One prediction file: its layout, and the series of predictions that it offers."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from prospicio_cli.errors import InputError, listed, require_within
from prospicio_cli.files.roles.roles import Roles
from prospicio_cli.files.tables.frames import Frame, Request
from prospicio_cli.files.tables.limits import MAX_MEMBERS
from prospicio_cli.files.tables.names import find_column, head_and_tail
from prospicio_cli.files.tables.source import Source
from prospicio_cli.settings.naming import option
from prospicio_cli.settings.picker import MemberPicker
from prospicio_cli.settings.reading import InputOptions
from prospicio_cli.stats.arrays import Ints

Shape = Literal["wide", "one member", "long"]


@dataclass(frozen=True, kw_only=True)
class FilePlan:
    """What the header alone says about a file."""

    source: Source
    name: str  # As a member, or as the prefix of its members.
    shape: Shape
    roles: Roles
    values: tuple[str, ...]  # Columns that may hold predictions.

    @property
    def is_long(self) -> bool:
        return self.shape == "long"

    def request(self, reading: InputOptions, raw: Sequence[str]) -> Request:
        return Request(
            source=self.source,
            raw=raw,
            numbers=self.values,
            where=reading.where,
            key=self.roles.one("id"),
        )


def plan_file(
    source: Source,
    name: str,
    roles: Roles,
    reading: InputOptions,
    picker: MemberPicker,
    *,
    alone: bool,
) -> FilePlan | None:
    """None if no member of the file is picked. alone: its columns, not its name, are members."""
    filters = {find_column(column, source.columns) for column, _ in reading.where}
    free = tuple(column for column in roles.free if column not in filters)
    value = roles.one("value")
    shape: Shape = "long"
    if roles.is_long:
        values = free if value is None else (value,)
    else:
        split = len(free) > 1 and all(":" in column for column in free)
        used = [column for column in free if picker.uses(column, head_and_tail(column)[0])]
        by_column = len(used) > 1 or (len(used) == 1 and not picker.uses(name))
        if value is None and (alone or split or by_column):
            shape = "wide"
            values = tuple(c for c in free if picker.picks(c, head_and_tail(c)[0]))
            if not values and not alone:
                return None
        else:
            shape = "one member"
            if not picker.picks(name):
                return None
            values = (value,) if value else tuple(c for c in free if not picker.drops(c))
    if shape == "wide":
        members = {head_and_tail(column)[0] for column in values}
        require_within(
            len(members), MAX_MEMBERS, f"{source.name}: members", f"Pick some with {option('use')}."
        )
    if not values:
        picker.require_each_matched()
        raise InputError(
            f"{source.name} has no column of predictions left; its columns are "
            f"{listed(source.columns)}.",
            fix=f"Check {option('use')} and {option('drop')}, or name the column with "
            f"{option('value')}.",
        )
    return FilePlan(source=source, name=name, shape=shape, roles=roles, values=values)


@dataclass(frozen=True, kw_only=True, eq=False)
class Series:
    """One column of a file, or in a long file the lines of one member and variable."""

    member: str
    tail: str | None  # What might name its response or class.
    column: str
    position: int  # In the frame's numbers.
    whole_name: str | None = None  # As a member, if the tail names nothing; by default, the column.


@dataclass(frozen=True, eq=False)
class LongTargets:
    """A long file's targets, in one line for each id and variable."""

    frame: Frame
    owners: Ints  # The line of the file that has each one's id.


def _own_row(_: Series, frame: Frame, line: int) -> int | None:
    return int(frame.rows[line])


@dataclass(frozen=True, kw_only=True, eq=False)
class PredictionFile:
    """A file's predictions with one line for each id. A long file's have been widened."""

    plan: FilePlan
    frame: Frame
    series: list[Series]
    entries: LongTargets | None = None
    n_empty: int = 0  # Lines of a long file that were left out, for they have no value.
    # The data row, from 0, in which the file gives a series its value for a line of the frame.
    locate: Callable[[Series, Frame, int], int | None] = _own_row


def wide_file(plan: FilePlan, frame: Frame) -> PredictionFile:
    series = []
    for position, column in enumerate(plan.values):
        member, tail = head_and_tail(column) if plan.shape == "wide" else (plan.name, column)
        series.append(Series(member=member, tail=tail, column=column, position=position))
    return PredictionFile(plan=plan, frame=frame, series=series)


def with_distinct_members(
    files: Sequence[PredictionFile], picker: MemberPicker, known: Sequence[str] = ()
) -> list[PredictionFile]:
    """Puts the file before the names that a long file shares with another, or that are `known` so.

    Every pattern of the picker must have matched by now.
    """
    picker.require_some_picked(bool(files))
    offered = {(file.plan.name, series.member) for file in files for series in file.series}
    n_files = Counter(member for _, member in offered | picker.offered)

    def renamed(file: PredictionFile, series: Series) -> Series:
        full = f"{file.plan.name}:{series.member}"
        shared = n_files[series.member] > 1 or full in known
        return replace(series, member=full) if shared and file.plan.is_long else series

    return [replace(one, series=[renamed(one, series) for series in one.series]) for one in files]


def tails(files: Sequence[PredictionFile]) -> list[str]:
    """Everything in the predictions that might name a response."""
    return list(dict.fromkeys(s.tail for file in files for s in file.series if s.tail))
