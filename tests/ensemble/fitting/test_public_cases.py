"""Published and independently computed answers, from files read as their authors saved them."""

import csv

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from prospicio_cli.stats.base.responses import BINARY, CONTINUOUS
from prospicio_cli.stats.scores.metrics import find_metric
from prospicio_cli.stats.scores.thresholds import Ranking, has_both_classes


def table(path, **where):
    with path.open(newline="") as file:
        return [row for row in csv.DictReader(file) if where.items() <= row.items()]


def numbers(rows, column):
    return np.array([float(row[column].replace("NA", "nan") or "nan") for row in rows])


def by_entry(rows):
    return sorted(rows, key=lambda row: (row["id"], row.get("variable")))


def assert_recorded_optimum(result, folder, problem):
    recorded = table(folder / "expected_weights.csv", problem=problem)

    def ours(field, name):  # The record prefixes every member with its file, shared or not.
        return result[field].get(name, result[field].get(name.partition(":")[2]))

    assert len(result["weights"]) == len(recorded)
    for row in recorded:
        weight = ours("weights", row["model"])
        assert (weight > 0) == (float(row["weight_scipy"]) > 0), row["model"]
        assert weight == pytest.approx(float(row["weight_scipy"]), abs=5e-3)
        assert ours("member_loss", row["model"]) == pytest.approx(
            float(row["model_loss"]), rel=1e-6
        )
    assert result["loss"] == pytest.approx(float(recorded[0]["stack_loss_scipy"]), rel=1e-5)


def test_punching_shear(cli, cases):
    folder = cases / "punching-shear"
    assert_recorded_optimum(cli.stack(folder / "oof_predictions.csv"), folder, "all")
    rows = {row["member"]: row for row in cli("weights", "fit.json").rows}
    alike = {name for name, row in rows.items() if row["near_duplicate"]}
    assert alike == {"OLS", "Lasso", "Ridge", "ElasticNet"}


@pytest.mark.parametrize(
    ("problem", "options"),
    [("folds_0_to_4", ["--where", "fold=0,1,2,3,4"]), ("folds_0_to_9", ["--folds-per-repeat", 5])],
)
def test_cooling_load(cli, cases, problem, options):
    folder = cases / "cooling-load"
    result = cli.stack(*sorted(folder.glob("*/oof_predictions.csv")), *options)
    assert_recorded_optimum(result, folder, problem)
    assert result["held_out"]["ensemble"] > result["loss"]


def test_cooling_load_repeats_must_be_declared(cli, cases):
    files = sorted(cases.glob("cooling-load/*/oof_predictions.csv"))
    cli.refuses("stack", *files, "-o", "fit.json", naming="--folds-per-repeat 5")


def test_water_potability(cli, cases):
    folder = cases / "water-potability"
    result = cli.stack(*sorted(folder.glob("*/predictions_out_of_folds.csv")))
    assert_recorded_optimum(result, folder, "all")


@pytest.mark.parametrize("problem", ["house", "titanic", "income", "iris"])
def test_mljar_holdout(cli, cases, problem):
    folder = cases / "mljar-holdout"
    files = sorted((folder / problem).glob("*/predictions_validation.csv"))
    species = enumerate(["setosa", "versicolor", "virginica"])
    options = {
        "house": ["--truth", files[0]],
        "iris": [f"--class={label}=prediction_{name}" for label, name in species],
    }
    result = cli.stack(*files, *options.get(problem, []))
    assert_recorded_optimum(result, folder, problem)
    assert len(cli("predict", "fit.json", *files).rows) == result["rows_used"]


def test_mljar_faults_are_named(cli, cases):
    house, iris = (
        sorted(cases.glob(f"mljar-holdout/{name}/*/predictions_validation.csv"))
        for name in ("house", "iris")
    )
    cli.refuses("stack", *house, naming=["3_Linear", "data row 14", "--truth"])
    cli.refuses("stack", *iris, naming="--class LABEL=COLUMN")


@pytest.mark.parametrize(
    ("problem", "pattern", "options"),
    [("reflex", "class_*.csv", []), ("latency", "reg_*.csv", ["--value", ".pred"])],
)
def test_tree_frogs(cli, cases, problem, pattern, options):
    files = sorted((cases / "tree-frogs").glob(pattern))
    roles = ["--id", ".row", "--fold", "id", "--member", ".config", "--target", problem]
    result = cli.stack(*files, *roles, *options)
    assert_recorded_optimum(result, cases / "tree-frogs", problem)
    predicted = cli("predict", "fit.json", *files).rows
    assert len(predicted) == result["rows_used"]
    assert list(predicted[0])[1:] == (["prediction"] if options else ["full", "low", "mid"])


def test_utah_trees(cli, cases):
    folder = cases / "utah-trees"
    assert_recorded_optimum(cli.stack(folder / "SPDATA.txt", "--drop", "SPECIES"), folder, "all")
    for metric in ("roc_auc", "tss"):
        groups = cli.stack(folder / "SPDATA.txt", "--by", "SPECIES", "--metric", metric)["groups"]
        for row in table(folder / "expected_scores.csv"):
            assert groups[row["species"]]["scores"][row["model"]] == pytest.approx(
                float(row[metric])
            )
    assert len(groups) == 13
    for species, result in groups.items():
        assert_recorded_optimum(result, folder, species)


