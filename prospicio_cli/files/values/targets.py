"""Finds the responses, and reads their observed values."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from prospicio_cli.errors import InputError, listed
from prospicio_cli.files.joins.merging import merge
from prospicio_cli.files.joins.rows import JoinedFile, Rows
from prospicio_cli.files.roles.roles import USUAL_NAMES, Roles
from prospicio_cli.files.tables import arrow
from prospicio_cli.files.tables.frames import Frame
from prospicio_cli.files.tables.limits import MAX_CLASSES
from prospicio_cli.files.tables.names import find_name
from prospicio_cli.files.tables.source import Source
from prospicio_cli.files.tables.spellings import NUMBER
from prospicio_cli.settings.naming import either, option
from prospicio_cli.stats.arrays import Floats
from prospicio_cli.stats.base.labels import natural_order

_GLANCE = 64


@dataclass(frozen=True, eq=False)
class Targets:
    rows: Rows
    columns: dict[str, list[tuple[JoinedFile, str]]]  # Where each response is found.

    @property
    def variables(self) -> tuple[str, ...]:
        return tuple(self.columns)

    @cached_property
    def labels(self) -> tuple[str, ...]:
        """The distinct values of all responses; none if there are too many to be classes."""
        found: set[str] = set()
        for file, column in (pair for pairs in self.columns.values() for pair in pairs):
            file.frame.require_plain(column)
            raw = file.frame.raw[column]
            if len(raw[: 10 * MAX_CLASSES].unique()) > MAX_CLASSES + 10:
                return ()
            codes, labels = file.frame.labels(column)
            occurring = np.flatnonzero(np.bincount(codes[file.lines] + 1)[1:])
            found.update(labels[code] for code in occurring)
        return tuple(sorted(found, key=natural_order)) if len(found) <= MAX_CLASSES else ()

    def numbers(self) -> Floats:
        return self._merged(lambda frame, column: frame.as_numbers(column))

    def coded(self, value_of: dict[str, float]) -> Floats:
        def convert(frame: Frame, column: str) -> Floats:
            codes, labels = frame.labels(column)
            values = [value_of.get(label, np.nan) for label in labels]
            coded: Floats = np.array([*values, np.nan])[codes]
            return coded

        return self._merged(convert)

    def origin(self, variable: int, row: int | None = None) -> str:
        """The file, column and row of a target, for a message."""
        file, column = self.columns[self.variables[variable]][0]
        line = None if row is None else file.line_of(row)
        place = f"{file.frame.source.name}: column {column!r}"
        place = place if line is None else file.frame.place(column, line)
        return place if row is None or not self.rows.keys else f"{place}, {self.rows.describe(row)}"

    def _merged(self, convert: Callable[[Frame, str], Floats]) -> Floats:
        """Shape (n_variables, n_rows)."""
        fix = f"Make the files agree, or say which is right with {option('truth', form='FILE')}."
        converted: dict[tuple[int, str], Floats] = {}
        merged = []
        for pairs in self.columns.values():
            for file, column in pairs:
                if (id(file.frame), column) not in converted:
                    converted[id(file.frame), column] = convert(file.frame, column)
            columns = [(file, column, converted[id(file.frame), column]) for file, column in pairs]
            merged.append(merge(self.rows, columns, "target", fix, arrow.TOLERANCE))
        return np.stack(merged)

    def by_variable(self, wanted: Sequence[str]) -> "Targets":
        """One target column beside a `variable` column, as one response for each variable."""
        columns: dict[str, list[tuple[JoinedFile, str]]] = {name: [] for name in wanted}
        for file, column in self.columns[self.variables[0]]:
            codes, names = file.frame.texts(file.roles.columns(["variable"])[0])
            lines = np.arange(len(file.frame))[file.lines]
            rows = np.arange(lines.size) if isinstance(file.rows, slice) else file.rows
            for code, name in enumerate(names):
                if name in columns:
                    own = codes[lines] == code
                    columns[name].append((replace(file, lines=lines[own], rows=rows[own]), column))
        return Targets(self.rows, {name: pairs for name, pairs in columns.items() if pairs})

    @property
    def are_numbers(self) -> bool:
        """Judged by the first few."""
        file, column = next(iter(self.columns.values()))[0]
        first = arrow.as_text(file.frame.raw[column][:_GLANCE]).to_pylist()
        return any(NUMBER.fullmatch(text or "") for text in first)

    @property
    def are_long(self) -> bool:
        files = [file for pairs in self.columns.values() for file, _ in pairs]
        return len(self.columns) == 1 and all(file.roles.of("variable") for file in files)


def targets_in_predictions(rows: Rows) -> Targets:
    columns: dict[str, list[tuple[JoinedFile, str]]] = {}
    for file in (one.entries or one for one in rows.files):
        for name, column in file.roles.of("target").items():
            # Files may spell the one target differently: y in one and y_true in another.
            usual = [
                known for known in (*columns, name) if known.casefold() in USUAL_NAMES["target"]
            ]
            alike = len(file.roles.of("target")) == 1 and len(columns) == 1 and len(usual) == 2
            places = columns.setdefault(usual[0] if alike else name, [])
            if not places or not file.is_copy(column, *places[0]):
                places.append((file, column))
    if not columns:
        source = rows.files[0].frame.source
        raise InputError(
            f"{source.name} has no target column; its columns are {listed(source.columns)}.",
            fix=f"Give it with {either(option('target'), option('truth', form='FILE'))}, or pass "
            f"{option('lpd')} for log densities.",
        )
    return Targets(rows, columns)


def truth_responses(source: Source, roles: Roles, named: Sequence[str], is_member: bool) -> Roles:
    """Without `--target`: the columns that the predictions name, else the only or usual one.

    is_member: the truth file is also a prediction file, so its columns are bound to be named.
    """
    if roles.of("target"):
        return roles
    found = {find_name(name, roles.free) for name in named if not is_member}
    columns = [column for column in roles.free if column in found]
    usual = [column for column in roles.free if column.casefold() in USUAL_NAMES["target"]]
    columns = columns or (list(roles.free) if len(roles.free) == 1 else usual[: len(usual) == 1])
    if not columns:
        raise InputError(
            f"{source.name}: it is not clear which of {listed(source.columns)} is the target.",
            fix=f"Name it with {option('target')}.",
        )
    return roles.claim("target", {column: column for column in columns})
