"""The main picture: each member's weight beside its loss, and how the weights vary."""

import math
from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure, SubFigure

from prospicio_cli.ensemble.model.record import FitRecord, MemberFit
from prospicio_cli.errors import counted
from prospicio_cli.report.plots.canvas import BLUE, GREY, INK, ORANGE, PALE_BLUE, WIDTH
from prospicio_cli.report.plots.curves import curves_height, draw_curves
from prospicio_cli.report.plots.labels import member_labels
from prospicio_cli.report.shared import text
from prospicio_cli.report.shared.content import MOST_BARS, Content, excess_losses
from prospicio_cli.report.shared.wording import loss_name, ranked, weight_interval, weight_name
from prospicio_cli.report.terminal.weights import INTERVAL


def draw_main(figure: Figure, content: Content) -> None:
    if not content.curves:
        figure.set_size_inches(WIDTH, _members_height(content.fit))
        _draw_members(figure, content)
        return
    heights = [_members_height(content.fit), curves_height(content)]
    figure.set_size_inches(WIDTH, sum(heights))
    above, below = figure.subfigures(2, 1, height_ratios=heights, squeeze=False)[:, 0]
    _draw_members(above, content)
    draw_curves(below, content)


def _members_height(fit: FitRecord) -> float:
    return 1.1 + 0.27 * min(len(fit.overall.members), MOST_BARS)


def _draw_members(figure: Figure | SubFigure, content: Content) -> None:
    fit = content.fit
    members, others = ranked(fit.overall)[:MOST_BARS], ranked(fit.overall)[MOST_BARS:]
    left, right = figure.subplots(1, 2, sharey=True, gridspec_kw={"wspace": 0.06})
    labels = member_labels(fit)
    left.set_yticks(range(len(members)), [labels[member.name] for member in members])
    left.set_ylim(len(members) - 0.4, -0.6)
    _draw_weights(left, content, members)
    if others:
        held = f", weighing {text.share(sum(m.weight for m in others))}"
        more = counted(len(others), "more member") + ("" if fit.is_regression else held)
        left.set_xlabel(f"And {more}")
    _draw_losses(right, content, members)
    for axes in (left, right):
        axes.grid(axis="x")
        axes.tick_params(axis="y", length=0)
        axes.locator_params(axis="x", nbins=4)
        axes.spines["left"].set_visible(False)


def _write_values(axes: Axes, values: Sequence[str]) -> None:
    """In a column of their own, where no bar or interval can run over them."""
    column = axes.secondary_yaxis("right")
    column.set_yticks(range(len(values)), values)
    column.tick_params(length=0)
    column.spines["right"].set_visible(False)


def _draw_weights(axes: Axes, content: Content, members: Sequence[MemberFit]) -> None:
    fit = content.fit
    colour = PALE_BLUE if members[0].quantiles else BLUE  # An interval must show against it.
    axes.barh(range(len(members)), [member.weight for member in members], 0.66, color=colour)
    axes.axvline(0, color=GREY, linewidth=0.8)
    title = ("average " if fit.groups or content.curves else "") + weight_name(fit)
    if members[0].quantiles:
        low, high = np.array([weight_interval(member, INTERVAL) for member in members]).T
        axes.hlines(range(len(members)), low, high, INK, linewidth=1.2)
        title += f", {INTERVAL:.0%} interval"
    axes.set_title(title.capitalize())
    _write_values(axes, [text.share(member.weight) for member in members])


def _draw_losses(axes: Axes, content: Content, members: Sequence[MemberFit]) -> None:
    fit, (found, rows) = content.fit, content.pictured
    name, line = loss_name(fit), fit.overall.loss
    losses, errors = [member.loss for member in members], [math.nan] * len(members)
    if found:
        name, line, excess = fit.kind.loss.name, found.loss, excess_losses(found)
        name = content.evidence.loss_name if content.evidence else name
        above, errors = np.array([excess.get(m.name, (np.nan, np.nan)) for m in members]).T.tolist()
        losses = [line + one for one in above]
    _draw_points(axes, losses, errors, line)
    _write_values(axes, [text.number(loss) for loss in losses])
    axes.set_title(name[0].upper() + name[1:] + " (lower is better)")
    axes.set_xlabel(f"Ensemble, {rows}: {text.number(line)}", color=ORANGE)


def _draw_points(
    axes: Axes, values: Sequence[float], errors: Sequence[float], line: float | None
) -> None:
    """A member that is far worse than the rest is an arrow at the edge, and sets no scale."""
    x, reach, y = np.array(values), 2 * np.nan_to_num(errors, posinf=0), np.arange(len(values))
    shown = np.isfinite(x)
    if line is not None and math.isfinite(line):
        axes.axvline(line, color=ORANGE, linewidth=1.4)
        if shown.any():
            typical = np.quantile(np.abs(x[shown] - line), 0.5, method="lower")
            shown &= x - line <= max(20 * typical, abs(line), 0 if typical else math.inf)
    axes.errorbar(x[shown], y[shown], xerr=reach[shown], fmt="o", color=INK, ms=4.5, elinewidth=1)
    beyond = y[~shown & ~np.isnan(x)]
    edge = axes.get_yaxis_transform()
    axes.plot(np.full(beyond.size, 0.985), beyond, ">", color=INK, transform=edge, scalex=False)
    axes.margins(x=0.08)
