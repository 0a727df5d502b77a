"""A fit's weights: as text for people, and as columns for programs."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from prospicio_cli.ensemble.methods.table import learns_from_rows, method_of
from prospicio_cli.ensemble.model.record import FitRecord, Result
from prospicio_cli.errors import counted
from prospicio_cli.files.tables.arrow import from_numpy, from_texts
from prospicio_cli.files.tables.writer import Columns
from prospicio_cli.report.shared import text
from prospicio_cli.report.shared.held_out import (
    MOST_GROUPS_IN_FULL,
    best_member_words,
    held_out_heading,
    held_out_losses,
    limit_words,
)
from prospicio_cli.report.shared.wording import (
    NO_HELD_OUT_LOSS,
    balance_words,
    committee_cuts,
    ensemble_cuts,
    group_title,
    loss_name,
    loss_notes,
    member_rows,
    near_duplicate_notes,
    ranked,
    weight_interval,
    weight_name,
    weights_notes,
)

INTERVAL = 0.9
_MOST_UNUSED_SHOWN = 10
_MOST_IN_A_LINE = 3


def weights_text(fit: FitRecord, level: float = INTERVAL) -> str:
    return "\n\n".join([members_text(fit, level), *_losses(fit)])


def members_text(fit: FitRecord, level: float = INTERVAL) -> str:
    if len(fit.groups) > MOST_GROUPS_IN_FULL:
        return _groups(fit)
    blocks = [
        f"{text.one_line(f'{group_title(fit)} = {label}')}\n{_members(fit, result, level)}\n"
        f"Loss {text.number(result.loss)} on {counted(result.rows_used, 'fitted row')}"
        + (f", {text.number(result.held_out.ensemble)} held out." if result.held_out else ".")
        for label, result in fit.groups.items()
    ] or [_members(fit, fit.overall, level)]
    return "\n\n".join(blocks)


def _groups(fit: FitRecord) -> str:
    name = weight_name(fit)
    header = [group_title(fit), "rows", "fitted loss", "held out", f"largest {name}s"]
    rows = [
        [
            label,
            f"{result.rows_used:,}",
            text.number(result.loss),
            text.number(result.held_out.ensemble if result.held_out else None),
            _heaviest(result),
        ]
        for label, result in fit.groups.items()
    ]
    note = f"{counted(len(rows), 'group')}. `prospicio weights FIT -o FILE` lists every {name}."
    return f"{text.table(header, rows, left=(0, 4))}\n{text.wrapped(note)}"


def _heaviest(result: Result) -> str:
    used = [
        f"{member.name} {text.share(member.weight, 2)}"
        for member in ranked(result)
        if member.weight
    ]
    return ", ".join(used[:_MOST_IN_A_LINE] + ["..."] * (len(used) > _MOST_IN_A_LINE))


def _members(fit: FitRecord, result: Result, level: float) -> str:
    members = ranked(result)
    shown = members[: sum(member.weight != 0 for member in members) + _MOST_UNUSED_SHOWN]
    header, *rows = member_rows(fit, shown, level)
    header.insert(2, "")
    for row, member in zip(rows, shown, strict=True):
        row.insert(2, text.bar(member.weight) if result.intercept is None else "")
    notes = []
    if hidden := len(members) - len(shown):
        notes.append(f"... and {counted(hidden, 'more member')} of weight 0.")
    notes += weights_notes(fit, result)
    notes += near_duplicate_notes(shown)
    return "\n".join([text.table(header, rows, left=(0, 2)), *map(text.wrapped, notes)])


def _losses(fit: FitRecord) -> list[str]:
    result, name = fit.overall, loss_name(fit)
    notes = [f"Fitted {name}: {text.number(result.loss)} on {counted(result.rows_used, 'row')}."]
    if learns_from_rows(fit):
        learnt = method_of(fit).learns or "members"
        notes.append(f"This is optimistic: the same rows chose the {learnt}.")
    notes += loss_notes(fit)
    if (gap := result.optimality_gap) is not None:
        terms = [name for name in ("penalty", "discount") if getattr(fit.options, name)]
        penalised = f", {' and '.join(terms)} included," if terms else ""
        notes.append(f"No weights do better there{penalised} by more than {gap:.2g}.")
    notes += balance_words(result, result.comparison)
    if result.held_out is None:
        return [text.wrapped("\n".join([*notes, NO_HELD_OUT_LOSS]))]
    return [text.wrapped("\n".join(notes)), held_out_text(fit)]


def held_out_text(fit: FitRecord) -> str:
    header, *rows = held_out_losses(fit.overall)
    table = text.table(header, [[f"  {who}", *figures] for who, *figures in rows])
    found = fit.overall.comparison
    notes = map(text.wrapped, [*best_member_words(found), *limit_words(found)])
    return "\n".join([text.wrapped(held_out_heading(fit)), table, *notes])


def weights_columns(fit: FitRecord, level: float = INTERVAL) -> Columns:
    rows = [(label, m) for label, result in fit.results.items() for m in result.members]
    members = [member for _, member in rows]
    more: list[tuple[str, Any]] = []
    if members[0].quantiles is not None:
        bounds = zip(*(weight_interval(member, level) for member in members), strict=True)
        more += zip(("lower", "upper"), map(_numbers, bounds), strict=True)
    if fit.is_regression:
        more += [("intercept", _numbers([fit.results[label].intercept for label, _ in rows]))]
    return [
        ("member", from_texts([member.name for member in members])),
        ("weight", _numbers([member.weight for member in members])),
        *group_column(fit, [label for label, _ in rows]),
        *more,
        ("loss", _numbers([member.loss for member in members])),
        ("loss_without", _numbers([member.loss_without for member in members])),
        ("score", _numbers([member.score for member in members])),
        ("near_duplicate", from_texts([member.near_duplicate or "" for member in members])),
    ]


def thresholds_columns(fit: FitRecord) -> Columns:
    if not committee_cuts(fit):
        return cuts_columns(fit)
    members, variables, cuts, labels = zip(*committee_cuts(fit), strict=True)
    return [
        ("member", from_texts(members)),
        ("variable", from_texts(variables)),
        ("threshold", _numbers(cuts)),
        *([] if fit.by_variable else group_column(fit, labels)),
    ]


def cuts_columns(fit: FitRecord) -> Columns:
    variables, rules, cuts, labels = zip(*ensemble_cuts(fit), strict=True)
    return [
        ("variable", from_texts(variables)),
        ("rule", from_texts(rules)),
        ("threshold", _numbers(cuts)),
        *([] if fit.by_variable else group_column(fit, labels)),
    ]


def columns_text(columns: Columns) -> str:
    values = [column.to_pylist() for _, column in columns]
    left = [i for i, cells in enumerate(values) if isinstance(cells[0], str)]
    rows = [
        [cell if isinstance(cell, str) else text.number(cell) for cell in row]
        for row in zip(*values, strict=True)
    ]
    return text.table([name for name, _ in columns], rows, left)


def group_column(fit: FitRecord, labels: Sequence[str]) -> Columns:
    name = "variable" if fit.by_variable else fit.layout.by
    taken = (
        "member",
        "weight",
        "loss",
        "loss_without",
        "score",
        "near_duplicate",
        "threshold",
        "rule",
        "time_fold",
    )
    return [("group" if name in taken else name, from_texts(labels))] if name else []


def _numbers(values: Sequence[float | None]) -> Any:
    return from_numpy(np.array(values, dtype=np.float64))
