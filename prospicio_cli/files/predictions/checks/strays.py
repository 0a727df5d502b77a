"""Refuses a column that is no model's predictions.

A member may be poor, biased or oddly named, so each of the RULES needs evidence that the column is
something else. Naming it exactly with `use` overrules them.
"""

import re
from collections.abc import Callable, Collection
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np

from prospicio_cli.errors import InputError
from prospicio_cli.files.predictions.matrix import Matrix
from prospicio_cli.files.roles.roles import ID_NAME
from prospicio_cli.files.tables import arrow
from prospicio_cli.settings.naming import either, option
from prospicio_cli.stats.arrays import Floats
from prospicio_cli.stats.base.responses import Response

_FOLD_NAME = re.compile(
    r"(k|cv|outer|inner|test)?(fold|split|rep|repeat|resample|seed)s?(id|no|num|number|idx)?"
)
_WEIGHT_NAME = re.compile(r"(sample|row|case|obs|class)?(weights?|wts?)|rowcounts?|exposure|offset")
_BOUND = re.compile(
    r"(?i)(.+?)[-_. ]+(?:(lo|low|lower|lwr|lcl)|hi|high|upper|upr|ucl)(?:[-_. ]*[\d.]+)?"
)
_SPREAD = re.compile(r"(?i)(.+?)[-_. ]+(sd|std|se|stderr|var|variance)")
_CONFIDENCE = re.compile(r"(?i)prediction_score|confidence")
_TRANSFORMS = {"logarithm": (np.log, np.log1p, np.log10), "exponential": (np.exp, np.expm1)}
_FEWEST_ROWS = 20  # For a pattern in the values to be no accident.
_GLANCE = 64


@dataclass(frozen=True, eq=False)
class _Column:
    """One member, with what it can be set against."""

    matrix: Matrix
    member: int
    truth: Floats
    response: Response

    @property
    def name(self) -> str:
        return self.matrix.placement.members[self.member]

    @property
    def values(self) -> Floats:
        """(n_outputs, n_rows)"""
        return self.matrix.values[:, self.member]

    @property
    def lowest(self) -> float:
        return float(np.fmin.reduce(self.matrix.extremes[0][:, self.member]))

    @property
    def highest(self) -> float:
        return float(np.fmax.reduce(self.matrix.extremes[1][:, self.member]))

    @cached_property
    def is_whole(self) -> bool:
        return _whole(self.values[:, :_GLANCE]) and _whole(self.values)

    @property
    def predicts_target(self) -> bool:
        """Whether its values are on the target's own scale, with one for each response."""
        return self.response.is_binary or self.response.form == "amount"

    def is_named(self, pattern: re.Pattern[str]) -> bool:
        return bool(pattern.fullmatch(re.sub(r"[\W_]", "", self.name.casefold())))

    def beside(self, name: str) -> Floats | None:
        members = self.matrix.placement.members
        return self.matrix.values[:, members.index(name)] if name in members else None


def _copies_target(one: _Column) -> str | None:
    if not one.predicts_target:
        return None
    if _equal(one.values, one.truth):
        return "equals the target on every row"
    if one.truth.shape[1] < _FEWEST_ROWS or one.response.is_binary or one.lowest == one.highest:
        return None
    copies: list[tuple[str, Callable[[Floats], Any]]] = [
        ("the target, rounded", partial(np.round, decimals=digits)) for digits in range(-3, 7)
    ]
    copies += [(f"the {name} of the target", f) for name, own in _TRANSFORMS.items() for f in own]
    with np.errstate(all="ignore"):
        return next((f"is {what}" for what, f in copies if _is_made_by(f, one)), None)


def _is_made_by(function: Callable[[Floats], Floats], one: _Column) -> bool:
    first = one.values[0, 0]  # One value settles nearly every case, and a gap is never unequal.
    if abs(first - function(one.truth[0, 0])) > 2 * arrow.TOLERANCE * abs(first):
        return False
    for rows in (slice(_GLANCE), slice(None)):
        known = ~np.isnan(one.values[:, rows] + one.truth[:, rows])
        own, made = one.values[:, rows][known], function(one.truth[:, rows][known])
        if not np.allclose(own, made, rtol=arrow.TOLERANCE, atol=0):
            return False
    return bool(known.any())


