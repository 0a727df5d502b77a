"""The share of members that vote for presence, each from a cut of its own."""

from collections.abc import Sequence
from itertools import product
from typing import Any

import numpy as np

from prospicio_cli.ensemble.model.combiner import Combiner, MemberPredictions, Stored, equal_weights
from prospicio_cli.ensemble.model.method import Fitted, Method, Problem
from prospicio_cli.ensemble.model.record import optional
from prospicio_cli.errors import listed
from prospicio_cli.settings.combining import CombineOptions
from prospicio_cli.settings.naming import option
from prospicio_cli.stats.arrays import Bools, Floats
from prospicio_cli.stats.base.predictions import Predictions
from prospicio_cli.stats.base.responses import Response
from prospicio_cli.stats.parallel import ordered_map, slices
from prospicio_cli.stats.scores.cells import FittingRows
from prospicio_cli.stats.scores.thresholds import (
    MPA_SHARE,
    Ranking,
    RowClasses,
    Sweep,
    has_both_classes,
)

_MEMBERS_AT_ONCE = 10  # They share the work on the rows' weights.


class CommitteeMethod(Method):
    name = "committee"
    options = frozenset({"rule", "mpa_share"})
    learns = "cuts"
    loss_remark = (
        "A committee gives a share of votes, not a probability, and log loss is harsh on a "
        "unanimous vote that is wrong."
    )

    def suits(self, response: Response) -> bool:
        return response.is_binary

    def unmet_needs(self, options: CombineOptions) -> dict[str, str]:
        return {} if options.rule == "mpa" else {"mpa_share": option("rule", "mpa")}

    def fit(self, problem: Problem, sides: Sequence[FittingRows]) -> list[Fitted]:
        rule, share = problem.options.rule or "youden", problem.options.mpa_share or MPA_SHARE
        # Cuts read every entry of a side, whether or not its cell is admitted.
        cuts = _cuts(problem.data, [side.seen for side in sides], rule, share)
        return [_committee(problem, own) for own in cuts]

    def restore(self, stored: Stored) -> Combiner:
        return Committee(stored.thresholds or {})

    def weights_remark(self, response: Response, state: dict[str, Any] | None) -> str:
        return "In a committee, all members count equally."


class Committee(Combiner):
    has_shares = True

    def __init__(self, thresholds: dict[str, dict[str, float | None]]) -> None:
        """thresholds: each member's cut for each response, or None for no vote."""
        super().__init__(equal_weights(thresholds))
        self._thresholds = thresholds

    def combine(self, new: MemberPredictions) -> Floats:
        values = new.of(self.used)
        cuts = np.array([[own.get(new.variable)] for own in self._thresholds.values()], float)
        voting = ~np.isnan(values + cuts)
        with np.errstate(invalid="ignore"):
            return np.asarray((values >= cuts).sum(axis=1) / voting.sum(axis=1))

    def stored(self) -> Stored:
        return Stored(weights=self.weights, thresholds=self._thresholds)


def _committee(problem: Problem, cuts: Floats) -> Fitted:
    """cuts: (n_variables, n_members)"""
    variables, warnings = problem.data.variables, []
    if (cutless := np.isnan(cuts).all(axis=1)).any():
        warnings.append(
            f"No cut can be learned for {listed(np.array(variables)[cutless])}{problem.where}, "
            "whose target has one value. The committee leaves it empty."
        )
    thresholds = {
        member: dict(zip(variables, map(optional, own), strict=True))
        for member, own in zip(problem.members, cuts.T[problem.eligible], strict=True)
    }
    return Fitted(combiner=Committee(thresholds), warnings=tuple(warnings))


def _cuts(data: Predictions, masks: Sequence[Bools], rule: str, share: float) -> Floats:
    """Shape (n_masks, n_variables, n_members); NaN where a mask leaves one class only."""

    def cuts_of(piece: tuple[int, slice]) -> Floats:
        variable, members = piece
        truth, values = data.truth[variable], data.values[variable, members]
        weights = (data.weigh(mask[variable]) for mask in masks)
        sides = {
            i: RowClasses.of(truth, own)
            for i, own in enumerate(weights)
            if has_both_classes(truth, own)
        }
        cuts = np.full((len(masks), len(values)), np.nan)
        for some in slices(len(values), max(200_000 // data.n_rows, 1)):
            ranking = Ranking(values[some])
            for side, rows in sides.items():
                cuts[side, some] = Sweep(ranking, rows).cut(rule, share)
        return cuts

    n_variables, n_members = data.values.shape[:2]
    pieces = product(range(n_variables), slices(n_members, _MEMBERS_AT_ONCE))
    cuts = np.concatenate(list(ordered_map(cuts_of, pieces)), axis=1)
    return cuts.reshape(len(masks), n_variables, n_members)
