"""If the coefficients come from the prior, exact 90% intervals cover them 90% of the time."""

import numpy as np
import pytest
from stan_problems import simulate

from prospicio_cli.ensemble.methods.hstack.posterior import draw_posterior
from prospicio_cli.ensemble.model.context import FitContext
from prospicio_cli.journal import Journal
from prospicio_cli.settings.stan import Priors, Sampling
from prospicio_cli.stats.hstack.likelihood import Likelihood
from prospicio_cli.stats.hstack.prior import build_prior

pytestmark = pytest.mark.stan


def recovery(algorithm, n_fits, n_rows):
    """Each true coefficient's rank among its draws, and its error in posterior sds and as it is."""
    prior = build_prior(
        Priors(), n_members=3, reference=2, n_discrete=2, n_continuous=2, n_rows=n_rows
    )
    sampling = Sampling(algorithm=algorithm, chains=1, draws=500, tune=100)
    found = []
    with FitContext(0, Journal()) as context:
        for seed in range(n_fits):
            truth = np.random.default_rng([seed, 1]).normal(size=(2, 5))
            _, x, lpd = simulate(n_rows, seed, truth)
            likelihood = Likelihood.of(x, np.exp(lpd - lpd.max(axis=0)), np.ones(n_rows))
            context.seed = seed
            posterior = draw_posterior(prior, likelihood, sampling, context, "the weights")
            errors = prior.coefficients(posterior.c)[:2] - truth[..., None]
            mean = errors.mean(axis=2)
            found.append([(errors < 0).mean(axis=2), mean / errors.std(axis=2), mean])
    return np.reshape(found, (n_fits, 3, -1)).swapaxes(0, 1)


@pytest.mark.parametrize("algorithm", ["nuts", "laplace"])
def test_intervals_cover_coefficients_drawn_from_the_prior(algorithm):
    ranks, standardised, errors = recovery(algorithm, n_fits=120, n_rows=150)
    # Each bound is about three standard errors. Intervals 15% too narrow would cover 84%.
    assert np.mean(np.abs(ranks - 0.5) < 0.45) == pytest.approx(0.9, abs=0.032)
    assert np.mean(standardised**2) == pytest.approx(1, abs=0.15)
    assert errors.std() < 0.7  # The prior is calibrated too, and its errors have an sd of 1.
