"""Saves and loads fits as self-contained JSON."""

import hashlib
import json
import math
import sys
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter, ValidationError

from prospicio_cli.ensemble.fitting.ensemble import Ensemble
from prospicio_cli.ensemble.methods.table import method_of
from prospicio_cli.ensemble.model.record import FitRecord, InputFile
from prospicio_cli.errors import InputError
from prospicio_cli.files.tables.atomic import check_output, whole_output
from prospicio_cli.files.tables.source import Source
from prospicio_cli.files.tables.writer import TABLE_FORMATS

FORMAT_VERSION = 2  # The newest that is read.


def check_fit_output(path: Path | None, inputs: Iterable[Path]) -> None:
    check_output(path, inputs)
    if path and path.name.lower().endswith((*TABLE_FORMATS, ".npy")):
        raise InputError(
            f"A fit is a JSON file, and {path} names a table.",
            fix="End its name with .json. `prospicio weights` writes the weights as a table.",
        )


def hash_inputs(sources: Sequence[Source]) -> Callable[[], tuple[InputFile, ...]]:
    """Starts hashing in the background, and returns a function that waits for the result."""
    pool = ThreadPoolExecutor(1)
    hashes = pool.submit(
        lambda: tuple(InputFile(name=Path(s.name).name, sha256=s.sha256()) for s in sources)
    )
    pool.shutdown(wait=False)
    return hashes.result


def save_fit(fit: FitRecord, path: Path) -> None:
    content = _with_infinities_as_text(asdict(fit))
    stored = {"format_version": _oldest_format(fit), **content, "checksum": _checksum(content)}
    with whole_output(path) as file:
        file.write(json.dumps(stored, indent=1, allow_nan=False).encode() + b"\n")


def _oldest_format(fit: FitRecord) -> int:
    """Whose readers would not misread it. They pass over fields that they do not know."""
    is_newer = (
        fit.layout.row_count
        or fit.layout.exposure
        or fit.options.discount
        or fit.options.balance
        or fit.kind.power not in (None, 1)
        or fit.reading.power
        or fit.had_gaps
        or fit.reading.loss == "absolute"
    )
    return max(2 if is_newer else 1, method_of(fit).oldest_format)


def open_fit(path: Path, out: Path | None) -> Ensemble:
    """For a command that will write to `out`."""
    check_output(out, [path])
    return Ensemble.restore(load_fit(path))


def load_fit(path: Path) -> FitRecord:
    refit = "Use a file that prospicio saved, unchanged, or fit again."
    try:
        stored = json.loads(sys.stdin.buffer.read() if str(path) == "-" else path.read_bytes())
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.", fix=refit) from error
    except (ValueError, RecursionError) as error:
        raise InputError(
            f"{path} is not a fit, or is damaged: it cannot be read as JSON.", fix=refit
        ) from error
    version = stored.pop("format_version", None) if isinstance(stored, dict) else None
    if not isinstance(version, int) or version < 1:
        raise InputError(f"{path} is not a fit: it has no format_version.", fix=refit)
    if version > FORMAT_VERSION:
        raise InputError(
            f"{path} has format_version {version}, which is newer than this prospicio reads "
            f"({FORMAT_VERSION}).",
            fix="Upgrade prospicio.",
        )
    if stored.pop("checksum", None) != _checksum(stored):
        raise InputError(f"{path} is damaged or was edited: its checksum is wrong.", fix=refit)
    try:
        return TypeAdapter(FitRecord).validate_python(stored)  # This also reads "inf" as a number.
    except ValidationError as error:
        fault = error.errors()[0]
        place = ".".join(map(str, fault["loc"]))
        what = "is missing" if fault["type"] == "missing" else "has a value that no fit has"
        raise InputError(f"{path} is not a valid fit: {place} {what}.", fix=refit) from error


def _with_infinities_as_text(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _with_infinities_as_text(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_with_infinities_as_text(item) for item in value]
    return str(value) if isinstance(value, float) and not math.isfinite(value) else value


def _checksum(content: dict[str, Any]) -> str:
    """Of the values and not of the layout, so that a formatter may pass over the file."""
    numbers_as_floats = json.loads(json.dumps(content), parse_int=float)
    return hashlib.sha256(json.dumps(numbers_as_floats, sort_keys=True).encode()).hexdigest()
