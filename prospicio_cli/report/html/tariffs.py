"""The sections of a report by which a tariff is signed off."""

from collections.abc import Iterator
from functools import partial

from prospicio_cli.report.html.markup import Html, heading, paragraph, picture, table
from prospicio_cli.report.plots.tariffs import draw_bands, draw_lorenz
from prospicio_cli.report.shared import text
from prospicio_cli.report.shared.content import Content, Evidence
from prospicio_cli.stats.diagnostics.tariffs import Bands, TariffChecks

_MOST_COLUMNS = 24
_KEY = "Bars reach two standard errors each way, and an arrow marks a mean beyond the scale."


def tariff(content: Content, evidence: Evidence, checks: TariffChecks) -> Iterator[Html]:
    flattered = " The ensemble was fitted to these rows." * content.is_flattered
    yield heading("Lift")
    yield paragraph(
        f"On {evidence.rows}, in bands of equal exposure from the lowest prediction to the "
        "highest. "
        f"A good tariff rises steeply, and the actual follows it. {_KEY}{flattered}"
    )
    yield picture(
        "Lift",
        partial(
            draw_bands, bands=checks.lift, title="Band of equal exposure", shows_exposure=False
        ),
    )
    yield _table(checks.lift, "band")
    if (balance := evidence.comparison.balance) is not None:
        yield paragraph(f"On all these rows, the balance is {balance:.4f}.")
    yield heading("Actual against expected")
    if not checks.along:
        yield paragraph("Keep columns with oof --keep, to see the outcomes along them.")
    else:
        more = f" The first {_MOST_COLUMNS} columns are drawn." * (
            len(checks.along) > _MOST_COLUMNS
        )
        yield paragraph(f"Along each kept column. Grey bars show the exposure. {_KEY}{more}")
    for name, bands in list(checks.along.items())[:_MOST_COLUMNS]:
        drawing = partial(draw_bands, bands=bands, title=name, shows_exposure=True)
        yield picture(f"Actual against expected along {name}", drawing)
    if checks.lorenz:
        yield heading("Lorenz curve")
        yield paragraph(
            "The further a curve sags below the dashed line, the better the tariff tells low risks "
            "from high. Gini is twice the area between them."
        )
        yield picture("Lorenz curve", partial(draw_lorenz, checks=checks))


def _table(bands: Bands, noun: str) -> Html:
    rows = [
        [
            name,
            f"{share:.1%}",
            *map(text.number, (expected, actual)),
            f"{actual / expected:.3f}" if expected else "",
        ]
        for name, share, expected, actual in zip(
            bands.names, bands.shares, bands.expected, bands.actual, strict=True
        )
    ]
    return table([noun, "exposure", "expected", "actual", "actual / expected"], rows, noun=noun)
