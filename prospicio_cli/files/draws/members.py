"""The members' posterior draws, from arguments of the form NAME=GLOB."""

import glob
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from prospicio_cli.errors import InputError, counted, listed
from prospicio_cli.files.draws.file import DrawsFile
from prospicio_cli.files.tables.names import file_names, split_argument
from prospicio_cli.journal import Journal
from prospicio_cli.settings.checks import only_with
from prospicio_cli.settings.reading import Spelling
from prospicio_cli.stats.arrays import Floats, Ints
from prospicio_cli.stats.base.labels import natural_order


@dataclass(frozen=True, eq=False)
class Draws:
    """One member's draws, chain after chain."""

    parts: list[Floats]  # Each (n_lines, n_rows).
    lines: Ints  # The line of each draw, counted through all the parts.
    chain_lengths: list[int] | None  # None if the files do not say.

    def __len__(self) -> int:
        return self.lines.size

    def of_rows(self, rows: slice) -> Floats:
        """(n_rows, n_draws)"""
        block = np.concatenate([part[:, rows] for part in self.parts], dtype=np.float64)
        return np.ascontiguousarray(block[self.lines].T)

    def take(self, draws: Ints) -> Floats:
        """(n_chosen, n_rows)"""
        lines, starts = self.lines[draws], np.cumsum([0, *map(len, self.parts)])
        part_of = np.searchsorted(starts, lines, side="right") - 1
        taken = np.empty((lines.size, self.parts[0].shape[1]))
        for part in np.unique(part_of):
            taken[part_of == part] = self.parts[part][lines[part_of == part] - starts[part]]
        return taken


class MemberDraws:
    """Checks from the headers alone that all files hold the same rows. Reads a member at a time.

    ids, columns: the rows' labels and column names, in the order in which they are read.
    """

    def __init__(
        self,
        arguments: Sequence[str],
        parameter: str | None,
        usual: str,
        spelling: Spelling,
        journal: Journal,
    ) -> None:
        self._journal = journal
        unusual = parameter not in (None, usual)
        self.files = {
            member: [DrawsFile(p, parameter or usual, spelling, required=unusual) for p in paths]
            for member, paths in _paths_by_member(arguments).items()
        }
        every = [file for files in self.files.values() for file in files]
        named = [file for file in every if file.ids is not None]
        only_with("--parameter", unusual or None, "a table with named columns", bool(named))
        self._first = first = (named or every)[0]
        self.columns = first.columns
        self.ids = first.ids or [str(row + 1) for row in range(len(first.columns))]
        for file in every:
            self._order(file)
        if 0 < len(named) < len(every):
            journal.note(
                f"Arrays have no ids, so their rows are taken in the order of {first.name}."
            )
        _require_a_model_for_each_member(self.files, arguments)

    def paths(self) -> list[Path]:
        return [file.path for files in self.files.values() for file in files]

    def read(self, member: str) -> Draws:
        parts: list[Floats] = []
        chains: list[Ints] = []
        chained = len(self.files[member]) > 1
        for file in self.files[member]:
            lines, has_chains = file.read(self._order(file), self._journal)
            start = sum(map(len, parts))
            chains += [chain + start for chain in lines.chains]
            parts += lines.parts
            chained |= has_chains
        return Draws(parts, np.concatenate(chains), list(map(len, chains)) if chained else None)

    def _order(self, file: DrawsFile) -> Ints:
        if len(file.columns) != len(self.ids):
            raise InputError(
                f"{file.name} has draws for {counted(len(file.columns), 'row')}, and "
                f"{self._first.name} for {len(self.ids):,}.",
                fix="Fit every member to the same rows. Each observation is a column of the file.",
            )
        position = {label: place for place, label in enumerate(file.ids or self.ids)}
        if absent := [label for label in self.ids if label not in position]:
            raise InputError(
                f"{file.name} has no draws for {listed(absent)}, which {self._first.name} has.",
                fix="Name the observations' columns alike in every file.",
            )
        return np.array([position[label] for label in self.ids])


def _paths_by_member(arguments: Sequence[str]) -> dict[str, list[str]]:
    """A name may be repeated, as the shell does with a=chain_{1..4}.csv."""
    split = [split_argument(argument) for argument in arguments]
    unnamed = iter(file_names([path for name, path in split if name is None]))
    paths: dict[str, list[str]] = {}
    for name, pattern in split:
        matches = _matches(pattern)
        if name is None and matches != [pattern]:
            raise InputError(
                f"The pattern {pattern!r} has no member's name.", fix=f"Write 'NAME={pattern}'."
            )
        member = name or next(unnamed)
        if name is None and member in dict(split):
            raise InputError(f"Two members are named {member!r}.", fix="Write each as NAME=GLOB.")
        paths.setdefault(member, []).extend(matches)
        if len({Path(path).resolve() for path in paths[member]}) < len(paths[member]):
            raise InputError(f"{member!r} is given a file twice.", fix="Give each chain once.")
    return paths


def _matches(pattern: str) -> list[str]:
    path = str(Path(pattern).expanduser()) if pattern.startswith("~/") else pattern
    if Path(path).exists() or glob.escape(path) == path:
        return [path]
    if not (found := glob.glob(path, recursive=True)):  # noqa: PTH207 (it may be absolute)
        raise InputError(f"No file matches {pattern!r}.", fix="Check the pattern and the folder.")
    return sorted(found, key=natural_order)


def _require_a_model_for_each_member(
    files: dict[str, list[DrawsFile]], arguments: Sequence[str]
) -> None:
    """Stan's comments show chains mistaken for members, and members mistaken for chains."""
    named = {split_argument(argument)[0] for argument in arguments}
    first_of_model: dict[str, DrawsFile] = {}
    for member, chains in files.items():
        models = {file.settings["model"]: file for file in chains if "model" in file.settings}
        if len(models) > 1:
            raise InputError(
                f"The files of {member!r} come from different Stan models: {listed(models)}.",
                fix="Narrow the pattern to the chains of one model.",
            )
        for model, file in models.items():
            if member not in named and first_of_model.setdefault(model, file) is not file:
                raise InputError(
                    f"{first_of_model[model].name} and {file.name} look like chains of one "
                    f"model, {model!r}, and not like two members.",
                    fix="Give each member as NAME=GLOB, such as 'a=output_*.csv'.",
                )
