"""What `validate` finds, against scikit-learn and against calculation by hand."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pytest import approx  # noqa: PT013
from sklearn.datasets import load_diabetes
from sklearn.ensemble import StackingRegressor
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.model_selection import BaseCrossValidator, PredefinedSplit, cross_val_predict
from sklearn.neighbors import KNeighborsRegressor

from prospicio_cli.stats.folds.making import FoldDealer

MODELS = """
[models.ridge]
estimator = "sklearn.linear_model.Ridge"
params = { alpha = 0.5 }
[models.knn]
estimator = "sklearn.neighbors.KNeighborsRegressor"
"""
META = '[models.ols]\nestimator = "sklearn.linear_model.LinearRegression"\n'


@pytest.fixture
def oof(write):
    rng = np.random.default_rng(0)
    y = rng.normal(size=240)
    members = {
        name: y + rng.normal(size=240) * sd for name, sd in zip("abc", (1, 1.1, 1.5), strict=True)
    }
    columns = {"id": [f"r{i}" for i in range(240)], "y": y, "fold": np.arange(240) % 6, **members}
    write("oof.csv", columns)
    return pd.DataFrame(columns)


def test_nested_linear_agrees_with_scikit_learn(cli, write, monkeypatch):
    x, y = load_diabetes(return_X_y=True)
    outer, inner = np.arange(y.size) % 4, {}
    deal = FoldDealer.deal

    def recording(self, k, seed, rows):
        inner[x[rows].tobytes()] = folds = deal(self, k, seed, rows)
        return folds

    class OurInnerFolds(BaseCrossValidator):
        def get_n_splits(self, *_, **__):
            return 3

        def split(self, features, *_, **__):
            return PredefinedSplit(inner[features.tobytes()].of_row).split()

    monkeypatch.setattr(FoldDealer, "deal", recording)
    write("data.csv", {f"x{i}": column for i, column in enumerate(x.T)}, y=y, fold=outer)
    write("new.csv", {f"x{i}": column[:5] for i, column in enumerate(x.T)})
    Path("models.toml").write_text(MODELS)
    options = ["data.csv", "--models", "models.toml", "--inner-folds", 3, "--held-out", "held.csv"]
    test = ["--test", "new.csv", "--test-out", "test.csv", "--json"]
    result = cli("validate", *options, *test, "--method", "linear", "-o", "fit.json").json

    members = [("ridge", Ridge(alpha=0.5)), ("knn", KNeighborsRegressor())]
    stacker = StackingRegressor(members, LinearRegression(), cv=OurInnerFolds())
    expected = cross_val_predict(stacker, x, y, cv=PredefinedSplit(outer))
    final = stacker.set_params(cv=PredefinedSplit(outer)).fit(x, y)
    assert result["scheme"] == "nested"
    assert result["held_out"]["ensemble"] == approx(np.mean((expected - y) ** 2), rel=1e-9)
    assert cli("weights", "fit.json").column("weight") == approx(final.final_estimator_.coef_)
    for more in ([], ["--meta", "ols"]):
        if more:
            Path("models.toml").write_text(MODELS + META)
            cli("validate", *options, *test, *more)
        assert pd.read_csv("held.csv")["prediction"].to_numpy() == approx(expected, rel=1e-9)
        assert pd.read_csv("test.csv")["prediction"].to_numpy() == approx(final.predict(x[:5]))


def test_a_meta_model_on_prediction_files(cli, oof):
    Path("meta.toml").write_text(META)
    test = ["--test", "oof.csv", "--json", "--test-out"]
    ours = cli("validate", "oof.csv", "--method", "linear", *test, "ours.csv").json
    meta = cli(
        "validate", "oof.csv", "--models", "meta.toml", "--meta", "ols", *test, "meta.csv"
    ).json
    assert meta["held_out"] == approx(ours["held_out"])
    assert meta["chosen"] == {"meta": "ols"}
    pd.testing.assert_frame_equal(pd.read_csv("meta.csv"), pd.read_csv("ours.csv"))


@pytest.mark.parametrize(
    "options",
    [
        "",
        "--method weighted",
        "--min-score -0.9",
        "--time-fold fold --gap 1",
        "--by part",
        "--row-weight part",
        "--cells auto",
    ],
)
def test_schemes_c_and_f_repeat_the_held_out_loss_of_stack(cli, oof, options):
    oof.assign(**{"keep:part": np.arange(240) // 120 + 1}).to_csv("oof.csv", index=False)
    expected = cli.stack("oof.csv", *options.split())
    result = cli("validate", "oof.csv", *options.split(), "--json").json
    assert result["held_out"] == approx(expected["held_out"])
    assert result["weights"] == approx(expected["weights"])


def test_standard_errors_by_row_and_by_group(cli, oof):
    for groups in (np.arange(240), np.arange(240) % 12):
        oof.assign(**({"group": groups} if groups.max() < 12 else {})).to_csv(
            "oof.csv", index=False
        )
        result = cli("validate", "oof.csv", "--held-out", "held.csv", "--json").json
        held = pd.read_csv("held.csv")
        assert held["id"].equals(oof["id"])
        gain = (held["prediction"] - oof["y"]) ** 2 - (
            oof[list("abc")].mean(axis=1) - oof["y"]
        ) ** 2
        means = gain.groupby(groups).mean()
        assert result["differences"]["mean"] == approx(
            {"difference": means.mean(), "se": means.sem()}
        )
        assert result["difference_se"] == result["differences"]["best_member"]["se"]
        assert result["gain"]


def test_the_grid_is_searched_inside_each_fitting_side(cli, oof):
    grid = ["--grid", "method=stack,median,greedy", "--grid", "penalty=0,0.05,5", "--json"]
    result = cli("validate", "oof.csv", *grid, "--held-out", "held.csv").json
    assert len(result["grid"]) == 5
    assert result["grid"][0]["loss"] == approx(cli.stack("oof.csv")["held_out"]["ensemble"])
    best = min(result["grid"], key=lambda tried: tried["loss"])
    assert result["chosen"].items() <= best.items()
    for fold, test in oof.groupby("fold"):
        oof[oof["fold"] != fold].to_csv("side.csv", index=False)
        test.to_csv("test.csv", index=False)
        cli("validate", "side.csv", *grid, "-o", "fit.json")
        held = pd.read_csv("held.csv")["prediction"][test.index].to_numpy()
        assert cli("predict", "fit.json", "test.csv").column("prediction") == approx(held)


def test_noise_is_seldom_called_a_gain(cli, write):
    claims = beats_member = 0
    for seed in range(40):
        noise = np.random.default_rng(seed).normal(size=(51, 150))
        write("noise.csv", {f"m{i}": row for i, row in enumerate(noise[1:])}, y=noise[0])
        result = cli("validate", "noise.csv", "--json").json
        claims += result["gain"]
        beats_member += result["held_out"]["ensemble"] < result["held_out"]["best_member"]
    assert claims <= 2
    assert beats_member == 40


@pytest.mark.parametrize(
    "options",
    ["", "--bag 5", "--method greedy", "--method weighted --metric mae", "--grid penalty=0,0.1,1"],
)
def test_later_targets_do_not_change_a_time_chunk(cli, oof, options):
    held = []
    for scale in (1, -3):
        oof.assign(y=np.where(oof["fold"] >= 3, scale, 1) * oof["y"]).to_csv("oof.csv", index=False)
        cli(
            "validate", "oof.csv", "--time-fold", "fold", *options.split(), "--held-out", "held.csv"
        )
        held.append(pd.read_csv("held.csv").merge(oof).query("fold <= 3")["prediction"].tolist())
    assert len(held[0]) == 120
    assert held[0] == held[1]


def test_first_chunk(cli, oof):
    result = cli("validate", "oof.csv", "--time-fold", "fold", "--first-chunk", 4, "--json").json
    assert (result["scheme"], result["rows_checked"]) == ("time", 80)


def test_groups_from_a_fold_file_stay_whole(cli, write):
    """Each group's target is its own, so a member that had seen the group would be exact."""
    write("data.csv", g=list("gghhkk"), x=[1, 1, 2, 2, 3, 3], y=[1.5, 1.5, 5.5, 5.5, 9.5, 9.5])
    nearest = 'estimator = "sklearn.neighbors.KNeighborsRegressor"\nparams = { n_neighbors = %d }\n'
    Path("models.toml").write_text(f"[models.one]\n{nearest % 1}[models.two]\n{nearest % 2}")
    cli("folds", "data.csv", "--group", "g", "--k", 3, "-o", "folds.csv")
    result = cli(
        "validate", "data.csv", "--models", "models.toml", "--folds", "folds.csv", "--json"
    )
    assert result.json["held_out"]["ensemble"] == approx(16)


