"""One set of weights from start to finish: the fit on all rows, and its held-out check."""

from collections.abc import Iterator
from itertools import chain, islice

import numpy as np

from prospicio_cli.ensemble.fitting.fitter import Fitter
from prospicio_cli.ensemble.fitting.held_out import Referee, hold_out
from prospicio_cli.ensemble.model.assessment import Assessment
from prospicio_cli.ensemble.model.held_out import HeldOutRows
from prospicio_cli.ensemble.model.losses import fitted_losses, member_losses
from prospicio_cli.ensemble.model.method import Fitted, uses_scores
from prospicio_cli.ensemble.model.verdicts import RIVALS, UNLIMITED
from prospicio_cli.errors import InputError, counted
from prospicio_cli.journal import Advance
from prospicio_cli.settings.naming import option
from prospicio_cli.stats.base.twins import nearest_duplicates, twin_sets
from prospicio_cli.stats.folds.folds import Split, make_splits
from prospicio_cli.stats.scores.cells import Cells, FittingRows
from prospicio_cli.stats.solvers.stacking import BATCH


def fit_and_assess(
    fitter: Fitter, advance: Advance, *, by_fold: bool = True
) -> tuple[Fitted, Assessment]:
    cells, data, whole = fitter.cells, fitter.data, fitter.cells.whole
    _require_something_to_fit(fitter)
    if fitter.recipe.method.assesses_itself:
        (fitted,) = fitter.fit([whole])
        assert fitted.assessment is not None
        return fitted, fitted.assessment
    gap = fitter.recipe.options.gap or 0
    splits = make_splits(data.folds, gap=gap) if data.folds and by_fold else []
    sides = chain([(None, whole)], _fitting_sides(cells, splits))
    held_out = (
        HeldOutRows.blank(data, RIVALS + (UNLIMITED,) * bool(fitter.recipe.options.max_members))
        if splits
        else None
    )
    while batch := list(islice(sides, BATCH)):
        fits = fitter.fit([side for _, side in batch])
        own_losses = member_losses(data, [side.admitted for _, side in batch])
        for (split, side), fit, own in zip(batch, fits, own_losses, strict=True):
            if split is None:
                fitted, member_loss = fit, own
            elif held_out:
                referee = Referee(fitter, side, own)
                hold_out(cells, split, referee, fit.combiner, held_out)
            advance(1 / (len(splits) + 1))
    members = [m for m, name in enumerate(data.members) if name in fitted.combiner.weights]
    return fitted, Assessment(
        member_loss=member_loss,
        in_sample=fitted_losses(data, fitted.combiner, whole.admitted),
        held_out=held_out,
        removal_cost=fitted.removal_costs() if fitted.removal_costs else None,
        twins=[twins for twins in twin_sets(data, whole.admitted, members) if len(twins) > 1],
        near_duplicates=nearest_duplicates(data, whole.admitted, np.array(members)),
    )


def _fitting_sides(cells: Cells, splits: list[Split]) -> Iterator[tuple[Split | None, FittingRows]]:
    for split in splits:
        side = cells.side(split.train)
        if side.admitted.any():
            yield split, side


def _require_something_to_fit(fitter: Fitter) -> None:
    whole = fitter.cells.whole
    if not whole.admitted.any():
        raise InputError(
            f"{option('cells')} admits no cell that has rows, so there is nothing to fit.",
            fix=f"Admit more cells, or leave {option('cells')} out.",
        )
    scores = fitter.scores(whole)
    if scores is None:
        return
    metric, options = fitter.recipe.metric, fitter.recipe.options
    if uses_scores(fitter.recipe.method, options) and np.isnan(scores).all():
        raise InputError(
            f"The metric {metric.name} is not defined for any member on these rows.",
            fix=f"Choose another {option('metric')}.",
        )
    left = int(fitter.eligible(scores).sum())
    if left < 2:
        limits = [option("min_score", options.min_score)] if options.min_score is not None else []
        limits += [option("scope", options.scope)] if options.scope != "all" else []
        raise InputError(
            f"{' with '.join(limits)} leaves {counted(left, 'member')}, and an ensemble needs two. "
            f"Their {metric.name} runs from {np.nanmin(scores):.6g} to {np.nanmax(scores):.6g}.",
            fix="Loosen or remove that option.",
        )
