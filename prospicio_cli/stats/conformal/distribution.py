"""The distribution of held-out errors, kept as a few hundred of their quantiles."""

from dataclasses import dataclass

import numpy as np

from prospicio_cli.stats.arrays import Floats, packed, unpacked
from prospicio_cli.stats.conformal.outcomes import effective_rows

_MOST_KEPT = 256


@dataclass(frozen=True, kw_only=True)
class Distribution:
    rows: float  # How many independent ones it is worth.
    quantiles: str  # Packed, (2, n): the chance that a new error is lower, and the error.

    @classmethod
    def of(cls, errors: Floats, weights: Floats, counts: Floats) -> "Distribution":
        """Of n errors, a new one lies under the i-th with a chance of i / (n + 1)."""
        order, n_rows = np.argsort(errors), effective_rows(weights, counts)
        shares = weights[order] / weights.sum()
        reached, half = np.cumsum(shares), shares / counts[order].clip(1) / 2
        below = reached - half
        if counts.max() > 1:  # The first and the last of a row's copies.
            order = order.repeat(2)
            below = np.column_stack([reached - shares + half, below]).ravel()
        chances = (below * n_rows + 0.5) / (n_rows + 1)
        kept = np.arange(order.size)
        if order.size > _MOST_KEPT:  # Closer together in the tails.
            wanted = (1 - np.cos(np.linspace(0, np.pi, _MOST_KEPT))) / 2
            kept = np.unique(np.searchsorted(chances, wanted).clip(max=order.size - 1))
        return cls(rows=n_rows, quantiles=packed(np.stack([chances[kept], errors[order[kept]]])))

    @property
    def least_tail(self) -> float:
        """No smaller chance can be promised."""
        return 1 / (self.rows + 1)

    def quantile(self, chance: float) -> float:
        chances, errors = unpacked(self.quantiles).reshape(2, -1)
        return float(np.interp(chance, chances, errors))