@pytest.mark.parametrize(
    ("options", "naming"),
    [
        ("--scheme nested", "--models"),
        ("--scheme time", "time folds"),
        ("--scheme C --time-fold fold", "later time folds"),
        ("--scheme Z", "meta-kfold"),
        ("--fractions 0.5,0.5", "no effect"),
        ("--scheme B --fractions 0.5,0.7", "sum to 1"),
        ("--scheme B --fractions 0.5,0.25,0.25", "2 parts"),
        ("--outer-folds 3", "no effect"),
        ("--inner-folds 3", "no effect"),
        ("--grid depth=1,2", "'depth'"),
        ("--grid penalty=0,-1", "--penalty"),
        ("--grid decay=1,2", "no effect"),
        ("--grid method=committee", "continuous"),
        ("--meta gb", "--models"),
        ("--time-fold fold --gap 9", "too few folds"),
        ("--held-out oof.csv", "also an input"),
    ],
)
def test_refusals(cli, oof, options, naming):
    cli.refuses("validate", "oof.csv", *options.split(), "-o", "fit.json", naming=naming)


@pytest.mark.parametrize("role", ["fold", "time_fold"])
def test_many_folds_choose_as_a_calculation_by_hand_does(cli, oof, role):
    """Two members' best weight has a closed form. 24 plain folds are held out in ten turns."""
    fold = np.arange(240) // 10
    oof.drop(columns=["c", "fold"]).assign(**{role: fold}).to_csv("oof.csv", index=False)
    base, step = (oof.y - oof.b).to_numpy(), (oof.a - oof.b).to_numpy()

    def losses(train, test):
        best = np.clip(base[train] @ step[train] / (step[train] @ step[train]), 0, 1)
        return np.array([np.sum((base[test] - w * step[test]) ** 2) for w in (best, 0.5)])

    def sides(folds, most):
        if role == "time_fold":
            return [(folds[:turn], folds[turn : turn + 1]) for turn in range(1, len(folds))]
        return [(np.setdiff1d(folds, folds[turn::most]), folds[turn::most]) for turn in range(most)]

    def rows(side):
        return [np.isin(fold, folds) for folds in side]

    picks, total = [], 0
    for outer in sides(np.arange(24), 24):
        inner = sum((losses(*rows(side)) for side in sides(outer[0], 10)), np.zeros(2))
        picks.append(inner.argmin())
        total += losses(*rows(outer))[picks[-1]]
    result = cli("validate", "oof.csv", "--grid", "method=stack,mean", "--json").json
    assert [tried["times_chosen"] for tried in result["grid"]] == np.bincount(
        picks, None, 2
    ).tolist()
    assert result["held_out"]["ensemble"] == approx(total / result["rows_checked"])
