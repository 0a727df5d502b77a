"""R-hat and effective sample sizes against ArviZ."""

import numpy as np
import pytest
from arviz_stats.base import array_stats
from numpy.testing import assert_allclose
from scipy.signal import lfilter

from prospicio_cli.stats.draws.mcmc import bulk_ess, relative_efficiency, rhat, tail_ess


def chains(n_chains, n_draws):
    """Antithetic, independent and sticky chains; then one apart, one wider, and ties."""
    noise = np.random.default_rng(n_draws).normal(size=(8, n_chains, n_draws))
    memory = [-0.7, 0, 0.5, 0.9, 0.99, 0, 0, 0.3]
    draws = np.stack([lfilter([1], [1, -m], x) for m, x in zip(memory, noise, strict=True)])
    draws[5, 0] += 2
    draws[6, 0] *= 4
    draws[7] = draws[7].round()
    return draws


@pytest.mark.parametrize("shape", [(4, 1000), (2, 101), (3, 14), (4, 8)])
def test_diagnostics_match_arviz(shape):
    draws = chains(*shape)
    assert_allclose(rhat(draws), array_stats.rhat(draws), rtol=1e-10)
    assert_allclose(bulk_ess(draws), array_stats.ess(draws, method="bulk"), rtol=1e-9)
    expected = array_stats.ess(np.exp(draws), method="mean", relative=True)
    assert_allclose(relative_efficiency(draws - 5000), expected, rtol=1e-8)


def test_tail_ess_matches_arviz():
    draws = chains(4, 1000)[:7]
    assert_allclose(tail_ess(draws), array_stats.ess(draws, method="tail", prob=0.05), rtol=1e-9)


def test_one_drifting_chain_is_caught():
    draws = chains(1, 1000)[1:2]
    assert rhat(draws)[0] < 1.01
    assert rhat(draws + np.linspace(0, 4, 1000))[0] > 1.2


@pytest.mark.parametrize("draws", [np.ones((1, 4, 100)), chains(4, 3)[:1]])
def test_constants_and_very_short_chains_have_no_diagnostics(draws):
    assert np.isnan([rhat(draws), bulk_ess(draws)]).all()
    assert relative_efficiency(draws) == 1
