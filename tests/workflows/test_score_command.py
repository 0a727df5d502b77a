"""`score`, against scikit-learn, published values and a plain bootstrap."""

import os
import pty
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from pytest import approx  # noqa: PT013
from scipy.signal import lfilter
from sklearn import metrics

import prospicio_cli as prospicio


def tss(y, p, sample_weight=None):
    false_alarms, hits, _ = metrics.roc_curve(y, p, sample_weight=sample_weight)
    return (hits - false_alarms).max()


def pearson(y, p, sample_weight=None):
    covariance = np.cov(y, p, aweights=sample_weight)
    return covariance[0, 1] / np.sqrt(covariance.diagonal().prod())


ORACLES = {
    "roc_auc": metrics.roc_auc_score,
    "average_precision": metrics.average_precision_score,
    "tss": tss,
    "log_loss": metrics.log_loss,
    "mae": metrics.mean_absolute_error,
    "rmse": metrics.root_mean_squared_error,
    "r_squared": metrics.r2_score,
    "pearson": pearson,
}


def binary(n_rows=600, seed=0, group_size=1):
    rng, group = np.random.default_rng(seed), np.arange(n_rows) // group_size
    signal, a, b = rng.normal(size=(3, n_rows))[:, group] + rng.normal(0, 0.3, (3, n_rows))
    y = (signal + rng.logistic(size=n_rows) > 0.5).astype(int)
    members = {"a": signal + a / 2, "b": signal + b}
    members = {name: (0.01 + 0.98 / (1 + np.exp(-own))).round(2) for name, own in members.items()}
    return pd.DataFrame({"y": y, **members, "keep:w": rng.uniform(0.5, 2, n_rows)})


def scored(cli, *arguments):
    return pd.DataFrame(cli("score", *arguments, "--json").json["scores"])


def test_values_match_scikit_learn(cli):
    (rows := binary()).to_csv("p.csv", index=False)
    found = cli("score", "p.csv", "--row-weight", "w", *(f"--metric={name}" for name in ORACLES))
    assert list(found.rows[0]) == ["member", "metric", "value", "rows", "difference", "se"]
    assert len(found.rows) == 2 * len(ORACLES)
    for row in found.rows:
        value = {
            m: ORACLES[row["metric"]](rows.y, rows[m], sample_weight=rows["keep:w"]) for m in "ab"
        }
        best = (min if row["metric"] in ("log_loss", "mae", "rmse") else max)(value.values())
        assert float(row["value"]) == approx(value[row["member"]])
        assert float(row["difference"]) == approx(value[row["member"]] - best, abs=1e-12)
        assert row["rows"] == "600"


def test_classes_match_scikit_learn():
    rng = np.random.default_rng(0)
    shares, y = rng.dirichlet([1, 1, 1], 200), rng.integers(3, size=200)
    table = prospicio.score({"only": shares}, y, metric=["roc_auc", "accuracy"]).table
    expected = metrics.roc_auc_score(y, shares, multi_class="ovr"), np.mean(shares.argmax(1) == y)
    assert [row["value"] for row in table] == approx(expected)


@pytest.mark.slow
@pytest.mark.parametrize("group_size", [1, 10])
@pytest.mark.parametrize("name", ORACLES)
def test_standard_errors_match_a_bootstrap(name, group_size):
    rows, rng = binary(group_size=group_size), np.random.default_rng(1)
    group, oracle, draws = np.arange(600) // group_size, ORACLES[name], []
    for _ in range(300):
        times = np.bincount(rng.integers(group.max() + 1, size=group.max() + 1), minlength=600)
        weights = rows["keep:w"].to_numpy() * times[group]
        a, b = (oracle(rows.y.to_numpy(), rows[m].to_numpy(), sample_weight=weights) for m in "ab")
        draws.append(b - a)
    found = prospicio.score(rows, metric=name, baseline="a", row_weights="w", groups=group).table
    assert next(row["se"] for row in found if row["member"] == "b") == approx(
        np.std(draws), rel=0.13
    )


@pytest.mark.slow
def test_thinning_many_rows_keeps_the_standard_error():
    errors = [
        max(row["se"] for row in prospicio.score(binary(n_rows), metric="tss").table) * n_rows**0.5
        for n_rows in (6000, 120_000)
    ]
    assert errors[1] == approx(errors[0], rel=0.2)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["mae", "roc_auc", "tss"])
def test_standard_errors_follow_autocorrelated_periods(name):
    """Over many series, they are as large as the differences' own spread."""
    period, found = np.arange(900) // 3, []
    for seed in range(40):
        rng = np.random.default_rng(seed)
        signal, a, b = lfilter([0.6], [1, -0.8], rng.normal(size=(3, 300)))[:, period]
        members = {name: 1 / (1 + np.exp(-signal - own)) for name, own in (("a", a), ("b", b))}
        y = signal + rng.normal(0, 0.3, 900) > 0
        table = prospicio.score(members, y, metric=name, baseline="a", time_folds=period).table
        found.append(next((row["difference"], row["se"]) for row in table if row["member"] == "b"))
    differences, errors = np.transpose(found)
    assert errors.mean() == approx(differences.std(), rel=0.3)


