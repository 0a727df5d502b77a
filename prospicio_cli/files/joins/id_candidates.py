"""The columns of one table that could be its id."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from prospicio_cli.files.roles.inputs import Inputs
from prospicio_cli.files.roles.roles import (
    FOLD_ROLES,
    ID_NAME,
    USUAL_NAMES,
    WEIGHT_ROLES,
    is_row_label,
    named_for,
)
from prospicio_cli.files.tables import arrow
from prospicio_cli.files.tables.arrow import Column, loosely
from prospicio_cli.files.tables.frames import Request
from prospicio_cli.files.tables.names import KEPT, find_column, find_name, head_and_tail
from prospicio_cli.files.tables.source import Source
from prospicio_cli.files.tables.spellings import NUMBER
from prospicio_cli.settings.picker import MemberPicker
from prospicio_cli.settings.reading import Layout

_FRACTION = re.compile(r"[-+]?(\d*[.,]\d*[1-9]\d*|[\d.,]+e[-+]?\d+)", re.IGNORECASE)
_GLANCE = 16  # Rows that show most columns to be predictions.


@dataclass(frozen=True, eq=False)
class Key:
    """Columns that could be a table's id."""

    table: "Table"
    columns: tuple[str, ...]

    @cached_property
    def values(self) -> Column:
        return self.table.joined(self.columns)

    @property
    def is_label(self) -> bool:
        return is_row_label(self.columns[0])

    @cached_property
    def only_counts(self) -> bool:
        values = self.values.unique() if self.table.within else self.values
        counters = (np.arange(len(values)) + start for start in (0, 1))
        return any(values.equals(arrow.as_text(arrow.from_numpy(own))) for own in counters)

    @property
    def is_name(self) -> bool:
        """As opposed to a number that could be a measurement."""
        return bool(ID_NAME.search(self.columns[0])) or not NUMBER.fullmatch(self.values[0].as_py())

    def matches(self, other: "Key") -> bool:
        """They have most values in common; or they have one name, and are no measurements."""
        if len(self.columns) != len(other.columns):
            return False
        # Counts of rows overlap by their nature, as 0, 1, 2 and 1, 2, 3 do.
        if self.is_label or other.is_label or (self.only_counts and other.only_counts):
            return self.share_of(other) == 1 or other.share_of(self) == 1
        names = [list(map(plain_name, key.columns)) for key in (self, other)]
        if self.is_name and len(self.columns) == 1 and names[0] == names[1]:
            return True
        least = 0.5 if self.is_name and other.is_name else 0.9
        return self.share_of(other) > least or other.share_of(self) > least

    def share_of(self, other: "Key") -> float:
        """Of the other's values, how many are among these."""
        return float(pc.mean(pc.is_in(other.values, value_set=self.values)).as_py())


class Table:
    def __init__(
        self,
        source: Source,
        inputs: Inputs,
        layout: Layout,
        members: Collection[str] = (),
        *,
        is_data: bool = False,
    ) -> None:
        """is_data: it holds features, and not predictions."""
        self.source, self._where = source, inputs.reading.where
        self._read: dict[str, Column] = {}
        columns, self._picker = source.columns, MemberPicker(inputs.reading.use, ())

        def of(role: str) -> list[str]:
            names = named_for(layout, role) or USUAL_NAMES.get(role, ())
            return list(filter(None, (find_column(name, columns) for name in names)))

        # A column called id may have been given another role, as tidymodels' folds are.
        usual = {find_column("id", columns)} - {
            c for role in USUAL_NAMES if role != "id" for c in of(role)
        }
        self.named = tuple(of("id") if layout.id else ()) or tuple(filter(None, usual))
        # An id comes once for each of these.
        self.within = [
            *of("member"),
            *of("variable"),
            *filter(None, [find_name("repeat", columns)]),
        ]
        tails = {head_and_tail(c)[1] for one in inputs.predictions for c in one.columns}
        # Covariates and groups may well be ids. Row labels may be, and are nothing else.
        roles = {c for role in ("target", "value", *WEIGHT_ROLES, *FOLD_ROLES) for c in of(role)}
        self._others = [
            c
            for c in columns
            if c not in {*roles, *tails, *members, *self.within}
            if ":" not in c.removeprefix(KEPT) and not self._picker.uses(c)
        ]
        # Predictions must be left over: two in a wide table on its own, else one. So must a target.
        is_side = source not in inputs.predictions
        self._is_wide = inputs.is_one_table and not (is_side or is_data or self.within)
        known = of("group") + [c for role in WEIGHT_ROLES for c in of(role)] + self.within
        if not is_side:
            known += of("fold") + of("time_fold")
            # Where the truth is elsewhere, a member may name its predictions after the target.
            is_elsewhere = inputs.truth or members or not inputs.has_targets
            known += of("target") if self._is_wide or not is_elsewhere else []
        left = [c for c in columns if c not in known and not is_row_label(c)]
        self._has_room = len(left) > (2 if self._is_wide else 1)

    @cached_property
    def spare(self) -> list[str]:
        """Columns without a role that start with whole numbers, dates or words."""
        names = [name for name in self._others if self._has_room or is_row_label(name)]
        first = next(self.source.batches(names), None) if names else None
        return [name for name in names if first and _could_be_id(first[name][:_GLANCE])]

    @cached_property
    def keys(self) -> list[Key]:
        if self.named:
            return [Key(self, self.named)]
        self.load(self.spare)
        return [key for name in self.spare if (key := self.key((name,)))]

    @property
    def labels(self) -> Key | None:
        """Its row labels, even if it has an id as well."""
        names = [name for name in self.source.columns if is_row_label(name)]
        return Key(self, (names[0],)) if len(names) == 1 else None

    def could_be_member(self, key: Key) -> bool:
        """In a wide table of whole numbers, only a name or a count marks the id."""
        is_marked = key.is_label or key.only_counts or key.is_name
        return self._is_wide and not is_marked and self.spare == self._others

    def key(self, columns: tuple[str, ...]) -> Key | None:
        """None unless these columns tell the rows apart."""
        values = self.joined((*columns, *self.within))
        return Key(self, columns) if len(values.unique()) == len(values) > 1 else None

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


def plain_name(name: str) -> str:
    return re.sub(r"[\W_]", "", name.removeprefix(KEPT).casefold())


def _could_be_id(start: Column) -> bool:
    if pa.types.is_nested(start.type) or pa.types.is_boolean(start.type):
        return False
    return not any(map(_FRACTION.fullmatch, arrow.as_text(start).to_pylist()))
