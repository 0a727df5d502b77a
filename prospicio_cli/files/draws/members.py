"""The members' posterior draws, from arguments of the form NAME=GLOB."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from prospicio_cli.errors import InputError, counted, listed
from prospicio_cli.files.draws.file import DrawsFile
from prospicio_cli.files.roles.member_files import paths_by_member, split_argument
from prospicio_cli.journal import Journal
from prospicio_cli.settings.checks import only_with
from prospicio_cli.settings.reading import Spelling
from prospicio_cli.stats.arrays import Floats, Ints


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
            for member, paths in paths_by_member(arguments).items()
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
        _require_one_run(member, chains)
        for model, file in models.items():
            if member not in named and first_of_model.setdefault(model, file) is not file:
                raise InputError(
                    f"{first_of_model[model].name} and {file.name} look like chains of one "
                    f"model, {model!r}, and not like two members.",
                    fix="Give each member as NAME=GLOB, such as 'a=output_*.csv'.",
                )


def _require_one_run(member: str, chains: Sequence[DrawsFile]) -> None:
    """Chains that were started one by one may share an id, but then not their seed."""
    first_of_id: dict[str, DrawsFile] = {}
    for file in (one for one in chains if "id" in one.settings):
        first = first_of_id.setdefault(file.settings["id"], file)
        ours, theirs = file.settings, first.settings
        # One process that runs several chains heads each file with the first one's id.
        is_copy = ours.get("seed") == theirs.get("seed") and ours.get("num_chains", "1") == "1"
        is_copy &= "seed" in ours and ours.get("method") == "sample"
        if first is not file and (ours.get("file") != theirs.get("file") or is_copy):
            how = "the same seed" if ours.get("file") == theirs.get("file") else "different data"
            raise InputError(
                f"{first.name} and {file.name} are both chain {ours['id']} of {member!r}, with "
                f"{how}, so they come from different runs.",
                fix="Narrow the pattern to the chains of one run.",
            )
