"""Forward selection with replacement (Caruana et al. 2004), on any metric."""

import numpy as np

from prospicio_cli.errors import InputError
from prospicio_cli.stats.arrays import Bools, Counts, Floats
from prospicio_cli.stats.base.losses import relative_densities
from prospicio_cli.stats.base.predictions import Predictions
from prospicio_cli.stats.base.responses import LPD
from prospicio_cli.stats.parallel import ordered_map, slices
from prospicio_cli.stats.scores.metrics import Metric, mean_of_defined

ROUNDS = 50


def greedy_weights(
    data: Predictions, mask: Counts, eligible: Bools, metric: Metric, rounds: int
) -> Floats:
    """Each round adds the member that most helps the average. The best round's shares are kept.

    The metric is taken over all of a response's admitted rows, and averaged over responses.
    """
    members = sorted(np.flatnonzero(eligible).tolist(), key=data.members.__getitem__)
    parts = []
    for variable in np.flatnonzero(mask.any(axis=1)).tolist():
        rows = np.flatnonzero(mask[variable])
        values = data.predicted(variable, rows).take(members, axis=1)
        if data.response is LPD:  # Densities mix; each row's offset is the same for every blend.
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
                    metric(np.log(blends) if data.response is LPD else blends, truth, weights)
                )
        return metric.direction * mean_of_defined(np.array(scores), axis=0)

    best, kept = -np.inf, picks
    for _ in range(rounds):
        merit = np.concatenate(list(ordered_map(merit_of, slices(len(members), step))))
        if np.isnan(merit).all():
            raise InputError(
                f"The metric {metric.name} is not defined on the rows that greedy selects on.",
                fix="Choose another --metric.",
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
