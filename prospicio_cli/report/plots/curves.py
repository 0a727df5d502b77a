"""The picture of an `hstack` fit: each member's weight along each covariate."""

import math

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure, SubFigure
from matplotlib.lines import Line2D

from prospicio_cli.files.tables.names import KEPT
from prospicio_cli.report.plots.canvas import COLOURS, SLANT, WIDTH
from prospicio_cli.report.plots.labels import labels, member_labels
from prospicio_cli.report.shared.content import Content
from prospicio_cli.report.shared.text import width
from prospicio_cli.report.shared.wording import ranked
from prospicio_cli.report.terminal.weights import INTERVAL
from prospicio_cli.stats.hstack.curves import WeightCurve

MOST_PANELS = 24
_PANELS_ACROSS = 3
_MOST_LEVELS = 12


def curves_height(content: Content) -> float:
    return 0.5 + 2.4 * math.ceil(len(content.curves[:MOST_PANELS]) / _PANELS_ACROSS)


def draw_curves(figure: Figure | SubFigure, content: Content, first: int = 0) -> None:
    """As many members as there are colours, from the `first` in order of weight."""
    if isinstance(figure, Figure):
        figure.set_size_inches(WIDTH, curves_height(content))
    result, curves = content.fit.overall, content.curves[:MOST_PANELS]
    members = ranked(result)[first : first + len(COLOURS)]
    places = [result.members.index(member) for member in members]
    down = math.ceil(len(curves) / _PANELS_ACROSS)
    grid = figure.subplots(
        down,
        math.ceil(len(curves) / down),
        sharey=True,
        squeeze=False,
        gridspec_kw={"wspace": 0.05},
    )
    titles = labels([curve.covariate.removeprefix(KEPT) for curve in curves], 22)
    for axes, curve, title in zip(grid.flat, curves, titles, strict=False):
        _draw_curve(axes, curve, title, places)
    for axes in grid.flat[len(curves) :]:
        axes.remove()
    highest = max(float(curve.weights[:, places].max()) for curve in curves)
    for axes in grid[:, 0]:
        axes.set(ylabel=f"Weight, with {INTERVAL:.0%} interval", ylim=(0, 1.04 * highest or 1))
    shown = member_labels(content.fit)
    names = [shown[member.name] for member in members]
    handles = [Line2D([], [], color=colour, linewidth=3) for colour in COLOURS[: len(names)]]
    across = len(names) if sum(map(width, names)) < 70 else 3
    figure.legend(handles, names, loc="outside lower center", ncols=across)


def _draw_curve(axes: Axes, curve: WeightCurve, title: str, members: list[int]) -> None:
    values = curve.values
    for place, member in enumerate(members):
        if isinstance(values, tuple):
            mean, low, high = curve.weights[:, member, :_MOST_LEVELS]
            x = np.arange(mean.size) + 0.6 * ((place + 0.5) / len(members) - 0.5)
            axes.vlines(x, low, high, COLOURS[place], linewidth=1.2)
            axes.plot(x, mean, "o", color=COLOURS[place], ms=4)
        else:
            mean, low, high = curve.weights[:, member]
            axes.fill_between(values, low, high, color=COLOURS[place], alpha=0.14, linewidth=0)
            axes.plot(values, mean, color=COLOURS[place])
    if isinstance(values, tuple):
        names = labels(values[:_MOST_LEVELS], 14)
        slanted = len(names) * max(map(width, names)) > 26
        axes.set_xticks(range(len(names)), names, **(SLANT if slanted else {}))
        axes.set_xlim(-0.5, len(names) - 0.5)
        title += f", {len(names)} of {len(values)}" if len(values) > len(names) else ""
    else:
        axes.margins(x=0)
        axes.locator_params(axis="x", nbins=5)
    axes.set_title(title)
    axes.grid(axis="y")
