"""`prospicio validate`."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from prospicio_cli.ensemble.fitting.outputs import Blend
from prospicio_cli.ensemble.model.context import FitContext
from prospicio_cli.ensemble.model.training import Training
from prospicio_cli.ensemble.validation.grid import grid_settings
from prospicio_cli.ensemble.validation.samples import Trial
from prospicio_cli.ensemble.validation.study import Study, study_predictions
from prospicio_cli.ensemble.validation.validate import (
    Validated,
    method_candidates,
    validate_ensemble,
)
from prospicio_cli.errors import InputError, listed
from prospicio_cli.files.fit_file import check_fit_output, hash_inputs, save_fit
from prospicio_cli.files.joins.ids import id_order
from prospicio_cli.files.joins.rows import written_ids
from prospicio_cli.files.predictions.training import TrainingInputs, read_training
from prospicio_cli.files.raw_data.new_data import by_file
from prospicio_cli.files.roles.inputs import Inputs
from prospicio_cli.files.tables.atomic import check_outputs, together
from prospicio_cli.files.tables.writer import output_format, write_table
from prospicio_cli.report.terminal.summary import fit_summary, print_json
from prospicio_cli.report.terminal.validation import validation_summary, validation_text
from prospicio_cli.report.terminal.weights import members_text
from prospicio_cli.runner.members.member import Member
from prospicio_cli.runner.members.models_file import read_models
from prospicio_cli.runner.runner import Runner, StillQueued
from prospicio_cli.settings.checks import only_with, refuse_if
from prospicio_cli.settings.combining import CombineOptions
from prospicio_cli.settings.oof import Execution, NewData
from prospicio_cli.settings.reading import InputOptions, Scoring, Spelling
from prospicio_cli.settings.run import Run
from prospicio_cli.settings.validation import ValidationOptions
from prospicio_cli.stats.arrays import Floats
from prospicio_cli.workflows.predict import prediction_columns, write_predictions
from prospicio_cli.workflows.validate.meta_models import (
    ModelCandidate,
    NewSample,
    read_new_sample,
    without_features,
)
from prospicio_cli.workflows.validate.refitting import Prepared, study_members


def run_validate(
    reading: InputOptions,
    options: CombineOptions,
    scoring: Scoring,
    asked: ValidationOptions,
    execution: Execution,
    test: NewData,
    run: Run,
    *,
    held_out: Path | None,
) -> None:
    only_with("--meta", asked.meta, "--models", execution.models is not None)
    refuse_if(bool(asked.meta and run.out), "A fit cannot hold a --meta model; use --test, not -o.")
    refuse_if(bool(asked.meta and scoring.cells), "A --meta model cannot keep to --cells.")
    refuse_if(bool(asked.meta and asked.interval), "A --meta model has no --interval.")
    only_metas = bool(asked.meta and not asked.grid)
    unused = only_metas and replace(options, gap=None, metric=None) != CombineOptions()
    refuse_if(unused, "With --meta and no --grid, the combining options have no effect.")
    files, journal = TrainingInputs(reading, scoring, run.journal), run.journal
    options = replace(options, gap=files.gap(options.gap))
    settings = [] if only_metas else grid_settings(asked.grid, options)
    hashes = hash_inputs(list(files.sources) if run.out else [])
    sources = list(map(files.open, test.paths))
    members, metas = _members_and_metas(execution, reading, asked)
    run.require_file_for_fit()
    check_fit_output(run.out, files.paths())
    check_outputs(
        [run.out, *test.outs, held_out], [*files.paths(), *filter(None, [execution.models])]
    )
    for path in (*test.outs, held_out):
        output_format(path)

    def settle(training: Training) -> None:
        method_candidates(training, [({}, options), *settings], context)
        response = training.whole.data.response
        has_points = not (response.is_log_density or response.is_quantile)
        only_with("--meta", asked.meta, "a target and point predictions", has_points)

    with (
        FitContext(run.seed, journal) as context,
        Runner(execution, run) as runner,
        together([run.out, *test.outs, held_out]),
    ):
        try:
            runner.check(metas)
            gap = options.gap or 0
            if members:
                prepared = study_members(
                    files, members, metas, runner, asked, sources, settle, gap, run.seed
                )
            else:
                only_with("--passthrough", asked.passthrough or None, "members to refit", False)
                prepared = _study_files(files, asked, gap, context)
                settle(prepared.study.training)
            models = [ModelCandidate(member, prepared.data, runner) for member in metas]
            result = validate_ensemble(
                prepared.study, options, settings, context, models, asked.interval
            )
            _predict_new(prepared, result, test, reading.spelling, replace(run, json=False))
        except StillQueued as queued:
            journal.note(str(queued))
            if run.json:
                print_json({"queued": queued.tasks, "warnings": journal.warnings})
            return
        if held_out:
            ids = prepared.data.table.keys.take(result.rows)
            outputs = prepared.study.training.whole.data.outputs
            write_table(held_out, [prediction_columns(ids, outputs, result.predictions)])
        if result.ensemble and run.out:
            save_fit(replace(result.ensemble.record, inputs=hashes()), run.out)
    _report(result, run)


def _study_files(
    files: TrainingInputs, asked: ValidationOptions, gap: int, context: FitContext
) -> Prepared:
    training, rows = read_training(files)
    ids = written_ids(rows)
    study = study_predictions(training, asked, gap, context, partial(id_order, ids))
    return Prepared(study, without_features(training.whole, ids))


def _members_and_metas(
    execution: Execution, reading: InputOptions, asked: ValidationOptions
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
    prepared: Prepared, result: Validated, test: NewData, spelling: Spelling, run: Run
) -> None:
    whole = prepared.study.training.whole
    if prepared.new:
        parts = by_file(prepared.tests, _blended(prepared.study, result, prepared.new))
        for out, file, values in zip(test.outs, prepared.tests, parts, strict=True):
            write_table(out, [prediction_columns(file.rows.keys, whole.data.outputs, values)])
        return
    for path, out in zip(test.paths, test.outs, strict=True):
        reading = InputOptions(paths=(path,), spelling=spelling)
        if result.ensemble:
            write_predictions(Blend(result.ensemble, reading), reading, replace(run, out=out))
        else:
            new = read_new_sample(whole, Inputs(reading, run.journal))
            values = _blended(prepared.study, result, new)
            write_table(out, [prediction_columns(new.table.keys, whole.data.outputs, values)])


def _blended(study: Study, result: Validated, new: NewSample) -> Floats:
    (combined,) = result.winner.predict([Trial("test", lambda: study.plan.final, lambda: new)])
    values = np.full((len(study.training.whole.data.outputs), new.rows.size), np.nan)
    for subset in new.subsets:
        if answer := combined.get(subset.label):
            values[subset.outputs, subset.rows] = answer.blend
    return values


def _report(result: Validated, run: Run) -> None:
    fit = result.ensemble.record if result.ensemble else None
    if run.json:
        more = {"weights": fit_summary(fit)["weights"] if fit else None}
        print_json(validation_summary(result.findings) | more | {"warnings": run.journal.warnings})
    else:
        final = f"Final fit:\n{members_text(fit)}\n\n" if fit else ""
        print(final + validation_text(result.findings))
