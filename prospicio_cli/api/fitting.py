"""`stack` and `hstack`."""

from dataclasses import replace
from typing import Any, Unpack

from prospicio_cli.api.fit import Fit
from prospicio_cli.api.inputs import training_inputs
from prospicio_cli.api.keywords import HstackKeywords, Keywords, PerRow, StackKeywords
from prospicio_cli.api.running import running
from prospicio_cli.ensemble.fitting.fit import fit_ensemble
from prospicio_cli.ensemble.fitting.recipe import checked_recipe
from prospicio_cli.ensemble.methods.hstack.method import Hstack
from prospicio_cli.ensemble.methods.table import method_for
from prospicio_cli.ensemble.model.context import FitContext
from prospicio_cli.files.predictions.training import read_training
from prospicio_cli.settings.combining import CombineOptions
from prospicio_cli.settings.stan import HstackOptions, Priors, Sampling, hstack_options


def stack(predictions: Any, target: PerRow = None, **options: Unpack[StackKeywords]) -> Fit:
    """Fit weights to out-of-fold predictions, as `prospicio stack` does.

    predictions: a rows x members array, a table, or a mapping from members' names to arrays.
    target: what was observed in each row, or the name of a column of `predictions`.
    options: those of the command, such as `method="linear"`. `folds`, `time_folds`, `groups`,
        `row_weights`, `row_counts` and `by` take a value for each row, or a column's name.

    With folds, `Fit.held_out` gives the loss on rows that the weights never saw.
    """
    keywords = Keywords(options, StackKeywords)
    combining = CombineOptions(**keywords.fields_of(CombineOptions))
    method = method_for(combining)
    with running(keywords) as run, FitContext(run.seed, run.journal) as context:
        inputs = training_inputs(predictions, target, keywords, run.journal)
        training, combining = (
            read_training(inputs)[0],
            replace(combining, gap=inputs.gap(combining.gap)),
        )
        return Fit(fit_ensemble(checked_recipe(training, method, combining, context)))


def hstack(predictions: Any, target: PerRow = None, **options: Unpack[HstackKeywords]) -> Fit:
    """Fit weights that vary with covariates, as `prospicio hstack` does.

    `continuous` and `discrete` name columns of the table `covariates`, or of `predictions`.
    The first use installs CmdStan and compiles the model, which takes some minutes.
    """
    keywords = Keywords(options, HstackKeywords)
    with running(keywords) as run:
        inputs = training_inputs(predictions, target, keywords, run.journal)
        combining = CombineOptions(**keywords.fields_of(CombineOptions))
        combining = replace(combining, gap=inputs.gap(combining.gap))
        method = Hstack(
            hstack_options(
                inputs.reading.layout,
                keywords.fields_of(Priors),
                Sampling(**keywords.fields_of(Sampling)),
                keywords.fields_of(HstackOptions, "transform").get("transform"),
            )
        )
        with method.open_context(run.seed, run.journal) as context:
            training, _ = read_training(inputs)
            return Fit(fit_ensemble(checked_recipe(training, method, combining, context)))
