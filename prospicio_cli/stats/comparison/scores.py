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


class PairedErrors:
    """The standard errors of others' metric less one baseline's, whose part is worked out once."""

    def __init__(self, metric: Metric, entries: ScoredEntries, baseline: Floats, seed: int) -> None:
        """baseline: its predictions, (width, n_entries)."""
        self._metric, self._entries, dependence = metric, entries, entries.dependence
        self._smooth: Metric | None = metric
        self._resampler = None if metric.formula.influences else Resampler.of(entries, seed)
        if self._resampler:
            # The draws take their units for independent. A smooth metric shows what that misses.
            name = "roc_auc" if entries.response.is_binary else "mae"
            misses = dependence.periods is not None or dependence.repeats > 1
            self._smooth = find_metric(name, entries.response) if misses else None
        with np.errstate(all="ignore"):
            self._influences, self._draws = (
                f(baseline[:, None]) for f in (self._influences_of, self._draws_of)
            )

    def of(self, predicted: Floats) -> Floats:
        """(n,), from predictions (width, n, n_entries)."""
        dependence = self._entries.dependence
        with np.errstate(all="ignore"):
            influences = self._influences_of(predicted) - self._influences
            if not self._resampler:
                return dependence.errors(influences)
            gaps, n_units = self._draws_of(predicted) - self._draws, dependence.units.size
            variance = mean_of_defined(np.square(gaps - mean_of_defined(gaps, axis=0)), axis=0)
            errors = np.sqrt(variance * (n_units / (n_units - 1) if n_units > 1 else np.nan))
            if self._smooth:
                counts = dependence.counts if dependence.periods is None else None
                as_drawn = Dependence(
                    weights=dependence.weights, rows=dependence.units.codes, counts=counts
                )
                errors *= np.fmax(dependence.errors(influences) / as_drawn.errors(influences), 1)
        return np.asarray(errors)

    def _influences_of(self, predicted: Floats) -> Floats:
        """(n, n_entries), or nothing if they are not needed."""
        if self._smooth is None:
            return np.zeros(0)
        entries, of_metric = self._entries, self._smooth.formula.influences
        assert of_metric is not None
        each = [
            of_metric(predicted[..., p], entries.truth[p], entries.weights[p])
            for p in entries.of_each_response
        ]
        if len(each) == 1:
            return each[0]
        defined = ~np.isnan(_by_response(self._smooth, entries, predicted))
        shares = (defined / defined.sum(axis=0))[..., None]
        return np.hstack(
            [np.where(one > 0, one * own, 0) for own, one in zip(each, shares, strict=True)]
        )

    def _draws_of(self, predicted: Floats) -> Floats:
        """(n_draws, n), or nothing if they are not needed."""
        if (resampler := self._resampler) is None:
            return np.zeros(0)
        prepared, formula, truth = [], self._metric.formula, self._entries.truth
        for response in self._entries.of_each_response:
            own = slice(*np.searchsorted(resampler.kept, [response.start, response.stop]))
            kept = resampler.kept[own]
            prepared.append((own, formula.prepare(predicted[..., kept], truth[kept])))
        draws = [[at(weights[own]) for own, at in prepared] for weights in resampler.draws()]
        return mean_of_defined(np.array(draws), axis=1)
