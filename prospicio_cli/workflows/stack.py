"""`prospicio stack`."""

from dataclasses import replace

from prospicio_cli.ensemble.fitting.fit import fit_ensemble
from prospicio_cli.ensemble.fitting.recipe import checked_recipe
from prospicio_cli.ensemble.methods.table import method_for
from prospicio_cli.ensemble.model.context import FitContext
from prospicio_cli.files.fit_file import check_fit_output, hash_inputs, save_fit
from prospicio_cli.files.predictions.training import TrainingInputs, read_training
from prospicio_cli.report.terminal.summary import fit_summary, print_json
from prospicio_cli.report.terminal.weights import weights_text
from prospicio_cli.settings.combining import CombineOptions
from prospicio_cli.settings.reading import InputOptions, Scoring
from prospicio_cli.settings.run import Run


def run_stack(reading: InputOptions, options: CombineOptions, scoring: Scoring, run: Run) -> None:
    method, files = method_for(options), TrainingInputs(reading, scoring, run.journal)
    run.require_file_for_fit()
    check_fit_output(run.out, files.paths())
    hashes = hash_inputs(files.sources if run.out else [])
    training, options = read_training(files)[0], replace(options, gap=files.gap(options.gap))
    with FitContext(run.seed, run.journal) as context:
        recipe = checked_recipe(training, method, options, context)
        fit = fit_ensemble(recipe, will_predict=run.out is not None).record
    if run.out:
        save_fit(replace(fit, inputs=hashes()), run.out)
    if run.json:
        print_json(fit_summary(fit))
    else:
        print(weights_text(fit))
