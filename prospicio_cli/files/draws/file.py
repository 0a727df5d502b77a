"""One file of posterior draws: which of its columns are observations, and their values."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.lib.format import MAGIC_PREFIX

from prospicio_cli.errors import InputError, listed
from prospicio_cli.files.draws.stan_csv import DrawsText, open_draws_text
from prospicio_cli.files.roles.roles import is_row_label
from prospicio_cli.files.tables.frames import Request
from prospicio_cli.files.tables.opening import open_source
from prospicio_cli.files.tables.scratch import spooled
from prospicio_cli.files.tables.source import Source, unreadable_as_input_error
from prospicio_cli.journal import Journal
from prospicio_cli.settings.reading import Spelling
from prospicio_cli.stats.arrays import Floats, Ints

# As ArviZ, R's posterior and CmdStanPy name them.
_CHAIN = ("chain", ".chain", "chain__")
_DRAW = ("draw", ".draw", "draw__", ".iteration", "iteration", "iter__")
_INDEXED = re.compile(r"([A-Za-z]\w*)(?:\.(\d+(?:\.\d+)*)|\[(.+)\])")


@dataclass(frozen=True, eq=False)
class Lines:
    """A file's values as they were read, since a copy in another order would double the memory."""

    parts: list[Floats]  # Each (n_lines, n_rows).
    chains: list[Ints]  # The lines of each chain, in order. Warm-up is in none.


class DrawsFile:
    """Opening reads only the header.

    columns: the observations' columns. ids: their labels, or None in an array.
    """

    def __init__(self, name: str, parameter: str, spelling: Spelling, *, required: bool) -> None:
        """required: a table that does not name the parameter is refused, not taken whole."""
        self.name = "standard input" if name == "-" else name
        self.path = Path(name)
        self._spelling = spelling
        with unreadable_as_input_error(self.name):
            if name == "-" or (
                self.path.exists() and not (self.path.is_file() or self.path.is_dir())
            ):
                self.path = spooled(name)
            self._table = self._open()
        self.settings = self._table.settings if isinstance(self._table, DrawsText) else {}
        self.ids: list[str] | None = None
        self._chain = self._draw = None
        if isinstance(self._table, int):
            self.columns = [f"{parameter}.{row + 1}" for row in range(self._table)]
            return
        names = self._table.columns
        self._chain = next((name for name in names if name.casefold() in _CHAIN), None)
        self._draw = next((name for name in names if name.casefold() in _DRAW), None)
        self.columns, self.ids = _observations(self.name, names, parameter, required)

    def _open(self) -> DrawsText | Source | int:
        """For an array, the number of its observations."""
        if self.path.is_file() or not self.path.exists():
            with self.path.open("rb") as file:
                magic = file.read(len(MAGIC_PREFIX))
            if magic == MAGIC_PREFIX:
                return int(self._array().shape[-1])
            text = None if magic.startswith(b"PAR1") else open_draws_text(self.name, self.path)
            if text and (text.settings or self._spelling == Spelling()):  # Stan has one spelling.
                return text
        source = open_source(str(self.path), self._spelling)
        source.name = self.name
        return source

    def _array(self) -> Floats:
        array: Floats = np.load(self.path, mmap_mode="r", allow_pickle=False)
        if array.ndim not in (2, 3) or array.dtype.kind not in "biuf" or not array.size:
            raise InputError(
                f"{self.name} holds an array of {array.dtype} with shape {array.shape}.",
                fix="Save numbers as (draws, rows) or (chains, draws, rows).",
            )
        if array.ndim == 3 and array.shape[0] > array.shape[1]:
            raise InputError(
                f"{self.name} has shape {array.shape}: more chains than draws in each.",
                fix="Save it as (chains, draws, rows). R's arrays have the first two swapped.",
            )
        return np.asarray(array)

    def read(self, order: Ints, journal: Journal) -> tuple[Lines, bool]:
        """The observations at `order`, and whether the file says which chain each draw is from."""
        columns = [self.columns[row] for row in order.tolist()]
        with unreadable_as_input_error(self.name):
            if isinstance(self._table, int):
                array = self._array()
                parts = list(array) if array.ndim == 3 else [array]
                chains = np.arange(sum(map(len, parts))).reshape(len(parts), -1)
                lines, chained = Lines(parts, list(chains)), array.ndim == 3
            else:
                lines = self._read_table(self._table, columns, journal)
                chained = bool(self._chain or "lp__" in self._table.columns or self.settings)
        self._require_finite(lines, columns)
        return lines, chained

    def _read_table(self, table: DrawsText | Source, columns: list[str], journal: Journal) -> Lines:
        counters = [name for name in (self._draw, self._chain) if name and self._chain]
        if isinstance(table, DrawsText):
            parts, skipped = table.read([*columns, *counters], journal)
        else:
            frame = Request(source=table, raw=(), numbers=[*columns, *counters]).read()
            for fault in frame.faults.values():
                fault.fix = "Correct the value, or remove the column if it does not hold draws."
                raise fault
            parts, skipped = [frame.numbers.T], 0
        lines = np.arange(skipped, sum(map(len, parts)))
        if not lines.size:
            raise InputError(
                f"{self.name} has no draws.", fix="Let the sampler finish its warm-up."
            )
        chains: list[Ints] = [lines]
        if self._chain:
            keys = np.concatenate([part[:, len(columns) :] for part in parts])
            lines = lines[np.lexsort(keys[lines].T)]
            chains = list(np.split(lines, np.flatnonzero(np.diff(keys[lines, -1])) + 1))
        return Lines([part[:, : len(columns)] for part in parts], chains)

    def _require_finite(self, lines: Lines, columns: Sequence[str]) -> None:
        first_draw, start = min(chain.min() for chain in lines.chains), 0
        for part in lines.parts:
            skipped = max(first_draw - start, 0)
            draws = part[skipped:]
            if not np.isfinite([draws.min(initial=0), draws.max(initial=0)]).all():
                line, column = divmod(int(np.isfinite(draws).argmin()), len(columns))
                raise InputError(
                    f"{self.name}: column {columns[column]!r}, data row "
                    f"{start + skipped + line + 1}: the draw is missing or infinite.",
                    fix="Correct the model that wrote it, or remove that column from every file.",
                )
            start += len(part)


def _observations(
    file: str, names: Sequence[str], parameter: str, required: bool
) -> tuple[list[str], list[str]]:
    """The columns that hold observations, and their ids: the index, or else the whole name."""
    names = [n for n in names if n.casefold() not in (*_CHAIN, *_DRAW) and not is_row_label(n)]
    indexed = {name: found for name in names if (found := _INDEXED.fullmatch(name))}
    ids = {
        name: found[2] or re.sub(r"(?<=\d), ?(?=\d)", ".", found[3])
        for name, found in indexed.items()
        if found[1] == parameter
    }
    if ids and len(set(ids.values())) == len(ids):
        return list(ids), list(ids.values())
    if ids:
        raise InputError(f"{file} holds {parameter} twice.", fix="Remove one set of its columns.")
    if required or indexed or not names or any(name.endswith("__") for name in names):
        vectors = dict.fromkeys(found[1] for found in indexed.values())
        raise InputError(
            f"{file} has no columns {parameter}.1, {parameter}.2, ...; "
            + (
                f"its vectors are {listed(vectors)}."
                if vectors
                else f"it has {listed(names) or 'none'}."
            ),
            fix="Name the vector with --parameter, or add it to the model's generated quantities.",
        )
    return names, names
