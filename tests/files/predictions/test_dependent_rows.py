"""Groups and repeats are honoured or refused, and never passed over."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pytest import approx  # noqa: PT013

MODELS = """
[models.line]
estimator = "sklearn.linear_model.LinearRegression"
[models.near]
estimator = "sklearn.neighbors.KNeighborsRegressor"
"""


@pytest.fixture
def grouped(cli):
    y, a, b = np.random.default_rng(0).normal(size=(3, 120))
    rows = pd.DataFrame({"y": y, "a": y + a, "b": y + b, "Group": np.arange(120) // 10})
    rows.to_csv("data.csv", index=False)
    rows.assign(fold=np.arange(120) % 4).to_csv("divided.csv", index=False)
    Path("m.toml").write_text(MODELS)
    return rows


@pytest.mark.parametrize(
    "command",
    ["stack", "validate", "score", "hstack --continuous a --use b --use y2", "oof --models m.toml"],
)
def test_folds_that_divide_a_group_are_refused(cli, grouped, command):
    grouped.assign(fold=np.arange(120) % 4, y2=grouped.b / 2).to_csv("divided.csv", index=False)
    cli.refuses(*command.split(), "divided.csv", naming=["'Group'", "'0'", "--no-group"])


def test_a_column_that_is_no_group_is_no_member_either(cli, grouped):
    found = cli.stack("divided.csv", "--no-group")
    pd.read_csv("divided.csv").drop(columns="Group").to_csv("plain.csv", index=False)
    assert cli("score", "divided.csv", "--fit", "fit.json").rows
    assert found == cli.stack("plain.csv")
    assert (
        "'Group'"
        in cli("oof", "divided.csv", "--models", "m.toml", "--no-group").err.split("features")[1]
    )


def test_time_folds_may_divide_groups(cli, grouped):
    assert "by group and period" in cli("validate", "divided.csv", "--time-fold", "fold").out


def test_folds_and_oof_keep_a_recognised_group_whole(cli, grouped):
    cli("folds", "data.csv", "-o", "folds.csv")
    assert (pd.read_csv("folds.csv").fold.groupby(grouped.Group).nunique() == 1).all()
    cli("oof", "data.csv", "--models", "m.toml", "--folds", "folds.csv", "-o", "oof.csv")
    assert pd.read_csv("oof.csv").group.equals(grouped.Group)
    cli("folds", "data.csv", "--no-group", "-o", "folds.csv")
    assert (pd.read_csv("folds.csv").fold.groupby(grouped.Group).nunique() > 1).all()
    cli.refuses("folds", "divided.csv", "--per", "fold", naming="--no-group")
    cli.refuses("folds", "data.csv", "--k", 20, naming="--no-group")


def repeated(kind, times, n_folds, noise=0.02, n_rows=90):
    rng = np.random.default_rng(0)
    y = rng.permutation(n_rows) % (3 if kind == "count" else 2)
    members = rng.uniform(0.1, 0.6, (3, n_rows)) + y / 8
    parts = []
    for turn in range(times):
        own = members + rng.uniform(-noise, noise, members.shape)
        columns = dict(zip("abc", np.log(own) if kind == "lpd" else own, strict=True))
        columns["fold"] = turn * n_folds + rng.permutation(n_rows) % n_folds
        parts.append(pd.DataFrame(columns if kind == "lpd" else columns | {"y": y}))
    pd.concat(parts).to_csv("p.csv", index=False)
    return ["p.csv", *(["--lpd"] if kind == "lpd" else ["--response", kind])], pd.concat(parts)


@pytest.mark.parametrize("kind", ["binary", "count", "lpd"])
@pytest.mark.parametrize(("times", "n_folds", "noise"), [(4, 5, 0.1), (2, 5, 0.01), (3, 2, 0.01)])
def test_repeats_must_be_declared_whatever_the_response(cli, kind, times, n_folds, noise):
    options, _ = repeated(kind, times, n_folds, noise)
    cli.refuses("validate", *options, naming="--folds-per-repeat")
    cli("validate", *options, "--folds-per-repeat", n_folds)


@pytest.mark.parametrize("n_folds", [4, 6, 10])
def test_stratified_folds_are_not_taken_for_repeats(cli, write, n_folds):
    for seed in range(10):
        a, b = np.random.default_rng(seed).random((2, 120)).round(1 + seed % 3)
        cli.stack(write("p.csv", y=np.arange(120) // 60, fold=np.arange(120) % n_folds, a=a, b=b))


def test_the_repeats_of_caret_are_put_in_order(cli):
    options, rows = repeated("binary", 3, 5)
    expected = cli.stack(*options, "--folds-per-repeat", 5)["held_out"]
    labels = [f"Fold{fold % 5 + 1}.Rep{fold // 5 + 1}" for fold in rows.fold]
    rows.assign(fold=labels).to_csv("p.csv", index=False)
    cli.refuses("stack", *options, naming="--folds-per-repeat")
    assert cli.stack(*options, "--folds-per-repeat", 5)["held_out"] == approx(expected)


@pytest.mark.parametrize("with_ids", [False, True])
def test_repeats_add_no_certainty(cli, with_ids):
    options, rows = repeated("binary", 4, 3, noise=0)
    rows.assign(**{"id": rows.index} if with_ids else {}).to_csv("p.csv", index=False)
    rows[:90].to_csv("once.csv", index=False)
    expected = cli("score", "once.csv", "--metric", "brier").column("se")
    found = cli("score", *options, "--folds-per-repeat", 3, "--metric", "brier").column("se")
    assert found == approx(expected, rel=0.01)


def test_repeats_are_found_though_lines_were_lost(cli):
    options, rows = repeated("binary", 5, 5)
    rows.iloc[np.arange(len(rows)) % 97 > 0].to_csv("p.csv", index=False)
    cli.refuses("validate", *options, naming="--folds-per-repeat 5")


def test_repeats_whose_folds_each_start_again_are_refused(cli):
    _, rows = repeated("binary", 3, 5)
    rows.assign(fold=rows.fold % 5, y=np.sqrt(rows.index)).to_csv("p.csv", index=False)
    cli.refuses("validate", "p.csv", naming=["3 times", "--folds-per-repeat"])
