"""Gives each column of a table its role, from the options or from the usual names."""

import re
from collections.abc import Collection
from dataclasses import dataclass, field, replace

from prospicio_cli.errors import InputError, listed
from prospicio_cli.files.tables.names import KEPT, find_column
from prospicio_cli.files.tables.source import Source
from prospicio_cli.settings.naming import option
from prospicio_cli.settings.reading import Layout

USUAL_NAMES = {
    "id": ("id",),
    "target": ("target", "y", "y_true", "truth", "observed"),
    "fold": ("fold",),
    "time_fold": ("time_fold",),
    "group": ("group",),
    "member": ("member", "model", "model_id", "candidate"),
    "value": ("value", "p", "prediction"),
    "variable": ("variable",),
}
COVARIATE_ROLES = ("continuous", "discrete")
WEIGHT_ROLES = ("row_weight", "row_count", "exposure")
ROLES = (*USUAL_NAMES, *WEIGHT_ROLES, "known_at", "by", "score_by", *COVARIATE_ROLES)
FOLD_ROLES = ("fold", "time_fold")
ID_NAME = re.compile(r"(?i)(^|[^a-z])(id|key|index|idx|row)$|(?-i:[a-z](Id|ID)$)")

_ROW_LABEL = re.compile(r"|Unnamed: 0(\.\d+)?|__index_level_\d+__|\.\.\.1|__null_dask_index__")


def named_for(layout: Layout, role: str) -> tuple[str, ...]:
    named: tuple[str, ...] | str | None = getattr(layout, role)
    return (named,) if isinstance(named, str) else named or ()


@dataclass(frozen=True, kw_only=True)
class Roles:
    # For each role, the table's column for each name that the role was asked for by.
    found: dict[str, dict[str, str]] = field(default_factory=dict)
    free: tuple[str, ...] = ()  # Columns with no role.

    def one(self, role: str) -> str | None:
        return next(iter(self.found.get(role, {}).values()), None)

    def of(self, role: str) -> dict[str, str]:
        return self.found.get(role, {})

    @property
    def is_long(self) -> bool:
        """A member's own file may be long too, in its responses or levels."""
        return bool(self.of("member") or self.of("variable"))

    def columns(self, roles: Collection[str] = ROLES) -> list[str]:
        named = (column for role in roles for column in self.of(role).values())
        return list(dict.fromkeys(named))

    def claim(self, role: str, columns: dict[str, str]) -> "Roles":
        free = tuple(column for column in self.free if column not in columns.values())
        return replace(self, found=self.found | {role: columns}, free=free)

    def describe(self) -> list[str]:
        return [
            f"{role.replace('_', ' ')} {listed(c or '(row labels)' for c in columns.values())}"
            for role in ROLES
            if (columns := self.of(role))
        ]


def _spelt(column: str) -> str:
    """Missing `Time Fold` as a time fold would let later rows predict earlier ones."""
    return re.sub(r"[ -]", "_", column.casefold())


def require_column(source: Source, named_by: str, name: str) -> str:
    if (column := find_column(name, source.columns)) is None:
        raise InputError(
            f"{source.name} has no column {name!r}, which {named_by} names; its columns are "
            f"{listed(source.columns, 12)}.",
            fix=f"Correct {named_by}.",
        )
    return column


def assign_roles(
    source: Source,
    layout: Layout,
    *,
    remembered: Layout | None = None,
    unsought: Collection[str] = (),
    reserved: Collection[str] = (),
) -> Roles:
    """Options come first, then a fit's `remembered` columns where present, then usual names.

    unsought: roles not to look for by their usual names. reserved: columns that are members.
    """
    roles = Roles(free=tuple(source.columns))
    settled = {role for role in ROLES if named_for(layout, role)}
    for role in ROLES:
        names = named_for(layout, role) or named_for(remembered or layout, role)
        pairs = ((name, find_column(name, source.columns)) for name in names)
        if columns := {name: column for name, column in pairs if column is not None}:
            roles = roles.claim(role, columns)
            settled.add(role)
    settled.update(unsought)
    if settled.intersection(FOLD_ROLES):
        settled.update(FOLD_ROLES)

    def usual(*sought: str) -> dict[str, str]:
        names = {name: role for role in sought if role not in settled for name in USUAL_NAMES[role]}
        # A column may split the fit or be a covariate, and still be the fold or the variable.
        shareable = sought[0] in ("fold", "variable")
        shared = roles.columns(["by", "score_by", *COVARIATE_ROLES] if shareable else ())
        columns = [c for c in (*roles.free, *shared) if _spelt(c) in names and c not in reserved]
        if len(columns) > 1:
            raise InputError(
                f"{source.name}: the columns {listed(columns)} could each be the {sought[0]}.",
                fix=f"Choose one with {' or '.join(map(option, sought))}.",
            )
        return {names[_spelt(column)]: column for column in columns}

    for sought in (("id",), ("target",), FOLD_ROLES, ("group",), ("member",)):
        for role, column in usual(*sought).items():
            claimed = "no_group" if role == "group" and layout.no_group else role
            roles = roles.claim(claimed, {"id" if role == "id" else column: column})
    if roles.is_long:
        for sought in (("value",), ("variable",)):
            for role, column in usual(*sought).items():
                roles = roles.claim(role, {column: column})
    labels = [c for c in roles.free if is_row_label(c) or c in source.index_columns]
    if not roles.of("id") and len(layout.id) < 2:
        found = source.found_id
        if found is None:
            found = tuple(labels) if len(labels) == 1 or labels == source.index_columns else ()
        names = found if found[1:] else (*layout.id, "id")
        roles = roles.claim("id", dict(zip(names, found, strict=False))) if found else roles
    free = (c for c in roles.free if c not in labels and not c.casefold().startswith(KEPT))
    return replace(roles, free=tuple(free))


def is_row_label(column: str) -> bool:
    return bool(_ROW_LABEL.fullmatch(column))
