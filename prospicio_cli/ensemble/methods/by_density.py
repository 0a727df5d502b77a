"""What the methods that weigh members by their log densities alone have in common."""

from abc import abstractmethod
from collections.abc import Sequence

import numpy as np

from prospicio_cli.ensemble.model.combiner import Mixture
from prospicio_cli.ensemble.model.method import Fitted, Method, Problem
from prospicio_cli.stats.arrays import Counts, Floats
from prospicio_cli.stats.base.responses import Response
from prospicio_cli.stats.scores.cells import FittingRows


class DensityMethod(Method):
    options = frozenset({"discount"})

    def suits(self, response: Response) -> bool:
        return response.is_log_density

    @abstractmethod
    def weigh(self, problem: Problem, lpd: Floats, counts: Floats) -> Floats:
        """Weights (n_members,), or draws of them (n_members, n_draws).

        lpd: (n_members, n_entries). counts: how many observations each entry is.
        """

    def fit(self, problem: Problem, sides: Sequence[FittingRows]) -> list[Fitted]:
        return [self._fit_one(problem, problem.counts(side)) for side in sides]

    def _fit_one(self, problem: Problem, counts: Counts) -> Fitted:
        data, members, admitted = problem.data, problem.by_name, counts > 0
        lpd = data.values.swapaxes(0, 1)[members][:, admitted]
        found = self.weigh(problem, lpd, (data.observations(admitted) * counts)[admitted])[
            np.argsort(members)
        ]
        draws = found if found.ndim == 2 else None
        weights = found if draws is None else draws.mean(axis=1)
        named = dict(zip(problem.members, weights.tolist(), strict=True))
        return Fitted(combiner=Mixture(named), draws=draws)
