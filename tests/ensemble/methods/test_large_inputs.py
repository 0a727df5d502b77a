"""The quicker ways that large inputs take, against slow and plain ones."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import nnls
from scipy.special import expit
from sklearn.metrics import roc_auc_score

import prospicio_cli as prospicio
from prospicio_cli.ensemble.methods import greedy
from prospicio_cli.stats.solvers import pinball


def members_of(rng, signal, count):
    shared = rng.normal(size=(2, signal.size))
    own = rng.uniform(0.4, 1.5, (count, 1)) * rng.normal(size=(count, signal.size))
    return (
        rng.uniform(0.6, 1.3, (count, 1)) * signal + rng.normal(0, 0.5, (count, 2)) @ shared + own
    )


@pytest.mark.parametrize("kind", ["even", "rare", "confident", "weighted", "rounded"])
def test_screened_greedy_reaches_the_auc_of_measuring_every_member(monkeypatch, kind):
    rng = np.random.default_rng(4)
    signal = rng.normal(-3.5 * (kind == "rare"), 5 if kind == "confident" else 1.5, 20_000)
    y, p = 1 * (rng.logistic(size=signal.size) < signal), expit(members_of(rng, signal, 10)).T
    p = p.round(1) if kind == "rounded" else p
    weights = rng.lognormal(size=y.size) if kind == "weighted" else None

    def auc():
        fit = prospicio.stack(p, y, method="greedy", rounds=25, row_weights=weights)
        return roc_auc_score(y, fit.predict(p), sample_weight=weights)

    screened = auc()
    monkeypatch.setattr(greedy, "_SCREENED_FROM", np.inf)
    assert screened > auc() - 1e-4


@pytest.mark.parametrize("kind", ["smooth", "counts"])
def test_large_quantile_problems_give_the_weights_and_costs_of_the_whole_programme(
    monkeypatch, kind
):
    rng = np.random.default_rng(2)
    signal = rng.normal(size=5000)
    y, centres = signal + rng.normal(size=signal.size), members_of(rng, signal, 6)
    shape = (lambda x: x.clip(0).round()) if kind == "counts" else (lambda x: x)
    members = {f"m{i}": shape(own[:, None] + [-1.3, 0, 1.3]) for i, own in enumerate(centres)}

    def result():
        return prospicio.stack(members, shape(y), levels=[0.1, 0.5, 0.9])._record.overall

    ours = result()
    monkeypatch.setattr(pinball, "_SOLVED_WHOLE", np.inf)
    whole = result()
    assert ours.loss == pytest.approx(whole.loss, rel=1e-10)
    costs = [[member.loss_without or 0 for member in one.members] for one in (ours, whole)]
    assert_allclose(*costs, atol=2e-6 * whole.loss)


def test_hundreds_of_members_get_the_weights_of_nonnegative_least_squares():
    rng = np.random.default_rng(0)
    y, errors = rng.normal(size=400), rng.normal(size=(400, 300))
    expected = nnls(np.vstack([errors, np.ones(300)]), np.r_[np.zeros(400), 1])[0]
    fit = prospicio.stack(y[:, None] + errors, y)
    assert_allclose(list(fit.weights.values()), expected / expected.sum(), atol=1e-7)


@pytest.mark.parametrize(
    ("n_rows", "concentration"), [(1100, 1), (5000, 1), (1100, 3), (1100, 0.8)]
)
def test_bayes_without_stan_matches_the_posterior_on_a_grid(monkeypatch, n_rows, concentration):
    monkeypatch.setattr("prospicio_cli.ensemble.methods.bayes.sample_with_retries", None)
    rng = np.random.default_rng(1)
    lpd = -((rng.normal(size=(n_rows, 1)) - [-0.4, 0.3, 1.5]) ** 2) / 2
    # The third weight is near 0, so its steps grow from there.
    first, root = (axis.ravel() for axis in np.meshgrid(*[(np.arange(120) + 0.5) / 120] * 2))
    third = root**4
    grid = np.stack([first * (1 - third), (1 - first) * (1 - third), third])
    heights = np.log(np.exp(lpd) @ grid).sum(axis=0) + (concentration - 1) * np.log(grid).sum(
        axis=0
    )
    mass = np.exp(heights - heights.max()) * (1 - third) * root**3
    mean = grid @ mass / mass.sum()
    sd = np.sqrt((grid - mean[:, None]) ** 2 @ mass / mass.sum())
    fit = prospicio.stack(lpd, lpd=True, method="bayes", concentration=concentration)
    assert (np.abs(list(fit.weights.values()) - mean) < 0.1 * sd).all()


@pytest.mark.parametrize("method", ["stack", "linear", "auto", "median", "committee"])
def test_one_row_gets_what_it_gets_in_a_table(method):
    rng = np.random.default_rng(0)
    signal = rng.normal(size=200)
    table = pd.DataFrame(expit(members_of(rng, signal, 4)).T, columns=list("abcd"))
    fit = prospicio.stack(table, 1 * (rng.logistic(size=200) < signal), method=method)
    for row in (table[:1], table[:1].iloc[:, ::-1], table.to_numpy()[:1]):
        assert_allclose(fit.predict(row), fit.predict(table)[:1], rtol=1e-14)
    with pytest.raises(prospicio.InputError, match="not a probability"):
        fit.predict(np.full((1, 4), 2.0))


@pytest.mark.parametrize("command", [["predict", "fit.json"], ["combine"]])
def test_long_files_for_each_member_are_joined_in_step_or_out_of_it(cli, command):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(150_000, 2)), columns=["a", "b"]).reset_index(names="id")
    prospicio.stack(table[["a", "b"]][:99], rng.normal(size=99), method="mean").save("fit.json")
    table[["id", "a"]].to_csv("a.csv", index=False)
    for rows in (table, pd.concat([table[:140_000], table[:139_999:-1]])):
        rows[["id", "b"]].to_parquet("b.parquet", index=False)
        summary = cli(*command, "a.csv", "b.parquet", "-o", "out.parquet", "--json").json
        out = pd.read_parquet("out.parquet")
        assert summary["rows"] == len(table)
        assert_array_equal(out.id.astype(int), table.id)
        assert_allclose(out.iloc[:, 1], (table.a + table.b) / 2, atol=1e-14)
    table.loc[149_000, "id"] = 5
    table[["id", "a"]].to_csv("a.csv", index=False)
    table[["id", "b"]].to_parquet("b.parquet")
    cli.refuses(*command, "a.csv", "b.parquet", naming="id '5'")
