"""A fitted member as a file: a line of JSON with its libraries' versions, and then a pickle."""

import json
import pickle
import platform
import shutil
import sys
import tempfile
from collections.abc import Sequence
from importlib import metadata
from pathlib import Path
from types import FunctionType, ModuleType
from typing import IO, Any, NamedTuple

import cloudpickle

from prospicio_cli.errors import ProspicioError
from prospicio_cli.runner.worker.estimators import FittedEstimator

_ALWAYS = ("numpy", "pandas")


class Runnable(NamedTuple):
    """What it takes to run a saved member."""

    file: Path
    module_folder: Path
    features: tuple[str, ...]


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    """Notes the packages that loading will import. Unlike `pickle`, it takes lambdas."""

    def __init__(self, file: IO[bytes]) -> None:
        super().__init__(file, pickle.HIGHEST_PROTOCOL)
        self.packages = set(_ALWAYS)

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, type):
            self.packages.update(base.__module__.partition(".")[0] for base in value.__mro__)
        elif isinstance(value, FunctionType | ModuleType):
            module = value.__name__ if isinstance(value, ModuleType) else value.__module__
            self.packages.add(str(module).partition(".")[0])
        return super().reducer_override(value)


def dump_fits(fits: Sequence[FittedEstimator], file: IO[bytes]) -> None:
    with tempfile.TemporaryFile() as body:
        try:
            (pickler := _Pickler(body)).dump(fits)
        except (pickle.PicklingError, TypeError, AttributeError) as error:
            raise ProspicioError(f"It cannot be saved, as it cannot be pickled: {error}.") from None
        versions = {"python": platform.python_version()} | _versions(pickler.packages)
        file.write(json.dumps(versions).encode() + b"\n")
        body.seek(0)
        shutil.copyfileobj(body, file)


def read_versions(path: Path) -> dict[str, str]:
    with path.open("rb") as file:
        return dict(json.loads(file.readline()))


def load_fits(path: Path) -> list[FittedEstimator]:
    """This runs whatever code the file holds."""
    with path.open("rb") as file:
        file.readline()
        return list(pickle.load(file))


def _versions(packages: set[str]) -> dict[str, str]:
    """By the names that pip knows them by."""
    owners = metadata.packages_distributions()
    outside = packages - sys.stdlib_module_names - {"cloudpickle", "prospicio_cli"}
    names = {name for package in outside for name in owners.get(package, ())}
    return {name: metadata.version(name) for name in sorted(names)}
