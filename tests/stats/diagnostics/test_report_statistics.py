"""What the report's pictures are drawn from, against scikit-learn, pandas and known truths."""

import numpy as np
import pandas as pd
from numpy.testing import assert_allclose
from scipy.stats import binom, norm
from sklearn.calibration import calibration_curve

from prospicio_cli.ensemble.model.comparison import compare
from prospicio_cli.stats.base.predictions import Predictions
from prospicio_cli.stats.base.responses import BINARY, CONTINUOUS, MULTICLASS, with_levels
from prospicio_cli.stats.comparison.entries import ScoredEntries
from prospicio_cli.stats.diagnostics.calibration import calibrate
from prospicio_cli.stats.diagnostics.member_errors import error_correlations


def entries(response, predicted, truth, weights=None, clusters=None):
    """The first member stands for the ensemble."""
    data = Predictions(
        response=response,
        members=tuple("abc"[: predicted.shape[1]]),
        variables=("y",),
        outputs=tuple(map(str, range(len(predicted)))),
        values=predicted,
        truth=truth[None],
        present=np.ones((1, truth.size), dtype=bool),
        row_weights=weights,
        groups=clusters,
    )
    return ScoredEntries(
        data=data, members=data.members, counted=data.present, blend=predicted[:, 0]
    )


def test_reliability_matches_scikit_learn_for_each_class():
    rng = np.random.default_rng(0)
    shares, truth = rng.dirichlet([1, 1, 1], 500).T, rng.integers(3, size=500).astype(float)
    curves = calibrate(entries(MULTICLASS, shares[:, None], truth), "a").curves
    binary = calibrate(entries(BINARY, shares[:1, None], 1.0 * (truth == 0)), "a").curves[0]
    for label, curve in [*curves.items(), (0, binary)]:
        expected = calibration_curve(truth == label, shares[label], n_bins=10, strategy="quantile")
        assert_allclose([curve.y, curve.x], expected)


def test_quantiles_that_are_too_narrow_cover_as_theory_says():
    levels, truth = np.array([0.1, 0.5, 0.9]), np.random.default_rng(0).normal(size=40_000)
    quantiles = np.broadcast_to(0.5 * norm.ppf(levels)[:, None, None], (3, 1, truth.size))
    curve = calibrate(entries(with_levels(levels), quantiles, truth), "a").curves[0]
    assert_allclose(curve.y, norm.cdf(0.5 * norm.ppf(levels)), atol=0.01)


def test_residuals_show_a_bias_and_keep_their_extremes():
    x = np.random.default_rng(0).normal(size=5000)
    residuals = calibrate(entries(CONTINUOUS, x[None, None], 1.5 * x), "a")
    assert_allclose(residuals.curves[0].y, 0.5 * residuals.curves[0].x)
    assert_allclose(residuals.points[0, [0, -1]], [x.min(), x.max()])


def test_correlations_match_pandas_with_gaps_weights_and_a_large_bias():
    rng = np.random.default_rng(0)
    truth, counts = rng.normal(size=40_000), rng.integers(1, 4, 40_000)
    predicted = rng.normal(size=(3, 40_000)) + np.array([[0], [1e7], [0]])
    predicted[2, ::3] = np.nan
    actual = error_correlations(
        entries(CONTINUOUS, predicted[None], truth, 1.0 * counts), ["a", "b", "c"]
    )
    assert_allclose(actual, pd.DataFrame((predicted - truth).repeat(counts, 1).T).corr(), rtol=1e-7)


def test_copies_of_a_row_in_one_cluster_add_no_certainty():
    rng = np.random.default_rng(0)
    predicted, truth = rng.normal(size=(1, 2, 50)), rng.normal(size=50)
    copies = predicted.repeat(4, 2), truth.repeat(4), None, np.arange(50).repeat(4)
    expected = compare(entries(CONTINUOUS, predicted, truth)).members["b"].difference.se
    assert_allclose(compare(entries(CONTINUOUS, *copies)).members["b"].difference.se, expected)


def test_a_bin_whose_outcomes_agree_is_not_shown_as_certain():
    curve = calibrate(entries(BINARY, np.full((1, 1, 16), 0.2), np.zeros(16)), "a").curves[0]
    assert_allclose([curve.y, curve.standard_error], [[0], [binom.std(16, 0.2) / 16]])
