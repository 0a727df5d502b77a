"""Plain text for terminals and logs. Nothing is read as markup, and no number is cut short."""

import math
import textwrap
from collections.abc import Collection, Sequence

_BAR_WIDTH = 10


def printable(text: str) -> str:
    """Shows control characters, which a terminal would otherwise obey."""
    return "".join(c if c.isprintable() or c == "\n" else repr(c)[1:-1] for c in text)


def wrapped(paragraph: str) -> str:
    return textwrap.fill(paragraph, 79, break_on_hyphens=False)


def number(value: float | None) -> str:
    return "" if value is None or math.isnan(value) else f"{value:.6g}"


def share(weight: float) -> str:
    """A small weight never looks like the exact zero of an unused member."""
    return "0" if weight == 0 else f"{weight:.4f}" if abs(weight) >= 1e-4 else f"{weight:.1e}"


def bar(weight: float) -> str:
    return "#" * math.ceil(min(abs(weight), 1) * _BAR_WIDTH - 1e-9)


def table(
    header: Sequence[str], rows: Sequence[Sequence[str]], left: Collection[int] = (0,)
) -> str:
    """Aligned columns; those in `left` are text. A column with nothing in it is left out."""
    from rich.cells import cell_len

    columns = []
    for position, cells in enumerate(zip(header, *rows, strict=True)):
        if any(cells[1:]):
            shown = [printable(cell).replace("\n", "\\n") for cell in cells]
            width = max(map(cell_len, shown))
            pads = (" " * (width - cell_len(cell)) for cell in shown)
            pairs = zip(shown, pads, strict=True)
            columns.append([c + pad if position in left else pad + c for c, pad in pairs])
    return "\n".join("  ".join(cells).rstrip() for cells in zip(*columns, strict=True))
