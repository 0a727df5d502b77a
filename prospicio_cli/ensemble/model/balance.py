"""Rescales a combiner so that its predictions add up to what was observed."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from prospicio_cli.ensemble.model.combiner import Combiner, MemberPredictions, Stored
from prospicio_cli.journal import Journal
from prospicio_cli.stats.arrays import Counts, Floats
from prospicio_cli.stats.base.covariates import Covariates, take_covariates
from prospicio_cli.stats.base.predictions import Predictions
from prospicio_cli.stats.base.responses import Response
from prospicio_cli.stats.parallel import ordered_map, row_blocks


class Balanced(Combiner):
    def __init__(self, inner: Combiner, factors: dict[str, float]) -> None:
        """factors: by response."""
        super().__init__(inner.weights)
        self.inner, self._factors = inner, factors
        self.used, self.has_shares, self.coding = inner.used, inner.has_shares, inner.coding

    def combine(self, new: MemberPredictions) -> Floats:
        return self.inner.combine(new) * self._factor(new)

    def answer(self, new: MemberPredictions) -> Floats:
        return self.inner.answer(new) * self._factor(new)

    def shares(self, new: MemberPredictions) -> tuple[Floats, Floats]:
        values, weights = self.inner.shares(new)
        return values * self._factor(new), weights

    def weights_on(self, new: MemberPredictions) -> dict[str, float]:
        return self.inner.weights_on(new)

    def stored(self) -> Stored:
        return replace(self.inner.stored(), balance_factors=self._factors)

    def joined_by(self, newcomers: Sequence[str]) -> Combiner:
        return self._around(self.inner.joined_by(newcomers))

    def check(self, covariates: Covariates, journal: Journal) -> None:
        self.inner.check(covariates, journal)

    def at(self, covariates: Covariates) -> Combiner:
        return self._around(self.inner.at(covariates))

    def _around(self, inner: Combiner) -> Combiner:
        return self if inner is self.inner else Balanced(inner, self._factors)

    def _factor(self, new: MemberPredictions) -> float:
        return self._factors.get(new.variable, 1.0)


def unbalanced(combiner: Combiner) -> Combiner:
    return combiner.inner if isinstance(combiner, Balanced) else combiner


def balanced(combiner: Combiner, data: Predictions, totals: Floats) -> Combiner:
    """totals: see `totals_of`. A response whose totals have no positive ratio stays as it is."""
    with np.errstate(divide="ignore", invalid="ignore"):
        ratios = (totals[1] / totals[0]).tolist()
    factors = [ratio if 0 < ratio < np.inf else 1.0 for ratio in ratios]
    return Balanced(combiner, dict(zip(data.variables, factors, strict=True)))


def totals_of(combiner: Combiner, data: Predictions, mask: Counts) -> Floats:
    """(2, n_variables): the weighted sums of its predictions, and of the outcomes."""

    def of_block(rows: slice) -> Floats:
        local, weights = (
            combiner.at(take_covariates(data.covariates, rows)),
            data.weigh(mask[:, rows], rows),
        )
        each = (MemberPredictions.within(data, v, rows) for v in range(len(mask)))
        blend = np.nan_to_num(np.concatenate([local.answer(new) for new in each]))
        return np.stack([np.vecdot(blend, weights), np.vecdot(data.truth[:, rows], weights)])

    return np.asarray(sum(ordered_map(of_block, row_blocks(data.n_rows, len(data.members)))))


def has_balance(response: Response, truth: Floats) -> bool:
    """Whether the outcomes are counts or amounts, whose total means something."""
    return response.form == "amount" and not response.has_levels and truth.min() >= 0 < truth.max()
