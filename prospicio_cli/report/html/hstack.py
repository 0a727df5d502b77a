"""The sections of a report that only an `hstack` fit has."""

from collections.abc import Iterator
from functools import partial

from prospicio_cli.ensemble.model.hierarchy import Hierarchy
from prospicio_cli.ensemble.model.record import FitRecord
from prospicio_cli.files.tables.names import KEPT
from prospicio_cli.report.html.held_out import comparison
from prospicio_cli.report.html.markup import Html, heading, paragraph, picture, table
from prospicio_cli.report.plots.canvas import COLOURS
from prospicio_cli.report.plots.curves import MOST_PANELS, draw_curves
from prospicio_cli.report.shared.content import Content
from prospicio_cli.report.terminal.hstack import density_words, gain_text, sampler_text

_MOST_MEMBERS = 4 * len(COLOURS)


def more_curves(content: Content) -> Iterator[Html]:
    """What follows the main picture, which has the heaviest members' curves."""
    n_members = len(content.fit.overall.members)
    for first in range(len(COLOURS), min(n_members, _MOST_MEMBERS), len(COLOURS)):
        description = f"Weights along the covariates, from member {first + 1}"
        yield picture(description, partial(draw_curves, content=content, first=first))
    words = "Each curve varies one covariate over its fitted range"
    if len(content.curves) > 1:
        words += ", with the others at their median or commonest level"
    if n_members > _MOST_MEMBERS or len(content.curves) > MOST_PANELS:
        words += f". At most {_MOST_MEMBERS} members and {MOST_PANELS} covariates are drawn"
    yield paragraph(f"{words}.")


def diagnostics(fit: FitRecord, hierarchy: Hierarchy) -> Iterator[Html]:
    yield heading("Gain and diagnostics")
    yield paragraph(gain_text(fit, hierarchy))
    if found := fit.overall.comparison:
        yield from comparison(fit, found)
    yield from map(paragraph, density_words(hierarchy))
    yield paragraph(sampler_text(hierarchy.diagnostics))
    rows = [
        [
            row.member,
            row.term.removeprefix(KEPT),
            f"{row.mean:.3g}",
            f"{row.sd:.3g}",
            "" if row.rhat is None else f"{row.rhat:.3f}",
            "" if row.ess_bulk is None else f"{row.ess_bulk:,.0f}",
        ]
        for row in hierarchy.coefficients
    ]
    yield table(
        ["member", "term", "coefficient", "sd", "R-hat", "bulk ESS"],
        rows,
        left=(0, 1),
        noun="coefficient",
    )
