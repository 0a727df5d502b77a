"""Finds the id that tables share under any name, so that no rows join by position beside one.

A column is the id if it tells its table's rows apart, and another table has the same values.
"""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from prospicio_cli.errors import InputError, listed
from prospicio_cli.files.joins.ids import loosely
from prospicio_cli.files.roles.inputs import Inputs
from prospicio_cli.files.roles.picker import MemberPicker
from prospicio_cli.files.roles.roles import (
    FOLD_ROLES,
    ID_NAME,
    KEPT,
    USUAL_NAMES,
    find_column,
    is_row_label,
    named_for,
)
from prospicio_cli.files.tables import arrow
from prospicio_cli.files.tables.arrow import Column
from prospicio_cli.files.tables.frames import Request
from prospicio_cli.files.tables.names import find_name, head_and_tail
from prospicio_cli.files.tables.source import Source
from prospicio_cli.files.tables.spellings import NUMBER
from prospicio_cli.settings.naming import option
from prospicio_cli.settings.reading import Layout

_FRACTION = re.compile(r"[-+]?(\d*[.,]\d*[1-9]\d*|[\d.,]+e[-+]?\d+)", re.IGNORECASE)
_GLANCE = 16  # Rows that show most columns to be predictions.


@dataclass(frozen=True, eq=False)
class _Key:
    """Columns that could be a table's id."""

    table: "_Table"
    columns: tuple[str, ...]

    @cached_property
    def values(self) -> Column:
        return self.table.joined(self.columns)

    @property
    def is_label(self) -> bool:
        return is_row_label(self.columns[0])

    @cached_property
    def only_counts(self) -> bool:
        counters = (np.arange(len(self.values)) + start for start in (0, 1))
        return any(self.values.equals(arrow.as_text(arrow.from_numpy(own))) for own in counters)

    def matches(self, other: "_Key") -> bool:
        """One holds all of the other's values; or they have one name, and are no measurements."""
        if len(self.columns) != len(other.columns):
            return False
        first = self.values[0].as_py()
        is_name = bool(ID_NAME.search(self.columns[0])) or not NUMBER.fullmatch(first)
        if is_name and len(self.columns) == 1 and _plain(*self.columns) == _plain(*other.columns):
            return not self.is_label or self._nests(other)
        return self._nests(other)

    def _nests(self, other: "_Key") -> bool:
        pairs = (self.values, other.values), (other.values, self.values)
        return any(pc.all(pc.is_in(some, value_set=every)).as_py() for some, every in pairs)


class _Table:
    def __init__(
        self, source: Source, inputs: Inputs, layout: Layout, members: Collection[str]
    ) -> None:
        self.source, self._where = source, inputs.reading.where
        self._read: dict[str, Column] = {}
        columns, self._picker = source.columns, MemberPicker(inputs.reading.use, ())

        def of(role: str) -> list[str]:
            names = named_for(layout, role) or USUAL_NAMES.get(role, ())
            return list(filter(None, (find_column(name, columns) for name in names)))

        self.named = tuple(of("id") or filter(None, [find_column("id", columns)]))
        # An id comes once for each of these.
        self.within = [
            *of("member"),
            *of("variable"),
            *filter(None, [find_name("repeat", columns)]),
        ]
        tails = {head_and_tail(c)[1] for one in inputs.predictions for c in one.columns}
        # Covariates and groups may well be ids. Row labels may be, and are nothing else.
        roles = {c for role in ("target", "value", "row_weight", *FOLD_ROLES) for c in of(role)}
        self._others = [
            c
            for c in columns
            if c not in {*roles, *tails, *members, *self.within}
            if ":" not in c.removeprefix(KEPT) and not self._picker.uses(c)
        ]
        # Predictions must be left over: two in a wide table on its own, else one. So must a target.
        is_side = source not in inputs.predictions
        known = of("target") + of("fold") + of("time_fold") if not is_side else []
        known += of("group") + of("row_weight") + self.within
        left = [c for c in columns if c not in known and not is_row_label(c)]
        self._has_room = len(left) > (
            2 if inputs.is_one_table and not (is_side or self.within) else 1
        )

    @cached_property
    def spare(self) -> list[str]:
        """Columns without a role that start with whole numbers, dates or words."""
        names = [name for name in self._others if self._has_room or is_row_label(name)]
        first = next(self.source.batches(names), None) if names else None
        return [name for name in names if first and _could_be_id(first[name][:_GLANCE])]

    @cached_property
    def keys(self) -> list[_Key]:
        if self.named:
            return [_Key(self, self.named)]
        self.load(self.spare)
        return [key for name in self.spare if (key := self.key((name,)))]

    def key(self, columns: tuple[str, ...]) -> _Key | None:
        """None unless these columns tell the rows apart."""
        values = self.joined((*columns, *self.within))
        return _Key(self, columns) if len(values.unique()) == len(values) > 1 else None

    def load(self, columns: Sequence[str]) -> None:
        """Rows that hold nothing at all are left out, as they will be when it is read."""
        if not self._read.keys() >= set(columns):
            raw = list(dict.fromkeys([*self._read, *columns, *self.within]))
            request = Request(source=self.source, raw=raw, where=self._where, key=raw[0])
            self._read = {name: loosely(own) for name, own in request.read().raw.items()}

    def joined(self, columns: Sequence[str]) -> Column:
        self.load(columns)
        parts = [self._read[name] for name in columns]
        return pc.binary_join_element_wise(*parts, arrow.from_texts(["\x1f"])[0])


def _plain(name: str) -> str:
    return re.sub(r"[\W_]", "", name.removeprefix(KEPT).casefold())


