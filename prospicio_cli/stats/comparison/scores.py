"""A metric over pooled rows for each contender, and its paired difference from a baseline.

With several responses, it is taken for each and averaged over those that define it.
"""

import numpy as np

from prospicio_cli.stats.arrays import Floats
from prospicio_cli.stats.comparison.bootstrap import Resampler
from prospicio_cli.stats.comparison.dependence import Dependence
from prospicio_cli.stats.comparison.entries import ScoredEntries
from prospicio_cli.stats.scores.metrics import Metric, find_metric, mean_of_defined


def pooled_metric(metric: Metric, entries: ScoredEntries, predicted: Floats) -> Floats:
    """(n,), from predictions (width, n, n_entries)."""
    return mean_of_defined(_by_response(metric, entries, predicted), axis=0)


def _by_response(metric: Metric, entries: ScoredEntries, predicted: Floats) -> Floats:
    truth, weights = entries.truth, entries.weights
    parts = entries.of_each_response
    return np.array([metric(predicted[..., own], truth[own], weights[own]) for own in parts])


def paired_metric(
    metric: Metric, entries: ScoredEntries, predicted: Floats, baseline: Floats, seed: int
) -> tuple[Floats, Floats]:
    """Each one's metric less the baseline's, and the standard error of that, (n,) each.

    baseline: its predictions, (width, n_entries).
    """
    both = np.concatenate([predicted, baseline[:, None]], axis=1)
    values = pooled_metric(metric, entries, both)
    with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
        differences = values[:-1] - values[-1]
        if not np.isfinite(differences).any():
            return differences, np.full(differences.size, np.nan)
        errors = _errors(metric, entries, both, seed)
    return differences, np.where(np.isfinite(differences), errors, np.nan)


def _errors(metric: Metric, entries: ScoredEntries, predicted: Floats, seed: int) -> Floats:
    dependence = entries.dependence
    if metric.formula.influences:
        return dependence.errors(_paired_influences(metric, entries, predicted))
    errors = _bootstrapped(metric, entries, predicted, seed)
    if dependence.periods is None and dependence.repeats == 1:
        return errors
    # The draws take their units for independent. A smooth metric shows how much that misses.
    smooth = find_metric("roc_auc" if entries.response.is_binary else "mae", entries.response)
    influences = _paired_influences(smooth, entries, predicted)
    counts = dependence.counts if dependence.periods is None else None
    as_drawn = Dependence(weights=entries.weights, rows=dependence.units.codes, counts=counts)
    widening = dependence.errors(influences) / as_drawn.errors(influences)
    return np.asarray(errors * np.fmax(widening, 1))


def _paired_influences(metric: Metric, entries: ScoredEntries, predicted: Floats) -> Floats:
    """Each one's influences less the last one's."""
    of_metric, parts = metric.formula.influences, entries.of_each_response
    assert of_metric is not None
    each = [of_metric(predicted[..., p], entries.truth[p], entries.weights[p]) for p in parts]
    if len(each) > 1:
        defined = ~np.isnan(_by_response(metric, entries, predicted))
        shares = (defined / defined.sum(axis=0))[..., None]
        each = [np.where(one > 0, one * own, 0) for own, one in zip(each, shares, strict=True)]
    influences = each[0] if len(each) == 1 else np.hstack(each)
    return np.asarray(influences[:-1] - influences[-1])


def _bootstrapped(metric: Metric, entries: ScoredEntries, predicted: Floats, seed: int) -> Floats:
    resampler, prepared = Resampler.of(entries, seed), []
    for response in entries.of_each_response:
        own = slice(*np.searchsorted(resampler.kept, [response.start, response.stop]))
        kept = resampler.kept[own]
        prepared.append((own, metric.formula.prepare(predicted[..., kept], entries.truth[kept])))
    draws = np.array([[at(weights[own]) for own, at in prepared] for weights in resampler.draws()])
    values = mean_of_defined(draws, axis=1)
    gaps = values[:, :-1] - values[:, -1:]
    variance = mean_of_defined(np.square(gaps - mean_of_defined(gaps, axis=0)), axis=0)
    n_units = entries.dependence.units.size
    return np.sqrt(variance * (n_units / (n_units - 1) if n_units > 1 else np.nan))
