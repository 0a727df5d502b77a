"""The report's page: its sections and their words."""

from collections.abc import Iterator
from dataclasses import fields
from typing import Any

from prospicio_cli.errors import counted, listed
from prospicio_cli.files.fit import Fit
from prospicio_cli.files.roles import KEPT, option
from prospicio_cli.report import text
from prospicio_cli.report.page_content import MOST_COLUMNS, Content, Evidence, ranked
from prospicio_cli.report.page_hstack import diagnostics, more_curves
from prospicio_cli.report.page_markup import (
    Html,
    document,
    heading,
    paragraph,
    picture,
    table,
    warning,
)
from prospicio_cli.report.plot_checks import (
    MOST_GROUPS,
    draw_calibration,
    draw_correlations,
    draw_groups,
)
from prospicio_cli.report.plot_weights import draw_main
from prospicio_cli.report.weights import INTERVAL, weight_interval

_MOST_WARNINGS = 5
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


def page(content: Content) -> str:
    fit, evidence = content.fit, content.evidence
    held_out = diagnostics(fit.hierarchy) if fit.hierarchy else _held_out(content)
    parts = [*_opening(content), *_weights(content), *held_out, *_groups(fit)]
    if evidence:
        parts += [*_correlations(evidence), *_calibration(evidence)]
    else:
        more = "Give report the prediction files too, to see how alike the members' errors are"
        parts += [heading("Errors and calibration"), paragraph(f"{more}, and calibration.")]
    return document(f"Ensemble report: {content.name}", [*parts, *_record(fit)])


def _opening(content: Content) -> Iterator[Html]:
    fit, result = content.fit, content.fit.overall
    used = sum(member.weight != 0 for member in result.members)
    kind = "log densities" if fit.response == "lpd" else f"{fit.response} predictions"
    kind += "" if fit.response == "lpd" else f" of {listed(fit.variables, 4)}"
    yield paragraph(
        f"Method {fit.method}, on {kind} in {counted(result.rows_used, 'row')}. "
        f"It uses {used:,} of {counted(len(result.members), 'member')}."
    )
    yield from map(warning, fit.warnings[:_MOST_WARNINGS])
    if rest := fit.warnings[_MOST_WARNINGS:]:
        yield table(["More warnings"], [[one] for one in rest])


def _weights(content: Content) -> Iterator[Html]:
    fit, evidence = content.fit, content.evidence
    yield heading("Weights and losses")
    yield picture("Each member's weight and loss", lambda figure: draw_main(figure, content))
    if content.curves:
        yield from more_curves(content)
    if fit.options.method == "linear":
        intercept = fit.overall.intercept
        held = "" if intercept is None else f", with intercept {text.number(intercept)}"
        yield paragraph(f"This is a regression{held}. Its coefficients are not shares.")
    if fit.options.method in ("median", "committee"):
        yield paragraph(f"In a {fit.options.method}, all members count equally.")
    if evidence:
        yield from _given_rows(evidence, content.held_out_loss is not None)
    excess = evidence.excess if evidence else {}
    header = [
        "member",
        "coefficient" if fit.options.method == "linear" else "weight",
        f"{INTERVAL:.0%} interval",
        f"own {content.loss_name} in fit",
        "loss without it",
        fit.metric or "",
        "above ensemble on these rows",
        "se",
        "nearly as",
    ]
    rows = [
        [
            m.name,
            text.share(m.weight),
            " to ".join(
                text.share(bound) for bound in weight_interval(m, INTERVAL) if bound is not None
            ),
            *map(text.number, (m.loss, m.loss_without, m.score)),
            *(_rounded(value) for value in excess.get(m.name, (None, None))),
            m.near_duplicate or "",
        ]
        for m in ranked(fit.overall)
    ]
    yield table(header, rows, left=(0, 8))


def _rounded(value: float | None) -> str:
    return text.number(None if value is None else float(f"{value:.3g}"))


def _given_rows(evidence: Evidence, line_is_held_out: bool) -> Iterator[Html]:
    standing = (
        "It was fitted to these rows, which flatter whatever it learned from them."
        if evidence.were_fitted
        else "These rows are held out, provided that neither the members nor the weights saw them."
    )
    errors = "of each member's difference from the ensemble"
    errors += f", clustered by {evidence.clustered_by!r}" if evidence.clustered_by else ""
    key = (
        f"So the line is its held-out loss instead. The table has the standard error (se) {errors}."
        if line_is_held_out
        else f"Bars reach two standard errors (se) {errors}."
    )
    yield paragraph(
        f"On {counted(evidence.n_rows, 'row')} of {listed(evidence.files, 3)}, the ensemble's "
        f"{evidence.loss_name} is {text.number(evidence.loss)}. {standing} {key}"
    )


