"""Refuses values that cannot be what they are taken for."""

import re
from collections.abc import Collection

import numpy as np

from prospicio_cli.errors import InputError, counted
from prospicio_cli.files.predictions.matrix import Matrix
from prospicio_cli.files.tables.arrow import as_text
from prospicio_cli.files.values.checks import LARGEST
from prospicio_cli.settings.naming import option
from prospicio_cli.stats.arrays import Bools, Floats
from prospicio_cli.stats.base.responses import Response

_GLANCE = 64


def check_predictions(matrix: Matrix, response: Response) -> None:
    low = -np.inf if response.is_log_density else max(response.bounds[0], -LARGEST)
    high = min(response.bounds[1], LARGEST)
    lowest, highest = matrix.extremes
    for output, member in np.argwhere((lowest < low) | (highest > high))[:1]:
        values = matrix.values[output, member]
        bad = (values < low) | (values > high)
        value = values[bad][0]
        what = f"is negative, and a {response.name}'s mean cannot be"
        if abs(value) > LARGEST:
            what = "is infinite or too large"
        elif response.has_classes:
            what = "is not a probability: it lies outside [0, 1]"
        raise InputError(
            f"{matrix.origin(output, member, int(bad.argmax()))}: {value:.17g} {what} "
            f"({counted(int(bad.sum()), 'such row')}).",
            fix=f"Correct these predictions, {option('drop')} the member, or check "
            f"{option('response')}.",
        )
    if response.is_multiclass:
        for member in range(matrix.values.shape[1]):
            sums = matrix.values[:, member].sum(axis=0)
            if (bad := is_off_one(sums, len(matrix.values))).any():
                raise InputError(
                    f"{matrix.origin(0, member, int(bad.argmax()))}: the class probabilities sum "
                    f"to {sums[bad][0]:.6g}, not 1 ({counted(int(bad.sum()), 'such row')}).",
                    fix="Give every class a column, and scale each row to sum to 1.",
                )


def is_off_one(sums: Floats, n_classes: int) -> Bools:
    """Allows for probabilities that were rounded to two decimals."""
    return np.abs(sums - 1) > min(0.005 * n_classes, 0.05) + 1e-9


def refuse_strays(
    matrix: Matrix, truth: Floats, response: Response, named: Collection[str]
) -> None:
    """A column that is no model's must not become a member, unless `--use` names it."""
    lowest, highest = matrix.extremes
    for member, name in enumerate(matrix.placement.members):
        if name in named:
            continue
        values, reason = matrix.values[:, member], None
        if response.is_log_density:
            if lowest[0, member] > 0 and _whole(values[0]):
                reason = "holds positive whole numbers, which are not log densities"
        elif not response.is_multiclass and _equal(values, truth):
            reason = "equals the target on every row"
        if len(values) == 1 and _counts_rows(matrix, member, lowest[0, member], highest[0, member]):
            reason = "counts the rows"
        if reason:
            raise InputError(
                f"{matrix.origin(0, member)} {reason}, so it is not taken for a member.",
                fix=f"Give it its role, such as {option('id')}, or {option('drop')} it. If it is a "
                f"model, {option('use')} it.",
            )


def refuse_total_row(matrix: Matrix) -> None:
    """A spreadsheet's line of totals would pass for one more observation, and outweigh the rest."""
    if (keys := matrix.rows.keys) is None or len(keys) < 3:
        return
    label = as_text(next(iter(keys.parts.values()))[-1:])[0].as_py()
    if re.fullmatch(r"(grand )?(totals?|sum|mean|average):?", label, re.IGNORECASE):
        *others, last = matrix.values[0, 0]
        if np.isclose(last, [np.nansum(others), np.nanmean(others)], rtol=1e-3).any():
            raise InputError(
                f"{matrix.origin(0, 0, len(keys) - 1)} sums up the rows above it.",
                fix="Remove the row. If it is an observation, move it up or rename it.",
            )


def _whole(values: Floats) -> bool:
    return not (values > np.floor(values)).any()


def _equal(values: Floats, truth: Floats) -> bool:
    """Also true of a copy that went through float32."""
    for rows in (slice(_GLANCE), slice(None)):
        own, observed = values[:, rows], truth[:, rows]
        with np.errstate(over="ignore"):
            if (np.abs(own - observed) > 0)[own != observed.astype(np.float32)].any():
                return False
    return not np.isnan(values + truth).all()


def _counts_rows(matrix: Matrix, member: int, lowest: float, highest: float) -> bool:
    values = matrix.values[0, member]
    if values.size < 10 or highest - lowest < 9 or not _whole(values[:_GLANCE]):
        return False
    # A counter that --where thinned out still matches the rows' numbers.
    offsets = values - matrix.rows.numbers()
    if offsets[0] in (0, -1) and (offsets == offsets[0]).all():
        return True
    return lowest in (0, 1) and np.array_equal(np.sort(values), lowest + np.arange(values.size))
