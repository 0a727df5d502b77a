"""The mean of the best few members that are present."""

from collections.abc import Sequence
from itertools import product
from typing import Any

import numpy as np

from prospicio_cli.ensemble.model.combiner import (
    Combiner,
    MemberPredictions,
    Mixture,
    Stored,
    equal_weights,
)
from prospicio_cli.ensemble.model.method import Fitted, Method, Problem
from prospicio_cli.stats.arrays import Counts, Floats, Ints
from prospicio_cli.stats.base.mixtures import consensus
from prospicio_cli.stats.base.predictions import Predictions
from prospicio_cli.stats.base.responses import Response
from prospicio_cli.stats.parallel import row_blocks
from prospicio_cli.stats.scores.cells import FittingRows

TOP = 5
_PRIOR_ENTRIES = 5  # A member starts as if it had made so many forecasts of ordinary skill.


class TopMethod(Method):
    name = "top"
    options = frozenset({"top", "discount"})
    learns = "members"
    heeds_absence = True
    oldest_format = 2

    def fit(self, problem: Problem, sides: Sequence[FittingRows]) -> list[Fitted]:
        return [Fitted(combiner=_top(problem, side)) for side in sides]

    def restore(self, stored: Stored) -> Combiner:
        assert stored.state is not None
        return Top(members=list(stored.weights), **stored.state)

    def weights_remark(self, response: Response, state: dict[str, Any] | None) -> str:
        return "Where one of the best is absent, the next best takes its place."


class Top(Mixture):
    def __init__(
        self, members: Sequence[str], ranking: Sequence[str], size: int, n_above_newcomers: int
    ) -> None:
        """ranking: the members, best first."""
        super().__init__(dict.fromkeys(members, 0.0) | equal_weights(ranking[:size]))
        self._ranking, self._size, self._above = list(ranking), size, n_above_newcomers

    def with_size(self, size: int) -> "Top":
        return Top(list(self.weights), self._ranking, size, self._above)

    def sharers(self, new: MemberPredictions) -> tuple[str, ...]:
        return tuple(filter(set(new.members).__contains__, self._ranking))

    def shares(self, new: MemberPredictions) -> tuple[Floats, Floats]:
        values = new.of(self.sharers(new))
        known = ~np.isnan(values).any(axis=0)
        chosen = known & (known.cumsum(axis=0) <= self._size)
        with np.errstate(invalid="ignore"):
            return np.where(chosen, values, 0), chosen / chosen.sum(axis=0)

    def joined_by(self, newcomers: Sequence[str]) -> Combiner:
        ranking = self._ranking.copy()
        ranking[self._above : self._above] = sorted(newcomers)
        return Top([*self.weights, *newcomers], ranking, self._size, self._above)

    def stored(self) -> Stored:
        state = {"ranking": self._ranking, "size": self._size, "n_above_newcomers": self._above}
        return Stored(weights=self.weights, state=state)


def _top(problem: Problem, side: FittingRows) -> Top:
    options, members = problem.options, np.array(problem.by_name)
    if (options.metric or problem.scorer.is_supplied) and problem.scorer.metric.direction:
        errors = -problem.scorer.metric.direction * problem.scorer.scores(side, options.discount)
        errors = np.nan_to_num(errors[members], nan=np.inf)
    else:
        errors = _past_errors(problem.data, problem.counts(side), members)
    ranking = [problem.data.members[m] for m in members[np.argsort(errors, kind="stable")]]
    return Top(problem.members, ranking, options.top or TOP, (len(ranking) + 1) // 2)


def _past_errors(data: Predictions, counts: Counts, members: Ints) -> Floats:
    """Each member's loss. With gaps, it is set against the consensus's on the same entries."""
    rows = np.flatnonzero(counts.any(axis=0))
    loss, sums, total = data.response.loss, np.zeros((2, len(data.members))), np.zeros(2)
    # On a log scale, small places and quiet weeks count too.
    scaled = _signed_log1p if data.response.is_quantile else np.asarray
    for variable, block in product(
        range(len(counts)), row_blocks(rows.size, data.values[..., 0].size)
    ):
        some = rows[block][counts[variable, rows[block]] > 0]
        values, truth = data.as_given(variable, some), scaled(data.truth[variable, some])
        weights = data.weigh(counts[variable, some], some)
        own = loss.pointwise(scaled(values), truth)
        if data.absent is None:
            sums[0] += own @ weights
            continue
        (usual,) = loss.pointwise(scaled(consensus(data.response, values))[:, None], truth)
        # Log densities have no zero, so only their differences mean something.
        size = np.ones_like(usual) if data.response.is_log_density else usual
        present = ~data.absent[variable][:, some]
        sums += [np.where(present, own - usual, 0) @ weights, present * size @ weights]
        total += [size @ weights, some.size]
    excess, met = sums[:, members]
    if not met.any():
        return np.asarray(excess)
    prior, ordinary = (
        _PRIOR_ENTRIES * total[0] / total[1],
        np.median(excess[met > 0] / met[met > 0]),
    )
    return np.asarray((excess + prior * ordinary) / (met + prior))


def _signed_log1p(values: Floats) -> Floats:
    return np.asarray(np.copysign(np.log1p(np.abs(values)), values))
