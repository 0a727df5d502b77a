"""Fits an ensemble: one combiner for each subset, with the record of how well they do."""

from dataclasses import replace

import numpy as np

from prospicio_cli.ensemble.fitting.assessing import fit_and_assess
from prospicio_cli.ensemble.fitting.checking import HeldOutCheck, check_held_out
from prospicio_cli.ensemble.fitting.ensemble import Ensemble
from prospicio_cli.ensemble.fitting.familiarity import remember_members
from prospicio_cli.ensemble.fitting.fitter import Fitter
from prospicio_cli.ensemble.fitting.recipe import Recipe
from prospicio_cli.ensemble.fitting.results import (
    SubsetFit,
    pooled_result,
    stored_result,
    with_comparison,
)
from prospicio_cli.ensemble.model.assessment import Assessment
from prospicio_cli.ensemble.model.held_out import HeldOutRows
from prospicio_cli.ensemble.model.kept_errors import keep_errors
from prospicio_cli.ensemble.model.method import Fitted
from prospicio_cli.ensemble.model.record import FitRecord, Result
from prospicio_cli.ensemble.model.training import Subset
from prospicio_cli.errors import InputError, figure, listed
from prospicio_cli.journal import Advance, Journal
from prospicio_cli.settings.naming import option
from prospicio_cli.stats.arrays import Bools
from prospicio_cli.stats.base.sketch import RowSketch
from prospicio_cli.stats.comparison.entries import ScoredEntries
from prospicio_cli.stats.diagnostics.weight_history import WeightHistory
from prospicio_cli.stats.scores.cells import Cells
from prospicio_cli.version import __version__


def fit_ensemble(
    recipe: Recipe, validated: HeldOutCheck | None = None, *, will_predict: bool = True
) -> Ensemble:
    """validated: what a validation found. Without it, each fold is held out in turn.
    will_predict: if not, no errors are kept for intervals and cuts.
    """
    training, journal = recipe.training, recipe.context.journal
    whole, data = training.whole, training.whole.data
    fits, used, held_out = _fit_subsets(recipe, by_fold=validated is None)
    rows_used, grouped = int(np.count_nonzero(used)), whole.layout.by is not None
    journal.note(f"{rows_used:,} of {data.n_rows:,} rows used.")
    check = validated or (check_held_out(held_out, whole, recipe) if held_out else None)
    found = {} if check is None else check.groups if grouped else {"": check.overall}
    results = {label: with_comparison(fit.result, found.get(label)) for label, fit in fits.items()}
    for label, own in check.parts() if check and will_predict else ():
        if label in fits:
            errors = keep_errors(own, fits[label].combiner.weights, recipe.options.mpa_share)
            results[label] = replace(results[label], errors=errors)
    for label, weights in check.by_time.items() if check else ():
        history = WeightHistory.of(weights, data.members)
        results[label] = replace(results[label], history=history)
    for label, fit in fits.items():
        _warn_of_constant(results[label], fit, f" in group {label!r}" * grouped, journal)
    pooled = pooled_result(list(fits.values()), data.members, rows_used) if grouped else results[""]
    overall = with_comparison(pooled, check.overall if check else None)
    scored = any(m.score is not None for fit in fits.values() for m in fit.result.members)
    heaviest = sorted((-abs(m.weight), m.name) for m in overall.members if m.weight)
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
        overall=overall,
        groups=results if grouped else {},
        warnings=journal.warnings,
        hierarchy=None if grouped else fits[""].combiner.stored().hierarchy,
        seen=remember_members(whole, {m for fit in fits.values() for m in fit.combiner.weights}),
        class_words=whole.class_words(),
        fitted_rows=RowSketch.of(data, used, [name for _, name in heaviest]),
    )
    return Ensemble(record, {label: fit.combiner for label, fit in fits.items()})


def _fit_subsets(
    recipe: Recipe, *, by_fold: bool
) -> tuple[dict[str, SubsetFit], Bools, ScoredEntries | None]:
    """The fits by label, the rows that they used, and any entries that were held out."""
    training, journal, data = recipe.training, recipe.context.journal, recipe.training.whole.data
    fits: dict[str, SubsetFit] = {}
    used, members, held_out = np.zeros(data.n_rows, dtype=bool), set[str](), None
    with journal.progress("Fitting") as advance:
        for subset in training.subsets():
            cells = training.cells(subset)
            if subset.where and not cells.whole.admitted.any():
                journal.warn(
                    f"{option('cells')} admits nothing{subset.where}, so it gets no weights."
                )
                continue
            of_subset = _scaled(advance, subset.data.truth.size / data.truth.size)
            fit, own = _fit_subset(recipe, subset, cells, of_subset, by_fold)
            fits[subset.label or ""] = fit
            used[subset.rows] |= cells.whole.admitted.any(axis=0)
            members.update(subset.data.members)
            if own and own.counted.shape == data.truth.shape:
                held_out = own
            elif own:
                held_out = held_out or HeldOutRows.blank(data)
                held_out.include(own, subset.variables, subset.rows)
    if not fits:
        raise InputError(
            f"No group of {option('by')} has rows to fit on.",
            fix=f"Check {option('by')} and {option('cells')}.",
        )
    if held_out is None or not held_out.counted.any():
        return fits, used, None
    return fits, used, held_out.entries(data, members)


def _scaled(advance: Advance, share: float) -> Advance:
    return lambda done: advance(done * share)


def _fit_subset(
    recipe: Recipe, subset: Subset, cells: Cells, advance: Advance, by_fold: bool
) -> tuple[SubsetFit, HeldOutRows | None]:
    fitter = Fitter(recipe, subset, cells)
    try:
        fitted, assessment = fit_and_assess(fitter, advance, by_fold=by_fold)
    except InputError as error:
        error.message = error.message.removesuffix(".") + subset.where + "."
        raise
    _report_oddities(subset, fitted, assessment, recipe.context.journal)
    result = stored_result(fitter, fitted, assessment)
    return SubsetFit(
        result, fitted.combiner, assessment.in_sample, assessment.totals
    ), assessment.held_out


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


def _warn_of_constant(result: Result, fit: SubsetFit, where: str, journal: Journal) -> None:
    (loss, constant), rows = fit.in_sample.means, "fitted"
    if held_out := result.held_out:
        loss, constant, rows = held_out.ensemble, held_out.constant, "held-out"
    if constant is not None and constant < loss * (1 - 1e-9):
        journal.warn(
            f"A constant does better than this ensemble on the {rows} rows{where}: "
            f"{figure(constant)} against {figure(loss)}."
        )
