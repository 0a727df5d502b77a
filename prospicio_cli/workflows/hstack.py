"""`prospicio hstack`."""

from dataclasses import replace
from pathlib import Path

from prospicio_cli.ensemble.fitting.fit import fit_ensemble
from prospicio_cli.ensemble.fitting.recipe import checked_recipe
from prospicio_cli.ensemble.methods.hstack.method import Hstack
from prospicio_cli.ensemble.methods.hstack.mixture import VaryingMixture
from prospicio_cli.ensemble.model.balance import unbalanced
from prospicio_cli.files.fit_file import check_fit_output, hash_inputs, save_fit
from prospicio_cli.files.predictions.training import TrainingInputs, read_training
from prospicio_cli.files.tables.atomic import check_outputs, together
from prospicio_cli.files.tables.writer import output_format, write_table
from prospicio_cli.report.terminal.hstack import draws_columns, hstack_text
from prospicio_cli.report.terminal.summary import fit_summary, print_json
from prospicio_cli.settings.combining import CombineOptions
from prospicio_cli.settings.reading import InputOptions, Scoring
from prospicio_cli.settings.run import Run
from prospicio_cli.settings.stan import HstackOptions


def run_hstack(
    reading: InputOptions,
    settings: HstackOptions,
    run: Run,
    *,
    gap: int | None,
    balance: bool,
    save_draws: Path | None,
) -> None:
    method, files = Hstack(settings), TrainingInputs(reading, Scoring(), run.journal)
    run.require_file_for_fit()
    check_fit_output(run.out, files.paths())
    check_outputs([run.out, save_draws], files.paths())
    output_format(save_draws)
    hashes = hash_inputs(files.sources if run.out else [])
    with method.open_context(run.seed, run.journal) as context:
        training, _ = read_training(files)
        options = CombineOptions(gap=files.gap(gap), balance=balance)
        ensemble = fit_ensemble(checked_recipe(training, method, options, context))
    fit, mixture = ensemble.record, unbalanced(ensemble.combiners[""])
    assert isinstance(mixture, VaryingMixture)
    with together([save_draws, run.out]):
        if save_draws and mixture.every_draw is not None:
            write_table(save_draws, [draws_columns(mixture.hierarchy, mixture.every_draw)])
        if run.out:
            save_fit(replace(fit, inputs=hashes()), run.out)
    if run.json:
        print_json(fit_summary(fit))
    else:
        print(hstack_text(fit, mixture.hierarchy))