def _held_out(content: Content) -> Iterator[Html]:
    fit, result, name = content.fit, content.fit.overall, content.loss_name
    yield heading("Held-out loss")
    fitted = (
        f"On the rows that it was fitted to, the ensemble's {name} is {text.number(result.loss)}."
    )
    if (held := result.held_out) is None:
        yield paragraph(f"{fitted} There is no held-out loss, which needs two or more folds.")
        return
    side = "on earlier folds only" if fit.layout.time_fold else "without that fold"
    how = (
        f"The losses below are from validate, by its scheme {fit.scheme}. Its own output says "
        "whether a difference is clear, and what is still optimistic."
        if fit.scheme
        else f"Below, each fold is predicted with every choice made {side}, the best member "
        "among them. The validate command says whether a difference is clear."
    )
    yield paragraph(f"{fitted} {how}")
    rows = [
        [
            who.replace("_", " "),
            text.number(loss),
            _rounded(loss - held.ensemble) * (who != "ensemble"),
        ]
        for who, loss in vars(held).items()
        if loss is not None
    ]
    yield table(["", f"held-out {name}", "above ensemble"], rows)


def _groups(fit: Fit) -> Iterator[Html]:
    if not fit.groups:
        return
    yield heading(f"Weights by {fit.layout.by}".replace(KEPT, ""))
    yield picture("The weights in each group", lambda figure: draw_groups(figure, fit))
    if len(fit.groups) > MOST_GROUPS or len(fit.overall.members) > MOST_COLUMNS:
        limits = f"{MOST_GROUPS} groups and the {MOST_COLUMNS} heaviest members"
        yield paragraph(f"The picture holds at most {limits}. The weights command lists all.")
    rows = [
        [
            label,
            f"{result.rows_used:,}",
            text.number(result.loss),
            text.number(result.held_out.ensemble if result.held_out else None),
            text.number(result.held_out.best_member if result.held_out else None),
            text.number(result.intercept),
            ", ".join(f"{m.name} {text.share(m.weight)}" for m in ranked(result)[:3] if m.weight),
        ]
        for label, result in fit.groups.items()
    ]
    header = [
        "group",
        "rows",
        "fitted loss",
        "held-out loss",
        "best member's",
        "intercept",
        "heaviest",
    ]
    yield table(header, rows, left=(0, 6))


def _correlations(evidence: Evidence) -> Iterator[Html]:
    if len(evidence.correlated) < 2:
        return
    yield heading("How alike the members' errors are")
    what = "log densities" if evidence.calibration.kind == "gains" else "prediction less outcome"
    some = len(evidence.correlated) < len(evidence.excess)
    among = f", among the {len(evidence.correlated)} heaviest members" if some else ""
    yield paragraph(
        f"The correlation of {what}{among}. The lower it is, the more two members have to offer "
        "each other. Noise that no member can predict pushes it toward 1."
    )
    yield picture("Correlations of errors", lambda figure: draw_correlations(figure, evidence))


def _calibration(evidence: Evidence) -> Iterator[Html]:
    calibration = evidence.calibration
    title, words = _CALIBRATION[calibration.kind]
    if calibration.kind == "reliability" and len(calibration.curves) < len(evidence.outputs):
        several = len(calibration.curves) > 1
        words += " Only the commonest classes are drawn." if several else " Responses are pooled."
    yield heading(title)
    yield paragraph(words.format(best=f"its best member, {evidence.best!r}"))
    yield picture(title, lambda figure: draw_calibration(figure, evidence))


def _record(fit: Fit) -> Iterator[Html]:
    groups: list[Any] = (
        [fit.hierarchy.priors, fit.hierarchy.sampling] if fit.hierarchy else [fit.options]
    )
    options = [
        option(field.name) + ("" if value is True else f" {value}")
        for group in groups
        for field in fields(group)
        if (value := getattr(group, field.name)) != field.default
    ]
    rows = [["Fitted by", f"prospicio {fit.prospicio_version}"]]
    rows += [["Options", " ".join(options)]] if options else []
    if fit.hierarchy and fit.hierarchy.coding.continuous:
        rows.append(["Transform", fit.hierarchy.coding.transform])
    if (gap := fit.overall.optimality_gap) is not None:
        rows.append(["Optimality gap", f"{gap:.2g}"])
    yield heading("How it was made")
    yield table(["", ""], rows, left=(0, 1))
    yield table(["input", "SHA-256"], [[f.name, f.sha256] for f in fit.inputs], left=(0, 1))
