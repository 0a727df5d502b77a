"""Forward selection with replacement (Caruana et al. 2004), on any metric."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from prospicio_cli.ensemble.model.bagging import BaggableMethod
from prospicio_cli.ensemble.model.combiner import Mixture
from prospicio_cli.ensemble.model.method import Fitted, Problem
from prospicio_cli.errors import InputError
from prospicio_cli.settings.naming import option
from prospicio_cli.stats.arrays import Counts, Floats, Ints
from prospicio_cli.stats.base.losses import relative_densities
from prospicio_cli.stats.parallel import ordered_map, slices
from prospicio_cli.stats.scores.auc_forecast import AucForecast
from prospicio_cli.stats.scores.metrics import mean_of_defined

ROUNDS = 50
_SCREENED_FROM = 20_000  # Rows. With fewer, sorting them for every member is quick.
_FEWEST_OF_A_CLASS = 1000  # With fewer, AUC is too jagged to foretell.
_SHORTLIST = 2


class Greedy(BaggableMethod):
    name = "greedy"
    options = frozenset({"rounds", "bag", "discount"})
    ranks_members = True

    def fit_counts(self, problem: Problem, samples: Sequence[Counts]) -> list[Fitted]:
        found = ordered_map(partial(_select, problem), list(samples))
        return [Fitted(combiner=Mixture(problem.named(weights))) for weights in found]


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

    def scores_of(some: Ints) -> Floats:
        scores = []
        for values, running, truth, weights in parts:
            blends = values.take(some, axis=1)
            blends += running
            blends /= picks.sum() + 1
            with np.errstate(divide="ignore"):
                scores.append(
                    metric(
                        np.log(blends) if data.response.is_log_density else blends, truth, weights
                    )
                )
        return np.array(scores)

    is_screened = (
        metric.name == "roc_auc"
        and data.response.is_binary
        and all(
            truth.size >= _SCREENED_FROM
            and np.bincount(truth[weights > 0].astype(int), minlength=2).min() >= _FEWEST_OF_A_CLASS
            for _, _, truth, weights in parts
        )
    )
    forecasts = [AucForecast(values[0], *rest) for values, _, *rest in parts] if is_screened else []
    scores = np.empty((len(parts), len(members)))

    best, kept, pick = -np.inf, picks, 0
    for _ in range(problem.options.rounds or ROUNDS):
        tried = _shortlist(forecasts, picks, scores[:, pick])
        pieces = [tried[some] for some in slices(tried.size, step)]
        scores = np.full(scores.shape, np.nan)
        scores[:, tried] = np.hstack(list(ordered_map(scores_of, pieces)))
        merit = metric.direction * mean_of_defined(scores, axis=0)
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


def _shortlist(forecasts: Sequence[AucForecast], picks: Floats, scores: Floats) -> Ints:
    """The members worth measuring. A forecast is good for short steps, so the list shrinks.

    scores: of the present blend, for each response.
    """
    n_picks, everyone = int(picks.sum()), np.arange(picks.size)
    if not (forecasts and n_picks):
        return everyone
    each = [
        one.gains(picks / n_picks, 1 / (n_picks + 1), auc)
        for one, auc in zip(forecasts, scores, strict=True)
    ]
    if len(gains := [own for own in each if own is not None]) < len(each):
        return everyone
    size = max(picks.size // (2 * n_picks), _SHORTLIST)
    total = np.sum(gains, axis=0)
    return np.union1d(np.argsort(-total, kind="stable")[:size], everyone[np.isnan(total)])
