"""A row weight is relative, and a row count is the row written that often."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pytest import approx  # noqa: PT013

MODELS = """
[models.ridge]
estimator = "sklearn.linear_model.Ridge"
params = { alpha = 50.0 }
[models.tree]
estimator = "sklearn.tree.DecisionTreeRegressor"
params = { max_depth = 3 }
"""


@pytest.fixture
def rows(cli):
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=200)
    members = {name: (rng.random(200) + y / 3) * 0.7 + 0.01 for name in "abc"}
    kept = {"keep:x": rng.normal(size=200), "keep:w": rng.integers(1, 100, 200) / 100}
    return pd.DataFrame({"y": y, "fold": np.arange(200) % 4, **members, **kept})


def numbers(value):
    if isinstance(value, dict | list):
        return [
            n
            for one in (value.values() if isinstance(value, dict) else value)
            for n in numbers(one)
        ]
    return [float(value)] if isinstance(value, int | float) else []


@pytest.mark.parametrize(
    "command",
    [
        "stack --bag 5",
        "stack --method linear --penalty 0.1",
        "stack --method committee --rule prevalence",
        "stack --lpd --method pseudo-bma",
        "stack --lpd --method pseudo-bma-plus",
        pytest.param("stack --lpd --method bayes", marks=pytest.mark.stan),
        "validate --metric kappa",
        "score --metric roc_auc --metric tss --metric log_loss",
        "hstack --continuous x --algorithm laplace",
        pytest.param("hstack --continuous x", marks=pytest.mark.stan),
    ],
)
def test_the_unit_of_the_weights_changes_nothing(cli, rows, command):
    if "--lpd" in command:
        rows = rows.drop(columns="y").assign(**np.log(rows[list("abc")]))
    found = []
    for unit in (1, 365):
        rows.assign(**{"keep:w": rows["keep:w"] * unit}).to_csv("p.csv", index=False)
        found.append(numbers(cli(*command.split(), "p.csv", "--row-weight", "w", "--json").json))
    assert found[1] == approx(found[0], rel=1e-7, abs=1e-9)


def test_nor_does_it_change_what_estimators_learn(cli, rows):
    Path("m.toml").write_text(MODELS)
    found = []
    for unit in (1, 365):
        rows.assign(y=rows.y + rows.a, w=rows["keep:w"] * unit).to_csv("data.csv", index=False)
        found.append(cli("oof", "data.csv", "--models", "m.toml", "--row-weight", "w"))
    for member in ("ridge", "tree"):
        assert found[1].column(member) == approx(found[0].column(member), rel=1e-12)


@pytest.mark.parametrize(
    "command",
    ["validate", "score --metric roc_auc --metric rmse", "stack --lpd --method pseudo-bma"],
)
@pytest.mark.parametrize("weighted", [[], ["--row-weight", "w"]])
def test_a_row_count_is_the_row_written_that_often(cli, rows, command, weighted):
    if "--lpd" in command:
        rows = rows.drop(columns="y").assign(**np.log(rows[list("abc")]))
    counts = np.resize([1, 4, 0, 2, 7], 200)
    rows.assign(n=counts).to_csv("once.csv", index=False)
    rows.loc[rows.index.repeat(counts)].to_csv("many.csv", index=False)
    options = (*command.split(), *weighted, "--json")
    once = json.loads(cli(*options, "once.csv", "--row-count", "n").out.replace(": 160,", ": 560,"))
    many = cli(*options, "many.csv", "--folds-per-repeat", 4).json
    for key in ("coverage", "interval_size"):  # Only some quantiles of the errors are kept.
        assert (once.pop(key, 0) or 0) == approx(many.pop(key, 0) or 0, rel=0.02)
    assert numbers(once) == approx(numbers(many), rel=1e-6, abs=1e-9)


def test_counts_narrow_the_intervals_of_bagging_and_of_stepped_metrics(cli, rows):
    rows.assign(n=25).to_csv("p.csv", index=False)
    widths, errors = [], []
    for options in (["--drop", "n"], ["--row-count", "n"]):
        cli.stack("p.csv", "--bag", 200, *options)
        table = cli("weights", "fit.json")
        widths.append((table.column("upper") - table.column("lower")).sum())
        errors.append(cli("score", "p.csv", "--metric", "tss", *options).column("se").sum())
    assert widths[0] / widths[1] == approx(5, rel=0.3)
    assert errors[0] / errors[1] == approx(5, rel=0.3)


def test_oof_hands_the_counts_on(cli, rows):
    Path("m.toml").write_text(MODELS)
    rows.assign(y=rows.y + rows.a, n=np.arange(200) % 3 + 1).to_csv("data.csv", index=False)
    cli("oof", "data.csv", "--models", "m.toml", "--row-count", "n", "-o", "oof.csv")
    cli.stack("oof.csv")
    stored = json.loads(Path("fit.json").read_text())
    assert (stored["layout"]["row_count"], stored["format_version"]) == ("keep:n", 2)


def test_a_count_is_a_whole_number(cli, rows):
    rows.to_csv("p.csv", index=False)
    cli.refuses("stack", "p.csv", "--row-count", "w", naming=["row 1", "--row-weight"])
