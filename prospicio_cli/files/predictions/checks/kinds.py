"""Refuses to take for amounts what could as well be classes or quantiles."""

import re

import numpy as np

from prospicio_cli.errors import InputError, listed
from prospicio_cli.files.predictions.matrix import Matrix
from prospicio_cli.files.tables.names import head_and_tail
from prospicio_cli.files.values.responses import two_whole_values
from prospicio_cli.settings.naming import option
from prospicio_cli.stats.arrays import Floats
from prospicio_cli.stats.base.responses import Response

_MOST_LABELS, _GLANCE_ROWS = 100, 10_000


def require_one_kind(matrix: Matrix, truth: Floats, inferred: Response) -> None:
    if inferred.form != "amount":
        return
    as_amounts = f"{option('response', 'continuous')} takes them as they are."
    if levels := _rising_levels(matrix):
        raise InputError(
            f"{matrix.files[0].frame.source.name}: {listed(levels)} rise in every row, as one "
            "member's quantiles do.",
            fix=f"Pass {option('response', 'quantile')}. If each is a member, {as_amounts}",
        )
    if two_whole_values(truth) == (0, 1):
        lowest, highest = matrix.extremes
        output, member = np.argwhere((lowest < 0) | (highest > 1))[0]
        raise InputError(
            f"{matrix.origin(output, member)} lies outside [0, 1], so it is no probability, and "
            "the target is 0 or 1.",
            fix=f"Turn logits or percentages into probabilities, or {option('drop')} a column that "
            f"is no member. If these are amounts, {as_amounts}",
        )
    if (labels := _shared_labels(matrix, truth)) is not None:
        raise InputError(
            f"{matrix.files[0].frame.source.name}: the target and the members hold only the values "
            f"{listed(f'{label:g}' for label in labels)}, which could be classes. A mean of "
            "classes is no class.",
            fix="For classes, give each member a column of probabilities for each. If they are "
            f"ordered, pass {option('response', 'ordinal')}; {as_amounts}",
        )


def _shared_labels(matrix: Matrix, truth: Floats) -> Floats | None:
    """The few whole numbers that the target takes, if the members pick among them and often hit."""
    observed, values = truth[:, :_GLANCE_ROWS], matrix.values[..., :_GLANCE_ROWS]
    labels = np.unique(observed[~np.isnan(observed)])
    if not 3 <= labels.size <= min(_MOST_LABELS, 0.75 * observed.shape[1]) or (labels % 1).any():
        return None
    are_picked = np.isin(values[~np.isnan(values)], labels).all()
    by_chance = 1 / labels.size
    hits = (values == observed[:, None]).mean(axis=(0, 2)).max()
    return labels if are_picked and hits > 1.3 * by_chance else None


def _rising_levels(matrix: Matrix) -> list[str]:
    """The columns of a member that are named for levels such as 0.1, and ordered as those are."""
    by_head: dict[str, dict[float, int]] = {}
    for member, name in enumerate(matrix.placement.members):
        head, tail = head_and_tail(name)
        if tail and re.fullmatch(r"0?\.\d+", tail):
            by_head.setdefault(head, {})[float(tail)] = member
    for levels in by_head.values():
        members = [levels[level] for level in sorted(levels)]
        steps = np.diff(matrix.values[0, :, :_GLANCE_ROWS][members], axis=0)
        if steps.size and (steps > 0).any() and not (steps < 0).any():
            return [matrix.placement.members[member] for member in members]
    return []
