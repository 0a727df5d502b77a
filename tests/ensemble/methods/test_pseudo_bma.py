"""Pseudo-BMA+ on rows so many that most are summed as a normal."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import softmax

from prospicio_cli.stats.draws.pseudo_bma import pseudo_bma

N_ROWS = 6000


def densities(kind):
    """The totals differ by about their standard errors, so that no weight is near 0 or 1."""
    lpd = np.random.default_rng(0).normal(size=(3, N_ROWS))
    lpd -= lpd.mean(axis=1, keepdims=True) + np.array([[0], [0.01], [0.02]])
    if kind == "one row decides":  # A normal would give the first two a half each.
        lpd[1], lpd[2] = lpd[0] - 50 / N_ROWS, 100 * lpd[2] - 50
        lpd[1, 0] += 50
    elif kind == "a vast loss":
        lpd[2, 0] = -1e200
    return lpd


@pytest.mark.parametrize("kind", ["plain", "weighted", "one row decides", "a vast loss"])
def test_agrees_with_a_dirichlet_draw_for_every_row(kind):
    lpd, rng = densities(kind), np.random.default_rng(1)
    counts = np.resize([1.0, 1.0, 3.0] if kind == "weighted" else [1.0], N_ROWS)
    totals = np.vstack([rng.dirichlet(counts, 500) @ lpd.T for _ in range(8)]) * counts.sum()
    ours = np.mean([pseudo_bma(lpd, counts, seed) for seed in range(5)], axis=0)
    assert_allclose(ours, softmax(totals, axis=1).mean(axis=0), atol=0.028)
