"""The sections of a report on weights and losses: overall, held out, and in each group."""

from collections.abc import Iterator

from prospicio_cli.ensemble.model.record import FitRecord
from prospicio_cli.errors import counted, listed
from prospicio_cli.report.html.hstack import more_curves
from prospicio_cli.report.html.markup import Html, heading, paragraph, picture, table
from prospicio_cli.report.plots.checks import MOST_GROUPS, draw_groups
from prospicio_cli.report.plots.weights import draw_main
from prospicio_cli.report.shared import text, wording
from prospicio_cli.report.shared.content import MOST_COLUMNS, Content, Evidence
from prospicio_cli.report.terminal.weights import INTERVAL


def weights(content: Content) -> Iterator[Html]:
    fit, evidence = content.fit, content.evidence
    yield heading("Weights and losses")
    yield picture("Each member's weight and loss", lambda figure: draw_main(figure, content))
    if content.curves:
        yield from more_curves(content)
    yield from map(paragraph, wording.weights_notes(fit, fit.overall) + wording.loss_notes(fit))
    if evidence:
        yield paragraph(_given_rows(content, evidence))
    yield from _members(content)


def _given_rows(content: Content, evidence: Evidence) -> str:
    words = (
        f"On {counted(evidence.n_rows, 'row')} of {listed(evidence.files, 3)}, the ensemble's "
        f"{evidence.loss_name} is {text.number(evidence.loss)}."
    )
    if content.is_flattered:
        words += " It was fitted to these rows, which flatter it"
        words += ", so the line is its held-out loss." if content.held_out_loss is not None else "."
    elif not evidence.were_fitted:
        words += " These rows are held out, if neither the members nor the weights saw them."
    if content.held_out_loss is None:
        words += " Bars reach two standard errors of each member's difference from the ensemble."
    return words


def _members(content: Content) -> Iterator[Html]:
    fit, evidence, members = content.fit, content.evidence, wording.ranked(content.fit.overall)
    header, *rows = wording.member_rows(fit, members, INTERVAL)
    key = f"Own loss is a member's {wording.loss_name(fit)} on the fitted rows."
    if any(member.loss_without is not None for member in members):
        key += " Loss without is the ensemble's there, refitted without that member."
    if evidence:
        header += ["excess", "se"]
        for row, member in zip(rows, members, strict=True):
            row += map(_rounded, evidence.excess.get(member.name, (None, None)))
        where = "there" if evidence.were_fitted else "on the given rows"
        clustered = f", clustered by {evidence.clustered_by!r}" if evidence.clustered_by else ""
        key += (
            f" Excess is the member's {evidence.loss_name} less the ensemble's {where}, and se "
            f"its standard error{clustered}."
        )
    yield table(header, rows, noun="member", key=key)
    if notes := wording.near_duplicate_notes(members):
        yield paragraph(" ".join(notes))


def _rounded(value: float | None) -> str:
    return text.number(None if value is None else float(f"{value:.3g}"))


def held_out(fit: FitRecord) -> Iterator[Html]:
    result, name = fit.overall, wording.loss_name(fit)
    yield heading("Held-out loss")
    fitted = f"On the fitted rows, the ensemble's {name} is {text.number(result.loss)}."
    if (held := result.held_out) is None:
        yield paragraph(f"{fitted} {wording.NO_HELD_OUT_LOSS}")
        return
    side = "on earlier folds only" if fit.layout.time_fold else "without that fold"
    how = (
        f"The losses below are from validate, by its scheme {fit.scheme}. Its own output says "
        "whether a difference is clear, and what is still optimistic."
        if fit.scheme
        else f"Below, each fold is predicted with every choice made {side}, even that of the "
        "best member. The validate command says whether a difference is clear."
    )
    yield paragraph(f"{fitted} {how}")
    rows = [
        [who, text.number(loss), "" if who == "ensemble" else _rounded(loss - held.ensemble)]
        for who, loss in wording.held_out_losses(held)
    ]
    yield table(["", f"held-out {name}", "above ensemble"], rows)


def groups(fit: FitRecord) -> Iterator[Html]:
    if not fit.groups:
        return
    yield heading(f"{wording.weight_name(fit).capitalize()}s by {wording.group_title(fit)}")
    yield picture("The weights in each group", lambda figure: draw_groups(figure, fit))
    if len(fit.groups) > MOST_GROUPS or len(fit.overall.members) > MOST_COLUMNS:
        limits = f"{MOST_GROUPS} groups and the {MOST_COLUMNS} heaviest members"
        yield paragraph(f"The picture holds at most {limits}. The weights command lists all.")
    header = ["group", "rows", "fitted loss", "held-out loss", "best member's", "intercept"]
    rows = [
        [
            label,
            f"{result.rows_used:,}",
            text.number(result.loss),
            text.number(result.held_out.ensemble if result.held_out else None),
            text.number(result.held_out.best_member if result.held_out else None),
            text.number(result.intercept),
            "\n".join(
                f"{m.name} {text.share(m.weight)}" for m in wording.ranked(result)[:3] if m.weight
            ),
        ]
        for label, result in fit.groups.items()
    ]
    yield table([*header, "heaviest"], rows, left=(0, 6), noun="group")


def cuts(fit: FitRecord) -> Iterator[Html]:
    rows = [
        [member, variable, "" if fit.by_variable else label, text.number(cut) or "no vote"]
        for member, variable, cut, label in wording.committee_cuts(fit)
    ]
    if rows:
        yield heading("Cuts")
        yield paragraph("A member votes for the positive class from this probability up.")
        yield table(["member", "response", "group", "cut"], rows, left=(0, 1, 2), noun="cut")
