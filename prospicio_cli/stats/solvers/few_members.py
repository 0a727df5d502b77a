"""The few members whose optimal mixture has the lowest loss, by adding and swapping members.

It is a search and no proof, for there are far too many subsets to try.
"""

from dataclasses import dataclass

import numpy as np

from prospicio_cli.stats.arrays import Bools, Floats
from prospicio_cli.stats.base.mixtures import mixture_lpd
from prospicio_cli.stats.base.predictions import Predictions
from prospicio_cli.stats.solvers.quantile_stacking import stacker_for

_TRIED = 4  # Of the members that promise most, at each step.
_TRIAL_SHARES = (0.05, 0.2, 0.5, 0.8)
_MOST_ROUNDS = 10

Team = frozenset[int]


@dataclass(frozen=True, eq=False)
class _Solved:
    loss: float
    weights: Floats


def best_few(data: Predictions, mask: Bools, eligible: Bools, most: int) -> Bools:
    """Which of the eligible members to keep."""
    if eligible.sum() <= most:
        return eligible
    search = _Search(data, mask, eligible)
    weights = search.solved(frozenset(search.members)).weights
    team = frozenset(
        sorted((m for m in search.members if weights[m]), key=lambda m: -weights[m])[:most]
    )
    if np.count_nonzero(weights) > most:
        # Members that cancel each other's errors are found from above, and the others from below.
        grown: Team = frozenset()
        for _ in range(most):
            grown = search.with_one_more(grown)
        team = min(map(search.improved, (team, grown)), key=search.loss)
    return np.isin(np.arange(eligible.size), list(team))


class _Search:
    def __init__(self, data: Predictions, mask: Bools, eligible: Bools) -> None:
        self._data, self._mask = data, mask
        self.members = sorted(np.flatnonzero(eligible).tolist(), key=data.members.__getitem__)
        parts = [data.predicted(variable, np.flatnonzero(own)) for variable, own in enumerate(mask)]
        self._values, self._truth = np.concatenate(parts, axis=2), data.truth[mask]
        self._weights, self._solved = data.weigh(mask)[mask], dict[Team, _Solved]()

    def solved(self, team: Team) -> _Solved:
        if team not in self._solved:
            stacker = stacker_for(
                self._data, self._mask, np.isin(np.arange(len(self._data.members)), list(team))
            )
            weights = stacker.fit([self._mask], 0)[0].weights
            self._solved[team] = _Solved(float(self._losses(self._blend(weights))[0]), weights)
        return self._solved[team]

    def loss(self, team: Team) -> float:
        return self.solved(team).loss

    def with_one_more(self, team: Team) -> Team:
        outside = [member for member in self.members if member not in team]
        theirs = self._values[:, outside]
        if team:
            blend = self._blend(self.solved(team).weights)
            promise = np.min(
                [self._losses(self._mixed(blend, theirs, share)) for share in _TRIAL_SHARES], axis=0
            )
        else:
            promise = self._losses(theirs)
        return min(
            (team | {outside[one]} for one in np.argsort(promise, kind="stable")[:_TRIED]),
            key=self.loss,
        )

    def improved(self, team: Team) -> Team:
        for _ in range(_MOST_ROUNDS):
            before = team
            for member in (one for one in self.members if one in before):
                swapped = self.with_one_more(team - {member})
                team = swapped if self.loss(swapped) < self.loss(team) else team
            if team == before:
                break
        return team

    def _blend(self, weights: Floats) -> Floats:
        used = np.flatnonzero(weights)
        if self._data.response.is_log_density:
            return mixture_lpd(self._values[0, used], weights[used, None])[None, None]
        return np.asarray(weights[used] @ self._values[:, used])[:, None]

    def _mixed(self, blend: Floats, theirs: Floats, share: float) -> Floats:
        if self._data.response.is_log_density:
            return np.asarray(np.logaddexp(blend + np.log(1 - share), theirs + np.log(share)))
        return (1 - share) * blend + share * theirs

    def _losses(self, predicted: Floats) -> Floats:
        return self._data.response.loss.pointwise(predicted, self._truth) @ self._weights
