"""The programs and packages that a member's results depend on, besides its own files."""

import hashlib
import os
import re
import shutil
import subprocess
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path

from prospicio_cli.runner.members.member import Command, Estimator, file_digest

_LONGEST_SCRIPT = 1 << 20
_SECONDS_TO_ANSWER = 60


def installed_digest(model: Estimator | Command, files: Iterable[Path], folder: Path) -> str:
    found: list[object]
    if isinstance(model, Estimator):
        found = [sys.version, *_python_packages(sys.path)]
    else:
        found = []
        for program in programs_named(model.arguments, files, folder):
            found += [program.name, _stamp(program)]
            found += [
                *_python_packages(python_path(program, folder)),
                *_r_packages(program, folder),
            ]
    return hashlib.sha256(repr(found).encode()).hexdigest()


def programs_named(arguments: Sequence[str], files: Iterable[Path], folder: Path) -> list[Path]:
    """Those that any word names, in the arguments or in a shell script, and their interpreters."""
    words = [arguments[0], *_words(" ".join(arguments[1:]))]
    words += (word for path in files for word in _words(_commands_in(path)))
    programs: dict[Path, None] = {}
    for word in (waiting := list(dict.fromkeys(words))):
        found = shutil.which(folder / word if "/" in word else word)
        if found and (program := Path(found).absolute()) not in programs:
            programs[program] = None
            # The system's own scripts name half of its programs, so only their first line counts.
            lines = _commands_in(program).splitlines()
            waiting += _words(" ".join(lines if word == arguments[0] else lines[:1]))
    return list(programs)


def python_path(program: Path, folder: Path) -> list[str]:
    """Where a program looks for modules, if it is Python."""
    if not re.fullmatch(r"(python|pypy)[\d.]*t?", program.name):
        return []
    return _answer((str(program), "-c", "import sys; print('\\n'.join(sys.path[1:]))"), folder)


def _words(text: str) -> list[str]:
    return re.findall(r"[\w./+-]+", text)


def _commands_in(path: Path) -> str:
    """A shell script whole, and of another script the line that names its interpreter."""
    with suppress(OSError), path.open(errors="replace") as file:
        first = file.readline(256)
        if path.suffix == ".sh" or re.match(r"#!.*\b(ba|da|z|k)?sh\b", first):
            return first + file.read(_LONGEST_SCRIPT)
        return first if first.startswith("#!") else ""
    return ""


def _stamp(program: Path) -> object:
    """Large programs take too long to hash, and are not edited in place."""
    status = program.stat()
    is_small = status.st_size <= _LONGEST_SCRIPT
    return file_digest(program) if is_small else (status.st_size, status.st_mtime_ns)


def _python_packages(folders: Iterable[str]) -> Iterator[str]:
    """The names of their records, which hold their versions."""
    for folder in dict.fromkeys(folders):
        with suppress(OSError):
            names = sorted(entry.name for entry in os.scandir(folder))
            yield from (name for name in names if name.endswith((".dist-info", ".egg-info")))


def _r_packages(program: Path, folder: Path) -> Iterator[str]:
    if program.name in ("R", "Rscript"):
        asking = (str(program.with_name("Rscript")), "-e", "writeLines(.libPaths())")
        for library in _answer(asking, folder):
            yield from map(file_digest, sorted(Path(library).glob("*/DESCRIPTION")))


def _answer(command: tuple[str, ...], folder: Path) -> list[str]:
    return _answer_under(command, folder, tuple(os.environ.items()))


@cache
def _answer_under(
    command: tuple[str, ...], folder: Path, variables: tuple[tuple[str, str], ...]
) -> list[str]:
    """No lines if the program fails, since the member's task then gives the better message."""
    with suppress(OSError, subprocess.SubprocessError):
        said = subprocess.check_output(
            command,
            cwd=folder,
            env=dict(variables),
            stdin=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            timeout=_SECONDS_TO_ANSWER,
        )
        return os.fsdecode(said).splitlines()
    return []
