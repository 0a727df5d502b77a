"""One prediction file: its layout, and the series of predictions that it offers."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from typing import Literal

import numpy as np

from prospicio_cli.errors import InputError, listed
from prospicio_cli.files.frames import Frame, Request
from prospicio_cli.files.limits import MAX_COLUMNS, require_within
from prospicio_cli.files.names import find_name
from prospicio_cli.files.roles import Roles
from prospicio_cli.files.sources import Source
from prospicio_cli.settings import Reading
from prospicio_cli.stats.arrays import Ints, any_along

Shape = Literal["wide", "one member", "long"]


class Picker:
    """`--use` and `--drop`. A pattern also matches itself, since names may hold brackets."""

    def __init__(self, use: Sequence[str], drop: Sequence[str]) -> None:
        self.use, self.drop = use, drop
        self._matched: set[str] = set()

    def uses(self, *names: str) -> bool:
        return self._matches(self.use, names)

    def drops(self, *names: str) -> bool:
        return self._matches(self.drop, names)

    def picks(self, *names: str) -> bool:
        """names: the ways to refer to one member."""
        used, dropped = self.uses(*names), self.drops(*names)
        return (used or not self.use) and not dropped

    def require_each_matched(self) -> None:
        for option, patterns in (("--use", self.use), ("--drop", self.drop)):
            if idle := [pattern for pattern in patterns if pattern not in self._matched]:
                raise InputError(
                    f"{option} {listed(idle)} matches no member.",
                    fix="Check its spelling, and quote a pattern to keep it from the shell.",
                )

    def _matches(self, patterns: Sequence[str], names: Sequence[str]) -> bool:
        matching = [p for p in patterns if any(p == n or fnmatchcase(n, p) for n in names)]
        self._matched.update(matching)
        return bool(matching)


def head_and_tail(column: str) -> tuple[str, str | None]:
    head, colon, tail = column.rpartition(":")
    return (head.strip(), tail.strip()) if colon and head else (column, None)


@dataclass(frozen=True, kw_only=True)
class Plan:
    """What the header alone says about a file."""

    source: Source
    name: str  # As a member, or as the prefix of its members.
    shape: Shape
    roles: Roles
    values: tuple[str, ...]  # Columns that may hold predictions.

    def request(self, reading: Reading, raw: Sequence[str]) -> Request:
        return Request(
            source=self.source,
            raw=raw,
            numbers=self.values,
            where=reading.where,
            key=self.roles.one("id"),
        )


def plan_file(
    source: Source, name: str, roles: Roles, reading: Reading, picker: Picker, *, alone: bool
) -> Plan | None:
    """None if no member of the file is picked. alone: its columns, not its name, are members."""
    filters = {find_name(column, source.columns) for column, _ in reading.where}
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
    if not values:
        picker.require_each_matched()
        raise InputError(
            f"{source.name} has no column of predictions left; its columns are "
            f"{listed(source.columns)}.",
            fix="Check --use and --drop, or name the column with --value.",
        )
    return Plan(source=source, name=name, shape=shape, roles=roles, values=values)


@dataclass(frozen=True, kw_only=True, eq=False)
class Series:
    """One column of a file, or in a long file the lines of one member and variable."""

    member: str
    tail: str | None  # What might name its response or class.
    column: str
    position: int  # Of the column in the frame's numbers.
    pair: int = 0  # In a long file, the code of its lines.


@dataclass(frozen=True, kw_only=True, eq=False)
class Piece:
    plan: Plan
    frame: Frame
    series: list[Series]
    pairs: Ints | None = None  # In a long file, each line's (member, variable) code.


def make_piece(plan: Plan, frame: Frame) -> Piece:
    if plan.shape == "long":
        return _long_piece(plan, frame)
    series = []
    for position, column in enumerate(plan.values):
        member, tail = head_and_tail(column) if plan.shape == "wide" else (plan.name, column)
        series.append(Series(member=member, tail=tail, column=column, position=position))
    return Piece(plan=plan, frame=frame, series=series)


def _long_piece(plan: Plan, frame: Frame) -> Piece:
    roles = plan.roles
    if (value := roles.one("value")) in frame.faults:
        raise frame.faults[value]
    # Without ids, a line with no value still holds its place.
    if roles.of("id"):
        frame = frame.keep(any_along(~np.isnan(frame.numbers), 0))
    pairs: Ints
    if (column := roles.one("member")) is None:
        pairs, members = np.zeros(len(frame), dtype=np.int32), [plan.name]
    else:
        pairs, members = _required_labels(frame, column)
    variables: list[str] = []
    if (column := roles.one("variable")) is not None:
        codes, variables = _required_labels(frame, column)
        pairs = pairs.astype(np.int64) * len(variables) + codes
    width = max(len(variables), 1)
    fix = "Check --member and --variable."
    require_within(len(members) * width, MAX_COLUMNS, f"{frame.source.name}: series", fix)
    series = [
        Series(
            member=members[pair // width],
            tail=variables[pair % width] if variables else column,
            column=column,
            position=position,
            pair=pair,
        )
        for pair in np.flatnonzero(np.bincount(pairs)).tolist()
        for position, column in enumerate(plan.values)
    ]
    return Piece(plan=plan, frame=frame, series=series, pairs=pairs)


def _required_labels(frame: Frame, column: str) -> tuple[Ints, list[str]]:
    codes, labels = frame.labels(column)
    if not codes.size:
        raise InputError(f"{frame.source.name} has no row with a value.", fix="Check --value.")
    if codes.min() < 0:
        raise InputError(
            f"{frame.place(column, int(codes.argmin()))}: a prediction has no name here.",
            fix="Fill it in, or remove the row.",
        )
    return codes, labels


def pick_long_members(
    pieces: list[Piece], picker: Picker, known: Sequence[str] = ()
) -> list[Piece]:
    """Prefixes the names that several long files share, then applies `--use` and `--drop`."""
    files_of: dict[str, set[str]] = {}
    for piece in pieces:
        for series in piece.series:
            files_of.setdefault(series.member, set()).add(piece.plan.name)
    picked = []
    for piece in pieces:
        if piece.pairs is not None:
            kept = []
            for series in piece.series:
                full = f"{piece.plan.name}:{series.member}"
                shared = len(files_of[series.member]) > 1 or full in known
                if picker.picks(series.member, full):
                    kept.append(replace(series, member=full) if shared else series)
            if len(kept) < len(piece.series):
                lines = np.isin(piece.pairs, [series.pair for series in kept], kind="table")
                piece = replace(piece, frame=piece.frame.keep(lines), pairs=piece.pairs[lines])
            piece = replace(piece, series=kept)
        if piece.series:
            picked.append(piece)
    picker.require_each_matched()
    if not picked:
        raise InputError("--use and --drop leave no member.", fix="Pick at least two.")
    return picked
