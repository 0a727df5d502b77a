"""Finds a hub's files from the arguments: its folders, patterns or the files themselves."""

import re
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from pathlib import Path

from prospicio_cli.errors import InputError, counted, listed
from prospicio_cli.files.roles.hubs.columns import (
    ISO_DATE,
    OUTPUT_ID,
    OUTPUT_TYPE,
    ROUND_NAMES,
    first_of,
    is_hub,
)
from prospicio_cli.files.roles.member_files import (
    file_names,
    matching_paths,
    path_parts,
    split_argument,
)
from prospicio_cli.files.roles.roles import USUAL_NAMES, named_for
from prospicio_cli.files.tables.names import find_name
from prospicio_cli.files.tables.opening import open_source
from prospicio_cli.files.tables.source import Source
from prospicio_cli.journal import Journal
from prospicio_cli.settings.naming import option
from prospicio_cli.settings.reading import InputOptions, Layout

_FOLDER = "model-output"
_MANY_FILES = 100
_SUBMISSION = re.compile(rf"({ISO_DATE.pattern})(?:-(.+))?")


@dataclass(frozen=True)
class HubFile:
    source: Source
    team: str | None  # None if a column names the members.


def find_hub_files(
    reading: InputOptions, open_once: Callable[[str], Source], journal: Journal
) -> list[HubFile] | None:
    """None unless all the arguments are a hub's. Rounds that `where` leaves out are not opened."""
    found = [(name, path) for argument in reading.paths for name, path in _expanded(argument)]
    tables = [(name, path) for name, path in found if _is_table(path)]
    rounds = _rounds_asked(reading)
    wanted = [(name, path) for name, path in tables if _is_in(rounds, path)]
    if tables and not wanted:
        raise InputError(
            f"No file is of the round {listed(sorted(rounds or ()))}.",
            fix=f"Correct {option('where')}.",
        )
    if not wanted or not is_hub(first := open_once(wanted[0][1])):
        return None
    teams = {path: name or _team_of(path) for name, path in wanted}
    unnamed = [path for path, team in teams.items() if not team]
    teams |= zip(unnamed, file_names(unnamed), strict=True)
    files: list[HubFile] = []
    for name, path in wanted:
        source = first
        if files:
            source = open_source(path, reading.spelling, is_one_of_many=len(wanted) > _MANY_FILES)
        if not is_hub(source):
            raise InputError(
                f"{path} lacks the columns {OUTPUT_TYPE} and {OUTPUT_ID}, which {first.name} has.",
                fix="Give only a hub's forecasts, or give every file those columns.",
            )
        has_members = member_column(source, reading.layout) is not None
        files.append(
            HubFile(source, None if has_members and (name or not _is_filed(path)) else teams[path])
        )
    strays = [path for _, path in sorted(set(found) - set(tables), key=str) if not _is_note(path)]
    if strays:
        journal.warn(
            f"Left out {counted(len(strays), 'file')} of no table format: {listed(strays, 3)}."
        )
    return files


def member_column(source: Source, layout: Layout) -> str | None:
    return first_of(named_for(layout, "member") or USUAL_NAMES["member"], source.columns)


def _expanded(argument: str) -> Iterator[tuple[str | None, str]]:
    name, pattern = split_argument(argument)
    for match in matching_paths(pattern):
        folder = Path(match, _FOLDER) if Path(match, _FOLDER).is_dir() else Path(match)
        inside = sorted(folder.rglob("*")) if match != "-" and folder.is_dir() else []
        paths = [str(path) for path in inside if path.is_file() and not _is_hidden(path, folder)]
        # Any other folder is one table in Parquet parts.
        yield from ((name, path) for path in (paths if any(map(_team_of, paths)) else [match]))


def _is_hidden(path: Path, folder: Path) -> bool:
    return any(part.startswith(".") for part in path.relative_to(folder).parts)


def _is_table(path: str) -> bool:
    """Outside a hub's folders, anything may be one."""
    own = Path(path)
    in_hub = _FOLDER in own.absolute().parts or _is_note(path)
    return path_parts(path)[-1] != own.name or not (in_hub and own.is_file())


def _is_note(path: str) -> bool:
    return Path(path).name.upper().startswith(("README", "LICENSE"))


def _team_of(path: str) -> str | None:
    """From TEAM/ROUND-TEAM.csv, TEAM/ROUND.csv or ROUND-TEAM.csv."""
    *_, folder, stem = path_parts(path)
    if _is_filed(path):
        return folder
    return (found[2] or folder) if (found := _SUBMISSION.fullmatch(stem)) else None


def _is_filed(path: str) -> bool:
    """Whether it lies in its team's folder."""
    *above, folder, stem = path_parts(path)
    return stem.endswith(f"-{folder}") or above[-1:] == [_FOLDER]


def _rounds_asked(reading: InputOptions) -> set[str] | None:
    return next((set(own) for name, own in reading.where if find_name(name, ROUND_NAMES)), None)


def _is_in(rounds: Collection[str] | None, path: str) -> bool:
    """The hubverse requires a submission's name to start with its round."""
    found = rounds and _SUBMISSION.fullmatch(path_parts(path)[-1])
    return not (rounds and found and _is_filed(path)) or found[1] in rounds
