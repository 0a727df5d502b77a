"""Runs a study's trials, and gathers what they found."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from prospicio_cli.ensemble.fitting.held_out import CONTENDERS
from prospicio_cli.ensemble.fitting.results import optional
from prospicio_cli.ensemble.model.record import HeldOut
from prospicio_cli.report.shared.messages import progress
from prospicio_cli.report.terminal.validation import Findings, Tried
from prospicio_cli.stats.arrays import Floats, Ints
from prospicio_cli.stats.diagnostics.differences import paired_difference
from prospicio_cli.workflows.validation.candidates import Candidate, RecipeCandidate
from prospicio_cli.workflows.validation.checking import N_BASELINES, Checker
from prospicio_cli.workflows.validation.schemes import no_trials
from prospicio_cli.workflows.validation.studies import Study


@dataclass(frozen=True, kw_only=True, eq=False)
class Validated:
    findings: Findings
    winner: Candidate
    rows: Ints  # Those that were held out, in order.
    predictions: Floats  # (n_outputs, n_rows): the ensemble's, held out.


def run_trials(study: Study, candidates: Sequence[Candidate], base: RecipeCandidate) -> Validated:
    trials, checker = study.plan.trials, Checker(candidates, base, study.divider)
    sides = [(trial.label, trial.fitting) for trial in trials]
    with progress("Choosing settings") as advance:
        *chosen, winner = checker.choose([*sides, ("final", lambda: study.plan.final)], advance)
    parts, totals = [], np.zeros(len(candidates))
    with progress("Checking") as advance:
        for check, pick in zip(checker.check(trials), chosen, strict=True):
            totals += check.losses[: len(candidates)].sum(axis=1)
            losses = check.losses[[pick, *range(-N_BASELINES, 0)]]
            parts.append((check.rows, check.weights, losses, check.predictions[pick].copy()))
            advance(1 / len(trials))
    if not any(weights.any() for _, weights, _, _ in parts):
        raise no_trials()
    rows, weights, losses, predictions = (
        np.concatenate(p, axis=-1) for p in zip(*parts, strict=True)
    )
    means = losses.sum(axis=1) / weights.sum()
    clusterings, repeats = _clusterings(study, rows)
    findings = Findings(
        scheme=study.scheme,
        loss_name=study.training.dataset.data.response.loss.name,
        n_trials=len(trials),
        rows_checked=int(np.count_nonzero(weights)),
        held_out=HeldOut(
            ensemble=float(means[0]),
            mean=float(means[1]),
            best_member=float(means[2]),
            constant=optional(means[3]),
        ),
        differences={
            name: paired_difference(losses[0], theirs, weights, list(clusterings.values()), repeats)
            for name, theirs in zip(CONTENDERS[1:], losses[1:], strict=True)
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
        rows=rows[order],
        predictions=predictions[:, order],
    )


def _clusterings(study: Study, rows: Ints) -> tuple[dict[str, Ints], int]:
    """The sets of rows whose errors may move together, and how often each row is repeated."""
    folds, groups = study.divider.folds, study.divider.groups
    if groups is None and not (folds and (folds.ordered or study.scheme == "period")):
        repeats = len(folds.labels) // folds.per_repeat if folds and folds.per_repeat else 1
        return {"row": np.arange(rows.size)}, repeats
    clusterings = {} if groups is None else {"group": groups[rows]}
    if folds and (folds.ordered or study.scheme == "period"):
        clusterings["period"] = folds.of_row[rows]
    return clusterings, 1
