"""Plain text for terminals and logs. Nothing is read as markup, and no number is cut short."""

import math
import os
import re
import sys
from collections.abc import Collection, Iterator, Sequence
from typing import TextIO

from prospicio_cli.errors import figure

_BAR_WIDTH = 10
_PROSE_WIDTH = 79
_GUTTER = "  "
_BREAK = re.compile(r" (?![^()]{0,20}\))")  # A short remark in brackets stays whole.


def printable(text: str) -> str:
    """Shows control characters, which a terminal would otherwise obey."""
    return "".join(c if c.isprintable() or c == "\n" else repr(c)[1:-1] for c in text)


def one_line(text: str) -> str:
    return printable(text).replace("\n", "\\n")


def width(text: str) -> int:
    """In a terminal's columns, of which a Chinese character takes two."""
    if text.isascii():
        return len(text)
    from rich.cells import cell_len  # Slow to import, for a command on a small file.

    return cell_len(text)


def _room(stream: TextIO) -> float:
    """A log has no edge, and is easier to search with a line to each row or message."""
    try:
        return os.get_terminal_size(stream.fileno()).columns or math.inf
    except (OSError, ValueError):
        return math.inf


def wrapped(paragraph: str) -> str:
    """Prose for stdout."""
    return "\n".join(_lines(paragraph, min(_room(sys.stdout), _PROSE_WIDTH)))


def message(words: str) -> str:
    """A note, warning or error for stderr, where a terminal would break a line inside a number."""
    return "\n".join(_lines(words, _room(sys.stderr), indent=_GUTTER))


def _lines(words: str, room: float, indent: str = "") -> Iterator[str]:
    """Unlike textwrap, this knows wide characters."""
    for given in printable(words).split("\n"):
        line, *rest = _BREAK.split(given)
        for word in rest:
            if line.strip() and width(line) + 1 + width(word) > room:
                yield line
                line = indent + word
            else:
                line += f" {word}"
        yield line


def number(value: float | None) -> str:
    return "" if value is None or math.isnan(value) else figure(value)


def rounded(value: float | None) -> str:
    """For a difference or a standard error, whose further digits are noise."""
    return number(None if value is None else float(f"{value:.3g}"))


def share(weight: float, decimals: int = 4) -> str:
    """A small weight never looks like the exact zero of an unused member."""
    if weight == 0:
        return "0"
    return f"{weight:.{decimals}f}" if abs(weight) >= 10**-decimals else f"{weight:.1e}"


def bar(weight: float) -> str:
    return "#" * math.ceil(min(abs(weight), 1) * _BAR_WIDTH - 1e-9)


def points_aligned(numbers: Sequence[str], space: str = " ") -> list[str]:
    """Padded on the right, so that their decimal points line up once they are set flush right."""
    tails = [len(cell.rpartition(".")[2]) if "." in cell else None for cell in numbers]
    most = max((tail for tail in tails if tail is not None), default=0)
    return [
        cell + space * (most - (tail or most)) for cell, tail in zip(numbers, tails, strict=True)
    ]


def table(
    header: Sequence[str], rows: Sequence[Sequence[str]], left: Collection[int] = (0,)
) -> str:
    """Aligned columns; those in `left` are text. A column with nothing in it is left out.

    On a narrow terminal, long names get lines of their own, and then columns go to a further table.
    """
    names, *columns = (
        _column(title, cells, is_text=position in left)
        for position, (title, *cells) in enumerate(zip(header, *rows, strict=True))
        if any(cells)
    )
    room = _room(sys.stdout)
    parts: list[list[list[str]]] = [[]]
    for column in columns:
        if parts[-1] and width(header[0]) + _breadth([*parts[-1], column]) > room:
            parts.append([])
        parts[-1].append(column)
    names = [name.rstrip() for name in names]
    tables = ("\n".join(_rows(names, part, room - _breadth(part))) for part in parts)
    return "\n\n".join(tables).removeprefix("\n")  # A header may be blank.


def _column(title: str, cells: Sequence[str], *, is_text: bool) -> list[str]:
    shown = [one_line(cell) for cell in (title, *(cells if is_text else points_aligned(cells)))]
    most = max(map(width, shown))
    pads = ((cell, " " * (most - width(cell))) for cell in shown)
    return [cell + pad if is_text else pad + cell for cell, pad in pads]


def _breadth(columns: Sequence[Sequence[str]]) -> int:
    return sum(len(_GUTTER) + width(column[0]) for column in columns)


def _rows(names: Sequence[str], columns: Sequence[Sequence[str]], room: float) -> Iterator[str]:
    """room: for the names."""
    most = max((width(name) for name in names if width(name) <= room), default=0)
    for name, *cells in zip(names, *columns, strict=True):
        if width(name) > most:
            yield name
            name = ""
        yield _GUTTER.join([name + " " * (most - width(name)), *cells]).rstrip()
