"""Samplers' CSV files: comments anywhere, saved warm-up, and tens of thousands of columns.

The usual reader pays for each column of each batch. Here a batch is one long column.
"""

import csv
import gzip
import io
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

import numpy as np
import pyarrow as pa

from prospicio_cli.errors import InputError, counted
from prospicio_cli.files.tables import arrow
from prospicio_cli.journal import Journal
from prospicio_cli.stats.arrays import Floats, Ints
from prospicio_cli.stats.parallel import ordered_map

_BATCH_BYTES = 1 << 20
_SETTING = re.compile(rb"#\s*(\w+) ?= ?(.*?)\s*(\(Default\))?\s*$")
_WARM_UP_ENDS = b"# Adaptation terminated"
# Bare values, after at most one quoted row label.
_PLAIN_ROW = re.compile(rb'("[^",\t]*")?[-+.,\w\t ]*')
_ONLY_NUMBERS = re.compile(r"[-+\d,\t ]*\.[-+.\deE,\t ]*")


def _lines(path: Path) -> Iterator[bytes]:
    with io.BufferedReader(io.FileIO(path), _BATCH_BYTES) as file:
        lines = gzip.GzipFile(fileobj=file) if file.peek(2).startswith(b"\x1f\x8b") else file
        yield from filter(None, (line.rstrip(b"\r\n") for line in lines))


@dataclass(frozen=True, kw_only=True, eq=False)
class DrawsText:
    name: str
    path: Path
    columns: list[str]
    separator: str
    settings: dict[str, str]  # Stan's, from the comments above the header.

    def read(self, columns: Sequence[str], journal: Journal) -> tuple[list[Floats], int]:
        """Batches of (n_lines, n_columns), and how many of the first lines are not draws."""
        position = {column: place for place, column in enumerate(self.columns)}
        wanted = np.array([position[column] for column in columns])
        marks: list[int] = []
        parts = list(ordered_map(lambda batch: self._parse(*batch, wanted), self._batches(marks)))
        n_lines = sum(map(len, parts))
        skipped = marks[0] if marks else min(self._lines_before_draws(), n_lines)
        if self._is("generate_quantities"):
            skipped = self._warm_up_of_fitted(n_lines, journal)
        if n_lines - skipped < (planned := self._thinned("num_samples")) and self._is("sample"):
            journal.warn(
                f"{self.name} holds {counted(n_lines - skipped, 'draw')} of the {planned:,} "
                "planned: the sampler may have been stopped."
            )
        return parts, skipped

    def _warm_up_of_fitted(self, n_lines: int, journal: Journal) -> int:
        """Quantities are generated for saved warm-up too, and only the sampler's file says so."""
        named = Path(self.settings.get("fitted_params", ""))
        places = (self.path.parent / named, self.path.parent / named.name, named)
        path = next(filter(Path.is_file, places), None)
        if path is None or (fitted := open_draws_text(str(path), path)) is None:
            journal.warn(
                f"{self.name} was generated from {named}, which is not there to say whether it "
                "saved its warm-up. Every line is taken for a draw."
            )
            return 0
        marks: list[int] = []
        n_fitted = sum(len(lines) for _, lines in fitted._batches(marks))
        return 0 if n_fitted != n_lines else marks[0] if marks else fitted._lines_before_draws()

    def _is(self, method: str) -> bool:
        return self.settings.get("method") == method

    def _thinned(self, setting: str) -> int:
        return -(-int(self.settings.get(setting) or 0) // max(int(self.settings.get("thin", 1)), 1))

    def _lines_before_draws(self) -> int:
        if self._is("variational"):
            return 1  # The mean of the approximation.
        saved = self.settings.get("save_warmup") in ("1", "true")
        if not saved or self.settings.get("algorithm") == "fixed_param":
            return 0
        return self._thinned("num_warmup") or self._thinned("warmup")  # CmdStan's name, RStan's.

    def _batches(self, marks: list[int]) -> Iterator[tuple[int, list[bytes]]]:
        """Data lines, with the number before them. Notes in `marks` where the warm-up ends."""
        batch: list[bytes] = []
        start, size, past_header = 0, 0, False
        for line in _lines(self.path):
            if line.startswith(_WARM_UP_ENDS):
                marks.append(start + len(batch))
            elif line.startswith(b"#"):
                continue
            elif not past_header:
                past_header = True
            else:
                batch.append(line)
                if (size := size + len(line)) >= _BATCH_BYTES:
                    yield start, batch
                    start, size, batch = start + len(batch), 0, []
        if batch:
            yield start, batch

    def _parse(self, start: int, lines: list[bytes], wanted: Ints) -> Floats:
        text, width = self.separator.encode().join([*lines, b""]), len(self.columns)
        ends = np.flatnonzero(np.frombuffer(text, np.uint8) == ord(self.separator))
        line_ends = np.cumsum([len(line) + 1 for line in lines])
        widths = np.diff(np.searchsorted(ends, line_ends), prepend=0)
        if (ragged := np.flatnonzero(widths != width)).size:
            raise InputError(
                f"{self.name}: data row {start + ragged[0] + 1} has "
                f"{counted(widths[ragged[0]], 'field')}, and the header has {width:,}.",
                fix="If the sampler was stopped or is still writing, wait or remove that row.",
            )
        # The text as it stands, seen as strings: field, separator, field, separator.
        bounds = np.zeros(2 * ends.size + 1, np.int32)
        bounds[1::2], bounds[2::2] = ends, ends + 1
        buffers = [None, pa.py_buffer(bounds), pa.py_buffer(text)]
        files = pa.Array.from_buffers(pa.string(), 2 * ends.size, buffers)
        fields = 2 * width * np.arange(len(lines))[:, None] + 2 * wanted
        try:
            return arrow.as_numbers(arrow.take(files, fields.ravel())).reshape(fields.shape)
        except arrow.NotANumberError as error:
            line, column = divmod(error.row, wanted.size)
            raise InputError(
                f"{self.name}: column {self.columns[wanted[column]]!r}, data row "
                f"{start + line + 1}: {error.text[:60]!r} is not a number.",
                fix="Correct the value, or remove the column if it does not hold draws.",
            ) from None


def open_draws_text(name: str, path: Path) -> DrawsText | None:
    """None unless the text is a plain table in UTF-8, separated by commas or tabs."""
    lines, settings = _lines(path), dict[str, str]()
    for header in chain(lines, [b""]):
        if not header.startswith(b"#"):
            break
        if found := _SETTING.match(header):
            settings.setdefault(found[1].decode(), found[2].decode(errors="replace"))
    first = next((line for line in lines if not line.startswith(b"#")), b"")
    text = header.decode("utf-8-sig", errors="replace")
    is_stan = "stan_version_major" in settings
    separator = "\t" if "\t" in text else ","
    if not text or not (is_stan or _is_plain(text, first)):
        return None
    columns = [cell.strip() for cell in next(csv.reader([text], delimiter=separator))]
    fits = first.count(separator.encode()) + 1 == len(columns) and all(columns[1:])
    if not is_stan and not (fits and len(set(columns)) == len(columns)):
        return None
    settings = settings if is_stan else {}
    return DrawsText(name=name, path=path, columns=columns, separator=separator, settings=settings)


def _is_plain(header: str, first_row: bytes) -> bool:
    unusual = re.search("[\ufffd\0\r;]", header) or _ONLY_NUMBERS.fullmatch(header)
    spaced = re.search(rb"\d +[-\d]", first_row)
    return not unusual and not spaced and bool(_PLAIN_ROW.fullmatch(first_row))
