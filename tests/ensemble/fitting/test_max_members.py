"""`--max-members` finds the best few members, against trying every subset."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from pytest import approx  # noqa: PT013
from scipy.optimize import nnls

import prospicio_cli as prospicio


def members_of(seed, n_members=9, n_rows=200):
    """Their errors share factors with either sign, so good pairs need not hold good members."""
    rng = np.random.default_rng(seed)
    errors = rng.normal(size=(n_rows, 4)) @ rng.normal(size=(4, n_members))
    y = rng.normal(size=n_rows)
    return y[:, None] + errors + rng.normal(0, 0.7, errors.shape), y


def least_loss(errors):
    """Least squares on the simplex, with the sum held at 1 by a heavy row."""
    weights = nnls(
        np.vstack([errors, np.full(errors.shape[1], 1e5)]), np.eye(len(errors) + 1)[-1] * 1e5
    )[0]
    return np.mean((errors @ weights) ** 2)


@pytest.mark.parametrize("most", [1, 2, 3, 5])
def test_it_finds_the_best_subset(most):
    for seed in range(12):
        members, y = members_of(seed)
        errors = members - y[:, None]
        best = min(least_loss(errors[:, team]) for team in combinations(range(9), most))
        fit = prospicio.stack(members, y, max_members=most)
        assert fit.loss == approx(best, rel=1e-5)
        assert np.count_nonzero(list(fit.weights.values())) <= most


@pytest.mark.parametrize("command", ["stack", "validate"])
@pytest.mark.parametrize("method", ["stack", "auto", "linear"])
def test_it_says_what_it_costs_and_needs_only_those_members(cli, command, method):
    members, y = members_of(0)
    rows = pd.DataFrame(members, columns=list("abcdefghi"))
    rows.assign(y=y, fold=np.arange(200) % 4).to_csv("p.csv", index=False)
    options = (command, "p.csv", "--method", method)
    free = cli(*options, "--json").json["held_out"]["ensemble"]
    found = cli(*options, "--max-members", 2, "--json", "-o", "fit.json").json
    assert found["held_out_unlimited"] == approx(free)
    assert found["max_members_cost"] == approx(found["held_out"]["ensemble"] - free)
    assert "raises the held-out loss" in cli(*options, "--max-members", 2).out
    rows[list(found["weights"])].to_csv("two.csv", index=False)
    assert len(found["weights"]) == 2
    assert cli("predict", "fit.json", "two.csv").out == cli("predict", "fit.json", "p.csv").out


def test_each_fold_picks_its_own_members():
    """Of pure noise, members that were picked on all rows would seem to predict."""
    noise = np.random.default_rng(0).normal(size=(60, 301))
    fit = prospicio.stack(noise[:, 1:], noise[:, 0], folds=np.arange(60) % 3, max_members=2)
    assert fit.held_out["ensemble"] > 1.4 * fit.loss


def test_it_finds_the_best_subset_of_probabilities():
    for seed in range(3):
        members, y = members_of(seed)
        shares, teams = 1 / (1 + np.exp(-members)), combinations(map(str, range(9)), 3)
        best = min(prospicio.stack(shares, y > 0, use=team).loss for team in teams)
        assert prospicio.stack(shares, y > 0, max_members=3).loss == approx(best)


def test_log_densities_and_quantiles():
    members, y = members_of(1, 6)
    teams = [list(map(str, team)) for team in combinations(range(6), 2)]
    quantiles = {str(m): members[:, [m]] + [-1, 1] for m in range(6)}
    for given, options in (
        ((-((members - y[:, None]) ** 2),), {"lpd": True}),
        ((quantiles, y), {"levels": [0.2, 0.8]}),
    ):
        best = min(prospicio.stack(*given, use=team, **options).loss for team in teams)
        assert prospicio.stack(*given, max_members=2, **options).loss == approx(best)


@pytest.mark.parametrize("method", ["auto", "linear"])
def test_a_method_that_subtracts_keeps_the_members_that_cancel(method):
    y, shared, own = np.random.default_rng(0).normal(size=(3, 300))
    members = {"once": y + shared + own / 50, "twice": y + 2 * shared, "apart": y + own}
    assert set(prospicio.stack(members, y, method=method, max_members=2).weights) == {
        "once",
        "twice",
    }
