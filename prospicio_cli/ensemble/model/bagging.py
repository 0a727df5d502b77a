"""Averages a method's weights over bootstrap samples, for the option `bag`."""

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from itertools import islice

import numpy as np

from prospicio_cli.ensemble.model.combiner import Stored
from prospicio_cli.ensemble.model.method import Fitted, Method, Problem
from prospicio_cli.stats.arrays import Counts
from prospicio_cli.stats.folds.making import dense
from prospicio_cli.stats.scores.cells import FittingRows
from prospicio_cli.stats.solvers.stacking import BATCH


class BaggableMethod(Method):
    """A method that can fit rows which count several times each."""

    @abstractmethod
    def fit_counts(self, problem: Problem, samples: Sequence[Counts]) -> list[Fitted]:
        """samples: each (n_variables, n_rows), how often every entry counts."""

    def fit(self, problem: Problem, sides: Sequence[FittingRows]) -> list[Fitted]:
        if not problem.options.bag:
            return self.fit_counts(problem, list(map(problem.counts, sides)))
        return [self._bagged(problem, problem.counts(side)) for side in sides]

    def _bagged(self, problem: Problem, admitted: Counts) -> Fitted:
        samples, fits = islice(_bootstrap(problem, admitted), problem.options.bag), []
        while batch := list(islice(samples, BATCH)):
            fits += [fitted.combiner.stored() for fitted in self.fit_counts(problem, batch)]
        draws = np.array([[fit.weights[member] for fit in fits] for member in problem.members])
        intercepts = [fit.intercept for fit in fits if fit.intercept is not None]
        average = Stored(
            weights=dict(zip(problem.members, draws.mean(axis=1).tolist(), strict=True)),
            intercept=float(np.mean(intercepts)) if intercepts else None,
        )
        return Fitted(combiner=self.restore(average), draws=draws)


def _bootstrap(problem: Problem, admitted: Counts) -> Iterator[Counts]:
    """Resamples the side's rows, or its whole groups if there are any. Repeats add no draws."""
    data, rows = problem.data, np.flatnonzero(admitted.any(axis=0))
    together = data.origins if data.groups is None else data.groups
    units = np.arange(rows.size) if together is None else dense(together[rows])
    n_units, rng = int(units.max()) + 1, np.random.default_rng(problem.context.seed)
    n_repeats = data.n_repeats(rows) if together is None else 1
    sizes = None
    if data.row_counts is not None and data.groups is None:
        sizes = np.bincount(units, data.row_counts[rows]) / np.bincount(units)
    while True:
        times = np.zeros(data.n_rows, dtype=np.uint8 if sizes is None else np.float64)
        if sizes is None:
            drawn = rng.integers(n_units, size=max(n_units // n_repeats, 1))
            times[rows] = np.bincount(drawn, minlength=n_units)[units]
        else:  # The row weights hold the counts already.
            total = max(round(sizes.sum() / n_repeats), 1)
            times[rows] = (rng.multinomial(total, sizes / sizes.sum()) / sizes)[units]
        yield np.asarray(np.multiply(admitted, times))
