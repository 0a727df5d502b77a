"""One ensemble from start to finish: the fit on all rows, and its held-out check."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import chain, islice

import numpy as np

from prospicio_cli.ensemble.fitting.fitter import Fitted, Fitter
from prospicio_cli.ensemble.fitting.held_out import (
    CONTENDERS,
    Tally,
    fitted_losses,
    held_out_losses,
    member_losses,
    total,
)
from prospicio_cli.errors import InputError, counted
from prospicio_cli.stats.arrays import Floats
from prospicio_cli.stats.base.twins import nearest_duplicates, twin_sets
from prospicio_cli.stats.folds.folds import Split, make_splits
from prospicio_cli.stats.scores.cells import Cells, Side
from prospicio_cli.stats.solvers.stacking import BATCH


@dataclass(frozen=True, kw_only=True, eq=False)
class Ensemble:
    """Arrays are (n_members,), eligible or not."""

    fitted: Fitted
    rows_used: int
    in_sample: Tally  # The ensemble, then the best constant.
    held_out: Tally  # The CONTENDERS; of no weight if no fold could be held out.
    member_loss: Floats
    removal_cost: Floats | None
    twins: list[list[int]]
    near_duplicates: dict[int, int]


def fit_ensemble(
    fitter: Fitter, advance: Callable[[float], None], *, hold_out: bool = True
) -> Ensemble:
    """`advance` is told each share of the work as it is finished."""
    cells, data, whole = fitter.cells, fitter.data, fitter.cells.whole
    _require_something_to_fit(fitter)
    splits = make_splits(data.folds, gap=fitter.recipe.gap or 0) if data.folds and hold_out else []
    sides = chain([(None, whole)], _fitting_sides(cells, splits))
    tallies = []
    while batch := list(islice(sides, BATCH)):
        fits = fitter.fit([side for _, side in batch])
        own_losses = member_losses(data, [side.admitted for _, side in batch])
        for (split, side), fit, own in zip(batch, fits, own_losses, strict=True):
            if split is None:
                fitted, member_loss = fit, own
            else:
                tallies.append(held_out_losses(cells, split, side, fit.combiner, own))
            advance(1 / (len(splits) + 1))
    eligible = fitted.combiner.eligible
    members = np.flatnonzero(eligible)
    removal_cost = None
    if fitted.stacked and not fitter.recipe.penalty:
        removal_cost = fitter.stacker(eligible).removal_costs(fitted.stacked, whole.admitted)
    return Ensemble(
        fitted=fitted,
        rows_used=int(np.count_nonzero(whole.admitted.any(axis=0))),
        in_sample=fitted_losses(data, fitted.combiner, whole.admitted),
        held_out=total(tallies, len(CONTENDERS)),
        member_loss=member_loss,
        removal_cost=removal_cost,
        twins=[s for s in twin_sets(data, whole.admitted, members.tolist()) if len(s) > 1],
        near_duplicates=nearest_duplicates(data, whole.admitted, members),
    )


def _fitting_sides(cells: Cells, splits: list[Split]) -> Iterator[tuple[Split | None, Side]]:
    for split in splits:
        side = cells.side(split.train)
        if side.admitted.any():
            yield split, side


def _require_something_to_fit(fitter: Fitter) -> None:
    whole = fitter.cells.whole
    if not whole.admitted.any():
        raise InputError(
            "--cells admits no cell that has rows, so there is nothing to fit.",
            fix="Admit more cells, or leave --cells out.",
        )
    scores = fitter.scores(whole)
    if scores is None:
        return
    metric, recipe = fitter.scorer.metric, fitter.recipe
    if recipe.ranks_members and np.isnan(scores).all():
        raise InputError(
            f"The metric {metric.name} is not defined for any member on these rows.",
            fix="Choose another --metric.",
        )
    left = int(fitter.eligible(scores).sum())
    if left < 2:
        limits = [f"--min-score {recipe.min_score:g}"] if recipe.min_score is not None else []
        limits += [f"--scope {recipe.scope}"] if recipe.scope != "all" else []
        raise InputError(
            f"{' with '.join(limits)} leaves {counted(left, 'member')}, and an ensemble needs two. "
            f"Their {metric.name} runs from {np.nanmin(scores):.6g} to {np.nanmax(scores):.6g}.",
            fix="Loosen or remove that option.",
        )
