"""Weighs the candidates of `auto` by their predictions of rows that they did not see."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from prospicio_cli.ensemble.methods.auto.combiner import Averaged
from prospicio_cli.ensemble.methods.auto.learner import Learner, mixture_weights
from prospicio_cli.ensemble.model.combiner import MemberPredictions, Mixture
from prospicio_cli.ensemble.model.method import Problem
from prospicio_cli.stats.arrays import Bools, Floats
from prospicio_cli.stats.base.own_folds import folds_for
from prospicio_cli.stats.base.predictions import Predictions
from prospicio_cli.stats.base.thinning import thinned_rows
from prospicio_cli.stats.blending.candidates import Candidates
from prospicio_cli.stats.comparison.dependence import Dependence
from prospicio_cli.stats.folds.folds import merged_splits
from prospicio_cli.stats.parallel import ordered_map
from prospicio_cli.stats.solvers.quantile_stacking import stacker_for

_MOST_ENTRIES = 20_000  # They tell half a dozen candidates apart.
_MOST_TURNS, _FEWER_TURNS = 10, 5
_TURNS_IN_TIME = 3
_PULL = 5.0  # Of the candidates' weights toward equal.


class Chooser:
    def __init__(self, problem: Problem, data: Predictions, admitted: Bools) -> None:
        """data, admitted: the problem's, or those of one of its responses."""
        self._problem = problem
        self._learner = self._final = Learner(data, admitted, problem.by_name)
        self._rows = np.flatnonzero(thinned_rows(data, admitted, _MOST_ENTRIES))
        if self._rows.size < data.n_rows:
            self._learner = Learner(data.take(self._rows), admitted[:, self._rows], problem.by_name)
        self._data = self._learner.data

    def combiners(self, sides: Sequence[Bools]) -> list[Averaged]:
        names, choices = [self._data.members[m] for m in self._problem.by_name], self._choose(sides)
        fits, found = self._final.fit(sides, [chosen > 0 for chosen in choices]), []
        for side, candidates, chosen in zip(sides, fits, choices, strict=True):
            some = self._final.examples(side & thinned_rows(self._final.data, side, _MOST_ENTRIES))
            by_member = chosen[chosen > 0] @ candidates.shares(some, chosen > 0)
            shares = dict(zip(names, by_member.tolist(), strict=True))
            weights = {member: shares[member] for member in self._problem.members}
            found.append(
                Averaged(weights, names, self._data.outputs[: self._data.width], candidates, chosen)
            )
        return found

    def _choose(self, sides: Sequence[Bools]) -> list[Floats]:
        """The candidates' weights for each side. With nothing to hold out, the first has all."""
        splits = [self._splits(side[:, self._rows]) for side in sides]
        fits = iter(self._learner.fit_all([train for own in splits for train, _ in own]))
        trials = [[(next(fits), test) for _, test in own] for own in splits]
        return list(ordered_map(self._stacked, trials))

    def _splits(self, side: Bools) -> list[tuple[Bools, Bools]]:
        data, rows = self._data, np.flatnonzero(side.any(axis=0))
        gap, seed = self._problem.options.gap or 0, self._problem.context.seed
        if rows.size and data.folds and data.folds.ordered:
            turns = merged_splits(data.folds.take(rows), gap, _TURNS_IN_TIME)
            parts = [
                (data.folds.rows_known(train, int(test.argmax())), data.folds.rows(test))
                for train, test in turns
            ]
        elif rows.size and (folds := folds_for(data.with_variable(0).take(rows), seed)):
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
            values=values.clip(*response.bounds),
            truth=np.concatenate([new.truth for _, new in held])[None],
            present=np.ones((1, rows.size), dtype=bool),
            absent=None,
        )
        stacker = stacker_for(as_members, as_members.present, learner.all_wanted)
        stacked = mixture_weights(stacker, as_members.present, _PULL)
        plain = (np.arange(stacked.size) < learner.kind.n_plain) / learner.kind.n_plain
        trust = _trust(as_members, stacked, plain)
        return np.asarray(trust * stacked + (1 - trust) * plain)


def _trust(data: Predictions, stacked: Floats, plain: Floats) -> float:
    """From 0 to 1, as the gain over the plain candidates grows beside its standard error."""
    new, weights = MemberPredictions.within(data, 0, slice(None)), data.weigh(data.present[0])
    blends = [
        Mixture(dict(zip(data.members, own.tolist(), strict=True))).combine(new)
        for own in (stacked, plain)
    ]
    ours, theirs = data.response.loss.pointwise(np.stack(blends, axis=1), data.truth[0])
    dependence = Dependence.of(data, slice(None), weights).as_given()
    with np.errstate(invalid="ignore", over="ignore", divide="ignore"):
        found = dependence.estimates([(slice(None), ((theirs - ours) * dependence.shares)[None])])
        gain, error = found.totals[0], np.nan_to_num(found.errors[0])
        trust = 1 / (1 + np.square(error / gain)) if gain > 0 else 0.0
    return 1.0 if trust > 0.99 else float(trust)  # Then the plain ones need not be kept.
