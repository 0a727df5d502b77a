"""Draws from the normal approximation, corrected by Pareto-smoothed importance sampling."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from prospicio_cli.stats.arrays import Floats
from prospicio_cli.stats.draws.psis import resample
from prospicio_cli.stats.hstack.likelihood import Likelihood
from prospicio_cli.stats.hstack.normal_approximation import Whitening
from prospicio_cli.stats.hstack.prior import Prior

_DRAWS_AT_ONCE = 500


@dataclass(frozen=True, kw_only=True, eq=False)
class Resampled:
    """Equally weighted draws, some of them repeats."""

    c: Floats  # (n_draws, n_coordinates)
    v: Floats  # (n_draws, n_hyper)
    pareto_k: float
    ess: float  # Of the importance weights.


def importance_sample(
    prior: Prior,
    likelihood: Likelihood,
    whitening: Whitening,
    n_draws: int,
    seed: int,
    advance: Callable[[float], None],
) -> Resampled:
    random = np.random.default_rng(seed)
    # Student's t tails cost about a tenth of the effective draws. With normal ones, Pareto k is
    # often above 0.7 even where the approximation is nearly exact.
    size = prior.size + prior.n_hyper
    freedom = size + 4
    points = random.standard_normal((n_draws, size))
    points /= np.sqrt(random.chisquare(freedom, (n_draws, 1)) / freedom)
    c, v, log_ratios = whitening.propose(prior, points[:, : prior.size], points[:, prior.size :])
    log_ratios += (freedom + size) / 2 * np.log1p(np.square(points).sum(axis=1) / freedom)
    for start in range(0, n_draws, _DRAWS_AT_ONCE):
        some = slice(start, start + _DRAWS_AT_ONCE)
        log_ratios[some] += likelihood.totals(prior.coefficients(c[some]), rough=True)
        advance(len(c[some]) / n_draws)
    chosen, pareto_k, ess = resample(log_ratios, n_draws, random)
    return Resampled(c=c[chosen], v=v[chosen], pareto_k=pareto_k, ess=ess)
