"""Turns fitted ensembles into the results that a fit stores, and warns of what is odd in them."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from prospicio_cli.ensemble.fitting.fit import Ensemble
from prospicio_cli.ensemble.fitting.held_out import CONTENDERS, Tally, total
from prospicio_cli.ensemble.model.record import HeldOut, MemberFit, Result
from prospicio_cli.errors import listed
from prospicio_cli.stats.arrays import Floats
from prospicio_cli.stats.base.predictions import Predictions
from prospicio_cli.stats.draws.mcmc import quantile_grid
from prospicio_cli.stats.scores.metrics import Metric

log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class GroupResult:
    result: Result
    in_sample: Tally
    held_out: Tally


def optional(value: float) -> float | None:
    return None if np.isnan(value) else float(value)


def held_out_of(tally: Tally) -> HeldOut | None:
    ensemble, mean, best_member, constant = tally.means.tolist()
    if not tally.weight:
        return None
    return HeldOut(
        ensemble=ensemble, mean=mean, best_member=best_member, constant=optional(constant)
    )


def group_result(data: Predictions, ensemble: Ensemble) -> GroupResult:
    fitted, loss = ensemble.fitted, ensemble.in_sample.means[0]
    combiner, unknown = fitted.combiner, np.full(len(data.members), np.nan)
    without = unknown if ensemble.removal_cost is None else loss + ensemble.removal_cost
    scores = unknown if fitted.scores is None else fitted.scores

    def thresholds(cuts: Floats) -> dict[str, float | None]:
        return dict(zip(data.variables, map(optional, cuts), strict=True))

    quantiles = None if fitted.draws is None else quantile_grid(fitted.draws)
    alike = {one: data.members[other] for one, other in ensemble.near_duplicates.items()}
    members = tuple(
        MemberFit(
            name=data.members[member],
            weight=float(combiner.weights[member]),
            loss=float(ensemble.member_loss[member]),
            loss_without=optional(without[member]),
            score=optional(scores[member]),
            near_duplicate=alike.get(member),
            quantiles=None if quantiles is None else tuple(quantiles[member].tolist()),
            thresholds=None if combiner.cuts is None else thresholds(combiner.cuts[:, member]),
        )
        for member in np.flatnonzero(combiner.eligible).tolist()
    )
    result = Result(
        rows_used=ensemble.rows_used,
        loss=optional(loss),
        optimality_gap=fitted.gap,
        held_out=held_out_of(ensemble.held_out),
        members=members,
        intercept=combiner.intercept,
    )
    return GroupResult(result, ensemble.in_sample, ensemble.held_out)


def pooled_result(groups: Sequence[GroupResult], rows_used: int) -> Result:
    """Losses over all groups' rows, and each member's average weight."""
    sizes = np.array([group.in_sample.weight for group in groups])
    sizes = sizes / sizes.sum() if sizes.any() else np.full(sizes.size, 1 / sizes.size)
    appearances: dict[str, list[tuple[float, float, float]]] = {}
    for group, size in zip(groups, sizes.tolist(), strict=True):
        for member in group.result.members:
            appearances.setdefault(member.name, []).append((size, member.weight, member.loss))
    members = []
    for name, rows in appearances.items():
        size, weight, loss = np.array(rows).T
        mean_loss = size[size > 0] @ loss[size > 0] / size.sum() if size.any() else loss.mean()
        members.append(MemberFit(name=name, weight=float(size @ weight), loss=float(mean_loss)))
    gaps = [group.result.optimality_gap for group in groups]
    return Result(
        rows_used=rows_used,
        loss=optional(total((group.in_sample for group in groups), 2).means[0]),
        optimality_gap=max((gap for gap in gaps if gap is not None), default=None),
        held_out=held_out_of(total((group.held_out for group in groups), len(CONTENDERS))),
        members=tuple(members),
    )


def warn_of_oddities(data: Predictions, ensemble: Ensemble, metric: Metric, where: str) -> None:
    """where: names the group of `--by`, if there is one."""
    fitted, names = ensemble.fitted, np.array(data.members)
    for twins in ensemble.twins:
        log.warning("%s are identical%s.", listed(names[twins]), where)
    if not fitted.combiner.eligible.all():
        log.info("Not eligible%s: %s.", where, listed(names[~fitted.combiner.eligible]))
    if not fitted.earned:
        plain = f" Use --metric {metric.name[4:]} to weigh by 1 / error." if metric.sign < 0 else ""
        log.warning(
            "No member has a positive %s%s, so the weights are equal.%s", metric.name, where, plain
        )
    cuts = fitted.combiner.cuts
    if cuts is not None and (cutless := np.isnan(cuts).all(axis=1)).any():
        log.warning(
            "No cut can be learned for %s%s, whose target has one value. The committee leaves "
            "it empty.",
            listed(np.array(data.variables)[cutless]),
            where,
        )
    tally, rows = ensemble.held_out, "held-out"
    if not tally.weight:
        tally, rows = ensemble.in_sample, "fitted"
    loss, constant = tally.means[[0, -1]]
    if constant < loss * (1 - 1e-9):
        log.warning(
            "A constant does better than this ensemble on the %s rows%s: %.6g against %.6g.",
            rows,
            where,
            constant,
            loss,
        )
