"""Matching the names that users give to columns."""

from collections.abc import Iterable


def find_name(wanted: str, names: Iterable[str]) -> str | None:
    """The name itself, else the only one that differs from it in letter case."""
    matches = [name for name in names if name.casefold() == wanted.casefold()]
    return wanted if wanted in matches else matches[0] if len(matches) == 1 else None


def head_and_tail(column: str) -> tuple[str, str | None]:
    head, colon, tail = column.rpartition(":")
    return (head.strip(), tail.strip()) if colon and head else (column, None)
