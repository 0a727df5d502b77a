"""Pareto smoothing against ArviZ, and against a model whose leave-one-out density is known."""

import numpy as np
import pytest
from arviz_stats.base import array_stats
from numpy.testing import assert_allclose
from scipy.special import logsumexp
from scipy.stats import norm

from prospicio_cli.stats.draws.psis import k_threshold, psis_loo, smooth


def log_likelihoods(n_rows, n_draws):
    """From light tails in the first row to hopeless ones in the last."""
    spread = np.linspace(0.1, 2, n_rows)[:, None]
    return -0.5 * (1 + spread * np.random.default_rng(0).normal(size=(n_rows, n_draws))) ** 2


# ArviZ rounds the length of the tail down where the paper and R round it up; these need neither.
@pytest.mark.parametrize("n_draws", [100, 900, 3600])
def test_weights_and_k_match_arviz(n_draws):
    log_lik = log_likelihoods(70, n_draws)
    expected, expected_k = array_stats.psislw(log_lik)
    log_weights, pareto_k = smooth(-log_lik)
    assert_allclose(pareto_k, expected_k, atol=1e-9)
    assert_allclose(log_weights, expected, atol=1e-9)


def test_each_row_has_the_tail_length_of_its_own_efficiency():
    log_lik = log_likelihoods(70, 2000)
    r_eff = np.random.default_rng(1).uniform(0.05, 2, 70)
    elpd, pareto_k = psis_loo(log_lik, r_eff)
    log_weights, same_k = smooth(-log_lik, r_eff)
    assert_allclose(elpd, logsumexp(log_weights + log_lik, axis=1), atol=1e-11)
    assert_allclose(pareto_k, same_k, atol=1e-11)
    for row in range(70):
        alone = psis_loo(log_lik[row : row + 1], r_eff[row])
        assert_allclose([elpd[row], pareto_k[row]], np.ravel(alone), atol=1e-11)


def test_normal_mean_gives_the_exact_leave_one_out_density():
    rng = np.random.default_rng(2)
    y = rng.normal(size=30)
    means = rng.normal(y.mean(), 30**-0.5, 20_000)
    elpd, pareto_k = psis_loo(norm.logpdf(y[:, None], means))
    assert_allclose(elpd, norm.logpdf(y, (y.sum() - y) / 29, np.sqrt(30 / 29)), atol=0.01)
    assert pareto_k.max() < 0.5


def test_a_shift_of_any_size_passes_through():
    log_lik = log_likelihoods(5, 500)
    assert_allclose(psis_loo(log_lik - 1e5)[0] + 1e5, psis_loo(log_lik)[0], atol=1e-8)


def test_a_constant_row_is_exact_and_not_flagged():
    elpd, pareto_k = psis_loo(np.full((1, 400), -2.5))
    assert_allclose(elpd, -2.5)
    assert pareto_k[0] == -np.inf


@pytest.mark.parametrize("n_draws", [1, 2, 20])
def test_too_few_draws_give_plain_importance_sampling_and_are_flagged(n_draws):
    log_lik = log_likelihoods(3, n_draws)
    elpd, pareto_k = psis_loo(log_lik)
    assert_allclose(elpd, -np.log(np.exp(-log_lik).mean(axis=1)))
    assert np.all(pareto_k > k_threshold(n_draws))


def test_a_tail_beyond_floating_point_is_flagged():
    elpd, pareto_k = psis_loo(1e5 * log_likelihoods(3, 500))
    assert np.isfinite(elpd).all()
    assert np.all(pareto_k > 1)


def test_an_impossible_draw_gets_no_weight():
    log_ratios = -log_likelihoods(2, 500)
    log_ratios[:, :3] = -np.inf
    log_weights, _ = smooth(log_ratios)
    assert np.all(log_weights[:, :3] == -np.inf)
    assert_allclose(np.exp(log_weights).sum(axis=1), 1)
