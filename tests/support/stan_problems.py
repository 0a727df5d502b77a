"""Small problems, and oracles for them that share no code with the product."""

import numpy as np
import pandas as pd
from arviz_stats.base import array_stats
from scipy.special import softmax


def two_sides():
    """a is the better member where x < 0, and b elsewhere."""
    x = np.arange(100) / 99 - 0.5
    return {"x": x, "a": np.where(x < 0, -0.5, -2.0), "b": np.where(x < 0, -2.0, -0.5)}


def simulate(n_rows, seed=0, coefficients=None):
    """Outcomes from the model itself: members a, b and c, and the terms g=q, g=r, u and v."""
    rng = np.random.default_rng(seed)
    level, numbers = rng.integers(3, size=n_rows), rng.normal(size=(2, n_rows)) / 2
    x = np.vstack([np.ones(n_rows), level == 1, level == 2, numbers])
    if coefficients is None:
        coefficients = np.array([[0.3, 1, 0.5, -1.5, -1], [-0.2, -1, 0, 1, 0.5]])
    scores = np.vstack([coefficients @ x, np.zeros(n_rows)])
    centres = np.array([-2.0, 0.0, 2.0])
    y = centres[(scores + rng.gumbel(size=scores.shape)).argmax(axis=0)] + rng.normal(size=n_rows)
    lpd = -((y - centres[:, None]) ** 2) / 2 - np.log(2 * np.pi) / 2
    columns = {"g": np.array(list("pqr"))[level], "u": numbers[0], "v": numbers[1]}
    return columns | dict(zip("abc", lpd, strict=True)), x, lpd


SIMULATED = ("--lpd", "--discrete", "g", "--continuous", "u", "--continuous", "v")
AS_GIVEN = (*SIMULATED, "--transform", "identity")


def saved_draws(path="draws.csv"):
    """(n_coefficients, n_chains, n_draws)"""
    table = pd.read_csv(path)
    return table.iloc[:, 2:].to_numpy().T.reshape(table.shape[1] - 2, table.chain.max(), -1)


def assert_same_posterior(ours, theirs):
    """Each coefficient's mean and three quantiles agree within 4.5 Monte Carlo errors."""
    for mine, other in zip(ours, theirs, strict=True):
        if np.ptp(other) < 1e-7:
            np.testing.assert_allclose(mine, other.flat[0], atol=1e-7)
            continue
        cuts = np.quantile(other, [0.1, 0.5, 0.9])
        for one, two in [(mine, other), *((1.0 * (mine < c), 1.0 * (other < c)) for c in cuts)]:
            error = np.hypot(*(array_stats.mcse(draws, method="mean") for draws in (one, two)))
            assert abs(one.mean() - two.mean()) < 4.5 * error


def posterior_on_grid(lpd, x, scale=1.0, counts=1.0):
    """For two members and one covariate: alpha, the slope, their posterior mass and a's weights."""
    alpha, slope = (axis.ravel() for axis in np.meshgrid(*[np.linspace(-9, 9, 181)] * 2))
    weight = 1 / (1 + np.exp(-alpha[:, None] - slope[:, None] * x))
    density = weight * np.exp(lpd[0]) + (1 - weight) * np.exp(lpd[1])
    mass = softmax((np.log(density) * counts).sum(axis=1) - (alpha**2 + slope**2) / 2 / scale**2)
    return alpha, slope, mass, weight


def weights_of(outcome, members="abc"):
    return np.array([outcome.column(member) for member in members])
