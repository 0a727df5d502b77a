"""What the terminal and the page both say of a fit."""

from collections.abc import Sequence

import numpy as np

from prospicio_cli.ensemble.methods.table import method_of
from prospicio_cli.ensemble.model.comparison import Comparison
from prospicio_cli.ensemble.model.record import FitRecord, MemberFit, Result
from prospicio_cli.errors import counted
from prospicio_cli.files.tables.names import KEPT
from prospicio_cli.report.shared import text
from prospicio_cli.stats.base.responses import LPD

NO_HELD_OUT_LOSS = "There is no held-out loss, which needs two or more folds."
# By whether the fit learned from given rows.
WHOSE_ROWS = {
    True: "The ensemble was fitted to some or all of these rows, which flatter it.",
    False: "These are not the rows that the ensemble was fitted to.",
    None: "The fit cannot tell whether it was fitted to these rows, which would flatter it.",
}

_MOST_PAIRS = 10


def ranked(result: Result) -> list[MemberFit]:
    """Heaviest first, then best first."""
    return sorted(result.members, key=lambda m: (-abs(m.weight), m.loss, m.name))


def loss_name(fit: FitRecord) -> str:
    """Of the losses that the fit stores. `hstack` turns predictions into densities first."""
    return (LPD if fit.hierarchy else fit.kind).loss.name


def weight_name(fit: FitRecord) -> str:
    return "coefficient" if fit.is_regression else "weight"


def group_title(fit: FitRecord) -> str:
    return (fit.layout.by or "").removeprefix(KEPT)


def weight_interval(member: MemberFit, level: float) -> list[float]:
    """Its two bounds, or none if the fit has no draws."""
    if member.quantiles is None:
        return []
    levels = np.linspace(0, 1, len(member.quantiles))
    bounds = np.interp([(1 - level) / 2, (1 + level) / 2], levels, member.quantiles)
    return list(map(float, bounds))


def member_rows(fit: FitRecord, members: Sequence[MemberFit], level: float) -> list[list[str]]:
    """The header, then a row for each member."""
    header = [
        "member",
        weight_name(fit),
        f"{100 * level:g}% interval",
        "fitted loss",
        "fitted without",
    ]
    rows = (
        [
            member.name,
            text.share(member.weight),
            " to ".join(map(text.share, weight_interval(member, level))),
            *map(text.number, (member.loss, member.loss_without, member.score)),
        ]
        for member in members
    )
    averaged = ", mean of folds" if fit.layout.fold or fit.layout.time_fold else ""
    return [[*header, f"fitted {fit.metric}{averaged}"], *rows]


def near_duplicate_notes(members: Sequence[MemberFit]) -> list[str]:
    pairs: dict[frozenset[str], str] = {}
    for member in members:
        if other := member.near_duplicate:
            note = f"{member.name!r} and {other!r} are near-duplicates."
            pairs.setdefault(frozenset((member.name, other)), note)
    notes = list(pairs.values())
    if rest := notes[_MOST_PAIRS:]:
        notes[_MOST_PAIRS:] = [f"And {counted(len(rest), 'more pair')}; weights -o lists all."]
    return notes


def weights_notes(fit: FitRecord, result: Result) -> list[str]:
    intercept = None if result.intercept is None else f"Intercept {text.number(result.intercept)}."
    remarks = [intercept, method_of(fit).weights_remark(fit.kind, result.state)]
    return [" ".join(filter(None, remarks))] if any(remarks) else []


def loss_notes(fit: FitRecord) -> list[str]:
    notes = [method_of(fit).loss_remark]
    if fit.had_gaps:
        notes.append("In a member's fitted loss, the others' median stands in where it is absent.")
    return list(filter(None, notes))


def committee_cuts(fit: FitRecord) -> list[tuple[str, str, float | None, str]]:
    """Member, response, cut and group."""
    return [
        (member.name, variable, cut, label)
        for label, result in fit.results.items()
        for member in result.members
        for variable, cut in (member.thresholds or {}).items()
    ]


def ensemble_cuts(fit: FitRecord) -> list[tuple[str, str, float, str]]:
    """Response, rule, cut and group."""
    return [
        (variable, rule, cut, label)
        for label, result in fit.results.items()
        for variable, kept in result.errors.items()
        for rule, cut in (kept.cuts or {}).items()
    ]


def balance_words(result: Result | None, held_out: Comparison | None) -> list[str]:
    figures = {
        "on the fitted rows": result and result.balance,
        "held out": held_out and held_out.balance,
    }
    said = " and ".join(
        f"{value:.4f} {where}" for where, value in figures.items() if isinstance(value, float)
    )
    words = [f"Balance, the predicted total over the actual one: {said}."] * bool(said)
    if result and (factors := result.balance_factors):
        shown = ", ".join(f"{factor:.4f}" for factor in factors.values())
        words.append(f"For that, the predictions are multiplied by {shown}.")
    return [" ".join(words)] if words else []
