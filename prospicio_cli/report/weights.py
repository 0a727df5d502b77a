"""A fit's weights: as text for people, and as columns for programs."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from prospicio_cli.errors import counted
from prospicio_cli.files.columns import from_numpy, from_texts
from prospicio_cli.files.fit import Fit, HeldOut, MemberFit, Result
from prospicio_cli.files.writer import Columns
from prospicio_cli.report import text
from prospicio_cli.stats.responses import RESPONSES

INTERVAL = 0.9
_MOST_UNUSED_SHOWN = 30


def weights_text(fit: Fit, level: float = INTERVAL) -> str:
    return "\n\n".join([members_text(fit, level), *_losses(fit)])


def members_text(fit: Fit, level: float = INTERVAL) -> str:
    blocks = [
        f"{fit.layout.by} = {text.printable(label)}\n{_members(fit, result, level)}\n"
        f"Loss {text.number(result.loss)} on {counted(result.rows_used, 'fitted row')}"
        + (f", {text.number(result.held_out.ensemble)} held out." if result.held_out else ".")
        for label, result in fit.groups.items()
    ] or [_members(fit, fit.overall, level)]
    return "\n\n".join(blocks)


def _members(fit: Fit, result: Result, level: float) -> str:
    members = sorted(result.members, key=lambda member: (-abs(member.weight), member.loss))
    shown = members[: sum(member.weight != 0 for member in members) + _MOST_UNUSED_SHOWN]
    what = "weight" if result.intercept is None else "coefficient"
    header = [
        "member",
        what,
        "",
        f"{100 * level:g}% interval",
        "own loss",
        "loss without",
        fit.metric or "",
        "nearly as",
    ]
    rows = [
        [
            member.name,
            text.share(member.weight),
            text.bar(member.weight) if result.intercept is None else "",
            " to ".join(text.share(b) for b in weight_interval(member, level) if b is not None),
            text.number(member.loss),
            text.number(member.loss_without),
            text.number(member.score),
            member.near_duplicate or "",
        ]
        for member in shown
    ]
    hidden = len(members) - len(shown)
    more = f"\n... and {counted(hidden, 'more member')} of weight 0." if hidden else ""
    if result.intercept is not None:
        scale = {"binary": " on logits", "count": " on log means"}.get(fit.response, "")
        more += (
            f"\nIntercept {text.number(result.intercept)}. This is a regression{scale}: "
            "coefficients are not shares."
        )
    return text.table(header, rows, left=(0, 2, 7)) + more


def weight_interval(member: MemberFit, level: float) -> Sequence[float | None]:
    if member.quantiles is None:
        return None, None
    levels = np.linspace(0, 1, len(member.quantiles))
    return [
        float(np.interp(at, levels, member.quantiles)) for at in ((1 - level) / 2, (1 + level) / 2)
    ]


def _losses(fit: Fit) -> list[str]:
    result, name = fit.overall, RESPONSES[fit.response].loss.name
    fitted = f"Fitted {name}: {text.number(result.loss)} on {counted(result.rows_used, 'row')}."
    if fit.options.method not in ("mean", "median") or fit.options.ranks_members:
        fitted += "\nThis is optimistic: the same rows chose the weights."
    if result.optimality_gap is not None:
        penalised = ", penalty included," if fit.options.penalty else ""
        fitted += (
            f"\nNo weights do better there{penalised} by more than {result.optimality_gap:.2g}."
        )
    if result.held_out is None:
        return [fitted + "\nThere is no held-out loss, which needs two or more folds."]
    side = "on earlier folds" if fit.layout.time_fold else "without the fold"
    side = f"inside scheme {fit.scheme}" if fit.scheme else side
    heading = f"Held-out {name}, with each choice made {side} (lower is better):"
    return [fitted, f"{heading}\n{held_out_text(result.held_out)}"]


def held_out_text(held_out: HeldOut) -> str:
    rows = [
        [f"  {name.replace('_', ' ')}", text.number(loss)]
        for name, loss in vars(held_out).items()
        if loss is not None
    ]
    return text.table(["", ""], rows).removeprefix("\n")


def weights_columns(fit: Fit, level: float = INTERVAL) -> Columns:
    rows = [(label, m) for label, result in fit.results.items() for m in result.members]
    members = [member for _, member in rows]
    more: list[tuple[str, Any]] = []
    if members[0].quantiles is not None:
        bounds = zip(*(weight_interval(member, level) for member in members), strict=True)
        more += zip(("lower", "upper"), map(_numbers, bounds), strict=True)
    if fit.options.method == "linear":
        more += [("intercept", _numbers([fit.results[label].intercept for label, _ in rows]))]
    return [
        ("member", from_texts([member.name for member in members])),
        ("weight", _numbers([member.weight for member in members])),
        *_group_column(fit, [label for label, _ in rows]),
        *more,
        ("loss", _numbers([member.loss for member in members])),
        ("loss_without", _numbers([member.loss_without for member in members])),
        ("score", _numbers([member.score for member in members])),
        ("near_duplicate", from_texts([member.near_duplicate or "" for member in members])),
    ]


def thresholds_columns(fit: Fit) -> Columns:
    rows = [
        (member.name, variable, cut, label)
        for label, result in fit.results.items()
        for member in result.members
        for variable, cut in (member.thresholds or {}).items()
    ]
    members, variables, cuts, labels = zip(*rows, strict=True)
    return [
        ("member", from_texts(members)),
        ("variable", from_texts(variables)),
        ("threshold", _numbers(cuts)),
        *([] if fit.by_variable else _group_column(fit, labels)),
    ]


def columns_text(columns: Columns) -> str:
    values = [column.to_pylist() for _, column in columns]
    left = [i for i, cells in enumerate(values) if isinstance(cells[0], str)]
    rows = [
        [cell if isinstance(cell, str) else text.number(cell) for cell in row]
        for row in zip(*values, strict=True)
    ]
    return text.table([name for name, _ in columns], rows, left)


def _group_column(fit: Fit, labels: Sequence[str]) -> Columns:
    name = "variable" if fit.by_variable else fit.layout.by
    taken = ("member", "weight", "loss", "loss_without", "score", "near_duplicate", "threshold")
    return [("group" if name in taken else name, from_texts(labels))] if name else []


def _numbers(values: Sequence[float | None]) -> Any:
    return from_numpy(np.array(values, dtype=np.float64))
