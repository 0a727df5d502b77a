"""A gain is claimed where there is one, and seldom otherwise."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from claim_cases import FALSE_CLAIMS, KINDS, TRUE_CLAIMS
from pytest import approx  # noqa: PT013
from sklearn.metrics import mean_absolute_error, roc_auc_score

import prospicio_cli as prospicio

SEEDS = range(8)


@pytest.mark.slow
@pytest.mark.parametrize("column", FALSE_CLAIMS | TRUE_CLAIMS)
def test_a_part_of_the_benchmark_of_claims(column):
    claims = (FALSE_CLAIMS | TRUE_CLAIMS)[column]
    share = np.mean([claims(kind, seed) for kind in KINDS for seed in SEEDS])
    assert share <= 0.05 if column in FALSE_CLAIMS else share >= 0.8


def table(n_rows=300, seed=0):
    y, a, b, c = np.random.default_rng(seed).normal(size=(4, n_rows))
    return pd.DataFrame(
        {"y": y, "fold": np.arange(n_rows) % 5, "a": y + a, "b": y + b, "c": y + 3 * c}
    )


def test_beating_the_member_picked_for_each_fold_is_no_gain(cli):
    """Each fold favours one member, so the other folds always pick the wrong one."""
    rng, fold = np.random.default_rng(1), np.arange(400) % 2
    signal = 4 * rng.normal(size=400)
    rows = {"y": signal + (fold - 0.5) + rng.normal(0, 0.2, 400), "fold": fold}
    pd.DataFrame(rows | {"over": signal + 0.7, "under": signal - 0.71}).to_csv("p.csv", index=False)
    found = cli("validate", "p.csv", "--json").json
    assert max(found["member_held_out"].values()) < found["held_out"]["ensemble"]
    assert found["held_out"]["ensemble"] < found["held_out"]["best_member"]
    assert not found["gain"]
    assert repr(found["closest_member"]) in found["verdict"]


def test_a_member_that_is_not_eligible_must_be_beaten_too(cli):
    """`close` has the lowest squared error, and one wild row that `max_error` holds against it."""
    rows = table(2000).assign(close=lambda rows: rows.y + 0.1 + 6.0 * (rows.index < 5))
    rows.to_csv("p.csv", index=False)
    found = cli("validate", "p.csv", "--metric", "max_error", "--min-score", 5, "--json").json
    assert set(found["weights"]) == {"a", "b"}
    assert (found["gain"], found["closest_member"]) == (False, "close")


@pytest.mark.parametrize("command", ["stack", "validate"])
def test_members_and_metric_are_of_the_held_out_rows(cli, command):
    table().to_csv("p.csv", index=False)
    options = ("p.csv", "--time-fold", "fold", "--metric", "mae")
    cli("validate", *options, "--held-out", "held.csv")
    later = table().query("fold > 0").assign(ensemble=pd.read_csv("held.csv").prediction.to_numpy())
    found = cli(command, *options, "--json").json
    assert found["member_held_out"] == approx(
        {m: np.mean((later[m] - later.y) ** 2) for m in "abc"}
    )
    names = ("ensemble", *"abc")
    assert found["held_out_metric"] == approx(
        {m: mean_absolute_error(later.y, later[m]) for m in names}
    )
    shown = cli(command, *options).out
    assert all(f"{loss:.6g}" in shown for loss in found["member_held_out"].values())


def test_each_group_gets_its_own_verdict_and_metric(cli):
    rows = table(1200).assign(site=np.arange(1200) // 600)
    rows.loc[rows.site == 1, "a"] = rows.y + (rows.a - rows.y) / 50
    rows.to_csv("p.csv", index=False)
    found = cli("validate", "p.csv", "--by", "site", "--json").json
    assert [found["groups"][site]["gain"] for site in "01"] == [True, False]
    rows.query("site == 0").drop(columns="site").to_csv("one.csv", index=False)
    alone = cli("validate", "one.csv", "--json").json
    assert found["groups"]["0"]["member_differences"]["a"] == approx(
        alone["member_differences"]["a"]
    )
    assert "No gain shown" in cli("validate", "p.csv", "--by", "site").out


def test_the_held_out_auc_is_pooled_over_the_folds():
    rows = table()
    members = 1 / (1 + np.exp(-rows[["a", "b", "c"]]))
    found = prospicio.validate(members, rows.y > 0, folds=rows.fold, metric="roc_auc")
    assert found.held_out_metric["ensemble"] == approx(roc_auc_score(rows.y > 0, found.predictions))


@pytest.mark.parametrize("scheme", ["nested", "holdout", "holdout-oof"])
def test_refitted_members_are_scored_on_the_rows_that_were_checked(cli, scheme):
    table().to_csv("data.csv", index=False)
    constant = '[models.%s]\nestimator = "sklearn.dummy.DummyRegressor"\n'
    fixed = 'params = { strategy = "constant", constant = 2.0 }\n'
    Path("m.toml").write_text(constant % "average" + constant % "two" + fixed)
    options = ("--models", "m.toml", "--scheme", scheme, "--held-out", "held.csv", "--json")
    found = cli("validate", "data.csv", *options).json
    checked = table().y[pd.read_csv("held.csv").id - 1]
    assert found["member_held_out"]["two"] == approx(np.mean((checked - 2) ** 2))


def test_an_infinite_held_out_loss_names_its_row(cli, write):
    good = np.random.default_rng(0).normal(-1, 0.1, 40)
    good[17] = -np.inf
    write(
        "p.csv", id=[f"r{n}" for n in range(40)], fold=np.arange(40) % 4, good=good, poor=[-9] * 40
    )
    found = cli("validate", "p.csv", "--lpd", "--json").json
    assert not found["gain"]
    assert "infinite" in found["verdict"]
    assert "'r17'" in found["warnings"][0]


def test_the_pure_premium_shows_no_gain_under_squared_error(cli, cases):
    path = cases / "motor" / "pure-premium" / "oof.csv.gz"
    found = cli("validate", path, "--row-weight", "expo", "--json").json
    assert (found["gain"], found["closest_member"]) == (False, "glm")
    for name, expected in {"glm": (-463, 427), "lgbm": (-654, 370), "forest": (-737, 487)}.items():
        assert tuple(found["member_differences"][name].values()) == approx(expected, abs=1)


def hstack(rows, **options):
    return prospicio.hstack(rows, "y", continuous="x", algorithm="laplace", draws=250, **options)


def test_hstack_is_judged_by_what_predict_would_write():
    rows = table(400).drop(columns="c").assign(x=np.linspace(-1, 1, 400))
    rows["a"] = rows.y + (rows.a - rows.y) * np.where(rows.x > 0, 0.2, 2)
    found, squares = hstack(rows), []
    for fold, test in rows.groupby("fold"):
        predicted = hstack(rows[rows.fold != fold]).predict(test[["a", "b", "x"]])
        squares.extend((predicted - test.y) ** 2)
    assert found.held_out["ensemble"] == approx(np.mean(squares), rel=0.02)
    assert found.held_out["stack"] == approx(prospicio.stack(rows, drop="x").held_out["ensemble"])
    assert found.covariates_helped


def test_hstack_leaves_out_whole_groups_where_there_are_no_folds():
    """Which member is good depends on the group alone, and x is noise that tells groups apart."""
    claims = 0
    for seed in range(10):
        rng, rows = np.random.default_rng(seed), table(600, seed).drop(columns=["c", "fold"])
        group = np.arange(600) % 6
        size = np.where(rng.permutation(6)[group] < 3, 0.3, 3)
        rows = rows.assign(a=rows.y + size * (rows.a - rows.y), x=rng.normal(size=6)[group])
        claims += hstack(rows, groups=group).covariates_helped
    assert claims <= 1


def test_hstack_holds_out_only_later_periods(cli):
    table().assign(**{"keep:x": np.arange(300) % 7}).to_csv("p.csv", index=False)
    options = ("--continuous", "x", "--algorithm", "laplace", "--time-fold", "fold", "--gap", 1)
    found = cli("hstack", "p.csv", *options, "--json").json
    assert (found["rows_checked"], found["covariates_helped"]) == (180, False)
