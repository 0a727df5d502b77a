"""Finds the files that a member runs, without importing or running any of them."""

import ast
import sys
import sysconfig
from collections.abc import Iterable, Iterator, Sequence
from importlib.machinery import PathFinder
from pathlib import Path

from prospicio_cli.runner.members.member import Command, Estimator, file_digest

SCRIPT_SUFFIXES = (".py", ".r", ".sh", ".awk", ".jl", ".pl", ".rb", ".js", ".stan")


def code_files(model: Estimator | Command, folder: Path, extra: Iterable[Path]) -> dict[Path, str]:
    """Each file with its digest. Python files bring along the user's modules that they import."""
    if isinstance(model, Command):
        waiting = list(_argument_files(model.arguments, folder))
    elif model.module.endswith(".py"):
        waiting = [folder / model.module]
    else:
        # An installed package's first file stands for it: most hold their version there.
        waiting = list(_module_files(model.module, [str(folder), *sys.path]))
    waiting += extra
    roots = [*dict.fromkeys(str(path.parent) for path in waiting if not is_installed(path))]
    found: dict[Path, str] = {}
    while waiting:
        if (path := waiting.pop(0)) not in found:
            found[path] = file_digest(path)
            if path.suffix == ".py" and not is_installed(path):
                waiting += _imported_files(path, [str(folder), *roots, *sys.path])
    return found


def is_installed(path: Path) -> bool:
    in_packages = not {"site-packages", "dist-packages"}.isdisjoint(path.parts)
    return in_packages or path.is_relative_to(sysconfig.get_path("stdlib"))


def is_file(path: Path) -> bool:
    try:
        return path.is_file()
    except OSError:  # An argument may be a whole program, too long for a file's name.
        return False


def _argument_files(arguments: Sequence[str], folder: Path) -> Iterator[Path]:
    for argument in arguments:
        # Scripts among an argument's words count too, as in `sh -c "awk -f a.awk"`.
        words = (word.strip("'\";") for word in argument.replace("=", " ").split())
        scripts = (word for word in words if word.lower().endswith(SCRIPT_SUFFIXES))
        for text in dict.fromkeys([argument, argument.partition("=")[2], *scripts]):
            if not text.endswith(".log") and is_file(folder / text):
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
            files = _module_files(name, [str(path.parents[level - 1])] if level else roots)
            yield from (file for file in files if not is_installed(file))
