"""A folder of Parquet parts, nested or partitioned as Hive does. It is read whole or refused."""

from collections.abc import Iterator
from pathlib import Path
from urllib.parse import unquote

from prospicio_cli.errors import InputError
from prospicio_cli.files.tables.formats.chained import ChainedSource
from prospicio_cli.files.tables.formats.parquet import ParquetSource
from prospicio_cli.files.tables.source import Source
from prospicio_cli.stats.base.labels import natural_order

_NO_VALUE = "__HIVE_DEFAULT_PARTITION__"
# Where one of these lies, the parts that count are not the parts that are there.
_NOT_PLAIN = {
    "_delta_log": "a Delta table, which keeps the parts that it has replaced",
    ".hoodie": "a Hudi table, which keeps the parts that it has replaced",
    "_temporary": "the output of a job that has not finished",
}


def read_folder(name: str, folder: Path) -> Source:
    paths = list(_parts(name, folder))
    if not paths:
        raise InputError(f"{name} is a folder with no Parquet parts.", fix="Name its files.")
    parts = [ParquetSource(str(path), path) for path in paths]
    partitions = [
        {
            unquote(column): unquote(value).replace(_NO_VALUE, "")
            for column, is_pair, value in (step.partition("=") for step in steps)
            if is_pair and unquote(column) not in part.columns
        }
        for part, steps in ((part, part.path.relative_to(folder).parent.parts) for part in parts)
    ]
    return ChainedSource(name, folder, parts, partitions)


def _parts(name: str, folder: Path) -> Iterator[Path]:
    for path in sorted(folder.iterdir(), key=lambda path: natural_order(path.name)):
        if path.name in _NOT_PLAIN:
            raise InputError(
                f"{name} holds {path.name}, so it is {_NOT_PLAIN[path.name]}.",
                fix="Write the finished table to plain Parquet.",
            )
        if path.name.startswith(".") or (
            path.name.startswith("_") and path.is_file() and _is_note(path)
        ):
            continue
        if path.is_dir():
            yield from _parts(name, path)
        elif _is_parquet(path):
            yield path
        else:
            raise InputError(
                f"{name} holds {path}, which is not Parquet. A folder is read whole or not at all.",
                fix="Move that file, or name the files to read, as in 'NAME=folder/*.csv'.",
            )


def _is_note(path: Path) -> bool:
    """Such as _SUCCESS, or _metadata, which is Parquet without rows."""
    return path.name.endswith("metadata") or not _is_parquet(path)


def _is_parquet(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(4) == b"PAR1"
