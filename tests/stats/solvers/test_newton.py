"""The solver against the definition of optimality, on ordinary and awkward problems."""

from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.optimize import minimize
from scipy.special import logsumexp, softmax, xlogy

from prospicio_cli.ensemble.fitting.assessing import fit_and_assess
from prospicio_cli.ensemble.fitting.fitter import Fitter
from prospicio_cli.ensemble.fitting.recipe import checked_recipe
from prospicio_cli.ensemble.methods.stack import Stack
from prospicio_cli.ensemble.model.context import FitContext
from prospicio_cli.ensemble.model.training import LabelledPredictions, Training
from prospicio_cli.journal import Journal
from prospicio_cli.settings.combining import CombineOptions
from prospicio_cli.settings.reading import Layout
from prospicio_cli.stats.base.predictions import Predictions
from prospicio_cli.stats.base.responses import RESPONSES
from prospicio_cli.stats.folds.folds import Folds
from prospicio_cli.stats.scores.cells import Cells

KINDS = ["binary", "continuous", "count", "multiclass", "lpd"]
problems = st.tuples(
    st.sampled_from(KINDS),
    st.integers(0, 2**32),
    st.integers(1, 60),
    st.integers(2, 70),
    st.booleans(),
)


def simulate(kind, seed, n_rows, n_members, awkward=False):
    """Values (n_outputs, n_members, n_rows) and truth (n_rows,)."""
    rng = np.random.default_rng(seed)
    width = 3 if kind == "multiclass" else 1
    signal = rng.normal(size=(width, 1, n_rows))
    noise = rng.uniform(0.2, 2, (n_members, 1)) * rng.normal(size=(width, n_members, n_rows))
    if awkward:
        noise[:, 1] = noise[:, 0] + 10.0 ** rng.integers(-13, -2) * noise[:, 1]
        noise[:, 2:] *= 10.0 ** rng.integers(0, 3, (n_members - 2, 1))
    scores, y = signal + noise, signal[0, 0] + rng.normal(size=n_rows)
    if kind == "binary":
        return (1 + np.tanh(scores)) / 2, 1.0 * (y > 0)
    if kind == "count":
        return np.exp(scores.clip(max=12)), 1.0 * rng.poisson(np.exp(signal[0, 0]))
    if kind == "multiclass":
        return softmax(scores, axis=0), 1.0 * (signal[:, 0] + rng.gumbel(size=(3, n_rows))).argmax(
            0
        )
    return (scores, y) if kind == "continuous" else (-((scores - y) ** 2), np.zeros(n_rows))


def fit(kind, values, truth, names=None, folds=None, row_weights=None):
    data = Predictions(
        response=RESPONSES[kind],
        members=tuple(names or (f"m{i:04}" for i in range(values.shape[1]))),
        variables=("y",),
        outputs=tuple(map(str, range(len(values)))),
        values=np.ascontiguousarray(values),
        truth=truth[None],
        present=np.ones((1, truth.size), dtype=bool),
        row_weights=row_weights,
        folds=None
        if folds is None
        else Folds(labels=tuple(map(str, np.unique(folds))), of_row=folds),
    )
    whole = LabelledPredictions(data=data, classes=(), layout=Layout(), by=None)
    training, (subset,) = Training(whole=whole, subsets=whole.subsets), whole.subsets()
    recipe = checked_recipe(training, Stack(), CombineOptions(), FitContext(0, Journal()))
    fitted, assessment = fit_and_assess(Fitter(recipe, subset, Cells(data)), lambda _: None)
    weights = np.array(list(fitted.combiner.weights.values()))
    return SimpleNamespace(weights=weights, **vars(assessment))


def weights_of(*arguments, **options):
    return fit(*arguments, **options).weights


def loss_and_gradient(kind, values, y, weights):
    """Straight from the definitions."""
    p = values[0]
    if kind == "continuous":
        error = weights @ p - y
        return np.mean(error**2), 2 * (p - y) @ error / y.size
    if kind == "count":
        p = np.maximum(p, np.finfo(float).eps)
        mean = weights @ p
        return 2 * np.mean(xlogy(y, y / mean) - y + mean), 2 * p @ (1 - y / mean) / y.size
    if kind != "lpd":
        p = np.where(y == 1, p, 1 - p) if kind == "binary" else np.choose(y.astype(int), values)
        p = np.log(p.clip(1e-7, 1 - 1e-7))
    used = weights > 0
    mixture = logsumexp(p[used] + np.log(weights[used, None]), axis=0)
    return -mixture.mean(), -np.exp(p - mixture).mean(axis=1)


def assert_optimal(kind, values, truth, weights):
    assert weights.min() >= 0
    assert weights.sum() == pytest.approx(1, abs=1e-12)
    _, gradient = loss_and_gradient(kind, values, truth, weights)
    equal, _ = loss_and_gradient(kind, values, truth, np.full(weights.size, 1 / weights.size))
    assert gradient @ weights - gradient.min() <= 1e-8 * (equal if kind in KINDS[1:3] else 1)


@given(problems)
def test_weights_lie_on_the_simplex_and_no_member_does_better(problem):
    values, truth = simulate(*problem)
    ensemble = fit(problem[0], values, truth)
    assert_optimal(problem[0], values, truth, ensemble.weights)
    assert ensemble.in_sample.means[0] <= ensemble.member_loss.min() * (1 + 1e-9) + 1e-6


