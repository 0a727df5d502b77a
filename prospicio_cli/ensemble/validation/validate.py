"""Runs a study's trials, gathers what they found, and fits the winner on all rows."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from prospicio_cli.ensemble.fitting.ensemble import Ensemble
from prospicio_cli.ensemble.fitting.fit import fit_ensemble
from prospicio_cli.ensemble.fitting.recipe import checked_recipe
from prospicio_cli.ensemble.fitting.results import held_out_of
from prospicio_cli.ensemble.methods.table import method_for
from prospicio_cli.ensemble.model.assessment import RIVALS, Tally
from prospicio_cli.ensemble.model.context import FitContext
from prospicio_cli.ensemble.model.training import Training
from prospicio_cli.ensemble.validation.candidates import Candidate, MethodCandidate
from prospicio_cli.ensemble.validation.findings import Findings, Tried
from prospicio_cli.ensemble.validation.schemes import no_trials
from prospicio_cli.ensemble.validation.scoring import Checker
from prospicio_cli.ensemble.validation.study import Study
from prospicio_cli.settings.combining import CombineOptions
from prospicio_cli.settings.validation import Setting
from prospicio_cli.stats.arrays import Floats, Ints
from prospicio_cli.stats.diagnostics.differences import paired_difference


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
) -> Validated:
    """options: they decide which members the rivals use. others: candidates that are not ours."""
    base, *ours = method_candidates(study.training, [({}, options), *settings], context)
    candidates, journal = [*ours, *others], context.journal
    trials, checker = study.plan.trials, Checker(candidates, base, study.splitter)
    sides = [(trial.label, trial.fitting) for trial in trials]
    with journal.progress("Choosing settings") as advance:
        *chosen, winner = checker.choose([*sides, ("final", lambda: study.plan.final)], advance)
    parts, totals = [], np.zeros(len(candidates))
    with journal.progress("Checking") as advance:
        for check, pick in zip(checker.check(trials), chosen, strict=True):
            totals += check.losses[: len(candidates)].sum(axis=1)
            losses = check.losses[[pick, *range(-len(RIVALS), 0)]]
            parts.append((check.rows, check.weights, losses, check.predictions[pick].copy()))
            advance(1 / len(trials))
    if not any(weights.any() for _, weights, _, _ in parts):
        raise no_trials()
    rows, weights, losses, predictions = (
        np.concatenate(p, axis=-1) for p in zip(*parts, strict=True)
    )
    held_out = held_out_of(Tally.of(losses, weights))
    assert held_out is not None
    clusterings, repeats = _clusterings(study, rows)
    findings = Findings(
        scheme=study.scheme,
        loss_name=study.training.whole.data.response.loss.name,
        n_trials=len(trials),
        rows_checked=int(np.count_nonzero(weights)),
        held_out=held_out,
        differences={
            name: paired_difference(losses[0], theirs, weights, list(clusterings.values()), repeats)
            for name, theirs in zip(RIVALS, losses[1:], strict=True)
            if not np.isnan(theirs).any()
        },
        clusters=" or ".join(clusterings),
        grid=[
            Tried(
                setting=candidate.setting, loss=total / weights.sum(), times_chosen=chosen.count(i)
            )
            for i, (candidate, total) in enumerate(zip(candidates, totals.tolist(), strict=True))
        ],
        chosen=candidates[winner].setting,
    )
    order = np.argsort(rows, kind="stable")
    order = order[~np.isnan(predictions).all(axis=0)[order]]
    return Validated(
        findings=findings,
        winner=candidates[winner],
        ensemble=_final_fit(ours[winner], findings) if winner < len(ours) else None,
        rows=rows[order],
        predictions=predictions[:, order],
    )


def _final_fit(winner: MethodCandidate, findings: Findings) -> Ensemble:
    ensemble = fit_ensemble(winner.recipe, hold_out=False)
    overall = replace(ensemble.record.overall, held_out=findings.held_out)
    return ensemble.with_record(overall=overall, scheme=findings.scheme)


def _clusterings(study: Study, rows: Ints) -> tuple[dict[str, Ints], int]:
    """The sets of rows whose errors may move together, and how often each row is repeated."""
    folds, groups = study.splitter.folds, study.splitter.groups
    if groups is None and not (folds and (folds.ordered or study.scheme == "period")):
        repeats = len(folds.labels) // folds.per_repeat if folds and folds.per_repeat else 1
        return {"row": np.arange(rows.size)}, repeats
    clusterings = {} if groups is None else {"group": groups[rows]}
    if folds and (folds.ordered or study.scheme == "period"):
        clusterings["period"] = folds.of_row[rows]
    return clusterings, 1
