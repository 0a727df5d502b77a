"""How well a fitted ensemble and its members do."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np

from prospicio_cli.ensemble.model.held_out import HeldOutRows
from prospicio_cli.stats.arrays import Floats
from prospicio_cli.stats.diagnostics.weight_history import WeightHistory


@dataclass(frozen=True, eq=False)
class Tally:
    """Weighted sums of losses. Tallies of different rows add up."""

    sums: Floats
    weight: float = 0.0

    @classmethod
    def of(cls, weighted_losses: Floats, weights: Floats) -> "Tally":
        return cls(weighted_losses.sum(axis=1), float(weights.sum()))

    def __add__(self, other: "Tally") -> "Tally":
        return Tally(self.sums + other.sums, self.weight + other.weight)

    @property
    def means(self) -> Floats:
        return self.sums / (self.weight or np.nan)


def total(tallies: Iterable[Tally], size: int) -> Tally:
    return sum(tallies, Tally(np.zeros(size)))


@dataclass(frozen=True, kw_only=True, eq=False)
class Assessment:
    """Arrays are (n_members,), eligible or not."""

    member_loss: Floats
    in_sample: Tally  # The ensemble, then the best constant.
    held_out: HeldOutRows | None = None
    totals: Floats | None = None  # (2,): predicted and actual, if they mean something.
    history: WeightHistory | None = None
    removal_cost: Floats | None = None
    twins: Sequence[list[int]] = ()
    near_duplicates: dict[int, int] = field(default_factory=dict)
