"""Averages a method's weights over bootstrap samples, for the option `bag`."""

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from itertools import islice

import numpy as np

from prospicio_cli.ensemble.model.combiner import Stored
from prospicio_cli.ensemble.model.method import Fitted, Method, Problem
from prospicio_cli.stats.arrays import Bools, Counts, any_along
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
            return self.fit_counts(problem, [side.admitted for side in sides])
        return [self._bagged(problem, side.admitted) for side in sides]

    def _bagged(self, problem: Problem, admitted: Bools) -> Fitted:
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


def _bootstrap(problem: Problem, admitted: Bools) -> Iterator[Counts]:
    """Resamples the side's rows, or its whole groups if there are any."""
    data, rows = problem.data, np.flatnonzero(any_along(admitted, 0))
    units = np.arange(rows.size) if data.groups is None else dense(data.groups[rows])
    n_units, rng = int(units.max()) + 1, np.random.default_rng(problem.context.seed)
    while True:
        counts = np.zeros(data.n_rows, dtype=np.uint8)
        counts[rows] = np.bincount(rng.integers(n_units, size=n_units), minlength=n_units)[units]
        yield admitted * counts
