"""The pieces of an HTML page. Every function takes plain text, and escapes it."""

import html
import re
from collections.abc import Collection, Iterable, Sequence
from typing import NewType

from prospicio_cli.report.plot_canvas import Drawing, render
from prospicio_cli.report.text import printable

Html = NewType("Html", str)

_OPEN_ROWS = 25
_CSS = """
body { margin: 0 auto; max-width: 56rem; padding: 1.5rem 1.25rem 3rem; color: #1f2933;
  background: #fff; font: 15px/1.5 system-ui, sans-serif; overflow-wrap: break-word }
h1 { font-size: 1.5rem; margin: 0 }
h2 { font-size: 1.15rem; margin: 2rem 0 .5rem; padding-top: 1rem; border-top: 1px solid #dde2e7 }
p { margin: .5rem 0 }
.warning { border-left: 4px solid #d55e00; background: #fdf3ec; padding: .4rem .75rem }
figure, .table { margin: .75rem 0; overflow-x: auto }
svg { display: block; max-width: max(100%, 36rem); height: auto }
table { border-collapse: collapse; font-size: .9rem; font-variant-numeric: tabular-nums }
th, td { padding: .2rem .7rem; text-align: right; white-space: nowrap; vertical-align: top;
  border-bottom: 1px solid #e6e9ed }
th { border-color: #8793a1; vertical-align: bottom; white-space: normal }
.text { text-align: left; white-space: normal; overflow-wrap: anywhere; min-width: 6rem }
summary { cursor: pointer; color: #0072b2 }
"""


def _escaped(text: str) -> str:
    return html.escape(printable(text))


def heading(text: str) -> Html:
    return Html(f"<h2>{_escaped(text)}</h2>")


def paragraph(text: str) -> Html:
    return Html(f"<p>{_escaped(text)}</p>")


def warning(text: str) -> Html:
    return Html(f'<p class="warning">{_escaped(text)}</p>')


def table(
    header: Sequence[str], rows: Sequence[Sequence[str]], left: Collection[int] = (0,)
) -> Html:
    """Columns in `left` are text. An empty column is left out, and a long table starts folded."""
    filled = [place for place in range(len(header)) if any(row[place] for row in rows)]

    def line(cells: Sequence[str], tag: str) -> str:
        starts = (f'<{tag} class="text">' if place in left else f"<{tag}>" for place in filled)
        pairs = zip(starts, filled, strict=True)
        return f"<tr>{''.join(f'{start}{_escaped(cells[at])}</{tag}>' for start, at in pairs)}</tr>"

    lines = [line(header, "th")] * any(header) + [line(row, "td") for row in rows]
    shown = '<div class="table"><table>\n' + "\n".join(lines) + "\n</table></div>"
    if len(rows) <= _OPEN_ROWS:
        return Html(shown)
    return Html(f"<details><summary>Table of all {len(rows):,}</summary>{shown}</details>")


def picture(description: str, draw: Drawing) -> Html:
    svg = render(draw, ".svg", salt=description).decode()
    # Every picture numbers its groups alike, and ids on a page must differ.
    svg = re.sub(r'<g id="[^"]*"', "<g", svg[svg.index("<svg") :])
    return Html(f'<figure role="img" aria-label="{_escaped(description)}">{svg}</figure>')


def document(title: str, parts: Iterable[Html]) -> str:
    policy = "default-src 'none'; style-src 'unsafe-inline'; img-src data:"
    head = [
        '<!doctype html>\n<html lang="en">\n<head>\n<meta charset="utf-8">',
        f'<meta http-equiv="Content-Security-Policy" content="{policy}">',
        '<meta name="viewport" content="width=device-width, initial-scale=1">',
        f"<title>{_escaped(title)}</title>\n<style>{_CSS}</style>\n</head>\n<body>",
        f"<h1>{_escaped(title)}</h1>",
    ]
    return "\n".join([*head, *parts, "</body>\n</html>\n"])
