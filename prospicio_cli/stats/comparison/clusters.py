"""Sets of entries that err together, and the variance of a total over them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from prospicio_cli.stats.arrays import Floats, Ints

_FEW = 12  # Up to so many clusters are summed quickest as a product of matrices.


@dataclass(frozen=True, eq=False)
class Clusters:
    """They are numbered from 0, and none is empty. Totals are built up a few entries at a time."""

    codes: Ints | None  # None if each entry is alone.
    shares: Floats  # Of the weight, for each cluster.
    counts: Floats | None = None  # How many independent ones each stands for.

    @classmethod
    def of(cls, codes: Ints | None, shares: Floats, counts: Floats | None = None) -> "Clusters":
        if codes is None:
            return cls(None, shares, counts)
        sums = np.asarray(np.bincount(codes, shares), np.float64)
        if not (filled := sums > 0).all():
            return cls.of((np.cumsum(filled) - 1).clip(0)[codes], shares, counts)
        return cls(
            codes, sums, None if counts is None else np.bincount(codes, counts) / np.bincount(codes)
        )

    @cached_property
    def size(self) -> float:
        return self.shares.size if self.counts is None else float(self.counts.sum())

    @cached_property
    def effective_size(self) -> float:
        """Fewer than there are, if some weigh more than others (Kish 1965)."""
        return 1 / float(self.shares @ self._for_one(self.shares))

    def blank(self, n_statistics: int) -> Floats:
        """Lone entries need only two sums: of squares, and of products with the shares."""
        return np.zeros((n_statistics, 2 if self.codes is None else self.shares.size))

    def add(self, totals: Floats, terms: Floats, entries: slice) -> None:
        """terms: (n_statistics, n_chosen_entries)."""
        if self.codes is None:
            single = self._for_one(terms, entries)
            totals[:, 0] += np.vecdot(single, terms)
            totals[:, 1] += single @ self.shares[entries]
        elif self.shares.size <= _FEW:
            numbers = np.arange(self.shares.size, dtype=self.codes.dtype)[:, None]
            totals += terms @ (self.codes[entries] == numbers).astype(np.float64).T
        else:
            codes = self.codes[entries].astype(np.intp)
            for total, own in zip(totals, terms, strict=True):
                np.add.at(total, codes, own)

    def centred(self, totals: Floats, overall: Floats) -> Floats:
        """Each cluster's total, less its share of the overall one."""
        return totals - overall[:, None] * self.shares

    def variance(self, totals: Floats, overall: Floats) -> Floats:
        if self.codes is None:
            squares = totals[:, 0] - overall * (2 * totals[:, 1] - overall / self.effective_size)
        else:
            centred = self.centred(totals, overall)
            squares = np.vecdot(centred, self._for_one(centred))
        correction = self.size / (self.size - 1) if self.size > 1 else np.nan
        return np.asarray(squares.clip(0) * correction)

    def _for_one(self, values: Floats, at: slice = slice(None)) -> Floats:
        return values if self.counts is None else values / self.counts[at]