def _could_be_id(start: Column) -> bool:
    if pa.types.is_nested(start.type) or pa.types.is_boolean(start.type):
        return False
    return not any(map(_FRACTION.fullmatch, arrow.as_text(start).to_pylist()))


def find_shared_ids(
    inputs: Inputs,
    sides: Sequence[Source | None],
    fitted: Layout | None = None,
    members: Collection[str] = (),
) -> None:
    """Sets `found_id` in the tables whose id has no name that we know.

    sides: the tables that are joined to the predictions. fitted, members: of a fit to predict with.
    """
    layout = inputs.reading.layout
    if fitted:
        roles: dict[str, Any] = {
            role: getattr(layout, role) or getattr(fitted, role) for role in USUAL_NAMES
        }
        layout = replace(layout, **{n: own for n, own in roles.items() if n not in FOLD_ROLES})
    sources = [*inputs.predictions, *filter(None, sides)]
    if len(inputs.reading.layout.id) > 1:
        return
    tables = [_Table(source, inputs, layout, members) for source in sources]
    if all(table.named for table in tables):
        return
    if len(tables) == 1:
        _find_in_long_table(tables[0])
        return
    counters = {source.counter for source in sources if source.counter}
    if len(counters) > 1 or any(is_row_label(c) for source in sources for c in source.columns):
        hidden = [source for source in sources if source.counter]
        for source in hidden:
            source.show_counter()
            source.found_id = ()  # Unless it turns out to match.
        tables = [_Table(source, inputs, layout, members) for source in sources]
    _settle(tables, _best_join(tables))


def _best_join(tables: Sequence[_Table]) -> list[_Key]:
    """A key in each of as many tables as can be. One that says something beats a count of rows."""
    for anchor in sorted(tables, key=lambda table: not table.named):
        others = [table for table in tables if table is not anchor]
        joins = [
            [key, *filter(None, (_partner(key, one) for one in others))] for key in anchor.keys
        ]
        joins = [join for join in joins if len(join) > 1]
        if not anchor.named and not any(_merit(join)[0] for join in joins):
            joins += filter(None, [_compound_join(anchor, others)])
        if joins:
            best = [join for join in joins if _merit(join) == max(map(_merit, joins))]
            _require_one_reading(best)
            return best[0]
    return []


def _merit(join: Sequence[_Key]) -> tuple[bool, bool, int]:
    says_something = not any(key.is_label for key in join)
    says_something &= not all(key.only_counts for key in join)
    return says_something, not any(key.is_label for key in join), len(join)


def _partner(key: _Key, table: _Table) -> _Key | None:
    matches = [own for own in table.keys if key.matches(own)]

    def merit(own: _Key) -> tuple[bool, ...]:
        same_name = list(map(_plain, own.columns)) == list(map(_plain, key.columns))
        return same_name, not own.is_label, not own.only_counts

    best = [own for own in matches if merit(own) == max(map(merit, matches))]
    if any(not own.values.equals(best[0].values) for own in best):
        raise _unclear([own.columns[0] for own in best], table.source)
    return best[0] if best else None


def _compound_join(anchor: _Table, others: Sequence[_Table]) -> list[_Key] | None:
    """Columns of one name that are an id only together, such as a store and a date."""
    join: list[_Key] = []
    for table in others:
        shared = tuple(
            name
            for name in anchor.spare
            if name in table.spare and not is_row_label(name)
            if _Key(anchor, (name,)).matches(_Key(table, (name,)))
        )
        ours, theirs = (one.key(shared) if shared[1:] else None for one in (anchor, table))
        if ours and theirs and ours.matches(theirs) and (not join or join[0].columns == shared):
            join = [*(join or [ours]), theirs]
    return join or None


def _require_one_reading(joins: Sequence[Sequence[_Key]]) -> None:
    """Several ids are as good as one if they pair the rows alike."""
    for other in joins[1:]:
        keys = {key.table: key for key in other}
        both = [
            _Key(k.table, k.columns + keys[k.table].columns) for k in joins[0] if k.table in keys
        ]
        if not all(both[0].matches(key) for key in both[1:]):
            raise _unclear([join[0].columns[0] for join in joins], both[0].table.source)


def _unclear(columns: Sequence[str], source: Source) -> InputError:
    return InputError(
        f"{source.name}: the columns {listed(columns)} could each be the id, and they pair the "
        "rows differently.",
        fix=f"Name the id with {option('id')}.",
    )


def _settle(tables: Sequence[_Table], join: Sequence[_Key]) -> None:
    keys = {key.table: key for key in join}
    for table in tables:
        if table.named:
            continue
        if table in keys:
            table.source.found_id = keys[table].columns
        elif any(key.is_label and key.only_counts for key in table.keys):
            # A count of the rows that matches nothing says no more than their position.
            table.source.found_id = ()


def _find_in_long_table(table: _Table) -> None:
    """Its members share their ids, as files do."""
    if not table.within:
        return
    spare = tuple(name for name in table.spare if not is_row_label(name))
    shared = [k for k in table.keys if 2 * len(k.values.unique()) <= len(k.values) + 1]
    if not shared and spare[1:] and (key := table.key(spare)):
        shared = [key] if 2 * len(key.values.unique()) <= len(key.values) + 1 else []
    if shared:
        together = table.joined([name for key in shared for name in key.columns])
        if len(together.unique()) > len(shared[0].values.unique()):
            raise _unclear([key.columns[0] for key in shared], table.source)
        table.source.found_id = shared[0].columns
    elif any(key.is_label for key in table.keys):
        table.source.found_id = ()  # They number the lines, and so no two members share one.
