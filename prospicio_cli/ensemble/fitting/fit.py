"""Fits an ensemble: one combiner for each subset, with the record of how well they do."""

import numpy as np

from prospicio_cli.ensemble.fitting.assessing import fit_and_assess
from prospicio_cli.ensemble.fitting.ensemble import Ensemble
from prospicio_cli.ensemble.fitting.familiarity import remember_members
from prospicio_cli.ensemble.fitting.fitter import Fitter
from prospicio_cli.ensemble.fitting.recipe import Recipe
from prospicio_cli.ensemble.fitting.results import SubsetFit, pooled_result, stored_result
from prospicio_cli.ensemble.model.assessment import Assessment
from prospicio_cli.ensemble.model.method import Fitted
from prospicio_cli.ensemble.model.record import FitRecord
from prospicio_cli.ensemble.model.training import Subset
from prospicio_cli.errors import InputError, listed
from prospicio_cli.journal import Advance, Journal
from prospicio_cli.settings.naming import option
from prospicio_cli.stats.scores.cells import Cells
from prospicio_cli.version import __version__


def fit_ensemble(recipe: Recipe, *, hold_out: bool = True) -> Ensemble:
    """hold_out: also score it on each fold, fitted without that fold."""
    training, journal = recipe.training, recipe.context.journal
    whole, data = training.whole, training.whole.data
    fits: dict[str, SubsetFit] = {}
    used = np.zeros(data.n_rows, dtype=bool)
    with journal.progress("Fitting") as advance:
        for subset in training.subsets():
            cells = training.cells(subset)
            if subset.where and not cells.whole.admitted.any():
                journal.warn(
                    f"{option('cells')} admits nothing{subset.where}, so it gets no weights."
                )
                continue
            of_subset = _scaled(advance, subset.data.truth.size / data.truth.size)
            fits[subset.label or ""] = _fit_subset(recipe, subset, cells, of_subset, hold_out)
            used[subset.rows] |= cells.whole.admitted.any(axis=0)
    if not fits:
        raise InputError(
            f"No group of {option('by')} has rows to fit on.",
            fix=f"Check {option('by')} and {option('cells')}.",
        )
    rows_used, grouped = int(np.count_nonzero(used)), whole.layout.by is not None
    journal.note(f"{rows_used:,} of {data.n_rows:,} rows used.")
    scored = any(m.score is not None for fit in fits.values() for m in fit.result.members)
    record = FitRecord(
        prospicio_version=__version__,
        options=recipe.options,
        response=data.response.name,
        variables=data.variables,
        classes=whole.classes,
        metric=recipe.metric.name if scored else None,
        layout=whole.layout,
        reading=training.reading,
        inputs=(),
        by_variable=whole.by_variable,
        overall=pooled_result(list(fits.values()), data.members, rows_used)
        if grouped
        else fits[""].result,
        groups={label: fit.result for label, fit in fits.items() if grouped},
        warnings=journal.warnings,
        hierarchy=None if grouped else fits[""].combiner.stored().hierarchy,
        seen=remember_members(whole, {m for fit in fits.values() for m in fit.combiner.weights}),
    )
    return Ensemble(record, {label: fit.combiner for label, fit in fits.items()})


def _scaled(advance: Advance, share: float) -> Advance:
    return lambda done: advance(done * share)


def _fit_subset(
    recipe: Recipe, subset: Subset, cells: Cells, advance: Advance, hold_out: bool
) -> SubsetFit:
    fitter = Fitter(recipe, subset, cells)
    try:
        fitted, assessment = fit_and_assess(fitter, advance, hold_out=hold_out)
    except InputError as error:
        error.message = error.message.removesuffix(".") + subset.where + "."
        raise
    _report_oddities(subset, fitted, assessment, recipe.context.journal)
    return SubsetFit(stored_result(fitter, fitted, assessment), fitted.combiner, assessment)


def _report_oddities(
    subset: Subset, fitted: Fitted, assessment: Assessment, journal: Journal
) -> None:
    members, where = subset.data.members, subset.where
    for twins in assessment.twins:
        journal.warn(f"{listed(members[one] for one in twins)} are identical{where}.")
    if left_out := [name for name in members if name not in fitted.combiner.weights]:
        journal.note(f"Not eligible{where}: {listed(left_out)}.")
    for warning in fitted.warnings:
        journal.warn(warning)
    tally, rows = assessment.held_out, "held-out"
    if not tally.weight:
        tally, rows = assessment.in_sample, "fitted"
    loss, constant = tally.means[[0, -1]]
    if constant < loss * (1 - 1e-9):
        journal.warn(
            f"A constant does better than this ensemble on the {rows} rows{where}: "
            f"{constant:.6g} against {loss:.6g}."
        )
