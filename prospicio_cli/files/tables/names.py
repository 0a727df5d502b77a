"""Matching the names that users give to columns."""

from collections.abc import Collection, Iterable

KEPT = "keep:"  # Starts the name of a column that is carried along, and is no member.


def find_name(wanted: str, names: Iterable[str]) -> str | None:
    """The name itself, else the only one that differs from it in letter case."""
    matches = [name for name in names if name.casefold() == wanted.casefold()]
    return wanted if wanted in matches else matches[0] if len(matches) == 1 else None


def find_column(wanted: str, columns: Collection[str]) -> str | None:
    """A column is the same one with or without the mark that `oof` puts on what it keeps."""
    found = find_name(wanted, columns)
    other = wanted.removeprefix(KEPT) if wanted.startswith(KEPT) else KEPT + wanted
    return find_name(other, columns) if found is None else found


def head_and_tail(column: str) -> tuple[str, str | None]:
    head, colon, tail = column.rpartition(":")
    return (head.strip(), tail.strip()) if colon and head else (column, None)
