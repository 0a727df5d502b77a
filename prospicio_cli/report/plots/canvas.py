"""Matplotlib, set up so that text stays text and the same picture gives the same bytes."""

import io
import warnings
from collections.abc import Callable
from typing import Any

from matplotlib import style
from matplotlib.figure import Figure

from prospicio_cli.journal import Journal

WIDTH = 9.0  # Inches.
INK, GREY, BLUE, PALE_BLUE, ORANGE = "#1f2933", "#8793a1", "#0072b2", "#56b4e9", "#d55e00"
# Okabe and Ito's colours, which stay apart under colour blindness.
COLOURS = (BLUE, ORANGE, "#009e73", "#cc79a7", "#e69f00", PALE_BLUE)

SLANT: dict[str, Any] = {"rotation": 40, "ha": "right", "rotation_mode": "anchor"}

Drawing = Callable[[Figure], None]

_STYLE = {
    "text.parse_math": False,
    "svg.fonttype": "none",  # The viewer's fonts cover scripts that ours does not.
    "font.sans-serif": ["DejaVu Sans", "Verdana"],
    "font.size": 9,
    "text.color": INK,
    "axes.titlesize": 10,
    "axes.titleweight": "bold",
    "axes.titlelocation": "left",
    "axes.edgecolor": GREY,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "axes.formatter.useoffset": False,
    "axes.formatter.limits": (-5, 12),  # Money is written out.
    "grid.color": "#e6e9ed",
    "xtick.color": GREY,
    "ytick.color": GREY,
    "xtick.labelcolor": INK,
    "ytick.labelcolor": INK,
    "legend.frameon": False,
}


def render(draw: Drawing, extension: str, salt: str = "", journal: Journal | None = None) -> bytes:
    """salt: keeps the ids of several pictures on one page apart."""
    settings = _STYLE | {"svg.hashsalt": salt}
    with style.context(["default", settings]), warnings.catch_warnings(record=True) as caught:
        warnings.filterwarnings("always", "Glyph")
        figure, out = Figure(layout="constrained"), io.BytesIO()
        draw(figure)
        blank = ("Date", "Creator", "Format", "Type") if extension == ".svg" else ("Software",)
        figure.savefig(out, format=extension[1:], dpi=150, metadata=dict.fromkeys(blank))
    if (
        journal
        and extension == ".png"
        and any("Glyph" in str(warning.message) for warning in caught)
    ):
        journal.warn("The font lacks some letters of the names. An .svg or .html file shows them.")
    return out.getvalue()
