"""Runs a study's trials, gathers what they found, and fits the winner on all rows."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from prospicio_cli.ensemble.fitting.checking import check_held_out
from prospicio_cli.ensemble.fitting.decisions import require_errors
from prospicio_cli.ensemble.fitting.ensemble import Ensemble
from prospicio_cli.ensemble.fitting.fit import fit_ensemble
from prospicio_cli.ensemble.fitting.recipe import checked_recipe
from prospicio_cli.ensemble.methods.table import method_for
from prospicio_cli.ensemble.model.context import FitContext
from prospicio_cli.ensemble.model.held_out import HeldOutRows
from prospicio_cli.ensemble.model.training import Training
from prospicio_cli.ensemble.validation.candidates import Candidate, MethodCandidate
from prospicio_cli.ensemble.validation.coverage import USUAL_LEVEL, held_out_coverage
from prospicio_cli.ensemble.validation.findings import Findings, Tried
from prospicio_cli.ensemble.validation.schemes import no_trials
from prospicio_cli.ensemble.validation.scoring import Checker
from prospicio_cli.ensemble.validation.study import Study
from prospicio_cli.settings.combining import CombineOptions
from prospicio_cli.settings.naming import option
from prospicio_cli.settings.validation import Setting
from prospicio_cli.stats.arrays import Floats, Ints


@dataclass(frozen=True, kw_only=True, eq=False)
class Validated:
    findings: Findings
    winner: Candidate
    ensemble: Ensemble | None  # The winner on all rows, if it is one of our methods.
    rows: Ints  # Those that were held out, in order.
    predictions: Floats  # (n_outputs, n_rows): the ensemble's, held out.


def method_candidates(
    training: Training, settings: Sequence[tuple[Setting, CombineOptions]], context: FitContext
) -> list[MethodCandidate]:
    """Refuses those that do not suit the data."""
    return [
        MethodCandidate(setting, checked_recipe(training, method_for(options), options, context))
        for setting, options in settings
    ]


def validate_ensemble(
    study: Study,
    options: CombineOptions,
    settings: Sequence[tuple[Setting, CombineOptions]],
    context: FitContext,
    others: Sequence[Candidate] = (),
    interval: float | None = None,
) -> Validated:
    """options: they decide which members the rivals use. others: candidates that are not ours."""
    base, *ours = method_candidates(study.training, [({}, options), *settings], context)
    candidates, journal = [*ours, *others], context.journal
    trials, checker = study.plan.trials, Checker(candidates, base, study.splitter)
    sides = [(trial.label, trial.fitting) for trial in trials]
    with journal.progress("Choosing settings") as advance:
        *chosen, winner = checker.choose([*sides, ("final", lambda: study.plan.final)], advance)
    whole, totals = study.checked.data, np.zeros(len(candidates))
    held_out, variables = HeldOutRows.blank(whole), slice(0, len(whole.variables))
    by_time = defaultdict[str, dict[str, dict[str, float]]](dict)
    with journal.progress("Checking") as advance:
        for asked, trial, pick in zip(trials, checker.check(trials), chosen, strict=True):
            for label, answer in trial.answers[pick].items():
                if asked.turn and answer.weights and whole.folds and whole.folds.ordered:
                    by_time[label or ""][whole.folds.labels[asked.turn[1].test]] = answer.weights
            totals += trial.totals
            at = np.searchsorted(study.checked_rows, trial.rows)
            held_out.include(trial.candidates[pick], variables, at)
            advance(1 / len(trials))
    if not held_out.counted.any():
        raise no_trials()
    members = {member for subset in study.plan.final.subsets for member in subset.data.members}
    folds = study.splitter.folds if study.scheme == "period" else None
    entries = held_out.entries(whole, members, folds.of_row[study.checked_rows] if folds else None)
    check = replace(check_held_out(entries, study.checked, base.recipe), by_time=by_time)
    losses = (totals / entries.weights.sum()).tolist()
    findings = Findings(
        scheme=study.scheme,
        loss_name=whole.response.loss.name,
        n_trials=len(trials),
        overall=check.overall,
        groups=check.groups,
        grid=[
            Tried(setting=candidate.setting, loss=loss, times_chosen=chosen.count(i))
            for i, (candidate, loss) in enumerate(zip(candidates, losses, strict=True))
        ],
        chosen=candidates[winner].setting,
    )
    ensemble = None
    if winner < len(ours):
        ensemble = fit_ensemble(ours[winner].recipe, check)
        if interval is not None:
            require_errors(ensemble.record, option("interval"), interval)
        coverage = held_out_coverage(
            ensemble.record, check.parts(), interval or USUAL_LEVEL, context.seed
        )
        if coverage is None and interval is not None:
            journal.warn("The held-out folds are too few or too small to check the coverage on.")
        findings = replace(findings, coverage=coverage)
        ensemble = ensemble.with_record(scheme=study.scheme, warnings=journal.warnings)
    predicted = np.flatnonzero(~np.isnan(held_out.blend).all(axis=0))
    return Validated(
        findings=findings,
        winner=candidates[winner],
        ensemble=ensemble,
        rows=study.checked_rows[predicted],
        predictions=held_out.blend[:, predicted],
    )
