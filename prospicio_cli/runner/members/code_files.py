"""Finds the files that a member runs or reads, without importing or running any of them."""

import ast
import os
import re
import sys
import sysconfig
from collections.abc import Iterable, Iterator, Sequence
from importlib.machinery import PathFinder
from pathlib import Path

from prospicio_cli.runner.members.installed import programs_named, python_path
from prospicio_cli.runner.members.member import Command, Estimator, file_digest

SCRIPT_SUFFIXES = (".py", ".r", ".sh", ".awk", ".jl", ".pl", ".rb", ".js", ".stan")
SAVED_FOLDER = re.compile(r"fitted-[0-9a-f]{16}")  # Holds saved members, and a copy of their code.
_SOURCE_ENDINGS = (
    *SCRIPT_SUFFIXES,
    *(".bash", ".zsh", ".sed", ".pm", ".lua", ".m", ".do", ".ado", ".sas", ".sql", ".rmd", ".qmd"),
    *(".c", ".h", ".cc", ".cpp", ".hpp", ".pyx", ".f90", ".go", ".rs", ".java", ".scala", ".ts"),
    *(".stanfunctions", ".bug", ".jags", "manifest.toml", "renv.lock", ".rprofile"),
)
# A folder with one of these in it holds an environment, and no sources of the user's.
_SIGNS_OF_NO_SOURCES = {"pyvenv.cfg", "conda-meta", "CACHEDIR.TAG"}
# Hidden folders, saved members, and submissions to Slurm, whose scripts are new with every run.
_PASSED_OVER = re.compile(rf"\..*|{SAVED_FOLDER.pattern}|\d{{8}}T\d{{6}}-[0-9a-f]{{8}}")
_LIBRARY_FOLDERS = {"site-packages", "dist-packages", "node_modules", "renv", "__pycache__"}


def code_files(model: Estimator | Command, folder: Path, extra: Iterable[Path]) -> dict[Path, str]:
    """Each file with its digest. Python files bring along the modules that they import."""
    search = sys.path
    if isinstance(model, Command):
        waiting = list(_argument_files(model.arguments, folder))
        programs = programs_named(model.arguments, waiting, folder)
        search = [path for program in programs for path in python_path(program, folder)]
        for module in re.findall(r"(?<!\S)-[A-Za-z]*?m\s*([\w.]+)", " ".join(model.arguments)):
            waiting += _module_files(f"{module}.__main__", [str(folder), *search])
    else:
        waiting = [folder / text for text in _texts(model.params) if _is_input(folder, text)]
        if model.module.endswith(".py"):
            waiting.insert(0, folder / model.module)
        else:
            waiting += _module_files(model.module, [str(folder), *search])
    waiting += extra
    roots = [*dict.fromkeys(str(path.parent) for path in waiting if not is_installed(path))]
    found: dict[Path, str] = {}
    while waiting:
        if (path := waiting.pop(0)) not in found:
            found[path] = file_digest(path)
            # An installed package's first file stands for it: most hold their version there.
            if path.suffix == ".py" and not is_installed(path):
                waiting += _imported_files(path, [str(folder), *roots, *search])
    return found


def source_files(folder: Path) -> dict[Path, str]:
    """All the code in and below a folder, since there is no telling what a command loads."""
    found: dict[Path, str] = {}
    for parent, children, files in os.walk(folder):
        if parent != str(folder) and not _SIGNS_OF_NO_SOURCES.isdisjoint([*children, *files]):
            children.clear()
            continue
        children[:] = sorted(
            c for c in set(children) - _LIBRARY_FOLDERS if not _PASSED_OVER.fullmatch(c)
        )
        paths = (
            Path(parent, name) for name in sorted(files) if name.lower().endswith(_SOURCE_ENDINGS)
        )
        found |= {path: file_digest(path) for path in filter(is_file, paths)}
    return found


def is_installed(path: Path) -> bool:
    in_packages = not {"site-packages", "dist-packages"}.isdisjoint(path.parts)
    return in_packages or path.is_relative_to(sysconfig.get_path("stdlib"))


def is_file(path: Path) -> bool:
    try:
        return path.is_file()
    except OSError:  # An argument may be a whole program, too long for a file's name.
        return False


def _is_input(folder: Path, text: str) -> bool:
    return not text.endswith(".log") and is_file(folder / text)


def _texts(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for part in value.values() if isinstance(value, dict) else value:
            yield from _texts(part)


def _argument_files(arguments: Sequence[str], folder: Path) -> Iterator[Path]:
    for argument in arguments:
        # Scripts among an argument's words count too, as in `sh -c "awk -f a.awk"`.
        words = (word.strip("'\";") for word in argument.replace("=", " ").split())
        scripts = (word for word in words if word.lower().endswith(SCRIPT_SUFFIXES))
        for text in dict.fromkeys([argument, argument.partition("=")[2], *scripts]):
            if _is_input(folder, text):
                yield folder / text


def _module_files(dotted: str, roots: Sequence[str]) -> Iterator[Path]:
    """The file of each package on the way to a module, and its own."""
    for part in dotted.split("."):
        if not roots or (spec := PathFinder.find_spec(part, list(roots))) is None:
            return
        if spec.origin:
            yield Path(spec.origin)
        roots = list(spec.submodule_search_locations or ())


def _imported_files(path: Path, roots: Sequence[str]) -> Iterator[Path]:
    try:
        tree = ast.parse(path.read_bytes())
    except (SyntaxError, ValueError, OSError):
        return  # Running it gives the better message.
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            names, level = [alias.name for alias in node.names], 0
        elif isinstance(node, ast.ImportFrom):
            names = [f"{node.module or ''}.{alias.name}".strip(".") for alias in node.names]
            level = min(node.level, len(path.parents))
        else:
            continue
        for name in names:
            yield from _module_files(name, [str(path.parents[level - 1])] if level else roots)
