"""Finds a text table's separator, header and decimal mark from its first lines."""

import csv
import io
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice, pairwise

from prospicio_cli.errors import InputError
from prospicio_cli.files.tables.spellings import GAPS_AMONG_NUMBERS, NUMBER

_SEPARATORS = "\t;,|"
_SAMPLE_RECORDS = 300
_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")


@dataclass(frozen=True, kw_only=True)
class Dialect:
    separator: str
    names: list[str]  # One for each field of a data row; "" where the header has none.
    lines_to_skip: int  # Up to and including the header.
    decimal: str | None  # None if its marks could be decimal marks or separate thousands.
    has_rows: bool
    spaced_quotes: bool  # Whether quotes follow a space, where Arrow takes them for text.
    empty: frozenset[int]  # Fields that are empty in every sampled row.


@dataclass(frozen=True)
class _Record:
    cells: list[str]
    last_line: int

    @property
    def has_numbers(self) -> bool:
        return any(NUMBER.fullmatch(cell) for cell in self.cells)

    @property
    def filled(self) -> int:
        return sum(map(bool, self.cells))


def find_dialect(text: str, name: str, given: tuple[str, ...] = ()) -> Dialect:
    """`text` is the start of the file, ending with a whole line.

    `given` replaces the header of a file with that many fields whose own header is unusable.
    """
    csv.field_size_limit(max(csv.field_size_limit(), len(text)))
    separator, records = _split(text)
    if not records:
        raise InputError(f"{name} is empty.", fix="Give a table with a header row.")
    width = _usual_width(records)
    start = _header_position(records, width)
    header, body = records[start], [r for r in records[start + 1 :] if len(r.cells) == width]
    if all(NUMBER.fullmatch(cell) for cell in header.cells) and "." in "".join(header.cells):
        raise InputError(
            f"{name} starts with numbers, so it has no header.",
            fix="Add a first row that names the columns.",
        )
    names = _names(header, body, text)
    if names is None and len(header.cells) == 1 and _one_column_of_commas(records[start + 1 :]):
        separator, names, body = ";", header.cells, _records(text, ";")[start + 1 :]
    if len(given) == width and (names is None or len(set(names)) < width):
        names = list(given)
    if names is None:
        raise InputError(
            f"{name}: the header on line {header.last_line} has {len(header.cells)} names, but "
            f"the rows have {width} fields.",
            fix="Give each field one name, in the file or with --header NAME,NAME,...",
        )
    return Dialect(
        separator=separator,
        names=names,
        lines_to_skip=header.last_line,
        decimal=_decimal_mark(
            list(zip(*(record.cells for record in body), strict=False)), separator
        ),
        spaced_quotes=f'{separator} "' in text.splitlines()[header.last_line - 1],
        has_rows=len(records) > start + 1 or text.count("\n") > _SAMPLE_RECORDS,
        empty=frozenset(i for i in range(len(names)) if not any(r.cells[i] for r in body)),
    )


def _records(text: str, separator: str) -> list[_Record]:
    lines = io.StringIO(text, newline="")
    # A comment may hold a stray quote, so those above the table are never parsed.
    skipped = 0
    while (position := lines.tell(), line := lines.readline())[1].startswith("#") or line.isspace():
        skipped += 1
    lines.seek(position)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=separator != " ")
    records = [
        _Record([cell.strip() for cell in cells], skipped + reader.line_num)
        for cells in islice(reader, _SAMPLE_RECORDS)
    ]
    records = [record for record in records if record.filled]
    if skipped and records and records[0].has_numbers:
        # NumPy writes its header as a comment, and some name a first column '#'.
        last = text.splitlines()[skipped - 1].removeprefix("#")
        cells = [cell.strip() for cell in next(csv.reader([last], delimiter=separator), [])]
        if len(cells) == len(records[0].cells) and _all_numbers_like(records[0], records[-1]):
            records.insert(0, _Record(cells, skipped))
    return records


def _all_numbers_like(first: _Record, last: _Record) -> bool:
    return all(
        NUMBER.fullmatch(above) or above.lower() in GAPS_AMONG_NUMBERS
        for above, below in zip(first.cells, last.cells, strict=False)
        if NUMBER.fullmatch(below)
    )


def _usual_width(records: list[_Record]) -> int:
    widths = Counter(len(record.cells) for record in records[1:] or records)
    return max(widths, key=lambda width: (widths[width], width == len(records[0].cells), width))


def _split(text: str) -> tuple[str, list[_Record]]:
    """The separator that gives the most lines one number of fields."""
    best: tuple[float, str, list[_Record]] | None = None
    for separator in [*(mark for mark in _SEPARATORS if mark in text), " "]:
        if separator == " " and best:
            break
        records = _records(text, separator)
        width = _usual_width(records) if records else 1
        agreement = sum(len(record.cells) == width for record in records) / max(len(records), 1)
        # One column of text has spaces too, but not in a header of the same width.
        if width < 2 or (separator == " " and not _is_spaced_table(records, width, text)):
            continue
        if best is None or agreement > best[0]:
            best = agreement, separator, records
    return best[1:] if best else (";", _records(text, ";"))


def _is_spaced_table(records: list[_Record], width: int, text: str) -> bool:
    header, body = records[0], [record for record in records[1:] if len(record.cells) == width]
    return len(header.cells) > 1 and records[-1].has_numbers and bool(_names(header, body, text))


def _header_position(records: list[_Record], width: int) -> int:
    """Skips titles: lines that do not fill the table's width and have a header below them."""
    for position, (record, below) in enumerate(pairwise(records)):
        fits = len(record.cells) == width
        lone = record.filled == 1 and bool(record.cells[0])
        if (lone and width > 2) or ((lone or not fits) and not below.has_numbers and width > 1):
            continue
        return position
    return len(records) - 1


def _names(header: _Record, body: list[_Record], text: str) -> list[str] | None:
    names, width = header.cells, len(body[0].cells) if body else len(header.cells)
    if len(names) >= width:
        return None if any(names[width:]) else names[:width]
    if len(names) == width - 1:
        # R's write.table leaves out the name of its row labels.
        labels = [record.cells[0] for record in body]
        lines = text.splitlines()
        quoted = all(lines[record.last_line - 1].startswith('"') for record in body)
        counting = labels in ([str(i) for i in range(n, n + len(body))] for n in (0, 1))
        trailing = not any(record.cells[-1] for record in body)
        if (quoted or counting) and not trailing and len(set(labels)) == len(labels):
            return ["", *names]
    if not any(cell for record in body for cell in record.cells[len(names) :]):
        return names + [""] * (width - len(names))
    return None


def _one_column_of_commas(records: list[_Record]) -> bool:
    return all(NUMBER.fullmatch(",".join(record.cells)) for record in records)


def _decimal_mark(columns: Sequence[Sequence[str]], separator: str) -> str | None:
    def numbers_with(mark: str) -> list[list[str]]:
        return [[c for c in cells if mark in c and NUMBER.fullmatch(c)] for cells in columns]

    # Only where semicolons separate could a point be the mark of thousands.
    commas = numbers_with(",")
    points = numbers_with(".") if separator == ";" or any(commas) else []
    # Beside a column of sure decimal points, a column such as "1,2" holds labels.
    pairs = zip(points, commas, strict=False)
    if any(_are_decimals(own) and not others for own, others in pairs):
        return "."
    if not any(commas):
        return None if any(points) else "."
    return "," if separator == ";" or any(map(_are_decimals, commas)) else None


def _are_decimals(cells: Sequence[str]) -> bool:
    return not all(map(_THOUSANDS.fullmatch, cells))
