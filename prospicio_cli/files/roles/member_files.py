"""Which files are which member's, from arguments such as PATH, NAME=PATH and NAME=GLOB."""

import glob
import re
from collections.abc import Sequence
from itertools import takewhile
from pathlib import Path

from prospicio_cli.errors import InputError, listed
from prospicio_cli.files.tables.names import find_name
from prospicio_cli.stats.base.labels import natural_order

_EXTENSION = re.compile(
    r"(\.(csv|tsv|txt|tab|dat|parquet|pq|npy|xlsx?|ods|feather|arrows?|ipc|jsonl|ndjson))?"
    r"(\.(gz|zst|bz2))?$",
    re.IGNORECASE,
)
# Words in a file's name that say which rows it holds, and not which model predicted them.
_STAGE = re.compile(
    r"oof|cv|train(ing)?|val(id(ation)?)?|hold|holdout|test|new|future|sub(mission)?s?"
    r"|pred(iction)?s?|proba?s?|out(put)?"
)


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


def paths_by_member(arguments: Sequence[str]) -> dict[str, list[str]]:
    """A name may be repeated, as the shell does with a=chain_{1..4}.csv."""
    split = [split_argument(argument) for argument in arguments]
    unnamed = iter(file_names([path for name, path in split if name is None]))
    paths: dict[str, list[str]] = {}
    for name, pattern in split:
        matches = matching_paths(pattern)
        if name is None and matches != [pattern]:
            raise InputError(
                f"The pattern {pattern!r} has no member's name.", fix=f"Write 'NAME={pattern}'."
            )
        member = name or next(unnamed)
        if name is None and member in dict(split):
            raise InputError(f"Two members are named {member!r}.", fix="Write each as NAME=GLOB.")
        paths.setdefault(member, []).extend(matches)
        if len({Path(path).resolve() for path in paths[member]}) < len(paths[member]):
            raise InputError(f"{member!r} is given a file twice.", fix="Give each file once.")
    return paths


def matching_paths(pattern: str) -> list[str]:
    path = str(Path(pattern).expanduser()) if pattern.startswith("~/") else pattern
    if Path(path).exists() or glob.escape(path) == path:
        return [path]
    if not (found := glob.glob(path, recursive=True)):  # noqa: PTH207 (it may be absolute)
        raise InputError(f"No file matches {pattern!r}.", fix="Check the pattern and the folder.")
    return sorted(found, key=natural_order)


def member_in_fit(name: str, path: str, members: Sequence[str]) -> str:
    """The member that a file without NAME= is for, or else the name that it has.

    rf_test.csv stands for the member rf_oof, and so does runs/rf/test.csv. Only words such as
    test and oof may differ, so that one model's file is never taken for another's.
    """
    if own := find_name(name, members):
        return own
    *folders, stem = path_parts(path)
    core = _core(name) or _core(stem) or next(filter(None, map(_core, reversed(folders))), ())
    matches = [member for member in members if core and _core(member) == core]
    return matches[0] if len(matches) == 1 else name


def _core(name: str) -> tuple[str, ...]:
    words = re.split(r"[-_./ ]+", name.casefold())
    return tuple(word for word in words if word and not _STAGE.fullmatch(word))
