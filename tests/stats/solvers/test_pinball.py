"""Pinball weights against a general linear programme, and their gap against the truth."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.optimize import linprog
from scipy.stats import norm

from prospicio_cli.stats.solvers import interior_point, pinball

KINDS = ["plain", "ties", "collinear", "nearly alike", "skewed", "weighted", "biased"]


def problem(kind, n_rows, n_members, n_levels=3):
    rng = np.random.default_rng([n_rows, n_members])
    levels = (np.arange(n_levels) + 0.5) / n_levels
    signal = 3 * rng.normal(size=n_rows)
    truth, row_weights = signal + rng.normal(size=n_rows), np.ones(n_rows)
    noise, width = rng.uniform(0.2, 2, (2, n_members, 1))
    centres = signal + noise * rng.normal(size=(n_members, n_rows))
    predicted = centres + norm.ppf(levels)[:, None, None] * width
    if kind == "ties":
        predicted, truth = predicted.clip(0).round(), truth.clip(0).round()
    elif kind == "collinear":
        predicted[:, -1] = predicted[:, :2].mean(axis=1)
    elif kind == "nearly alike":
        predicted[:, 1] = predicted[:, 0] + 1e-7 * rng.normal(size=n_rows)
    elif kind == "skewed":
        size = np.exp(3 * rng.normal(size=n_rows))
        predicted, truth = predicted * size, truth * size
    elif kind == "weighted":
        row_weights[1:] = rng.poisson(1, n_rows - 1)
    elif kind == "biased":
        predicted += 100
    return predicted, levels, truth, row_weights


def pinball_weights(predicted, *rest):
    return pinball.PinballProblem(list(predicted.swapaxes(0, 1)), *rest).optimum()


def loss(weights, predicted, levels, truth, row_weights):
    error, level = truth - np.einsum("lmr,m->lr", predicted, weights), levels[:, None]
    losses = np.maximum(level * error, (level - 1) * error)
    return np.average(losses.mean(axis=0), weights=row_weights)


def by_linprog(predicted, levels, truth, row_weights):
    n_members, eye = predicted.shape[1], sparse.eye(levels.size * truth.size)
    design = np.concatenate(list(predicted), axis=1).T
    over, under = (np.outer(side, row_weights).ravel() for side in (levels, 1 - levels))
    solved = linprog(
        np.concatenate([np.zeros(n_members), over, under]),
        A_eq=sparse.bmat([[design, eye, -eye], [np.ones((1, n_members)), None, None]]),
        b_eq=np.append(np.tile(truth, levels.size), 1),
    )
    weights = solved.x[:n_members].clip(0)
    return weights / weights.sum()


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("shape", [(1, 3), (4, 20), (40, 2), (200, 8)])
def test_no_weights_that_linprog_finds_are_better(kind, shape):
    data = problem(kind, *shape)
    weights, gap = pinball_weights(*data)
    equal = loss(np.full(shape[1], 1 / shape[1]), *data)
    assert weights.min() >= 0
    assert_allclose(weights.sum(), 1, atol=1e-14)
    assert 0 <= gap <= 1e-10 * equal
    assert loss(weights, *data) <= loss(by_linprog(*data), *data) + gap + 1e-13 * equal


def test_a_unique_optimum_has_the_same_weights_and_exact_zeros():
    data = problem("plain", 60, 20)
    weights, expected = pinball_weights(*data)[0], by_linprog(*data)
    assert_allclose(weights, expected, atol=1e-8)
    assert_array_equal(weights == 0, expected < 1e-9)
    assert (weights == 0).any()


@pytest.mark.parametrize("kind", KINDS)
def test_setting_cells_aside_does_not_change_the_optimum(kind, monkeypatch):
    data = problem(kind, 8000, 5, 5)
    weights, gap = pinball_weights(*data)
    assert_array_equal(weights, pinball_weights(*data)[0])
    monkeypatch.setattr(pinball, "_SOLVED_WHOLE", 10**9)
    assert_allclose(loss(weights, *data), loss(pinball_weights(*data)[0], *data), rtol=1e-10)
    assert gap <= 1e-10 * loss(weights, *data)


@pytest.mark.parametrize("steps", [1, 3, 6])
def test_the_gap_of_a_solver_stopped_early_still_bounds_what_is_left(steps, monkeypatch):
    data = problem("weighted", 200, 8)
    monkeypatch.setattr(interior_point, "_MOST_STEPS", steps)
    weights, gap = pinball_weights(*data)
    assert 1e-8 < loss(weights, *data) - loss(by_linprog(*data), *data) <= gap


@pytest.mark.parametrize("unit", [1e-150, 1e150])
def test_units_do_not_matter(unit):
    predicted, levels, truth, row_weights = data = problem("plain", 100, 6)
    weights, gap = pinball_weights(predicted * unit, levels, truth * unit, row_weights * unit)
    assert_allclose(weights, pinball_weights(*data)[0], atol=1e-9)
    assert gap <= 1e-10 * unit


def test_a_wild_member_does_not_cost_the_others_their_precision():
    predicted, *rest = problem("plain", 100, 4)
    tame = loss(pinball_weights(predicted, *rest)[0], predicted, *rest)
    predicted = np.concatenate([predicted, 1e12 * predicted[:, :1]], axis=1)
    assert loss(pinball_weights(predicted, *rest)[0], predicted, *rest) <= tame + 1e-12


def test_rows_of_weight_zero_are_not_looked_at():
    predicted, levels, truth, row_weights = data = problem("weighted", 100, 4)
    spoilt = np.where(row_weights == 0, np.nan, truth)
    weights, _ = pinball_weights(predicted, levels, spoilt, row_weights)
    assert_array_equal(weights, pinball_weights(*data)[0])


def test_perfect_members_share_all_the_weight():
    predicted, levels, truth, row_weights = problem("plain", 10, 3)
    predicted[:, 1:] = truth
    weights, gap = pinball_weights(predicted, levels, truth, row_weights)
    assert (weights.tolist(), gap) == ([0, 0.5, 0.5], 0)