def _balances_classes(one: _Column) -> str | None:
    """Weights for the rows, under any name, that give each class the same total."""
    if not one.predicts_target or one.truth.shape[1] < _FEWEST_ROWS:
        return None
    own, truth = one.values[0], one.truth[0]
    if np.unique(own[:_GLANCE]).size > 2 or not np.isin(truth, (0, 1)).all():
        return None
    positive, negative = own[truth == 1], own[truth == 0]
    is_constant = positive.size and negative.size and np.ptp(positive) == np.ptp(negative) == 0
    if (
        is_constant
        and one.lowest < one.highest
        and np.isclose(positive.sum(), negative.sum(), 2e-3)
    ):
        return "is made from the target, as row weights that balance its classes are"
    return None


def _is_bookkeeping(one: _Column) -> str | None:
    if one.is_named(_WEIGHT_NAME) and one.lowest >= 0:
        takers = either(option("row_weight"), option("exposure"))
        return f"is named as weights or exposure are, which {takers} takes"
    if not one.is_whole:
        return None
    if one.is_named(_FOLD_NAME) or _numbers_folds(one):
        return f"numbers folds or repeats, which {option('fold')} takes"
    if ID_NAME.search(one.name):
        return f"is named as an id is, which {option('id')} takes"
    if len(one.values) == 1 and _counts_rows(one.matrix, one.member, one.lowest, one.highest):
        return f"counts the rows, as an id does, which {option('id')} takes"
    if one.response.is_log_density and one.lowest > 0:
        return "holds positive whole numbers, which are not log densities"
    return None


def _numbers_folds(one: _Column) -> bool:
    """From 0 or 1, each as often as the next, beside members that are not whole numbers."""
    own, span = one.values[0], one.highest - one.lowest
    if one.lowest not in (0, 1) or not 2 <= span <= own.size / 4 or own.size < _FEWEST_ROWS:
        return False
    counts = np.bincount((own[~np.isnan(own)] - one.lowest).astype(np.intp))
    return bool(np.ptp(counts) <= 1) and not _whole(one.matrix.values[0, :, :_GLANCE])


def _describes_another(one: _Column) -> str | None:
    if (found := _BOUND.fullmatch(one.name)) and (other := one.beside(found[1])) is not None:
        wrong_side = one.values > other if found[2] else one.values < other
        return None if wrong_side.any() else f"is a bound of {found[1]!r}"
    if (found := _SPREAD.fullmatch(one.name)) and (other := one.beside(found[1])) is not None:
        # A model of that name would come near its namesake.
        is_apart = np.nanmean(np.abs(one.values - other)) > np.nanstd(other)
        return f"is the spread of {found[1]!r}" if one.lowest >= 0 and is_apart else None
    return None


def _scores_own_label(one: _Column) -> str | None:
    """As PyCaret's score is, whichever class that label is."""
    if not one.response.is_binary or one.lowest < 0.5 or one.highest < 0.8:
        return None
    slot, negatives = one.matrix.slot(0, one.member), np.count_nonzero(one.truth == 0)
    is_named = slot is not None and _CONFIDENCE.fullmatch(slot.series.column)
    all_alike = (one.matrix.extremes[0] >= 0.5).all() and one.truth.size >= _FEWEST_ROWS
    if (is_named and negatives) or (all_alike and negatives >= one.truth.size / 3):
        return (
            "is never under 0.5, so it may be the probability of whichever class was predicted; "
            "where that is the negative class, the member's is 1 minus it"
        )
    return None


RULES = (_copies_target, _balances_classes, _is_bookkeeping, _describes_another, _scores_own_label)


def refuse_strays(
    matrix: Matrix, truth: Floats, response: Response, named: Collection[str]
) -> None:
    """named: the members that the user has vouched for."""
    columns = [_Column(matrix, member, truth, response) for member in range(matrix.values.shape[1])]
    strays = {
        one: reason
        for one in columns
        if one.name not in named
        if (reason := next(filter(None, (rule(one) for rule in RULES)), None))
    }
    if strays:
        lines = [f"{matrix.origin(0, one.member)} {reason}." for one, reason in strays.items()]
        more = [f"And {len(lines) - 8} more."] if lines[8:] else []
        raise InputError(
            "\n".join(lines[:8] + more),
            fix=f"What is no model's prediction needs its role, or {option('drop')}. If it is a "
            f"model after all, name it and the other members with {option('use')}.",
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
