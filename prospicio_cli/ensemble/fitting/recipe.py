"""A method with its options, checked against what it will be fitted on."""

from dataclasses import dataclass

from prospicio_cli.ensemble.model.context import FitContext
from prospicio_cli.ensemble.model.method import Method, uses_scores
from prospicio_cli.ensemble.model.training import Training
from prospicio_cli.errors import InputError
from prospicio_cli.settings.checks import only_with
from prospicio_cli.settings.combining import CombineOptions
from prospicio_cli.settings.naming import option
from prospicio_cli.stats.base.losses import SmoothLoss
from prospicio_cli.stats.scores.metrics import Metric, find_metric


@dataclass(frozen=True, kw_only=True, eq=False)
class Recipe:
    training: Training
    method: Method
    options: CombineOptions
    metric: Metric
    context: FitContext


def checked_recipe(
    training: Training, method: Method, options: CombineOptions, context: FitContext
) -> Recipe:
    data = training.whole.data
    ordered = bool(data.folds and data.folds.ordered)
    only_with(option("gap"), options.gap, option("time_fold"), ordered)
    only_with(option("discount"), options.discount, option("time_fold"), ordered)
    if method.needs_time and not ordered:
        raise InputError(
            f"{option('method', method.name)} learns from one time fold after another.",
            fix=f"Give them with {option('time_fold')}.",
        )
    for name in ("penalty", "max_steps"):
        smooth = isinstance(data.response.loss, SmoothLoss)
        only_with(option(name), getattr(options, name), "a smooth loss", smooth)
    is_amount = data.response.form == "amount" and not data.response.has_levels
    only_with(option("balance"), options.balance or None, "counts or amounts", is_amount)
    if not method.suits(data.response):
        raise method.unsuited(data.response)
    method.check(training, context.journal)
    metric = _metric(training, options)
    if uses_scores(method, options) and not metric.direction:
        raise InputError(
            f"{option('metric', metric.name)} has no better direction, so it cannot rank members.",
            fix=f"Choose another {option('metric')}.",
        )
    return Recipe(training=training, method=method, options=options, metric=metric, context=context)


def _metric(training: Training, options: CombineOptions) -> Metric:
    response = training.whole.data.response
    metric = find_metric(options.metric, response)
    if training.scores is None or metric.direction >= 0 or not (training.scores < 0).any():
        return metric
    negated = f"neg_{metric.name}"
    if options.metric is not None:
        raise InputError(
            f"{option('scores')} holds negative values, which {metric.name} cannot take.",
            fix=f"Pass {option('metric', negated)}, or the metric that they measure.",
        )
    return find_metric(negated, response)
