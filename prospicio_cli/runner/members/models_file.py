"""Reads the models file, and reports all of its faults at once."""

import shlex
import shutil
import tomllib
from collections.abc import Collection, Iterator, Sequence
from functools import cache, partial
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from prospicio_cli.errors import InputError, listed, require_within
from prospicio_cli.files.roles.roles import USUAL_NAMES, is_row_label
from prospicio_cli.files.tables.limits import MAX_MEMBERS
from prospicio_cli.files.tables.names import KEPT, head_and_tail
from prospicio_cli.runner.members.code_files import (
    SCRIPT_SUFFIXES,
    code_files,
    is_file,
    source_files,
)
from prospicio_cli.runner.members.installed import installed_digest
from prospicio_cli.runner.members.member import Command, Estimator, Member
from prospicio_cli.settings.oof import parse_seconds
from prospicio_cli.settings.picker import MemberPicker

_EXAMPLE = 'Write [models.NAME], then estimator = "package.Class" or command = ["program", ...].'
_ROLES = ("id", "target", "fold", "time_fold", "group", "member")
_TAKEN = {name for role in _ROLES for name in USUAL_NAMES[role]}
_MOST_FAULTS = 10

_Words = BeforeValidator(lambda given: shlex.split(given) if isinstance(given, str) else given)
_Seconds = BeforeValidator(lambda given: parse_seconds(str(given)))


class _Entry(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)

    estimator: str | None = None
    params: dict[str, Any] = {}
    text: Literal["category", "string"] | None = None
    joint: bool = False
    command: list[str] | None = Field(None, min_length=1)
    format: Literal["csv", "parquet"] = "csv"
    features: list[str] | None = None
    bag: int | None = Field(None, ge=1, le=10_000)
    weighted: bool = True
    threads: int = Field(1, ge=1, le=1024)
    depends: list[str] = []
    sbatch: Annotated[list[str], _Words] = []
    time_limit: Annotated[float | None, _Seconds] = None
    retries: int | None = Field(None, ge=0, le=100)


_TAKES = {
    "estimator": 'a name in quotes, such as "sklearn.linear_model.Ridge"',
    "params": "a table, such as { alpha = 1.0 }",
    "text": '"category" or "string"',
    "joint": "true or false",
    "command": 'a list of arguments, such as ["Rscript", "glm.R", "{train}", ...]',
    "format": '"csv" or "parquet"',
    "features": 'a list of columns, such as ["age", "power"]',
    "bag": "a whole number from 1 to 10,000",
    "weighted": "true or false",
    "threads": "a whole number from 1 to 1,024",
    "depends": 'a list of files, such as ["helpers.R"]',
    "sbatch": 'options as a shell would take them, such as "--mem=8G"',
    "time_limit": 'a time such as 90 (seconds), "20m", "2h" or "1d"',
    "retries": "a whole number from 0 to 100",
}


def read_models(path: Path, use: Sequence[str] = (), drop: Sequence[str] = ()) -> list[Member]:
    """The members that `use` and `drop` pick, in the file's order."""
    tables, folder = _tables(path), path.absolute().parent
    require_within(len(tables), MAX_MEMBERS, f"{path}: members", "Split the file.")
    picker = MemberPicker(use, drop)
    picked = [name for name in tables if picker.picks(name)]
    picker.require_each_matched()
    if not picked:
        raise InputError("--use and --drop leave no member.", fix="Pick at least one.")
    members, faults = [], []
    sources = cache(partial(source_files, folder))
    for name in picked:
        try:
            entry = _Entry.model_validate(tables[name])
            own = [*_name_faults(name, tables), *_faults(entry, folder)]
        except ValidationError as error:
            own = list(dict.fromkeys(map(_described, error.errors())))
        faults += [(name, fault) for fault in own]
        if not own:
            members.append(_member(name, entry, folder, sources() if entry.command else {}))
    refuse_members(path, faults)
    return members


def refuse_members(path: Path | None, faults: Sequence[tuple[str, str]]) -> None:
    """faults: a member's name, and what is wrong with it."""
    if faults:
        lines = [f"{path}: member {name!r}: {fault.rstrip('.')}." for name, fault in faults]
        more = [f"And {len(lines) - _MOST_FAULTS} more."] if len(lines) > _MOST_FAULTS else []
        raise InputError("\n".join(lines[:_MOST_FAULTS] + more), fix="Correct the models file.")


