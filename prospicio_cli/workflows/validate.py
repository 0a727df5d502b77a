"""`prospicio validate`."""

import logging
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from prospicio_cli.ensemble.model.record import Fit
from prospicio_cli.errors import InputError, listed
from prospicio_cli.files.fit_file import check_fit_output, hash_inputs, save_fit
from prospicio_cli.files.tables.atomic import check_outputs
from prospicio_cli.files.tables.writer import output_format, write_table
from prospicio_cli.report.shared.messages import collected_warnings
from prospicio_cli.report.terminal.summary import fit_summary, print_json
from prospicio_cli.report.terminal.validation import validation_summary, validation_text
from prospicio_cli.report.terminal.weights import members_text
from prospicio_cli.runner.members.member import Member
from prospicio_cli.runner.members.models_file import read_models
from prospicio_cli.runner.runner import Runner, StillQueued
from prospicio_cli.settings import Reading, Recipe, Run, Scoring, only_with, refuse_if
from prospicio_cli.settings.oof import Execution, NewData
from prospicio_cli.settings.validation import Validation
from prospicio_cli.stats.base.responses import LPD
from prospicio_cli.workflows.predict import prediction_columns, write_predictions
from prospicio_cli.workflows.resources import use_cpus
from prospicio_cli.workflows.stack import fit_stack
from prospicio_cli.workflows.training import Training, TrainingFiles
from prospicio_cli.workflows.validation.candidates import Candidate, ModelCandidate, RecipeCandidate
from prospicio_cli.workflows.validation.findings import run_trials
from prospicio_cli.workflows.validation.new_rows import read_new_part
from prospicio_cli.workflows.validation.parts import Trial
from prospicio_cli.workflows.validation.studies import Study, study_members, study_predictions

log = logging.getLogger(__name__)


def run_validate(
    reading: Reading,
    recipe: Recipe,
    scoring: Scoring,
    asked: Validation,
    execution: Execution,
    test: NewData,
    run: Run,
) -> None:
    use_cpus(run.jobs)
    only_with("--meta", asked.meta, "--models", execution.models is not None)
    refuse_if(bool(asked.meta and run.out), "A fit cannot hold a --meta model; use --test, not -o.")
    refuse_if(bool(asked.meta and scoring.cells), "A --meta model cannot keep to --cells.")
    unused = asked.meta and not asked.grid and replace(recipe, gap=None) != Recipe()
    refuse_if(bool(unused), "With --meta and no --grid, the combining options have no effect.")
    settings = asked.settings(recipe) if asked.grid or not asked.meta else []
    files = TrainingFiles(reading, scoring)
    hashes = hash_inputs(list(files.sources) if run.out else [])
    source = files.open(test.path) if test.path else None
    members, metas = _members_and_metas(execution, reading, asked)
    check_fit_output(run.out, files.paths())
    check_outputs(
        [run.out, test.out, asked.held_out], [*files.paths(), *filter(None, [execution.models])]
    )
    for path in (test.out, asked.held_out):
        output_format(path)

    def settle(training: Training) -> None:
        for own in (recipe, *(own for _, own in settings)):
            training.metric(own)
        response = training.dataset.data.response
        only_with(
            "--meta",
            asked.meta,
            "a target and point predictions",
            not (response is LPD or response.is_quantile),
        )

    with collected_warnings() as warnings, Runner(execution, run) as runner:
        try:
            runner.check(metas)
            gap = recipe.gap or 0
            if members:
                study = study_members(
                    files, members, metas, runner, asked, source, settle, gap, run.seed
                )
            else:
                only_with("--passthrough", asked.passthrough or None, "members to refit", False)
                study = study_predictions(files, asked, gap, run.seed)
                settle(study.training)
            candidates: list[Candidate] = [
                *(RecipeCandidate(setting, own, study.training, run) for setting, own in settings),
                *(ModelCandidate(member, study.data, runner) for member in metas),
            ]
            result = run_trials(study, candidates, RecipeCandidate({}, recipe, study.training, run))
            winner, fit = result.winner, None
            if isinstance(winner, RecipeCandidate):
                fit = fit_stack(
                    study.training, winner.recipe, run, hashes, warnings, hold_out=False
                )
                overall = replace(fit.overall, held_out=result.findings.held_out)
                fit = replace(fit, overall=overall, scheme=study.scheme)
            if test.path:
                _predict_new(
                    study,
                    winner,
                    fit,
                    replace(reading, paths=(test.path,)),
                    replace(run, out=test.out, json=False),
                )
        except StillQueued as queued:
            log.info("%s", queued)
            if run.json:
                print_json({"queued": queued.tasks, "warnings": warnings})
            return
    outputs = study.training.dataset.data.outputs
    if asked.held_out:
        ids = study.data.table.keys.take(result.rows)
        write_table(asked.held_out, [prediction_columns(ids, outputs, result.predictions)])
    if fit and run.out:
        save_fit(fit, run.out)
    if run.json:
        weights = {"weights": fit_summary(fit)["weights"] if fit else None}
        print_json(validation_summary(result.findings) | weights | {"warnings": warnings})
    else:
        final = f"Final fit:\n{members_text(fit)}\n\n" if fit else ""
        print(final + validation_text(result.findings))


def _members_and_metas(
    execution: Execution, reading: Reading, asked: Validation
) -> tuple[Sequence[Member], Sequence[Member]]:
    """A model named by --meta is no member. If no other is defined, the input is predictions."""
    if execution.models is None:
        return [], []
    defined = {member.name: member for member in read_models(execution.models)}
    if unknown := [name for name in asked.meta if name not in defined]:
        raise InputError(
            f"{execution.models} does not define {listed(unknown)}.", fix="Correct --meta."
        )
    metas = [defined.pop(name) for name in asked.meta]
    picked = read_models(execution.models, reading.use, reading.drop) if defined else []
    return [member for member in picked if member.name in defined], metas


def _predict_new(
    study: Study, winner: Candidate, fit: Fit | None, reading: Reading, run: Run
) -> None:
    new = study.new
    reading = Reading(paths=reading.paths, spelling=reading.spelling)
    if new is None and fit is not None:
        write_predictions(fit, reading, run)
        return
    part = new or read_new_part(study.training.dataset, reading)
    (combined,) = winner.predict([Trial("test", lambda: study.plan.final, lambda: part)])
    whole = study.training.dataset.data
    values = np.full((len(whole.outputs), part.rows.size), np.nan)
    for group in part.groups:
        outputs = slice(group.variables.start * whole.width, group.variables.stop * whole.width)
        values[outputs, group.rows] = combined.get(group.label, np.nan)
    assert part.table is not None
    write_table(run.out, [prediction_columns(part.table.keys, whole.outputs, values)])
