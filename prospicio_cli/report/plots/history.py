"""The picture of a fit's weights over its time folds."""

import numpy as np
from matplotlib.figure import Figure

from prospicio_cli.ensemble.model.record import FitRecord
from prospicio_cli.errors import counted
from prospicio_cli.report.plots.canvas import COLOURS, WIDTH
from prospicio_cli.report.plots.labels import labels
from prospicio_cli.report.shared.wording import weight_name
from prospicio_cli.stats.diagnostics.weight_history import WeightHistory

_MOST_TICKS = 8


def draw_history(figure: Figure, fit: FitRecord, history: WeightHistory) -> None:
    """Shares are stacked, with the lighter members as one. Coefficients are lines."""
    figure.set_size_inches(WIDTH, 3.8)
    axes, weights, order = figure.subplots(), history.unpacked(), history.heaviest_first()
    shown, rest = order[: len(COLOURS)], order[len(COLOURS) :]
    names, series = labels([history.members[one] for one in shown]), list(weights[:, shown].T)
    if rest and not fit.is_regression:
        names.append(counted(len(rest), "other member"))
        series.append(weights[:, rest].sum(axis=1))
    edges, below, handles = np.arange(len(weights) + 1) - 0.5, np.zeros(len(weights)), []
    for values, colour in zip(series, [*COLOURS, "#d5dae0"], strict=False):
        if fit.is_regression:
            handles.append(axes.stairs(values, edges, baseline=None, color=colour, linewidth=1.5))
        else:
            handles.append(
                axes.stairs(below + values, edges, baseline=below, fill=True, color=colour)
            )
            below = below + values
    ticks = np.unique(np.linspace(0, len(weights) - 1, _MOST_TICKS).round().astype(int)).tolist()
    axes.set_xticks(ticks, labels([history.folds[tick] for tick in ticks], 12))
    axes.set(xlabel="Time fold", ylabel=weight_name(fit).capitalize())
    axes.margins(x=0, y=0.05 * fit.is_regression)
    figure.legend(handles, names, loc="outside lower center", ncols=3)
