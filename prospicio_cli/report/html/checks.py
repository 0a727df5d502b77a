"""The sections of a report that need predictions: alike errors, and calibration."""

from collections.abc import Iterator

from prospicio_cli.report.html.markup import Html, heading, paragraph, picture
from prospicio_cli.report.html.tariffs import tariff
from prospicio_cli.report.plots.checks import draw_calibration, draw_correlations
from prospicio_cli.report.shared.content import Content, Evidence
from prospicio_cli.stats.diagnostics.calibration import Calibration
from prospicio_cli.stats.diagnostics.tariffs import TariffChecks

_BARS = "Bars reach two standard errors each way."
_CALIBRATION = {
    "reliability": (
        "Calibration",
        f"Rows are binned by the ensemble's probability. On the dashed line, outcomes happen as "
        f"often as it says. {_BARS}",
    ),
    "coverage": (
        "Calibration",
        "On the dashed line, each quantile has its share of the outcomes below it. A flatter "
        f"curve means intervals that are too narrow. A tie counts as half. {_BARS}",
    ),
    "residuals": (
        "Residuals",
        "Grey points are rows, thinned if there are many. The line joins the means of equal "
        f"bins, and stays near zero if no range of predictions is biased. {_BARS}",
    ),
    "gains": (
        "Where the ensemble gains",
        "Log densities come without outcomes, so there is no calibration to show. Each point is "
        "a row, thinned if there are many. Above zero, the ensemble does better than {best}.",
    ),
}


def checks(content: Content) -> Iterator[Html]:
    if content.evidence is None:
        yield heading("Errors and calibration")
        yield paragraph(
            "Give report the prediction files too, to see how alike the members' errors are, "
            "and calibration."
        )
        return
    if len(content.evidence.correlated) > 1:
        yield from _correlations(content, content.evidence)
    if isinstance(found := content.evidence.calibration, TariffChecks):
        yield from tariff(content, content.evidence, found)
    else:
        yield from _calibration(content, content.evidence, found)


def _correlations(content: Content, evidence: Evidence) -> Iterator[Html]:
    whose, what = "errors", "prediction less outcome"
    noise = " Noise that no member can predict pushes it toward 1."
    if isinstance(evidence.calibration, TariffChecks):
        whose, what, noise = "predictions", "the logarithms of the predictions", ""
    elif evidence.calibration.kind == "gains":
        what = "log densities"
    some = len(evidence.correlated) < len(evidence.excess)
    among = f", among the {len(evidence.correlated)} heaviest members" if some else ""
    yield heading(f"How alike the members' {whose} are")
    yield paragraph(
        f"The correlation of {what} on {evidence.rows}{among}. The lower it is, the more two "
        f"members have to offer each other.{noise}"
    )
    yield picture(
        f"Correlations of {whose}", lambda figure: draw_correlations(figure, content.fit, evidence)
    )


def _calibration(content: Content, evidence: Evidence, calibration: Calibration) -> Iterator[Html]:
    title, words = _CALIBRATION[calibration.kind]
    if content.fit.response != "multiclass":
        words += " Responses are pooled." * (evidence.n_variables > 1)
    elif len(calibration.curves) < len(evidence.outputs):
        words += " Only the commonest classes are drawn."
    if content.is_flattered:
        words += " The ensemble was fitted to these rows, and may do worse on others."
    yield heading(title)
    yield paragraph(
        f"On {evidence.rows}. " + words.format(best=f"its best member, {evidence.best!r}")
    )
    yield picture(
        title, lambda figure: draw_calibration(figure, calibration, evidence.outputs, evidence.best)
    )
