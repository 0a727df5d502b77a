"""Matching and ordering the names that users give to columns, labels and files."""

import re
from collections.abc import Iterable, Sequence
from itertools import takewhile
from pathlib import Path

from prospicio_cli.errors import InputError, listed

_EXTENSION = re.compile(r"(\.(csv|tsv|txt|tab|dat|parquet|pq|npy))?(\.gz)?$", re.IGNORECASE)


def find_name(wanted: str, names: Iterable[str]) -> str | None:
    """The name itself, else the only one that differs from it in letter case."""
    matches = [name for name in names if name.casefold() == wanted.casefold()]
    return wanted if wanted in matches else matches[0] if len(matches) == 1 else None


def split_argument(argument: str) -> tuple[str | None, str]:
    """NAME=PATH as (name, path). A path that exists is never split: it may hold '='."""
    if "=" not in argument or _exists(argument):
        return None, argument
    splits = [(argument[: m.start()], argument[m.end() :]) for m in re.finditer("=", argument)]
    name, path = next((split for split in splits if _exists(split[1])), splits[0])
    return name.strip() or None, path


def _exists(path: str) -> bool:
    try:
        return Path(path).exists()
    except OSError:
        return False


def path_parts(path: str) -> list[str]:
    """The folders of a path, then its file name without the extension."""
    *folders, file = Path(path).absolute().parts
    return [*folders, _EXTENSION.sub("", file) or file]


def without_shared_ends(sequences: Sequence[Sequence[str]]) -> list[Sequence[str]]:
    """Each sequence less the items that all start or end with, leaving at least one."""
    room = min(map(len, sequences)) - 1
    start = min(_shared(sequences), room)
    end = min(_shared([items[::-1] for items in sequences]), room - start)
    return [items[start : len(items) - end] for items in sequences]


def _shared(sequences: Sequence[Sequence[str]]) -> int:
    return len(list(takewhile(lambda items: len(set(items)) == 1, zip(*sequences, strict=False))))


def file_names(arguments: Sequence[str]) -> list[str]:
    """Each file's name as a member: the one given, else the part of its path that differs."""
    split = [split_argument(argument) for argument in arguments]
    unnamed = [path_parts(path) for name, path in split if name is None]
    differing = iter(without_shared_ends(unnamed) if unnamed else [])
    names = [name or "/".join(next(differing)) for name, _ in split]
    if clashing := [a for a, name in zip(arguments, names, strict=True) if names.count(name) > 1]:
        raise InputError(
            f"The files {listed(clashing)} would get the same member name.",
            fix="Give each file once, or name them as NAME=PATH.",
        )
    return names


def names_in_fit(arguments: Sequence[str], members: Sequence[str]) -> list[str]:
    """`file_names`, matched to a fit's members where new files are named a little differently.

    rf_test.csv and xgb_test.csv stand for the members rf_oof and xgb_oof, and a single
    runs/rf/test.csv for rf.
    """
    names = file_names(arguments)
    member_of_core = dict(zip(_cores(members), members, strict=True))
    matched = []
    for argument, name, core in zip(arguments, names, _cores(names), strict=True):
        given, path = split_argument(argument)
        in_path = set(Path(path).parts[:-1]).union(path_parts(path)[-1:]).intersection(members)
        if given is None and name not in members:
            guess = in_path.pop() if len(in_path) == 1 else member_of_core.get(core, name)
            name = name if guess in names or guess in matched else guess
        matched.append(name)
    return matched


def _cores(names: Sequence[str]) -> list[tuple[str, ...]]:
    words = [re.split(r"[-_./ ]", name) for name in names]
    return [tuple(core) for core in (without_shared_ends(words) if len(words) > 1 else words)]


def head_and_tail(column: str) -> tuple[str, str | None]:
    head, colon, tail = column.rpartition(":")
    return (head.strip(), tail.strip()) if colon and head else (column, None)
