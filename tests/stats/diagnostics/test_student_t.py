import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from prospicio_cli.stats.diagnostics.student_t import critical_t


@pytest.mark.parametrize("alpha", [1e-30, 1e-9, 0.001, 0.05, 0.32, 0.9, 0.999])
def test_critical_values_match_scipy(alpha):
    degrees = np.array([*range(1, 60), 200, 9_999, 1_000_000, 4_000_000_000])
    assert_allclose(critical_t(alpha, degrees), stats.t.isf(alpha / 2, degrees), rtol=1e-10)


@pytest.mark.parametrize("alpha", [1e-300, 0.05, 0.5])
def test_one_and_two_degrees_match_their_closed_forms(alpha):
    exact = [1 / np.tan(np.pi * alpha / 2), (1 - alpha) * np.sqrt(2 / (alpha * (2 - alpha)))]
    assert_allclose(critical_t(alpha, np.array([1, 2])), exact, rtol=1e-12)
