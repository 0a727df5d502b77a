"""Scores candidates on trials, choosing among them on each trial's fitting sample alone."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from operator import call

import numpy as np

from prospicio_cli.ensemble.fitting.held_out import Referee
from prospicio_cli.ensemble.model.held_out import HeldOutRows
from prospicio_cli.ensemble.model.losses import weighted_losses
from prospicio_cli.ensemble.validation.candidates import (
    Candidate,
    Combined,
    MethodCandidate,
    Side,
)
from prospicio_cli.ensemble.validation.inner_trials import inner_trials
from prospicio_cli.ensemble.validation.samples import Sample, Trial
from prospicio_cli.ensemble.validation.splitter import Splitter
from prospicio_cli.stats.arrays import Floats, Ints
from prospicio_cli.stats.scores.cells import varying_responses


@dataclass(frozen=True, kw_only=True, eq=False)
class Checked:
    """One trial. All candidates are scored on the entries that every one of them predicts."""

    rows: Ints
    totals: Floats  # (n_candidates,): their weighted losses, summed.
    candidates: list[HeldOutRows]
    answers: Sequence[Combined]


@dataclass(frozen=True, eq=False)
class Checker:
    candidates: Sequence[Candidate]
    base: MethodCandidate  # Says which members and cells are eligible for the rivals.
    splitter: Splitter

    def check(self, trials: Sequence[Trial]) -> Iterator[Checked]:
        """The candidates go through the trials in step, and share one copy of each sample."""
        latest = lru_cache(maxsize=2)(call)
        trials = [
            replace(t, fitting=partial(latest, t.fitting), checking=partial(latest, t.checking))
            for t in trials
        ]
        combined = zip(*(candidate.predict(trials) for candidate in self.candidates), strict=True)
        for checked in map(self._score, trials, map(self.base.sides(), trials), combined):
            latest.cache_clear()  # Before the next trial's copy is made.
            yield checked

    def choose(
        self, samples: Sequence[tuple[str, Callable[[], Sample]]], advance: Callable[[float], None]
    ) -> list[int]:
        """For each sample, the candidate that cross-validates best in it; the first on a tie."""
        if len(self.candidates) == 1:
            return [0] * len(samples)
        latest, distinct, keys = (
            lru_cache(maxsize=1)(call),
            dict[Hashable, Trial](),
            list[list[Hashable]](),
        )
        for label, sample in reversed(samples):  # The last may hold the trials of all the others.
            inner = inner_trials(self.splitter, partial(latest, sample), f"{label}, inner ")
            keys.insert(0, list(inner))
            distinct |= {key: trial for key, trial in inner.items() if key not in distinct}
        losses = {}
        for key, check in zip(distinct, self.check(list(distinct.values())), strict=True):
            losses[key] = check.totals
            advance(1 / len(distinct))
        return [int(sum((losses[key] for key in own), np.zeros(1)).argmin()) for own in keys]

    def _score(
        self,
        trial: Trial,
        sides: Iterator[Side],
        combined: Sequence[Combined],
    ) -> Checked:
        checking, training = trial.checking(), self.base.recipe.training
        shape, whole = (len(training.whole.data.variables), checking.rows.size), training.whole.data
        scored = HeldOutRows(
            np.full((shape[0] * whole.width, shape[1]), np.nan), np.zeros(shape, bool)
        )
        predictions, totals = np.repeat([scored.blend], len(combined), 0), np.zeros(len(combined))
        for fitter, side, new in sides:
            if any(new.label not in one for one in combined):
                continue
            data, at = new.data, np.searchsorted(checking.rows, new.rows)
            referee = Referee(fitter, side, fitter.member_losses([side])[0])
            blends = np.stack([one[new.label].blend for one in combined])
            shown = np.repeat(data.present & referee.knows[:, None], data.width, axis=0)
            predictions[:, new.outputs][..., at] = np.where(shown, blends, np.nan)
            scorable = referee.knows
            if training.auto_cells:
                known = replace(fitter.data, present=side.seen)
                scorable = scorable & varying_responses(data) & varying_responses(known)
            for variable in np.flatnonzero(scorable).tolist():
                own, of_each = (
                    data.with_variable(variable),
                    list(blends[:, data.outputs_of(variable)]),
                )
                judged = referee.judge(own, variable, np.sum(of_each, axis=0))
                place = new.variables.start + variable
                scored.include(judged, slice(place, place + 1), at)
                totals += weighted_losses(own, 0, slice(None), own.present, of_each, [])[0].sum(
                    axis=1
                )
        candidates = [replace(scored, blend=own) for own in predictions]
        return Checked(rows=checking.rows, totals=totals, candidates=candidates, answers=combined)
