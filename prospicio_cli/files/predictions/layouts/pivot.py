"""Turns a long file into a wide one, with one line for each id, at flat memory.

The lines are regrouped so that each id's lie together, each group is widened, and the wide lines
are regrouped into the order in which their ids first came.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np

from prospicio_cli.errors import InputError, counted
from prospicio_cli.files.joins.ids import Ids, encode_ids, first_repeat, read_ids, require_unique
from prospicio_cli.files.joins.merging import merge
from prospicio_cli.files.joins.rows import POSITION, JoinedFile, Rows
from prospicio_cli.files.predictions.layouts.id_numbers import NUMBER_OF_ID, IdNumbers
from prospicio_cli.files.predictions.layouts.long_lines import PAIR, LongLines
from prospicio_cli.files.predictions.layouts.plans import (
    FilePlan,
    LongTargets,
    PredictionFile,
    Series,
)
from prospicio_cli.files.predictions.layouts.spill import Spill
from prospicio_cli.files.roles.roles import FOLD_ROLES, WEIGHT_ROLES
from prospicio_cli.files.tables import arrow
from prospicio_cli.files.tables.frames import Frame, NotNumbersError, Request, join_frames
from prospicio_cli.files.tables.memory import release_memory
from prospicio_cli.files.values.folds import same_folds_fix
from prospicio_cli.settings.naming import option
from prospicio_cli.settings.picker import MemberPicker
from prospicio_cli.stats.arrays import Floats, Ints

_OWNER = " owner"  # The data row in which an entry's id first came.
_NUMERIC_ROLES = ("target", *WEIGHT_ROLES, "continuous")


class Pivot:
    def __init__(
        self, plan: FilePlan, request: Request, picker: MemberPicker, *, repeated: bool = False
    ) -> None:
        """repeated: whether an id comes again in each repeat of the folds."""
        self.plan, roles = plan, plan.roles
        self._ids = roles.of("id") or {"position": POSITION}
        if repeated and roles.of("id"):
            self._ids = self._ids | {column: column for column in roles.columns(FOLD_ROLES)}
        # Beside a variable column, the target may be another for each variable.
        self._of_entry = roles.columns(["target"]) if roles.of("variable") else []
        self._entries: list[Frame] = []
        lines = LongLines(plan, request, picker)
        self._numbers = None
        if plan.source.has_few_ids and roles.of("id"):
            self._numbers = IdNumbers(list(dict.fromkeys(self._ids.values())))
        self._lines = Spill(
            self._numbers.numbered(filter(len, lines)) if self._numbers else lines, self._bucket
        )
        self._pairs, self._n_empty = lines.pairs, lines.n_empty
        self._rank = _member_by_member(lines.pairs)
        self.series = [
            Series(
                member=self._pairs[pair][0],
                tail=self._pairs[pair][1] or column,
                column=column,
                position=int(self._rank[pair]) * len(plan.values) + position,
            )
            for pair in np.argsort(self._rank).tolist()
            for position, column in enumerate(plan.values)
        ]
        self._wide = Spill(self._widened(), lambda frame: frame.rows.astype(np.int64))

    def files(self) -> Iterator[PredictionFile]:
        """The wide table in batches."""
        for frame in self._wide.map(lambda one: one.take(np.argsort(one.rows, kind="stable"))):
            yield self._file(frame)

    def _file(self, frame: Frame) -> PredictionFile:
        return PredictionFile(
            plan=self.plan,
            frame=frame,
            series=self.series,
            n_empty=self._n_empty,
            locate=self._locate,
        )

    def whole(self) -> PredictionFile | None:
        """None if no member is picked."""
        if not self.series:
            return None
        release_memory()
        frame = join_frames((file.frame for file in self.files()), self._wide.n_lines)
        file = self._file(frame)
        if not self._entries:
            return file
        entries = join_frames(self._entries)
        entries = entries.take(np.argsort(entries.rows, kind="stable"))
        owners = np.searchsorted(frame.rows, arrow.to_numpy(entries.raw.pop(_OWNER), np.int64))
        return replace(file, entries=LongTargets(entries, owners))

    def _keys(self, frame: Frame) -> Ids:
        is_numbered = NUMBER_OF_ID in frame.raw
        keys = read_ids(frame, {"id": NUMBER_OF_ID} if is_numbered else self._ids)
        assert keys is not None
        return keys

    def _spelt_out(self, frame: Frame) -> Frame:
        return self._numbers.spelt_out(frame) if self._numbers else frame

    def _bucket(self, lines: Frame) -> Ints:
        return (self._keys(lines).hashes() >> np.uint64(48)).astype(np.uint16)

    def _widened(self) -> Iterator[Frame]:
        for frame, entries in self._lines.map(self._widen):
            self._entries += [entries] if entries else []
            yield frame

    def _widen(self, lines: Frame) -> tuple[Frame, Frame | None]:
        keys, pairs = self._keys(lines), arrow.to_numpy(lines.raw[PAIR], np.int32)
        of_line, first = encode_ids(keys)
        n_cells = first.size * len(self._pairs)
        if n_cells > 100 * len(lines) + 10_000_000:
            raise InputError(
                f"{lines.source.name}: its members share almost no ids "
                f"({counted(first.size, 'id')} in {counted(len(lines), 'row')}).",
                fix=f"Check {option('id')} and {option('member')}.",
            )
        cells = of_line.astype(np.int64) * len(self._pairs) + self._rank[pairs]
        if first_repeat(cells, n_cells):
            require_unique(
                lines, self._keys(self._spelt_out(lines)), cells, whose=" for one member"
            )
        numbers = np.full((n_cells, len(lines.numbers)), np.nan)
        numbers[cells] = lines.numbers.T
        wide = replace(
            lines,
            rows=lines.rows[first],
            raw={},
            numbers=numbers.reshape(first.size, -1).T,
            clashes={},
        )
        for name, column in lines.raw.items():
            if name in (*self._ids.values(), NUMBER_OF_ID):
                wide.raw[name] = arrow.take(column, first)
            elif name != PAIR and name not in self._of_entry:
                self._settle(name, lines, of_line, first, wide)
        return self._spelt_out(wide), self._entries_of(
            lines, pairs, of_line, wide
        ) if self._of_entry else None

    def _entries_of(self, lines: Frame, pairs: Ints, id_of_line: Ints, wide: Frame) -> Frame:
        """One line for each id and variable, with its target."""
        variables = arrow.from_texts([variable or "" for _, variable in self._pairs])
        variable_of_line = arrow.encode(variables)[0][pairs]
        both = {"id": id_of_line, "variable": variable_of_line}
        of_line, first = encode_ids(Ids({n: arrow.from_numpy(v) for n, v in both.items()}))
        raw = {
            self.plan.roles.columns(["variable"])[0]: arrow.take(variables, pairs[first]),
            _OWNER: arrow.from_numpy(wide.rows[id_of_line[first]].astype(np.int64)),
        }
        numbers = np.empty((0, first.size))
        entries = replace(lines, rows=lines.rows[first], raw=raw, numbers=numbers, clashes={})
        for name in self._of_entry:
            self._settle(name, lines, of_line, first, entries)
        return entries

    def _settle(self, name: str, lines: Frame, of_line: Ints, first: Ints, into: Frame) -> None:
        """Gives `into` the one value that each set of lines has in a column, or notes a clash."""
        column = lines.raw[name]
        into.raw[name] = arrow.take(column, first)
        if arrow.take(into.raw[name], of_line).equals(column):
            return
        roles = self.plan.roles
        role = next((role for role in roles.found if name in roles.columns([role])), None)
        if role is None:  # It was read only to be carried along if it can be.
            into.clashes[name] = InputError(f"{lines.source.name}: {name!r} varies within an id.")
            return
        values, tolerance = _comparable(lines, name, role)
        known = np.flatnonzero(~np.isnan(values))[::-1]
        chosen = first.copy()
        chosen[of_line[known]] = known  # The first line that has a value.
        into.raw[name] = arrow.take(column, chosen)
        file = JoinedFile(lines, roles, slice(None), of_line)
        rows = Rows(
            count=first.size, keys=self._keys(self._spelt_out(lines)).take(first), files=[file]
        )
        what = role.removeprefix("time_")
        settles = (
            f", or say which is right with {option('truth', form='FILE')}"
            if what == "target"
            else ""
        )
        fix = same_folds_fix() if what == "fold" else f"Make the members agree{settles}."
        try:
            merge(rows, [(file, name, values)], what.replace("_", " "), fix, tolerance)
        except InputError as clash:
            into.clashes[name] = clash

    def _locate(self, series: Series, wide: Frame, line: int) -> int | None:
        pair = int(np.argsort(self._rank)[series.position // len(self.plan.values)])
        (wanted,) = self._keys(wide.take(np.array([line]))).hashes()

        def rows_of(lines: Frame) -> Ints:
            own = lines.keep(arrow.to_numpy(lines.raw[PAIR], np.int32) == pair)
            rows: Ints = own.rows[self._keys(self._spelt_out(own)).hashes() == wanted]
            return rows

        return next((int(rows[0]) for rows in self._lines.map(rows_of) if rows.size), None)


def _member_by_member(pairs: Sequence[tuple[str, str | None]]) -> Ints:
    """Each pair's place, when members and then variables are in order of appearance."""
    members: dict[str, int] = {}
    variables: dict[str | None, int] = {}
    keys = [
        (members.setdefault(member, len(members)), variables.setdefault(variable, len(variables)))
        for member, variable in pairs
    ]
    return np.argsort(sorted(range(len(keys)), key=keys.__getitem__))


def _comparable(lines: Frame, name: str, role: str) -> tuple[Floats, float]:
    """A column as numbers that agree where its values do, within the tolerance. NaN is a gap."""
    if role in _NUMERIC_ROLES:
        with suppress(NotNumbersError):
            return lines.as_numbers(name), arrow.TOLERANCE
    codes, _ = lines.labels(name, are_numbered=role in FOLD_ROLES)
    return np.where(codes < 0, np.nan, codes), 0.0
