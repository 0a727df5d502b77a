"""The report's other pictures: groups, alike errors, and calibration."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from prospicio_cli.ensemble.model.record import FitRecord
from prospicio_cli.report.plots.canvas import COLOURS, GREY, INK, SLANT, WIDTH
from prospicio_cli.report.plots.labels import labels, member_labels
from prospicio_cli.report.shared.content import MOST_COLUMNS, Evidence
from prospicio_cli.report.shared.text import width
from prospicio_cli.stats.arrays import Floats
from prospicio_cli.stats.diagnostics.calibration import Calibration

MOST_GROUPS = 30

_AXES = {
    "reliability": ("Predicted probability", "Observed share"),
    "coverage": ("Quantile level", "Share of outcomes below the quantile"),
    "residuals": ("Prediction", "Outcome less prediction"),
    "gains": ("Log density of the best member, {best}", "Ensemble's log density less that"),
}


def draw_groups(figure: Figure, fit: FitRecord) -> None:
    names = dict(list(member_labels(fit).items())[:MOST_COLUMNS])
    groups = dict(list(fit.groups.items())[:MOST_GROUPS])
    weights = [{m.name: m.weight for m in result.members} for result in groups.values()]
    table = np.array([[row.get(name, np.nan) for name in names] for row in weights])
    reach = np.nanmax(np.abs(table), initial=0) or 1
    _draw_grid(figure, table, labels(list(groups)), list(names.values()), reach)


def draw_correlations(figure: Figure, fit: FitRecord, evidence: Evidence) -> None:
    lower = np.where(np.tri(len(evidence.correlated), k=-1), evidence.correlations, np.nan)
    shown = member_labels(fit)
    names = [shown[name] for name in evidence.correlated]
    _draw_grid(figure, lower[1:, :-1], names[1:], names[:-1], 1)


def _draw_grid(
    figure: Figure, values: Floats, rows: Sequence[str], columns: Sequence[str], reach: float
) -> None:
    """Each cell holds its number, so colour needs no key. reach: the value of the deepest."""
    longest = max(map(width, columns))
    margin = 0.3 + 0.075 * max(map(width, rows))
    cell = min(max(0.6, 0.2 + 0.075 * longest), (WIDTH - margin) / len(columns))
    slanted = 0.075 * longest > cell - 0.05
    height = 0.34 * len(rows) + 0.4 + 0.045 * longest * slanted
    figure.set_size_inches(margin + cell * len(columns), height)
    axes = figure.subplots()
    limit = 1.7 * reach  # Only the paler colours, on which dark figures can be read.
    axes.pcolormesh(values, cmap="RdBu", vmin=-limit, vmax=limit, edgecolor="white", linewidth=1.5)
    decimals = 3 if reach < 0.1 else 2
    for row, column in np.argwhere(~np.isnan(values)):
        value = values[row, column]
        shown = f"{value:z.{decimals}f}" if value else "0"
        axes.text(column + 0.5, row + 0.5, shown, ha="center", va="center")
    axes.set_xticks(np.arange(len(columns)) + 0.5, columns, **(SLANT if slanted else {}))
    axes.set_yticks(np.arange(len(rows)) + 0.5, rows)
    axes.invert_yaxis()
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)


def draw_calibration(
    figure: Figure, calibration: Calibration, outputs: Sequence[str], best: str
) -> None:
    of_shares = calibration.points is None
    figure.set_size_inches((6.2 if len(calibration.curves) > 1 else 4.8) if of_shares else 7, 4)
    axes = figure.subplots()
    if calibration.points is None:
        # Rare outcomes would otherwise huddle in a corner.
        top = (
            min(1.15 * max(max(c.x.max(), c.y.max()) for c in calibration.curves.values()), 1) or 1
        )
        axes.plot([0, top], [0, top], "--", color=GREY, linewidth=1)
        axes.set(xlim=(-0.02 * top, 1.02 * top), ylim=(-0.02 * top, 1.02 * top))
    else:
        axes.axhline(0, color=GREY, linestyle="--", linewidth=1)
        axes.plot(*calibration.points, "o", color=GREY, alpha=0.45, ms=3, markeredgewidth=0)
        _keep_to_the_bulk(axes, calibration.points)
    handles = [
        axes.errorbar(c.x, c.y, 2 * c.standard_error, fmt="o-", color=colour, ms=4, elinewidth=1)
        for c, colour in zip(calibration.curves.values(), COLOURS, strict=False)
    ]
    if len(handles) > 1:
        names = labels([outputs[output] for output in calibration.curves], 18)
        figure.legend([handle.lines[0] for handle in handles], names, loc="outside right upper")
    xlabel, ylabel = _AXES[calibration.kind]
    axes.set(xlabel=xlabel.format(best=labels([best])[0]), ylabel=ylabel)
    axes.grid()


def _keep_to_the_bulk(axes: Axes, points: Floats) -> None:
    """A few wild rows become arrows at the edge, and set no scale."""
    x, y = points
    low, high = np.quantile(y, [0.01, 0.99]) if y.size else (0, 0)
    low, high = min(low - (high - low), 0), max(high + (high - low), 0)
    if low < high and ((y < low) | (y > high)).any():
        low, high = max(low, min(y.min(), 0)), min(high, max(y.max(), 0))
        axes.plot(x[y > high], np.minimum(y, high)[y > high], "^", color=INK, ms=4)
        axes.plot(x[y < low], np.maximum(y, low)[y < low], "v", color=INK, ms=4)
        axes.set_ylim(low - 0.04 * (high - low), high + 0.04 * (high - low))
