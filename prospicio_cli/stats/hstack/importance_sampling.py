"""Draws from the normal approximation, corrected by Pareto-smoothed importance sampling."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from prospicio_cli.stats.arrays import Floats
from prospicio_cli.stats.draws.psis import HIGHEST_K, LEAST_ESS, resample
from prospicio_cli.stats.hstack.likelihood import Likelihood
from prospicio_cli.stats.hstack.normal_approximation import Whitening
from prospicio_cli.stats.hstack.prior import Prior
from prospicio_cli.stats.parallel import slices

_DRAWS_AT_ONCE = 500
_MOST_ROUNDS = 5  # Each proposes twice as many. All together still cost far less than NUTS.
_DRAWS_PER_COORDINATE = 5  # Effective ones, to learn a proposal from.


@dataclass(frozen=True, kw_only=True, eq=False)
class Resampled:
    """Equally weighted draws, some of them repeats."""

    c: Floats  # (n_draws, n_coordinates)
    v: Floats  # (n_draws, n_hyper)
    pareto_k: float
    ess: float  # Of the importance weights.

    @property
    def least_ess(self) -> int:
        """Pareto k is noisy, and can pass a proposal whose weights rest on a few draws."""
        return max(LEAST_ESS, len(self.c) // 10)

    @property
    def is_reliable(self) -> bool:
        return self.pareto_k <= HIGHEST_K and self.ess >= self.least_ess


def importance_sample(
    prior: Prior,
    likelihood: Likelihood,
    whitening: Whitening,
    n_draws: int,
    seed: int,
    advance: Callable[[float], None],
) -> Resampled:
    """If the draws are unreliable, the proposal is moved toward them and tried again."""
    random, size = np.random.default_rng(seed), prior.size + prior.n_hyper
    # Student's t tails cost about a tenth of the effective draws. With normal ones, Pareto k is
    # often above 0.7 even where the approximation is nearly exact.
    freedom, centre, root, n_proposed = size + 4, np.zeros(size), np.eye(size), n_draws
    for _ in range(_MOST_ROUNDS):
        plain = random.standard_normal((n_proposed, size))
        plain /= np.sqrt(random.chisquare(freedom, (n_proposed, 1)) / freedom)
        points = centre + plain @ root.T
        c, v, log_ratios = whitening.propose(
            prior, points[:, : prior.size], points[:, prior.size :]
        )
        log_ratios += (freedom + size) / 2 * np.log1p(np.square(plain).sum(axis=1) / freedom)
        for some in slices(n_proposed, _DRAWS_AT_ONCE):
            log_ratios[some] += likelihood.totals(prior.coefficients(c[some]), rough=True)
            advance(len(c[some]) / n_proposed)
        chosen, pareto_k, ess = resample(log_ratios, n_draws, random)
        found = Resampled(c=c[chosen], v=v[chosen], pareto_k=pareto_k, ess=ess)
        if found.is_reliable or ess < 3 or _DRAWS_PER_COORDINATE * size > n_draws / 2:
            break
        shift, stretch = _matched_moments(plain, log_ratios)
        centre, root = centre + root @ shift, root @ stretch
        n_proposed *= 2
    return found


def _matched_moments(points: Floats, log_ratios: Floats) -> tuple[Floats, Floats]:
    """The mean and a root of the covariance toward which these ratios pull standard points.

    The ratios are tempered until enough points count, and changes within noise are passed over.
    """
    size, power = points.shape[1], 1.0
    while True:
        weights = np.exp(power * (log_ratios - log_ratios.max()))
        weights /= weights.sum()
        if (ess := 1 / (weights @ weights)) >= _DRAWS_PER_COORDINATE * size or power < 1e-3:
            break
        power *= 0.9
    mean = weights @ points
    rooted = (points - mean) * np.sqrt(weights)[:, None]
    values, vectors = np.linalg.eigh(rooted.T @ rooted)
    noise = np.sqrt(size / ess)  # Of a standard deviation, at the edge of the spectrum.
    change = np.sqrt(values.clip(0)) - 1
    change = np.sign(change) * (np.abs(change) - noise / 2).clip(0)
    return mean, (vectors * (1 + change)) @ vectors.T