@pytest.mark.parametrize(("kind", "prefix"), [("binary", ""), ("continuous", "numeric_")])
def test_published_metrics(cli, cases, kind, prefix):
    folder = cases / "timesift-metrics"
    expected = pd.read_csv(folder / f"{prefix}metrics.csv").query(
        "~metric.str.startswith('thresh')"
    )
    options = [
        "--response",
        kind,
        "--by",
        "case",
        *(f"--metric={m}" for m in expected.metric.unique()),
    ]
    found = scored(cli, folder / f"{prefix}metric_cases.csv", *options)
    assert found.columns[0] == "case"
    both = expected.merge(found, on=["case", "metric"], how="left")
    assert both.value_y.to_numpy(float) == approx(both.value_x.to_numpy(), nan_ok=True, abs=1e-9)


def test_the_held_out_stacks_of_mammals(cli, cases):
    path, ids = cases / "mammals" / "oof.csv.gz", ("--id", "x", "--id", "y", "--by", "variable")
    cli("validate", path, *ids, "--held-out", "stack.csv")
    found = scored(
        cli, "stack.csv", "--truth", path, *ids, "--metric", "roc_auc", "--metric", "tss"
    )
    values = found.set_index(["variable", "metric"]).value
    assert values["ConnochaetesGnou"].tolist() == approx([0.9564, 0.8971], abs=1e-4)
    assert values["VulpesVulpes"].tolist() == approx([0.9673, 0.8211], abs=1e-4)


@pytest.fixture
def fitted(cli):
    binary().assign(**{"keep:site": np.arange(600) % 2}).to_csv("oof.csv", index=False)
    new = binary(seed=1).assign(
        **{"keep:site": np.arange(600) % 2, "keep:year": np.arange(600) % 3}
    )
    new.to_csv("new.csv", index=False)
    return new


@pytest.mark.parametrize("own", [[], ["--by", "site"]])
@pytest.mark.parametrize("by", ["site", "year"])
def test_a_fit_joins_as_the_ensemble(cli, fitted, own, by):
    cli.stack("oof.csv", *own)
    fitted["ensemble"] = cli("predict", "fit.json", "new.csv").column("prediction")
    found = cli("score", "new.csv", "--fit", "fit.json", "--by", by, "--metric", "brier", "--json")
    assert (found.json["rows_were_fitted"], found.json["warnings"]) == (False, [])
    assert len(found.json["scores"]) == 3 * fitted[f"keep:{by}"].nunique()
    for row in found.json["scores"]:
        rows = fitted[fitted[f"keep:{by}"] == int(row[by])]
        gaps = (rows[row["member"]] - rows.y) ** 2 - (rows.ensemble - rows.y) ** 2
        assert (row["difference"], row["se"]) == approx((gaps.mean(), gaps.sem()), abs=1e-12)


def test_fitted_rows_are_known_in_any_file(cli):
    y, a, b = np.random.default_rng(0).normal(size=(3, 5000))
    rows = pd.DataFrame({"y": y, "a": y + a, "b": y + b})
    rows[:4000].to_csv("oof.csv", index=False)
    cli.stack("oof.csv")
    for some, expected in ((rows[3000:], True), (rows[:900].round(7), True), (rows[4000:], False)):
        some.sample(frac=1, random_state=0).to_parquet("some.parquet", index=False)
        found = cli("score", "some.parquet", "--fit", "fit.json", "--json").json
        assert (found["rows_were_fitted"], bool(found["warnings"])) == (expected, expected)


def test_python_gives_what_the_command_gives(cli, fitted):
    cli.stack("oof.csv")
    options = ("--metric", "tss", "--by", "year", "--baseline", "b", "--json")
    expected = cli("score", "new.csv", "--fit", "fit.json", *options).json
    found = prospicio.score(
        fitted[["a", "b"]].to_numpy(),
        fitted.y,
        fit=prospicio.load("fit.json"),
        metric="tss",
        by=fitted["keep:year"].rename("year"),
        baseline="b",
    )
    assert found.summary() == expected
    assert "minus b" in repr(found)


def test_a_member_is_scored_where_it_predicts(cli, fitted):
    fitted.assign(b=fitted.b.where(fitted["keep:site"] == 0)).to_csv("new.csv", index=False)
    cli.refuses("score", "new.csv", naming="--missing")
    assert scored(cli, "new.csv", "--missing", "drop-rows").rows.tolist() == [300, 300]
    assert scored(cli, "new.csv", "--by", "site").site.tolist() == ["0", "0", "1"]


