"""The sections of a report on weights and losses: overall, on the given rows, and in each group."""

from collections.abc import Iterator
from functools import partial

from prospicio_cli.ensemble.methods.table import learns_from_rows
from prospicio_cli.ensemble.model.record import FitRecord
from prospicio_cli.errors import counted
from prospicio_cli.report.html.hstack import more_curves
from prospicio_cli.report.html.markup import Html, heading, paragraph, picture, table
from prospicio_cli.report.plots.checks import MOST_GROUPS, draw_groups
from prospicio_cli.report.plots.history import draw_history
from prospicio_cli.report.plots.weights import draw_main
from prospicio_cli.report.shared import text, wording
from prospicio_cli.report.shared.content import MOST_COLUMNS, Content, Evidence
from prospicio_cli.report.terminal.weights import INTERVAL

_MOST_HISTORIES = 6


def weights(content: Content) -> Iterator[Html]:
    fit, evidence = content.fit, content.evidence
    yield heading("Weights and losses")
    yield picture("Each member's weight and loss", lambda figure: draw_main(figure, content))
    found, where = content.pictured
    bars = " Bars reach two standard errors of a member's difference from the ensemble."
    yield paragraph(f"The picture's losses are {where}.{bars if found else ''}")
    if content.curves:
        yield from more_curves(content)
    yield from map(paragraph, wording.weights_notes(fit, fit.overall) + wording.loss_notes(fit))
    members = wording.ranked(fit.overall)
    header, *rows = wording.member_rows(fit, members, INTERVAL)
    if evidence:  # Its own table has the metric.
        header, rows = header[:-1], [row[:-1] for row in rows]
    used = counted(fit.overall.rows_used, "fitted row")
    key = f"Fitted loss is a member's {wording.loss_name(fit)} on the {used}."
    if any(member.loss_without is not None for member in members):
        key += " Fitted without is the ensemble's there, refitted without that member."
    yield table(header, rows, noun="member", key=key)
    if notes := wording.near_duplicate_notes(members):
        yield paragraph(" ".join(notes))
    if evidence:
        yield from _given_rows(content, evidence)


def _given_rows(content: Content, evidence: Evidence) -> Iterator[Html]:
    found = evidence.comparison
    words = f"On {evidence.rows}, the ensemble's {evidence.loss_name} is {text.number(found.loss)}"
    words += f" and its {found.metric} {text.number(found.score)}." if found.metric else "."
    if learns_from_rows(content.fit):
        words += f" {wording.WHOSE_ROWS[evidence.were_fitted]}"
    yield heading("On the given rows")
    yield paragraph(words)
    rows = [
        [name, *map(text.number, (own.loss, own.score)), *map(text.rounded, evidence.excess[name])]
        for name in found.closest_first
        for own in [found.members[name]]
    ]
    key = (
        f"Excess is the member's {evidence.loss_name} less the ensemble's on these rows, and se "
        f"its standard error by {found.errors_by}."
    )
    yield table(
        ["member", "loss", found.metric or "", "excess", "se"], rows, noun="member", key=key
    )


def groups(fit: FitRecord) -> Iterator[Html]:
    if not fit.groups:
        return
    yield heading(f"{wording.weight_name(fit).capitalize()}s by {wording.group_title(fit)}")
    yield picture("The weights in each group", lambda figure: draw_groups(figure, fit))
    if len(fit.groups) > MOST_GROUPS or len(fit.overall.members) > MOST_COLUMNS:
        limits = f"{MOST_GROUPS} groups and the {MOST_COLUMNS} heaviest members"
        yield paragraph(f"The picture holds at most {limits}. The weights command lists all.")
    header = ["group", "fitted rows", "fitted loss", "held-out loss", "intercept"]
    rows = [
        [
            label,
            f"{result.rows_used:,}",
            text.number(result.loss),
            text.number(result.held_out.ensemble if result.held_out else None),
            text.number(result.intercept),
            "\n".join(
                f"{m.name} {text.share(m.weight)}" for m in wording.ranked(result)[:3] if m.weight
            ),
        ]
        for label, result in fit.groups.items()
    ]
    yield table([*header, "heaviest"], rows, left=(0, 5), noun="group")


def over_time(fit: FitRecord) -> Iterator[Html]:
    histories = [(label, own.history) for label, own in fit.results.items() if own.history]
    if not histories:
        return
    name = wording.weight_name(fit)
    yield heading(f"{name.capitalize()}s over time")
    yield paragraph(
        f"The {name}s with which each time fold was predicted, as the earlier folds chose them. "
        "The command weights --over-time lists them all."
    )
    for label, history in histories[:_MOST_HISTORIES]:
        title = f"{wording.group_title(fit)} = {label}" if fit.groups else f"The {name}s over time"
        yield from [paragraph(title, strong=True)] * bool(fit.groups)
        yield picture(title, partial(draw_history, fit=fit, history=history))
    if hidden := len(histories[_MOST_HISTORIES:]):
        yield paragraph(f"And {counted(hidden, 'more group')}.")


def cuts(fit: FitRecord) -> Iterator[Html]:
    rows = [
        [member, variable, "" if fit.by_variable else label, text.number(cut) or "no vote"]
        for member, variable, cut, label in wording.committee_cuts(fit)
    ]
    if rows:
        yield heading("Cuts")
        yield paragraph("A member votes for the positive class from this probability up.")
        yield table(["member", "response", "group", "cut"], rows, left=(0, 1, 2), noun="cut")
