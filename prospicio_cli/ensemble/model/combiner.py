"""A fitted way to turn the members' predictions into one, which can be stored and restored."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any

import numpy as np

from prospicio_cli.ensemble.model.hierarchy import Hierarchy
from prospicio_cli.errors import InputError, listed
from prospicio_cli.journal import Journal
from prospicio_cli.stats.arrays import Floats, Ints
from prospicio_cli.stats.base.covariates import Covariates
from prospicio_cli.stats.base.labels import natural_order
from prospicio_cli.stats.base.mixtures import (
    consensus,
    shared_round_gaps,
    weighted_mean,
)
from prospicio_cli.stats.base.predictions import Predictions
from prospicio_cli.stats.base.responses import Response
from prospicio_cli.stats.hstack.coding import Coding
from prospicio_cli.stats.scores.metrics import mean_of_defined


@dataclass(frozen=True, kw_only=True, eq=False)
class MemberPredictions:
    """What the members predict for some rows of one response. It holds no target."""

    response: Response
    variable: str  # The response's name.
    outputs: tuple[str, ...]  # Its classes or levels.
    members: tuple[str, ...]
    # (width, n_members, n_rows), where width is the number of classes or levels, or 1.
    # NaN is a gap. A row with gaps is used only if the combiner `has_shares`.
    values: Floats

    @classmethod
    def within(cls, data: Predictions, variable: int, rows: slice | Ints) -> "MemberPredictions":
        return cls(
            response=data.response,
            variable=data.variables[variable],
            outputs=data.outputs[data.outputs_of(variable)],
            members=data.members,
            values=data.as_given(variable, rows),
        )

    def of(self, members: tuple[str, ...]) -> Floats:
        """These members' values, in this order. It may be a view, so do not write to it."""
        if members == self.members:
            return self.values
        return self.values[:, _positions(members, self.members)]


@lru_cache(maxsize=16)
def _positions(wanted: tuple[str, ...], offered: tuple[str, ...]) -> Ints:
    position = {member: place for place, member in enumerate(offered)}
    return np.array([position[member] for member in wanted], dtype=np.intp)


@dataclass(frozen=True, kw_only=True)
class Stored:
    """What a fit file keeps of a combiner."""

    weights: dict[str, float]
    state: dict[str, Any] | None = None  # Anything else that it needs, as JSON values.
    # The fit format has places of its own for these.
    intercept: float | None = None
    thresholds: dict[str, dict[str, float | None]] | None = None  # By member, then by response.
    hierarchy: Hierarchy | None = None
    balance_factors: dict[str, float] | None = None  # By response.


class Combiner(ABC):
    # Whether the weights sum to 1. If so it gives a spread, and must cope with gaps.
    has_shares = False
    # Whether it predicts the mixture of the members by those shares, which can be drawn from.
    is_mixture = False
    coding: Coding | None = None  # Of the covariates that it needs, if any.

    def __init__(self, weights: dict[str, float]) -> None:
        """weights: of every eligible member. One of weight 0 is not read when predicting."""
        self.weights = weights
        self.used = tuple(member for member, weight in weights.items() if weight)

    @abstractmethod
    def combine(self, new: MemberPredictions) -> Floats:
        """(width, n_rows), NaN where there is no prediction. No row depends on another."""

    def answer(self, new: MemberPredictions) -> Floats:
        """`combine`, but a row that only members without weight predict gets their consensus."""
        blend = self.combine(new)
        if self.has_shares and (rows := np.flatnonzero(np.isnan(blend[0]))).size:
            rows = rows[np.isnan(new.of(self.used)[0][:, rows]).all(axis=0)]
            blend[:, rows] = consensus(new.response, new.values[..., rows])
        return blend

    def stored(self) -> Stored:
        return Stored(weights=self.weights)

    def joined_by(self, newcomers: Sequence[str]) -> "Combiner":
        """The combiner that also uses these members, of which it learned nothing, if it can."""
        return self

    def check(self, covariates: Covariates, journal: Journal) -> None:  # noqa: B027
        """Refuses, or warns of, covariates that are unlike those it was fitted on."""

    def at(self, covariates: Covariates) -> "Combiner":
        """The combiner for the rows that have these covariates."""
        return self

    @cached_property
    def row_weights(self) -> Floats:
        """Of the used members: (n_used, 1), or (n_used, n_rows) if they vary by row."""
        return np.array([self.weights[member] for member in self.used]).reshape(-1, 1)

    def sharers(self, new: MemberPredictions) -> tuple[str, ...]:
        """The members that `shares` is of."""
        return self.used

    def shares(self, new: MemberPredictions) -> tuple[Floats, Floats]:
        """The members' values, with 0 in the gaps, and their weights shared out round those.

        The weights are NaN in a row where no member is left.
        """
        return shared_round_gaps(new.of(self.used), self.row_weights)

    def weights_on(self, new: MemberPredictions) -> dict[str, float]:
        """What each member counts for in these rows, on average."""
        if not self.has_shares:
            return self.weights
        means = np.nan_to_num(mean_of_defined(self.shares(new)[1], axis=1))
        return dict(zip(self.sharers(new), means.tolist(), strict=True))


class Mixture(Combiner):
    """The weighted mean of predictions, or of the densities behind log densities."""

    has_shares = is_mixture = True

    def combine(self, new: MemberPredictions) -> Floats:
        return weighted_mean(new.response, *self.shares(new))


def equal_weights(members: Collection[str]) -> dict[str, float]:
    return dict.fromkeys(members, 1 / len(members))


def fitted_order(fitted: Sequence[str], given: Sequence[str]) -> list[int]:
    """Where each class or level of a fit lies among those given, for what was learned of each."""
    if len(fitted) == len(given) == 1:
        return [0]
    if (order := outputs_among(fitted, given)) is None:
        raise InputError(
            f"The fit learned something for each of {listed(fitted)}, and these predictions have "
            f"{listed(given)}.",
            fix="Give the same classes or levels as when fitting, or fit again.",
        )
    return order


def outputs_among(fitted: Sequence[str], given: Sequence[str]) -> list[int] | None:
    """None unless they are the same ones. A level is its number, however it is spelt."""
    ours, theirs = (
        [text if np.isinf(number := natural_order(text)[0]) else number for text in own]
        for own in (fitted, given)
    )
    return [theirs.index(one) for one in ours] if Counter(ours) == Counter(theirs) else None