@given(problems)
def test_column_order_does_not_matter(problem):
    values, truth = simulate(*problem)
    order = np.random.default_rng(0).permutation(values.shape[1])
    shuffled = weights_of(problem[0], values[:, order], truth, [f"m{i:04}" for i in order])
    assert np.array_equal(shuffled, weights_of(problem[0], values, truth)[order])


@given(st.sampled_from(KINDS), st.integers(0, 2**32), st.integers(2, 12))
def test_row_order_does_not_matter(kind, seed, n_members):
    values, truth = simulate(kind, seed, 80, n_members)
    order = np.random.default_rng(0).permutation(80)
    shuffled = weights_of(kind, values[..., order], truth[order])
    assert_allclose(shuffled, weights_of(kind, values, truth), atol=1e-9)


@pytest.mark.parametrize("kind", KINDS)
def test_agrees_with_slsqp_with_and_without_each_member(kind):
    values, truth = simulate(kind, 1, 300, 5)

    def optimum(values):
        size = values.shape[1]
        return minimize(
            lambda w: loss_and_gradient(kind, values, truth, w),
            np.full(size, 1 / size),
            jac=True,
            method="SLSQP",
            bounds=[(0, 1)] * size,
            constraints={"type": "eq", "fun": lambda w: w.sum() - 1},
            tol=1e-14,
        )

    ensemble, best = fit(kind, values, truth), optimum(values)
    assert_allclose(ensemble.weights, best.x, atol=1e-6)
    costs = [optimum(np.delete(values, member, axis=1)).fun - best.fun for member in range(5)]
    assert_allclose(ensemble.removal_cost, costs, atol=1e-7)


@pytest.mark.slow
@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(("n_rows", "n_members"), [(30, 2000), (600, 1500), (170_000, 8)])
def test_large_problems(kind, n_rows, n_members):
    values, truth = simulate(kind, 2, n_rows, n_members, awkward=True)
    assert_optimal(kind, values, truth, weights_of(kind, values, truth))


@pytest.mark.parametrize("scale", [1e-200, 1e-9, 1e12, 1e200])
def test_any_scale_of_target(scale):
    values, truth = simulate("continuous", 3, 100, 6)
    scaled = weights_of("continuous", values * scale, truth * scale)
    assert_allclose(scaled, weights_of("continuous", values, truth), atol=1e-10)


def test_a_large_offset_costs_only_the_digits_that_the_input_lost():
    values, truth = simulate("continuous", 3, 100, 6)
    shifted = weights_of("continuous", values + 1e9, truth + 1e9)
    assert_allclose(shifted, weights_of("continuous", values, truth), atol=1e-6)


def test_one_wild_member_does_not_blur_the_others():
    values, truth = simulate("continuous", 4, 100, 4)
    values[0, 3] = 1e12 * np.sign(
        weights_of("continuous", values[:, :3], truth) @ values[0, :3] - truth
    )
    expected = [*weights_of("continuous", values[:, :3], truth), 0]
    assert_allclose(weights_of("continuous", values, truth), expected, atol=1e-9)


def test_useless_members_get_exact_zeros_beside_a_perfect_blend():
    values, _ = simulate("continuous", 5, 40, 6)
    weights = weights_of("continuous", values, 0.3 * values[0, 0] + 0.7 * values[0, 1])
    assert_allclose(weights[:2], [0.3, 0.7])
    assert not weights[2:].any()


@pytest.mark.parametrize("far", [-np.inf, -5000.0])
def test_a_member_that_alone_covers_one_row(far):
    lpd = np.array([[[0.0] * 9999 + [far], [far] * 9999 + [0.0]]]) - 1e4
    ensemble = fit("lpd", lpd, np.zeros(10_000))
    assert_allclose(ensemble.weights, [0.9999, 0.0001], rtol=1e-8)
    without = ensemble.in_sample.means[0] + ensemble.removal_cost
    assert_allclose(without, ensemble.member_loss[::-1])


def test_many_members_that_each_cover_their_own_rows():
    lpd = np.where(np.eye(150)[None] > 0, 0, -np.inf)
    assert_allclose(weights_of("lpd", lpd, np.zeros(150)), 1 / 150)


@given(st.sampled_from(KINDS), st.integers(0, 2**32))
def test_a_row_weight_is_a_row_written_that_often(kind, seed):
    values, truth = simulate(kind, seed, 40, 4)
    counts = np.random.default_rng(seed).integers(1, 5, 40)
    repeated = weights_of(kind, values.repeat(counts, axis=-1), truth.repeat(counts))
    assert_allclose(weights_of(kind, values, truth, row_weights=1.0 * counts), repeated, atol=1e-9)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(("n_rows", "n_members"), [(200, 5), (12, 100)])
def test_held_out_loss_is_that_of_separate_fits(kind, n_rows, n_members):
    """With more members than rows, a warm start from the full fit would leak, and differ."""
    values, truth = simulate(kind, 6, n_rows, n_members)
    folds = np.arange(n_rows) % 4
    losses = []
    for test in (folds == fold for fold in range(4)):
        weights = weights_of(kind, values[..., ~test], truth[~test])
        losses.append(loss_and_gradient(kind, values[..., test], truth[test], weights)[0])
    blend = fit(kind, values, truth, folds=folds).held_out.blend
    held_out = RESPONSES[kind].loss.pointwise(blend[:, None], truth).mean()
    assert held_out == pytest.approx(np.mean(losses), rel=1e-4)
