"""Forward selection with replacement (Caruana et al. 2004), on any metric."""

from collections.abc import Sequence

import numpy as np

from prospicio_cli.ensemble.model.bagging import BaggableMethod
from prospicio_cli.ensemble.model.combiner import Mixture
from prospicio_cli.ensemble.model.method import Fitted, Problem
from prospicio_cli.errors import InputError
from prospicio_cli.settings.naming import option
from prospicio_cli.stats.arrays import Counts, Floats
from prospicio_cli.stats.base.losses import relative_densities
from prospicio_cli.stats.parallel import ordered_map, slices
from prospicio_cli.stats.scores.metrics import mean_of_defined

ROUNDS = 50


class Greedy(BaggableMethod):
    name = "greedy"
    options = frozenset({"rounds", "bag", "discount"})
    ranks_members = True

    def fit_counts(self, problem: Problem, samples: Sequence[Counts]) -> list[Fitted]:
        return [Fitted(combiner=Mixture(problem.named(_select(problem, one)))) for one in samples]


def _select(problem: Problem, mask: Counts) -> Floats:
    """Each round adds the member that most helps the average. The best round's shares are kept.

    The metric is taken over all of a response's admitted rows, and averaged over responses.
    """
    data, members, metric = problem.data, problem.by_name, problem.scorer.metric
    parts = []
    for variable in np.flatnonzero(mask.any(axis=1)).tolist():
        rows = np.flatnonzero(mask[variable])
        values = data.predicted(variable, rows).take(members, axis=1)
        if data.response.is_log_density:
            # Densities mix, and each row's offset is the same for every blend.
            values = relative_densities(values[0])[0][None]
        running = np.zeros_like(values[:, :1])
        parts.append(
            (values, running, data.truth[variable, rows], data.weigh(mask[variable, rows], rows))
        )
    step = max(200_000 // sum(running.size for _, running, _, _ in parts), 1)
    picks = np.zeros(len(members))

    def merit_of(some: slice) -> Floats:
        scores = []
        for values, running, truth, weights in parts:
            blends = (running + values[:, some]) / (picks.sum() + 1)
            with np.errstate(divide="ignore"):
                scores.append(
                    metric(
                        np.log(blends) if data.response.is_log_density else blends, truth, weights
                    )
                )
        return metric.direction * mean_of_defined(np.array(scores), axis=0)

    best, kept = -np.inf, picks
    for _ in range(problem.options.rounds or ROUNDS):
        merit = np.concatenate(list(ordered_map(merit_of, slices(len(members), step))))
        if np.isnan(merit).all():
            raise InputError(
                f"The metric {metric.name} is not defined on the rows that greedy selects on.",
                fix=f"Choose another {option('metric')}.",
            )
        pick = int(np.nanargmax(merit))
        picks[pick] += 1
        for values, running, _, _ in parts:
            running[:, 0] += values[:, pick]
        if picks.sum() == 1 or merit[pick] - 1e-12 * abs(merit[pick]) > best:
            best, kept = merit[pick], picks.copy()
    weights = np.zeros(len(data.members))
    weights[members] = kept / kept.sum()
    return weights