def _tables(path: Path) -> dict[str, Any]:
    try:
        document = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise InputError(
            f"{path} cannot be read: {error.strerror}.", fix="Check --models."
        ) from None
    except ValueError as error:
        raise InputError(f"{path} is not TOML in UTF-8: {error}.", fix=_EXAMPLE) from None
    tables = document.pop("models", None)
    if document:
        raise InputError(f"{path} has {listed(document)} outside [models].", fix=_EXAMPLE)
    if not tables or not isinstance(tables, dict):
        raise InputError(f"{path} defines no member.", fix=_EXAMPLE)
    return tables


def _described(detail: Any) -> str:
    if not detail["loc"]:
        return "it is not a table"
    key = detail["loc"][0]
    if detail["type"] == "extra_forbidden":
        return f"the key {key!r} is unknown; the keys are {', '.join(_Entry.model_fields)}"
    return f"{key} must be {_TAKES[key]}"


def _name_faults(name: str, names: Collection[str]) -> Iterator[str]:
    """The name heads a column, which every command must read back as this member."""
    tail = head_and_tail(name)[1]
    if name != name.strip() or not name.isprintable() or is_row_label(name):
        yield "a name needs printable characters, and no spaces round them"
    elif name.casefold() in _TAKEN or name.casefold().startswith(KEPT):
        yield "a column of this name would not be read as a member, so rename it"
    elif tail is not None and (tail in names or tail in _TAKEN):
        yield f"{tail!r} after the colon would be read as a response, so rename it"


def _faults(entry: _Entry, folder: Path) -> Iterator[str]:
    if (entry.estimator is None) == (entry.command is None):
        yield "it needs either estimator or command"
        return
    foreign = {"params", "text", "joint"} if entry.command else {"format"}
    for key in sorted(foreign & entry.model_fields_set):
        yield f"{key} has no effect with {'command' if entry.command else 'estimator'}"
    if entry.features and len(set(entry.features)) < len(entry.features):
        yield "features names a column twice"
    for pattern in entry.depends:
        if not _matching(pattern, folder):
            yield f"depends: there is no file {pattern!r} in {folder}"
    if entry.command:
        yield from _command_faults(entry.command, folder)
    elif not all(parts := _module_and_attribute(entry.estimator or "")):
        yield f"estimator {entry.estimator!r} is neither package.Class nor module:function"
    elif parts[0].endswith(".py") and not is_file(folder / parts[0]):
        yield f"there is no file {parts[0]!r} in {folder}"


def _command_faults(command: Sequence[str], folder: Path) -> Iterator[str]:
    if not any("{out}" in argument for argument in command):
        yield "command never mentions {out}, the file for its predictions"
    if any("\0" in argument for argument in command):
        yield "command holds a null character"
    elif shutil.which(folder / command[0] if "/" in command[0] else command[0]) is None:
        yield f"{command[0]!r} is not on the PATH, nor the path of an executable from {folder}"
    for script in command[1:2]:
        is_script = script.lower().endswith(SCRIPT_SUFFIXES) and not {" ", "="} & set(script)
        if is_script and not is_file(folder / script):
            yield f"there is no file {script!r} in {folder}, where the command runs"


def _matching(pattern: str, folder: Path) -> list[Path]:
    if is_file(folder / pattern):
        return [folder / pattern]
    relative = pattern and not Path(pattern).is_absolute()
    return sorted(filter(is_file, folder.glob(pattern))) if relative else []


def _module_and_attribute(estimator: str) -> tuple[str, str]:
    module, _, attribute = estimator.rpartition(":" if ":" in estimator else ".")
    return module, attribute


def _member(name: str, entry: _Entry, folder: Path, sources: dict[Path, str]) -> Member:
    model: Estimator | Command
    if entry.command:
        model = Command(arguments=tuple(entry.command), format=entry.format)
    else:
        module, attribute = _module_and_attribute(entry.estimator or "")
        model = Estimator(
            module=module,
            attribute=attribute,
            params=dict(sorted(entry.params.items())),
            text=entry.text,
            joint=entry.joint,
        )
    extra = [path for pattern in entry.depends for path in _matching(pattern, folder)]
    files = code_files(model, folder, extra)
    return Member(
        name=name,
        model=model,
        folder=folder,
        files=files | sources,
        installed=installed_digest(model, files, folder),
        features=None if entry.features is None else tuple(entry.features),
        bag=entry.bag,
        weighted=entry.weighted,
        threads=entry.threads,
        sbatch=tuple(entry.sbatch),
        time_limit=entry.time_limit,
        retries=entry.retries,
    )
