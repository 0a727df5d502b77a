"""Fits a few combiners, and stacks them in turn on rows that they did not see."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from prospicio_cli.ensemble.methods.auto.combiner import Averaged
from prospicio_cli.ensemble.methods.auto.learner import Learner, mixture_weights
from prospicio_cli.ensemble.model.combiner import Combiner, Stored
from prospicio_cli.ensemble.model.method import Fitted, Method, Problem
from prospicio_cli.stats.arrays import Bools, Floats
from prospicio_cli.stats.base.own_folds import folds_for
from prospicio_cli.stats.base.responses import Response
from prospicio_cli.stats.base.thinning import thinned_rows
from prospicio_cli.stats.blending.candidates import Candidates
from prospicio_cli.stats.folds.folds import merged_splits
from prospicio_cli.stats.parallel import ordered_map
from prospicio_cli.stats.scores.cells import FittingRows
from prospicio_cli.stats.solvers.quantile_stacking import stacker_for

_MOST_ENTRIES = 20_000  # To choose on. They tell half a dozen candidates apart.
_MOST_TURNS, _FEWER_TURNS = 10, 5


class Auto(Method):
    name = "auto"
    learns = "combiners and their coefficients"
    oldest_format = 2

    def fit(self, problem: Problem, sides: Sequence[FittingRows]) -> list[Fitted]:
        learner, chooser = problem.shared(_learner), problem.shared(_Chooser)
        masks, names = (
            [side.admitted for side in sides],
            [problem.data.members[m] for m in problem.by_name],
        )
        choices, fits = chooser.choose(masks), []
        for candidates, chosen in zip(
            learner.fit(masks, [one > 0 for one in choices]), choices, strict=True
        ):
            shares = dict(zip(names, (chosen @ candidates.shares()).tolist(), strict=True))
            weights = {member: shares[member] for member in problem.members}
            fits.append(Fitted(combiner=Averaged(weights, names, candidates, chosen)))
        return fits

    def restore(self, stored: Stored) -> Combiner:
        return Averaged.restore(stored)

    def weights_remark(self, response: Response, state: dict[str, Any] | None) -> str:
        shares = "A weight is the member's share of the influence on the predictions."
        return f"{state['description']} {shares}" if state else shares


def _learner(problem: Problem) -> Learner:
    return Learner(problem.data, problem.scorer.cells.whole.admitted, problem.by_name)


class _Chooser:
    def __init__(self, problem: Problem) -> None:
        data, admitted = problem.data, problem.scorer.cells.whole.admitted
        self._rows = np.flatnonzero(thinned_rows(data, admitted, _MOST_ENTRIES))
        self._learner = problem.shared(_learner)
        if self._rows.size < data.n_rows:
            self._learner = Learner(data.take(self._rows), admitted[:, self._rows], problem.by_name)
        self._data, self._gap, self._seed = (
            self._learner.data,
            problem.options.gap or 0,
            problem.context.seed,
        )

    def choose(self, sides: Sequence[Bools]) -> list[Floats]:
        """The candidates' weights for each side. With nothing to hold out, the first has all."""
        splits = [self._splits(side[:, self._rows]) for side in sides]
        fits = iter(self._learner.fit_all([train for own in splits for train, _ in own]))
        trials = [[(next(fits), test) for _, test in own] for own in splits]
        return list(ordered_map(self._stacked, trials))

    def _splits(self, side: Bools) -> list[tuple[Bools, Bools]]:
        data, rows = self._data, np.flatnonzero(side.any(axis=0))
        if data.folds and data.folds.ordered:
            # The same turns for every side, so that each is fitted only once.
            turns = merged_splits(data.folds, self._gap, _MOST_TURNS)
            parts = [(data.folds.rows(train), data.folds.rows(test)) for train, test in turns]
        elif rows.size and (folds := folds_for(data.with_variable(0).take(rows), self._seed)):
            size = folds.per_repeat or len(folds.labels)
            turns = merged_splits(folds, 0, _FEWER_TURNS if size > _MOST_TURNS else None)
            of_row = np.zeros(data.n_rows, dtype=np.intp)
            of_row[rows] = folds.of_row
            parts = [(train[of_row], test[of_row]) for train, test in turns]
        else:
            parts = []
        masks = ((side & train, side & test) for train, test in parts)
        return [(train, test) for train, test in masks if train.any() and test.any()]

    def _stacked(self, trials: Sequence[tuple[Candidates, Bools]]) -> Floats:
        learner, response = self._learner, self._data.response
        if not trials:
            return np.eye(1, learner.all_wanted.size).ravel()
        held = [(fit, learner.examples(test)) for fit, test in trials]
        values = np.concatenate(
            [fit.predict(response, new.values, learner.all_wanted) for fit, new in held], axis=2
        )
        rows = np.concatenate([np.nonzero(test)[1] for _, test in trials])
        as_members = replace(
            self._data.with_variable(0)
            .with_members(np.arange(len(self._data.members)) == 0)
            .take(rows),
            members=learner.kind.words,
            values=values.clip(*response.support),
            truth=np.concatenate([new.truth for _, new in held])[None],
            present=np.ones((1, rows.size), dtype=bool),
        )
        return mixture_weights(
            stacker_for(as_members, as_members.present, learner.all_wanted), as_members.present
        )
