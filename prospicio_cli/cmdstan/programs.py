"""The Stan programs, compiled once into the cache."""

import hashlib
import os
import platform
import re
import shutil
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from prospicio_cli.cmdstan.cache import build_once, cache_folder
from prospicio_cli.cmdstan.install import install_toolchain
from prospicio_cli.cmdstan.session import Session, WorkerError
from prospicio_cli.cmdstan.toolchain import OURS, Toolchain, found_toolchains
from prospicio_cli.errors import ProspicioError
from prospicio_cli.journal import Journal

PROGRAMS = ("hstack", "bayes")
STANC_OPTIONS = {"O1": True}


@dataclass(frozen=True, kw_only=True)
class Program:
    executable: Path
    toolchain: Toolchain


def source_of(name: str) -> Path:
    """A wheel has stan/ inside the package, and a checkout has it beside the package."""
    package = Path(__file__).parents[1]
    packed = package / "stan" / f"{name}.stan"
    return packed if packed.is_file() else package.parent / "stan" / f"{name}.stan"


def prepare(name: str, session: Session, journal: Journal, *, offline: bool) -> Program:
    """Installs and compiles only what is missing."""
    source = source_of(name).read_bytes()
    for toolchain in found_toolchains(journal):
        if os.access(_folder(name, source, toolchain), os.X_OK) or toolchain.can_compile():
            break
        journal.note(f"The CmdStan in {toolchain.cmdstan} lacks make or a C++ compiler.")
    else:
        toolchain = install_toolchain(journal, offline=offline)
    folder = _folder(name, source, toolchain)

    def build(draft: Path) -> None:
        journal.note(
            f"Compiling {name}.stan with CmdStan {toolchain.version}, once: about a minute."
        )
        copy = session.scratch / f"{name}.stan"  # CmdStan writes beside the source.
        try:
            copy.write_bytes(source)
            session.call(
                "compile", toolchain.environment(), source=str(copy), stanc_options=STANC_OPTIONS
            )
            shutil.copy(copy.with_suffix(""), draft / name)
            session.call("check", toolchain.run_environment(), executable=str(draft / name))
        except WorkerError as error:
            raise _broken_build(name, toolchain, str(error)) from error

    build_once(folder, build, f"the compiled {name} program", journal)
    return Program(executable=folder / name, toolchain=toolchain)


def _folder(name: str, source: bytes, toolchain: Toolchain) -> Path:
    facts = [str(STANC_OPTIONS), toolchain.version, platform.system(), platform.machine()]
    if toolchain.origin != OURS:  # The program links to libraries there, and obeys make/local.
        facts.append(str(toolchain.cmdstan.resolve()))
        with suppress(OSError):
            facts.append((toolchain.cmdstan / "make" / "local").read_text(errors="replace"))
    key = hashlib.sha256(source + repr(facts).encode()).hexdigest()[:16]
    return cache_folder() / "programs" / f"{name}-{toolchain.version}-{key}"


def _broken_build(name: str, toolchain: Toolchain, console: str) -> ProspicioError:
    path = cache_folder() / f"{name}-build.log"
    path.write_text(console, errors="replace")
    clue = re.search(r"^.*(\berror\b|undefined|\*\*\*|No space).*$", console, re.MULTILINE)
    other = "" if toolchain.origin == OURS else f" That CmdStan came from {toolchain.origin}."
    return ProspicioError(
        f"Compiling {name}.stan with {toolchain.cmdstan} failed"
        + (f": {clue[0].strip()[:200]}" if clue else ".")
        + f"\nThe build log is {path}",
        fix=f"Check CXX, LD_LIBRARY_PATH, the space in TMPDIR and the job's memory.{other}",
    )
