"""A fitted combiner as the result that a fit stores, and back."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from prospicio_cli.ensemble.fitting.fitter import Fitter
from prospicio_cli.ensemble.model.assessment import Assessment, Tally, total
from prospicio_cli.ensemble.model.combiner import Combiner, Stored
from prospicio_cli.ensemble.model.comparison import Comparison
from prospicio_cli.ensemble.model.method import Fitted
from prospicio_cli.ensemble.model.record import FitRecord, HeldOut, MemberFit, Result, optional
from prospicio_cli.stats.arrays import Floats
from prospicio_cli.stats.draws.mcmc import quantile_grid


@dataclass(frozen=True, eq=False)
class SubsetFit:
    result: Result
    combiner: Combiner
    in_sample: Tally
    totals: Floats | None


def stored_result(fitter: Fitter, fitted: Fitted, assessment: Assessment) -> Result:
    names, whole, stored = fitter.data.members, fitter.cells.whole, fitted.combiner.stored()
    loss, unknown = assessment.in_sample.means[0], np.full(len(names), np.nan)
    without = unknown if assessment.removal_cost is None else loss + assessment.removal_cost
    scores = unknown if (found := fitter.scores(whole)) is None else found
    alike = {one: names[other] for one, other in assessment.near_duplicates.items()}
    grid = () if fitted.draws is None else map(tuple, quantile_grid(fitted.draws).tolist())
    quantiles = dict(zip(stored.weights, grid, strict=False))
    position = {name: member for member, name in enumerate(names)}
    members = tuple(
        MemberFit(
            name=name,
            weight=float(weight),
            loss=float(assessment.member_loss[position[name]]),
            loss_without=optional(without[position[name]]),
            score=optional(scores[position[name]]),
            near_duplicate=alike.get(position[name]),
            quantiles=quantiles.get(name),
            thresholds=stored.thresholds[name] if stored.thresholds else None,
        )
        for name, weight in stored.weights.items()
    )
    return Result(
        rows_used=int(np.count_nonzero(whole.admitted.any(axis=0))),
        loss=optional(loss),
        optimality_gap=fitted.gap,
        held_out=None,
        members=members,
        intercept=stored.intercept,
        state=stored.state,
        history=assessment.history,
        balance=_ratio(assessment.totals),
        balance_factors=stored.balance_factors,
        had_gaps=fitter.data.absent is not None,
    )


def stored_combiner(record: FitRecord, result: Result) -> Stored:
    thresholds = {m.name: m.thresholds for m in result.members if m.thresholds is not None}
    return Stored(
        weights={member.name: member.weight for member in result.members},
        state=result.state,
        intercept=result.intercept,
        thresholds=thresholds or None,
        hierarchy=record.hierarchy,
    )


def pooled_result(groups: Sequence[SubsetFit], order: Sequence[str], rows_used: int) -> Result:
    """Losses over all groups' rows, and each member's average weight."""
    sizes = np.array([group.in_sample.weight for group in groups])
    sizes = sizes / sizes.sum() if sizes.any() else np.full(sizes.size, 1 / sizes.size)
    appearances: dict[str, list[tuple[float, float, float]]] = {}
    for group, size in zip(groups, sizes.tolist(), strict=True):
        for member in group.result.members:
            appearances.setdefault(member.name, []).append((size, member.weight, member.loss))
    members = []
    for name in filter(appearances.__contains__, order):
        size, weight, loss = np.array(appearances[name]).T
        mean_loss = size[size > 0] @ loss[size > 0] / size.sum() if size.any() else loss.mean()
        members.append(MemberFit(name=name, weight=float(size @ weight), loss=float(mean_loss)))
    totals = [group.totals for group in groups if group.totals is not None]
    gaps = [group.result.optimality_gap for group in groups]
    return Result(
        rows_used=rows_used,
        loss=optional(total((group.in_sample for group in groups), 2).means[0]),
        optimality_gap=max((gap for gap in gaps if gap is not None), default=None),
        held_out=None,
        members=tuple(members),
        balance=_ratio(np.sum(totals, axis=0) if totals else None),
    )


def _ratio(totals: Floats | None) -> float | None:
    return float(totals[0] / totals[1]) if totals is not None and totals[1] else None


def with_comparison(result: Result, found: Comparison | None) -> Result:
    return replace(result, held_out=HeldOut.of(found), comparison=found)