def test_loo_weights(cli, cases):
    path = cases / "loo-weights" / "elpd_loo_pointwise.csv"
    cli.refuses("stack", path, "--lpd", naming="'obs'")
    result = cli.stack(path, "--lpd", "--id", "obs")
    published = np.array([0.2036583274, 0.7963416369, 3.58e-08])
    assert_allclose(list(result["weights"].values()), published, atol=1e-3)
    assert result["weights"]["model3"] == 0
    lpd = np.loadtxt(path, delimiter=",", skiprows=1)[:, 1:]
    loss = -np.log(np.exp(lpd) @ published).mean()
    assert loss * (1 - 1e-5) < result["loss"] <= loss


def assert_spread(spread, expected, recipe, exact_members, residual_members, bounds):
    tolerance = {"atol": 2e-5 if recipe["method"] == "stack" else 1e-9, "rtol": 1e-9}
    for column in {"mean", "sd", "cv"} & expected[0].keys():
        assert_allclose(numbers(spread, column), numbers(expected, column), **tolerance)
    low, high = numbers(expected, "lower"), numbers(expected, "upper")
    if recipe["method"] == "stack":
        # The record's t counts members whose weights are solver residue; ours are exact zeros.
        mean = numbers(expected, "combined")
        half = np.maximum(mean - low, high - mean)
        half *= stats.t.ppf(0.95, exact_members - 1) / stats.t.ppf(0.95, residual_members - 1)
        low, high = (mean - half).clip(*bounds), (mean + half).clip(*bounds)
    assert_allclose(numbers(spread, "lower"), low, **tolerance)
    assert_allclose(numbers(spread, "upper"), high, **tolerance)


def assert_weights(result, recorded):
    assert list(result["weights"]) == [row["member"] for row in recorded]
    atol = 2e-6 if result["method"] == "stack" else 1e-11
    assert_allclose(list(result["weights"].values()), numbers(recorded, "weight"), atol=atol)
    return sum(weight > 0 for weight in result["weights"].values()), len(recorded)


@pytest.mark.parametrize("supplied", [False, True])
@pytest.mark.parametrize("position", range(12))
def test_timesift_binary_recipes(cli, cases, position, supplied):
    folder = cases / "timesift-ensemble"
    recipe = table(folder / "ensemble_cases.csv")[position]
    case, oof, metric = recipe.pop("case"), folder / "ensemble_oof.csv", recipe["metric"] or "tss"
    options = [f"--{name.replace('_', '-')}={value}" for name, value in recipe.items() if value]
    options += ["--truth", folder / "response.csv", "--folds", folder / "folds.csv"]
    if supplied:
        options += ["--cells", folder / "cells.csv", "--scores", folder / f"scores_{metric}.csv"]
    else:
        options += ["--cells", "auto", "--metric", metric]
    counts = assert_weights(
        cli.stack(oof, *options), table(folder / "ensemble_weights.csv", case=case)
    )

    expected = by_entry(table(folder / "ensemble_predict.csv", case=case))
    combined = by_entry(cli("predict", "fit.json", oof, "--layout", "long").rows)
    atol = 2e-6 if recipe["method"] == "stack" else 1e-11
    assert_allclose(numbers(combined, "p"), numbers(expected, "combined"), atol=atol)
    spread = by_entry(cli("spread", "fit.json", oof, "--alpha", 0.1).rows)
    assert_spread(spread, expected, recipe, *counts, (0, 1))

    if recipe["method"] == "committee":
        cuts, recorded = (
            sorted(rows, key=lambda row: (row["member"], row["variable"]))
            for rows in (
                cli("weights", "fit.json", "--thresholds").rows,
                table(folder / "ensemble_thresholds.csv", case=case),
            )
        )
        assert_allclose(numbers(cuts, "threshold"), numbers(recorded, "threshold"), atol=1e-11)


@pytest.mark.parametrize("method", ["stack", "mean", "median"])
def test_timesift_count_recipes(cli, cases, method):
    folder = cases / "timesift-ensemble"
    oof, truth = folder / "ensemble_count_oof.csv", folder / "ensemble_count_response.csv"
    options = ["--response", "count", "--method", method, "--scores", folder / "scores_count.csv"]
    result = cli.stack(oof, "--truth", truth, *options)
    counts = assert_weights(result, table(folder / "ensemble_count_weights.csv", case=method))
    expected = table(folder / "ensemble_count_predict.csv", case=method)
    combined = cli("predict", "fit.json", oof).column("prediction")
    assert_allclose(
        combined, numbers(expected, "combined"), rtol=1e-5 if method == "stack" else 1e-10
    )
    spread = cli("spread", "fit.json", oof, "--alpha", 0.1).rows
    assert_spread(spread, expected, {"method": method}, *counts, (0, np.inf))


@pytest.mark.parametrize(("prefix", "response"), [("", BINARY), ("numeric_", CONTINUOUS)])
def test_timesift_metrics(cases, prefix, response):
    folder = cases / "timesift-metrics"
    answers = table(folder / f"{prefix}metrics.csv")
    assert len(answers) > 100
    for answer in answers:
        rows = table(folder / f"{prefix}metric_cases.csv", case=answer["case"])
        y, p, ones = numbers(rows, "y"), numbers(rows, "p"), np.ones(len(rows))
        kind, _, rule = answer["metric"].partition("_")
        if kind != "threshold":
            (value,) = find_metric(answer["metric"], response)(p[None, None], y, ones)
        elif has_both_classes(y, ones):
            sweep = Ranking(p[None]).sweep(y, ones)
            (value,) = sweep.cut("mpa", 0.5) if rule == "mpa_half" else sweep.cut(rule)
        else:
            value = np.nan
        value = value if np.isfinite(value) else np.nan
        assert_allclose(value, numbers([answer], "value"), atol=1e-10, err_msg=str(answer))
