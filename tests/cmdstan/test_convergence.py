"""The thresholds at which draws are doubted, and refused."""

import pytest

from prospicio_cli.cmdstan.convergence import Diagnostics, require_convergence
from prospicio_cli.errors import UntrustedError
from prospicio_cli.journal import Journal


def judge(max_rhat=1.01, min_ess_bulk=400, min_ess_tail=400, divergences=0):
    found = Diagnostics(algorithm="nuts", draws=4000, chains=4, **locals())
    require_convergence(found, journal := Journal(), allowed=False, fix="")
    return list(journal.warnings)


def test_draws_at_the_thresholds_pass_in_silence():
    assert judge() == []


@pytest.mark.parametrize(
    "found",
    [
        {"max_rhat": 1.011},
        {"max_rhat": 1.05},
        {"divergences": 1},
        {"divergences": 40},
        {"min_ess_bulk": 399},
        {"min_ess_tail": 399},
        {"min_ess_tail": 100},
    ],
)
def test_doubtful_draws_warn(found):
    assert len(judge(**found)) == 1


@pytest.mark.parametrize("found", [{"max_rhat": 1.051}, {"min_ess_bulk": 99}, {"divergences": 41}])
def test_bad_draws_are_refused(found):
    with pytest.raises(UntrustedError):
        judge(**found)
