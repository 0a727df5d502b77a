"""Finds a CmdStan and the compiler that goes with it."""

import os
import platform
import re
import shutil
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from prospicio_cli.cmdstan.cache import cache_folder
from prospicio_cli.journal import Journal

OLDEST = (2, 37)  # That cmdstanpy accepts.
OURS = "the cache"


@dataclass(frozen=True, kw_only=True)
class Toolchain:
    cmdstan: Path
    version: str
    origin: str  # Where it was found, in words.

    def environment(self) -> dict[str, str]:
        """What to change in the environment in order to compile."""
        # Flags for this processor would not suit other nodes, nor CmdStan's prebuilt objects.
        changes = {"CMDSTAN": str(self.cmdstan), "CXXFLAGS": "", "MAKEFLAGS": ""}
        programs = self.cmdstan.parent
        compilers = [*programs.glob("*-conda-*-c++"), *programs.glob("*-apple-*-clang++")]
        if compilers:  # conda's CmdStan, in an environment that need not be active.
            changes["PATH"] = f"{programs}{os.pathsep}{os.environ.get('PATH', os.defpath)}"
            if self.origin == OURS or "CXX" not in os.environ:
                changes["CXX"] = min(compilers).name
        return changes

    def run_environment(self) -> dict[str, str]:
        """Our own libraries come first, whatever a cluster's modules have put on the path."""
        changes = {"CMDSTAN": str(self.cmdstan)}
        if self.origin == OURS:
            paths = [str(self.cmdstan.parents[1] / "lib"), os.environ.get("LD_LIBRARY_PATH")]
            changes["LD_LIBRARY_PATH"] = os.pathsep.join(filter(None, paths))
        return changes

    def can_compile(self) -> bool:
        environment = {**os.environ, **self.environment()}
        path = environment.get("PATH")
        compiler = "CXX" in environment or any(
            shutil.which(name, path=path) for name in ("g++", "clang++")
        )
        return compiler and shutil.which(environment.get("MAKE", "make"), path=path) is not None


def own_prefix() -> Path:
    """Where we install. Unlike machines may share one cache."""
    return cache_folder() / f"toolchain-{platform.system()}-{platform.machine()}".lower()


def own_toolchain() -> Toolchain | None:
    return _inspect(own_prefix() / "bin" / "cmdstan", OURS)


def found_toolchains(journal: Journal) -> Iterator[Toolchain]:
    """In order of preference."""
    if chosen := os.environ.get("CMDSTAN"):
        if toolchain := _inspect(Path(chosen), "$CMDSTAN"):
            yield toolchain
        else:
            journal.warn(
                f"$CMDSTAN is {chosen}, which is not a built CmdStan {OLDEST[0]}.{OLDEST[1]} or "
                "later, so it is not used."
            )
    if conda := os.environ.get("CONDA_PREFIX"):
        yield from filter(None, [_inspect(Path(conda, "bin", "cmdstan"), "the conda environment")])
    at_home: list[Toolchain | None] = []
    with suppress(OSError, RuntimeError):  # There may be no home.
        at_home = [_inspect(path, "~/.cmdstan") for path in Path.home().glob(".cmdstan/cmdstan*")]
    yield from sorted(filter(None, at_home), key=lambda one: _numbers(one.version), reverse=True)
    yield from filter(None, [own_toolchain()])


def _numbers(version: str) -> tuple[int, ...]:
    return tuple(map(int, version.split(".")))


def _inspect(folder: Path, origin: str) -> Toolchain | None:
    try:
        makefile = (folder / "makefile").read_text(errors="replace")
    except OSError:
        return None
    stated = re.search(r"^CMDSTAN_VERSION\s*:?=\s*(\d+(?:\.\d+)+)", makefile, re.MULTILINE)
    if not stated or _numbers(stated[1]) < OLDEST or not (folder / "bin" / "stanc").is_file():
        return None
    return Toolchain(cmdstan=folder.absolute(), version=stated[1], origin=origin)
