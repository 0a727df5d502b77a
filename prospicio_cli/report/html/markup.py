"""The pieces of an HTML page. Every function takes plain text, and escapes it."""

import html
import re
from collections.abc import Collection, Iterable, Sequence
from typing import NewType

from prospicio_cli.errors import counted
from prospicio_cli.report.plots.canvas import Drawing, render
from prospicio_cli.report.shared.text import points_aligned, printable

Html = NewType("Html", str)

_OPEN_ROWS = 25
_LONG_TEXT = 24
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
.text { text-align: left; white-space: pre }
.long { white-space: pre-wrap; overflow-wrap: anywhere; min-width: 14rem }
.key { font-size: .85rem; color: #52606d }
summary { cursor: pointer; color: #0072b2 }
"""


def _escaped(text: str) -> str:
    return html.escape(printable(text))


def heading(text: str) -> Html:
    return Html(f"<h2>{_escaped(text)}</h2>")


def paragraph(text: str, *, strong: bool = False) -> Html:
    return Html(
        f"<p><strong>{_escaped(text)}</strong></p>" if strong else f"<p>{_escaped(text)}</p>"
    )


def warning(text: str) -> Html:
    return Html(f'<p class="warning">{_escaped(text)}</p>')


def table(
    header: Sequence[str],
    rows: Sequence[Sequence[str]],
    left: Collection[int] = (0,),
    *,
    noun: str = "row",
    key: str = "",
) -> Html:
    """Columns in `left` are text. An empty column is left out, and a long table starts folded.

    noun: what a row is. key: what the columns mean.
    """
    columns = [
        _column(title, cells, is_text=place in left)
        for place, (title, *cells) in enumerate(zip(header, *rows, strict=True))
        if any(cells)
    ]
    lines = [f"<tr>{''.join(cells)}</tr>" for cells in zip(*columns, strict=True)]
    body = "\n".join(lines if any(header) else lines[1:])
    shown = f'<div class="table"><table>\n{body}\n</table></div>'
    shown += f'<p class="key">{_escaped(key)}</p>' if key else ""
    if len(rows) <= _OPEN_ROWS:
        return Html(shown)
    summary = f"<summary>Table of all {counted(len(rows), noun)}</summary>"
    return Html(f"<details>{summary}{shown}</details>")


def _column(title: str, cells: Sequence[str], *, is_text: bool) -> list[str]:
    shown = [_escaped(cell) for cell in cells]
    if not is_text:
        shown = points_aligned(shown, "\N{FIGURE SPACE}")
    is_long = max(map(len, cells)) > _LONG_TEXT
    kind = "" if not is_text else ' class="text long"' if is_long else ' class="text"'
    return [f"<th{kind}>{_escaped(title)}</th>", *(f"<td{kind}>{cell}</td>" for cell in shown)]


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
