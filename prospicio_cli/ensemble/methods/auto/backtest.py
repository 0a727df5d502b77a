"""Runs the candidates of `auto` through the time folds, and weighs them by the online rule."""

from collections.abc import Iterator
from dataclasses import replace
from typing import cast

import numpy as np

from prospicio_cli.ensemble.methods.auto.corrected import Corrected
from prospicio_cli.ensemble.methods.auto.panel import Panel, Panellist
from prospicio_cli.ensemble.methods.mean import PlainMean
from prospicio_cli.ensemble.methods.median import MedianMethod
from prospicio_cli.ensemble.methods.online import Online
from prospicio_cli.ensemble.methods.stack import Stack
from prospicio_cli.ensemble.methods.top import Top, TopMethod
from prospicio_cli.ensemble.model.combiner import Combiner, MemberPredictions
from prospicio_cli.ensemble.model.method import Method, Problem, fit_on_known_members
from prospicio_cli.stats.arrays import Floats, any_along
from prospicio_cli.stats.scores.cells import FittingRows
from prospicio_cli.stats.solvers.mlpol import Mlpol

_TOP_SIZES = (3, 5, 8)
_DISCOUNTS = (0.9, 0.7)


class Backtest:
    """Each fold is predicted from what was known before it, so all later folds share the result."""

    def __init__(self, problem: Problem) -> None:
        self._predicted: Floats | None = None  # (n_outputs, n_candidates, n_rows)
        self._tried = np.zeros(len(problem.scorer.cells.folds.labels), dtype=bool)
        self._at: dict[int, list[Panellist]] = {}
        self._corrected: dict[int, Combiner] = {}
        self._rule: Mlpol | None = None

    def combiner(self, problem: Problem, side: FittingRows) -> Panel:
        data, folds = problem.data, problem.scorer.cells.folds
        met = np.bincount(folds.of_row, any_along(side.admitted, 0), self._tried.size) > 0
        for fold in np.flatnonzero(met & ~self._tried).tolist():
            self._predict(problem, fold)
        parts = self._candidates(problem, side)
        shares = np.eye(len(parts))[0]
        if (
            self._predicted is not None
            and (judged := side.admitted & ~np.isnan(self._predicted[0, 0])).any()
        ):
            words = tuple(part.words for part in parts)
            as_members = replace(data, members=words, values=self._predicted, absent=None)
            self._rule = self._rule or Mlpol(np.ones(len(parts), bool), problem.options.gap or 0)
            shares = self._rule.weights(as_members, judged)
        chosen = [replace(p, share=share) for p, share in zip(parts, shares.tolist(), strict=True)]
        return Panel(problem.members, chosen)

    def _predict(self, problem: Problem, fold: int) -> None:
        self._tried[fold] = True
        earlier, side = problem.before(fold)
        if not side.admitted.any():
            return
        parts, data = self._candidates(earlier, side), problem.data
        if self._predicted is None:
            self._predicted = np.full((len(data.outputs), len(parts), data.n_rows), np.nan)
        rows = problem.scorer.cells.rows[fold]
        for variable in range(len(data.variables)):
            new = MemberPredictions.within(data, variable, rows)
            answers = np.stack([part.combiner.answer(new) for part in parts], axis=1)
            self._predicted[data.outputs_of(variable), :, rows] = answers

    def _candidates(self, problem: Problem, side: FittingRows) -> list[Panellist]:
        if side.moment is None:
            return list(self._fitted(problem, side))
        if side.moment not in self._at:
            self._at[side.moment] = list(self._fitted(problem, side))
        return self._at[side.moment]

    def _fitted(self, problem: Problem, side: FittingRows) -> Iterator[Panellist]:
        """The first stands alone until there is something to judge them by."""

        def by(words: str, method: Method, own: Problem = problem) -> Panellist:
            return Panellist(words, method.name, fit_on_known_members(method, own, side).combiner)

        response = problem.data.response
        # Weights that are optimised for teams that come and go do not carry over to later weeks.
        if not response.is_quantile or problem.data.absent is None:
            yield Panellist(
                "a corrected mixture", Corrected.name, self._corrected_for(problem, side)
            )
        if not response.is_log_density:
            yield by("the median", MedianMethod())
        yield by("the plain mean", PlainMean())
        yield by("the online rule", Online())
        top = by("", TopMethod())
        for size in (size for size in _TOP_SIZES if size < len(problem.members)):
            combiner = cast(Top, top.combiner).with_size(size)
            yield replace(top, words=f"the top {size}", combiner=combiner)
        # On quantile forecasts these take longest, and have not paid.
        for discount in () if response.is_quantile else _DISCOUNTS:
            discounted = replace(problem, options=replace(problem.options, discount=discount))
            yield by(f"stack with a discount of {discount}", Stack(), discounted)

    def _corrected_for(self, problem: Problem, side: FittingRows) -> Combiner:
        """It is slow to fit and to change, so many folds share one."""
        if side.moment is not None:
            shift = max(side.moment.bit_length() - 2, 0)
            moment = side.moment >> shift << shift  # 1, 2, 3, 4, 6, 8, 12, 16, 24, ...
            if moment in self._corrected:
                return self._corrected[moment]
            earlier, own = problem.before(moment)
            if own.admitted.any():
                self._corrected[moment] = fit_on_known_members(Corrected(), earlier, own).combiner
                return self._corrected[moment]
        return fit_on_known_members(Corrected(), problem, side).combiner
