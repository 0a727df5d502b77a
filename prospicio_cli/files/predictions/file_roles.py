"""The roles of columns in each kind of file: predictions, truth and folds."""

from collections.abc import Sequence
from dataclasses import replace

from prospicio_cli.files.roles.inputs import Inputs
from prospicio_cli.files.roles.roles import (
    COVARIATE_ROLES,
    ROLES,
    USUAL_NAMES,
    Roles,
    assign_roles,
    is_row_label,
)
from prospicio_cli.files.tables.names import find_name, head_and_tail
from prospicio_cli.files.tables.source import Source
from prospicio_cli.settings.reading import InputOptions, Layout


def prediction_roles(source: Source, inputs: Inputs, truth_roles: Roles | None) -> Roles:
    reading = inputs.reading
    layout = replace(reading.layout, target=()) if truth_roles else reading.layout
    unsought = ["target"] if truth_roles else []
    roles = assign_roles(source, layout, unsought=unsought, reserved=reading.use)
    heads = [column for column in roles.free if head_and_tail(column)[1]]
    if truth_roles:
        return _without_copies_of_truth(roles, truth_roles, reading, bool(heads))
    # A column that other columns' tails name is a response.
    named_tails = {head_and_tail(column)[1] for column in heads}
    responses = [column for column in source.columns if column in named_tails]
    if responses and not layout.target and not reading.lpd:
        roles = roles.claim("target", {column: column for column in responses})
    return replace(roles, free=tuple(column for column in roles.free if column not in named_tails))


def _without_copies_of_truth(
    roles: Roles, truth: Roles, reading: InputOptions, split: bool
) -> Roles:
    """`--truth` overrides a target that the predictions repeat.

    In a member's own file, columns that are all named as responses are its predictions of them.
    """
    in_truth = [*truth.columns(["target"]), *truth.free]
    copies = truth.columns(["target"]) or [
        column
        for column in in_truth
        if split or len(in_truth) == 1 or column.casefold() in USUAL_NAMES["target"]
    ]
    copies += [
        c
        for c in roles.free
        if c.casefold() in USUAL_NAMES["target"] and not find_name(c, in_truth)
    ]
    others = tuple(c for c in roles.free if c in reading.use or not find_name(c, copies))
    if all(find_name(c, in_truth) and c.casefold() not in USUAL_NAMES["value"] for c in others):
        return roles
    return replace(roles, free=others)


def layout_used(files: Sequence[Roles], asked: Layout) -> Layout:
    def found(role: str) -> tuple[str, ...]:
        columns = next((roles.columns([role]) for roles in files if roles.of(role)), [])
        return tuple(column for column in columns if not is_row_label(column))

    single = {
        role: next(iter(found(role)), None)
        for role in ROLES
        if role not in ("id", "target", *COVARIATE_ROLES)
    }
    single["by"] = asked.by
    if single["time_fold"]:
        single["fold"] = None
    return replace(asked, id=found("id"), target=found("target"), **single)  # type: ignore[arg-type]
