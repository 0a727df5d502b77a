"""One set of weights from start to finish: the fit on all rows, and its held-out check."""

from collections.abc import Iterator
from itertools import chain, groupby, islice

import numpy as np

from prospicio_cli.ensemble.fitting.fitter import Fitter
from prospicio_cli.ensemble.fitting.held_out import Referee, hold_out, weights_used
from prospicio_cli.ensemble.model.assessment import Assessment
from prospicio_cli.ensemble.model.balance import has_balance, totals_of
from prospicio_cli.ensemble.model.held_out import HeldOutRows
from prospicio_cli.ensemble.model.losses import fitted_losses
from prospicio_cli.ensemble.model.method import Fitted, uses_scores
from prospicio_cli.ensemble.model.verdicts import RIVALS, UNLIMITED
from prospicio_cli.errors import InputError, counted, figure
from prospicio_cli.journal import Advance
from prospicio_cli.settings.naming import option
from prospicio_cli.stats.base.twins import nearest_duplicates, twin_sets
from prospicio_cli.stats.diagnostics.weight_history import WeightHistory
from prospicio_cli.stats.folds.folds import Split, make_splits
from prospicio_cli.stats.scores.cells import FittingRows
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
    rivals = RIVALS + (UNLIMITED,) * bool(fitter.recipe.options.max_members)
    held_out, by_time = HeldOutRows.blank(data, rivals) if splits else None, {}
    for known, batch in _batches(fitter, splits):
        fits = known.fit([side for _, side in batch])
        own_losses = known.member_losses([side for _, side in batch])
        for (split, side), fit, own in zip(batch, fits, own_losses, strict=True):
            if split is None:
                fitted, member_loss = fit, own
            elif held_out:
                hold_out(cells, split, Referee(known, side, own), fit.combiner, held_out)
                if cells.folds.ordered:
                    used = weights_used(fit.combiner, data, cells.rows[split.test])
                    by_time[cells.folds.labels[split.test]] = used
            advance(1 / (len(splits) + 1))
    members = [m for m, name in enumerate(data.members) if name in fitted.combiner.weights]
    return fitted, Assessment(
        member_loss=member_loss,
        in_sample=fitted_losses(data, fitted.combiner, whole.admitted),
        held_out=held_out,
        totals=totals_of(fitted.combiner, data, whole.admitted).sum(axis=1)
        if has_balance(data.response, data.truth)
        else None,
        history=WeightHistory.of(by_time, data.members),
        removal_cost=fitted.removal_costs() if fitted.removal_costs else None,
        twins=[
            twins
            for twins in twin_sets(data, whole.admitted, members)
            if len(twins) > 1
            if data.absent is None or (data.absent[:, twins] == data.absent[:, twins[:1]]).all()
        ],
        near_duplicates=nearest_duplicates(data, whole.admitted, np.array(members)),
    )


def _batches(
    fitter: Fitter, splits: list[Split]
) -> Iterator[tuple[Fitter, list[tuple[Split | None, FittingRows]]]]:
    """The whole and then each split's side, together where one fitter serves them."""
    sides = chain([(None, fitter, fitter.cells.whole)], ((s, *fitter.before(s)) for s in splits))
    for known, own in groupby(sides, key=lambda one: one[1]):
        filled = ((split, side) for split, _, side in own if side.admitted.any())
        while batch := list(islice(filled, BATCH)):
            yield known, batch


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
            f"Their {metric.name} runs from {figure(np.nanmin(scores))} to "
            f"{figure(np.nanmax(scores))}.",
            fix="Loosen or remove that option.",
        )