def test_a_member_called_ensemble_stays_apart(cli):
    rows = binary().assign(fold=np.arange(600) % 3)
    rows.rename(columns={"a": "ensemble"}).to_csv("p.csv", index=False)
    assert "ensemble (member)" in cli.stack("p.csv", "--metric", "brier")["held_out_metric"]
    assert set(scored(cli, "p.csv", "--fit", "fit.json").member) == {
        "ensemble",
        "ensemble (member)",
        "b",
    }


def test_a_submission_is_scored_against_its_solution(cli, write):
    write("submission.csv", Key=[3, 1, 2], price=[30, 11, 22])
    write("solution.csv", Key=[1, 2, 3], price=[10, 20, 30])
    found = scored(cli, "submission.csv", "--truth", "solution.csv", "--metric", "mae")
    assert (found.member.tolist(), found.value.tolist()) == (["submission"], [1.0])


def test_a_terminal_gets_a_sorted_leaderboard(cli):
    binary()[["y", "b", "a"]].to_csv("p.csv", index=False)
    leader, follower = pty.openpty()
    subprocess.run(
        [sys.executable, "-m", "prospicio_cli", "score", "p.csv"], stdout=follower, check=True
    )
    lines = os.read(leader, 4096).decode().splitlines()
    os.close(leader), os.close(follower)
    assert "roc_auc on 600 rows" in lines[0]
    assert [line.split()[0] for line in lines[1:]] == ["member", "a", "b"]


@pytest.mark.parametrize(
    ("options", "naming"),
    [
        ("--baseline c", "'a', 'b'"),
        ("--metric wis", "roc_auc"),
        ("--covariates p.csv", "hstack"),
        ("-o p.csv", "also an input"),
    ],
)
def test_refusals(cli, options, naming):
    binary().to_csv("p.csv", index=False)
    cli.refuses("score", "p.csv", *options.split(), naming=naming)


def test_scores_that_are_no_probabilities_can_be_ranked(cli):
    rows = binary()
    rows.assign(a=20 * rows.a - 9).to_csv("p.csv", index=False)
    found = scored(cli, "p.csv", "--response", "continuous", "--metric", "roc_auc").set_index(
        "member"
    )
    assert found.value["a"] == approx(metrics.roc_auc_score(rows.y, rows.a))


def test_accuracy_at_one_half_matches_scikit_learn():
    rows = binary()
    (found,) = prospicio.score(rows[["y", "a"]], metric="accuracy_at_half").table
    assert found["value"] == approx(metrics.accuracy_score(rows.y, rows.a >= 0.5))


def test_one_file_may_hold_the_fitted_rows_and_the_test_rows(cli):
    y, a, b = np.random.default_rng(0).normal(size=(3, 200))
    rows = pd.DataFrame({"y": y, "a": y + a, "b": y + b, "keep:split": ["train", "test"] * 100})
    rows.assign(fold=np.where(rows.index % 2, None, rows.index % 3)).to_csv("p.csv", index=False)
    cli.stack("p.csv", "--where", "keep:split=train")
    found = cli("score", "p.csv", "--fit", "fit.json", "--where", "keep:split=test", "--json").json
    assert (found["rows_were_fitted"], found["warnings"]) == (False, [])
    assert "--where" in cli("score", "p.csv", "--fit", "fit.json", "--json").json["warnings"][0]


def test_another_truth_for_the_same_file_is_not_the_fitted_rows(cli):
    y, a, b = np.random.default_rng(0).normal(size=(3, 200))
    rows = pd.DataFrame({"y": y, "a": y + a, "b": y + b}).rename_axis("id")
    rows[["a", "b"]].to_csv("p.csv")
    rows.y[:120].to_csv("early.csv")
    rows.y[120:].to_csv("late.csv")
    cli.stack("p.csv", "--truth", "early.csv", "--missing", "drop-rows")
    options = ("--truth", "late.csv", "--missing", "drop-rows", "--fit", "fit.json", "--json")
    assert cli("score", "p.csv", *options).json["rows_were_fitted"] is False


def test_quantiles_are_not_scored_as_members(cli, write):
    write("p.csv", {"y": [1.5, 2, 4], "ets:0.1": [0, 1, 2.5], "ets:0.9": [3, 3, 6]})
    cli.refuses("score", "p.csv", naming="--response quantile")
    (found,) = cli("score", "p.csv", "--response", "quantile").rows
    assert float(found["value"]) == approx(0.1 * (1.5 + 1 + 1.5 + 1.5 + 1 + 2) / 3)


def test_a_fit_names_the_column_that_it_lacks(cli, fitted):
    cli.stack("oof.csv", "--by", "site")
    fitted.drop(columns="keep:site").to_csv("new.csv", index=False)
    cli.refuses("score", "new.csv", "--fit", "fit.json", naming="'site', which the fit's weights")
