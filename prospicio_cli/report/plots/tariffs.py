"""The pictures of a tariff: bands of actual against expected, and the Lorenz curve."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from prospicio_cli.ensemble.model.comparison import ENSEMBLE, beside_ensemble
from prospicio_cli.report.plots.canvas import BLUE, COLOURS, GREY, INK, ORANGE, SLANT
from prospicio_cli.report.plots.labels import labels
from prospicio_cli.report.shared import text
from prospicio_cli.report.shared.text import width
from prospicio_cli.stats.diagnostics.tariffs import Bands, TariffChecks

_ROOM = 2.0  # Above the highest expected value, as a ratio. One vast claim must not set the scale.


def draw_bands(figure: Figure, bands: Bands, title: str, *, shows_exposure: bool) -> None:
    figure.set_size_inches(7, 3.6)
    axes, x = figure.subplots(), np.arange(len(bands.names))
    if shows_exposure:
        _draw_exposure(axes, bands)
    reach = 2 * np.nan_to_num(bands.standard_error)
    usual = _ROOM * max(np.abs(bands.expected).max(), np.median(np.abs(bands.actual)))
    top = 1.08 * min(max((bands.actual + reach).max(), bands.expected.max(), 0), usual) or 1
    (expected,) = axes.plot(x, bands.expected, "s-", color=ORANGE, ms=4)
    actual = axes.errorbar(x, bands.actual, reach, fmt="o", color=BLUE, ms=4, elinewidth=1)
    for place in np.flatnonzero(bands.actual > top).tolist():
        axes.plot(place, 0.98 * top, "^", color=BLUE)
        axes.annotate(
            text.rounded(bands.actual[place]),
            (place, 0.98 * top),
            (6, -8),
            textcoords="offset points",
            color=BLUE,
        )
    names = labels(bands.names, 18)
    axes.set_xticks(x, names, **(SLANT if len(names) * max(map(width, names)) > 70 else {}))
    bottom = 1.08 * min(bands.actual.min(), bands.expected.min(), 0)
    axes.set(xlabel=labels([title], 70)[0], ylabel="Mean", ylim=(bottom, top))
    axes.yaxis.set_major_formatter(lambda value, _: text.number(value))
    axes.grid(axis="y")
    figure.legend(
        [actual.lines[0], expected], ["Actual", "Expected"], loc="outside upper center", ncols=2
    )


def _draw_exposure(axes: Axes, bands: Bands) -> None:
    behind = axes.twinx()
    behind.bar(range(len(bands.shares)), bands.shares, 0.7, color="#e6e9ed")
    behind.set(ylim=(0, 4 * bands.shares.max()), yticks=[])
    axes.set_zorder(behind.get_zorder() + 1)
    axes.patch.set_visible(False)


def draw_lorenz(figure: Figure, checks: TariffChecks) -> None:
    figure.set_size_inches(6.6, 4)
    axes, lines = figure.subplots(), []
    axes.plot([0, 1], [0, 1], "--", color=GREY, linewidth=1)
    for (name, (points, _)), colour in zip(checks.lorenz.items(), [INK, *COLOURS], strict=False):
        lines += axes.plot(*points, color=colour, linewidth=1 + (name is None))
    names = labels(
        [ENSEMBLE if name is None else beside_ensemble(name) for name in checks.lorenz], 18
    )
    shown = [
        f"{name}, Gini {gini:.3f}"
        for name, (_, gini) in zip(names, checks.lorenz.values(), strict=True)
    ]
    figure.legend(lines, shown, loc="outside right upper")
    axes.set(
        xlabel="Share of exposure, lowest predictions first",
        ylabel="Share of the outcomes",
        xlim=(0, 1),
        ylim=(0, 1),
    )
    axes.grid()
