"""The few members whose optimal mixture has the lowest loss.

The most promising subsets are fitted, and members of the best are then swapped. It is a search and
no proof, for there are often far too many subsets to try.
"""

import math
from dataclasses import dataclass
from functools import reduce
from itertools import combinations

import numpy as np

from prospicio_cli.stats.arrays import Bools, Floats
from prospicio_cli.stats.base.losses import SmoothLoss
from prospicio_cli.stats.base.mixtures import mixture_lpd
from prospicio_cli.stats.base.predictions import Predictions
from prospicio_cli.stats.solvers.quantile_stacking import stacker_for
from prospicio_cli.stats.solvers.subset_beam import promising_subsets, quadratic_model

_ALL_TRIED, _PROPOSED = 60, 12  # Subsets.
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
        team = search.improved(min([team, *search.proposals(weights, most)], key=search.loss))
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

    def proposals(self, weights: Floats, most: int) -> list[Team]:
        """weights: the best, with no limit."""
        if math.comb(len(self.members), most) <= _ALL_TRIED:
            return list(map(frozenset, combinations(self.members, most)))
        if not isinstance(loss := self._data.response.loss, SmoothLoss):
            return [reduce(lambda team, _: self.with_one_more(team), range(most), Team())]
        rows = self._values[:, self.members], self._truth, self._weights
        with np.errstate(all="ignore"):
            model = np.nan_to_num(
                quadratic_model(loss, *rows, weights[self.members]), posinf=1e30, neginf=0
            )
            teams = promising_subsets(model, most, _PROPOSED)
        return [frozenset(self.members[one] for one in team) for team in teams]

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
