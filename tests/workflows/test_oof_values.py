"""What `oof` writes, against scikit-learn and plain arithmetic, and that `stack` reads it."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from oof_members import AWK, AWKWARD, OOF, after, mean_plus_x, models, read_csv, small_data
from sklearn import datasets
from sklearn.ensemble import HistGradientBoostingRegressor, RandomForestClassifier
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import PredefinedSplit, cross_val_predict

RIDGE = {"estimator": "sklearn.linear_model.Ridge"}
LOGISTIC = {"estimator": "sklearn.linear_model.LogisticRegression", "params": {"max_iter": 999}}
FOREST = {"estimator": "sklearn.ensemble.RandomForestClassifier", "params": {"n_estimators": 5}}
TREE = {"estimator": "sklearn.tree.DecisionTreeRegressor", "params": {"max_depth": 2}}

PIPELINE = """
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

def make(alpha):
    coded = OneHotEncoder(handle_unknown="ignore"), ["town", "smoker"]
    return make_pipeline(make_column_transformer(coded, (SimpleImputer(), ["x"])), Ridge(alpha))
"""


def oof(cli, *options):
    cli(*OOF, *options, "-o", "oof.parquet")
    table = pd.read_parquet("oof.parquet")
    return table, PredefinedSplit(table.fold)


def test_a_weighted_regressor_and_its_test_predictions_match_scikit_learn(cli):
    x, y = datasets.load_diabetes(return_X_y=True, as_frame=True)
    weights = np.arange(len(y)) % 3 + 1.0
    x.assign(y=y, w=weights).to_csv("data.csv", index=False)
    x.iloc[:9, ::-1].to_parquet("new.parquet")
    models(ridge=RIDGE, two=RIDGE | {"features": ["bmi", "age"], "weighted": False})
    new = ("--test", "new.parquet", "--test-out", "test.parquet")
    table, cv = oof(cli, "--row-count", "w", "--keep", "age", *new)
    assert list(table) == ["id", "target", "fold", "keep:age", "keep:w", "ridge", "two"]
    expected = cross_val_predict(Ridge(), x, y, cv=cv, params={"sample_weight": weights})
    assert_allclose(table.ridge, expected, rtol=1e-12)
    assert_allclose(table.two, cross_val_predict(Ridge(), x[["bmi", "age"]], y, cv=cv), rtol=1e-12)
    final = Ridge().fit(x, y, weights).predict(x[:9])
    assert_allclose(pd.read_parquet("test.parquet").ridge, final, rtol=1e-12)
    errors = {m: np.average((table[m] - y) ** 2, weights=weights) for m in ("ridge", "two")}
    assert cli.stack("oof.parquet")["member_loss"] == pytest.approx(errors)
    assert len(cli("predict", "fit.json", "test.parquet").rows) == 9


def test_wells_goes_from_raw_data_to_weights_and_matches_scikit_learn(cli, cases):
    path = cases / "wells" / "wells.csv"
    models(glm=LOGISTIC, forest=FOREST)
    cli("folds", path, "--stratify", "switched", "-o", "folds.csv")
    options = ("--target", "switched", "--folds", "folds.csv", "-o", "oof.csv")
    cli("oof", path, "--models", "models.toml", *options)
    x, table = pd.read_csv(path), pd.read_csv("oof.csv")
    y, cv = x.pop("switched"), PredefinedSplit(pd.read_csv("folds.csv").fold)
    peers = LogisticRegression(max_iter=999), RandomForestClassifier(5, random_state=0)
    for name, peer in zip(("glm", "forest"), peers, strict=True):
        expected = cross_val_predict(peer, x, y, cv=cv, method="predict_proba")[:, 1]
        assert_allclose(table[name], expected, atol=1e-9)
    summary = cli.stack("oof.csv")
    assert summary["response"] == "binary"
    assert summary["held_out"]["ensemble"] < summary["held_out"]["constant"]


@pytest.mark.slow
@pytest.mark.parametrize("labels", [["low", "mid", "high"], [1, 2, 10]])
def test_a_multiclass_classifier_matches_scikit_learn_and_feeds_a_further_level(cli, labels):
    x, codes = datasets.load_iris(return_X_y=True, as_frame=True)
    y = np.array(labels)[codes]
    x.assign(y=y).to_csv("data.csv", index=False)
    models(glm=LOGISTIC, votes={"estimator": "sklearn.linear_model.RidgeClassifier"})
    table, cv = oof(cli)
    peer = LogisticRegression(max_iter=999)
    expected = cross_val_predict(peer, x, y, cv=cv, method="predict_proba")
    assert_allclose(table[[f"glm:{label}" for label in np.unique(y)]], expected, atol=1e-9)
    assert cli.stack("oof.parquet")["response"] == "multiclass"
    cli("oof", "oof.parquet", "--models", "models.toml", "-o", "second.parquet")
    expected = cross_val_predict(peer, table.iloc[:, 3:], y, cv=cv, method="predict_proba")
    second = pd.read_parquet("second.parquet")
    assert_allclose(second[[f"glm:{label}" for label in np.unique(y)]], expected, atol=1e-9)


def test_several_responses_fitted_apart_and_jointly(cli):
    x, y = datasets.load_linnerud(return_X_y=True, as_frame=True)
    x.join(y).to_csv("data.csv", index=False)
    models(apart=RIDGE, joint=RIDGE | {"joint": True}, tree=TREE)
    table, cv = oof(cli, *(f"--target={name}" for name in y))
    for member in ("apart", "joint"):
        found = table[[f"{member}:{name}" for name in y]]
        assert_allclose(found, cross_val_predict(Ridge(), x, y, cv=cv), rtol=1e-9)
    assert list(cli.stack("oof.parquet")["weights"]) == ["apart", "joint", "tree"]
    second = cli("oof", "oof.parquet", "--models", "models.toml", "--use", "apart")
    expected = cross_val_predict(Ridge(), table.iloc[:, 5:], y, cv=cv)
    assert_allclose(second.column("apart:Pulse"), expected[:, 2], rtol=1e-9)


def test_an_interaction_column_does_not_make_a_feature_the_target(cli, write):
    columns = small_data(write)
    write("data.csv", columns, **{"age:x": range(12)})
    models(mean={"command": AWK})
    assert_allclose(cli(*OOF).column("mean"), mean_plus_x(columns), atol=1e-14)


def test_text_and_gaps_reach_a_local_pipeline_and_boosted_trees(cli):
    rng = np.random.default_rng(0)
    x = pd.DataFrame({"x": rng.normal(size=200), "town": rng.choice(["a", "b", "none", None], 200)})
    x["smoker"] = rng.choice(["yes", "no"], 200)
    y = x.x + 2 * (x.town == "b") + rng.normal(size=200)
    x.loc[::7, "x"] = np.nan
    x.assign(y=y).to_csv("data.csv", index=False, na_rep="NA")
    Path("pipes.py").write_text(PIPELINE)
    boosted = {"estimator": "sklearn.ensemble.HistGradientBoostingRegressor"}
    models(
        pipe={"estimator": "pipes:make", "params": {"alpha": 2.0}},
        boosted=boosted | {"params": {"max_iter": 5}},
    )
    table, cv = oof(cli)
    exec(PIPELINE, namespace := {})
    assert_allclose(table["pipe"], cross_val_predict(namespace["make"](2.0), x, y, cv=cv))
    coded = x.astype({"town": "category", "smoker": "category"})
    peer = HistGradientBoostingRegressor(max_iter=5)
    assert_allclose(table.boosted, cross_val_predict(peer, coded, y, cv=cv))


def test_a_class_absent_from_a_training_set_gets_zero(cli, write):
    write("data.csv", x=[1, 2, 3, 4, 5], y=list("xxyyz"), fold=[1, 2, 1, 2, 1])
    models(glm=LOGISTIC, forest=FOREST)
    outcome = cli(*OOF, "-o", "oof.csv")
    assert "lack class 'z'" in outcome.err
    assert [float(row["glm:z"]) > 0 for row in read_csv("oof.csv")] == [0, 1, 0, 1, 0]
    assert np.isfinite(cli.stack("oof.csv")["loss"])


def test_a_named_positive_class_is_recorded_or_passed_on(cli, write):
    write("data.csv", x=range(20), y=["cat"] * 9 + ["dog", "cat"] + ["dog"] * 9)
    models(glm=LOGISTIC, forest=FOREST)
    table, _ = oof(cli, "--positive", "cat")
    assert table.glm[0] > 0.9 > 0.1 > table.glm[19]
    assert cli.stack("oof.parquet")["loss"] < 0.5
    assert "--response binary --positive cat" in cli(*OOF, "--positive", "cat").err


def test_an_awk_member_under_awkward_names(cli, write):
    columns = small_data(write)
    models({name: {"command": AWK} for name in AWKWARD})
    outcome = cli(*OOF)
    assert [row["id"] for row in outcome.rows] == columns["id"]
    for name in AWKWARD:
        assert_allclose(outcome.column(name), mean_plus_x(columns), atol=1e-14)
    Path("oof.csv").write_text(outcome.out, encoding="utf-8")
    assert list(cli.stack("oof.csv")["weights"]) == AWKWARD
    assert not list(Path().rglob("owned"))
    assert len(list(Path(".prospicio-work/logs").iterdir())) == 3 * len(AWKWARD)


def test_repeats_are_averaged(cli, write):
    small_data(write)
    write("data.csv", id=[1, 2, 3], x=[0, 0, 0], y=[8, 1, 3])
    write("folds.csv", id=[1, 2, 3] * 2, fold=[1, 2, 1, 1, 1, 2], repeat=[1, 1, 1, 2, 2, 2])
    models(mean={"command": AWK})
    assert list(cli(*OOF, "--folds", "folds.csv").column("mean")) == [2, 4.25, 2.75]


def test_a_bag_averages_bootstrap_refits_and_follows_the_seed_alone(cli, write):
    columns = small_data(write, n=30)
    models(bagged=after('tail -n +2 "$1" >> "seen-$(sed -n 2p "$2" | cut -c1-3)"', bag=8))
    outcome = cli(*OOF, "--jobs", 1)
    seen = pd.read_csv("seen-000", names=["id", "x", "y"])
    assert len(seen) == 8 * 20
    assert seen.id.value_counts().nunique() > 1
    assert (seen.id % 3 != 0).all()
    assert_allclose(outcome.column("bagged")[::3], seen.y.mean() + columns["x"][::3])
    assert cli(*OOF, "--jobs", 3, "--work", "again").out == outcome.out
    assert cli(*OOF, "--seed", 1).out != outcome.out


def test_a_compound_id_goes_through_every_command(cli, write):
    columns = small_data(write)
    write("data.csv", site=[1, 2] * 6, day=np.arange(12) // 2, x=columns["x"], y=columns["y"])
    ids = ("--id", "site", "--id", "day")
    cli("folds", "data.csv", *ids, "--k", 2, "-o", "folds.csv")
    script = (
        """awk -F, 'NR == 1 {print "day,site,prediction"; next} {print $2","$1","$3}' $0 > $1"""
    )
    models({name: {"command": ["sh", "-c", script, "{test}", "{out}"]} for name in "ab"})
    cli(*OOF, *ids, "--folds", "folds.csv", "-o", "oof.csv")
    assert_allclose(pd.read_csv("oof.csv").a, columns["x"])
    assert list(cli.stack("oof.csv")["weights"]) == list(cli.stack("oof.csv", *ids)["weights"])


def test_a_monthly_series_goes_through_time_folds(cli, cases):
    path = cases / "mauna-loa" / "co2-mm-mlo.csv"
    header = ("--header", "month,year,co2,adjusted,days,sd,uncertainty")
    cli.refuses("folds", path, "--time", "Date", "--period", "year", naming="--header")
    cli("folds", path, *header, "--time", "month", "--period", "year", "-o", "folds.csv")
    models(line=RIDGE | {"features": ["year"]}, tree=TREE | {"features": ["year"]})
    options = ("--target", "co2", "--folds", "folds.csv", "--min-train", 60, "-o", "oof.csv")
    cli("oof", path, *header, "--models", "models.toml", *options)
    series, table = pd.read_csv(path, header=None, skiprows=1), pd.read_csv("oof.csv")
    before, during = series[series[1] < 2018], series[series[1] // 1 == 2018]
    expected = Ridge().fit(before[[1]], before[2]).predict(during[[1]])
    assert_allclose(table.line[table.time_fold == 61], expected)
    summary = cli.stack("oof.csv")
    assert summary["rows_used"] == len(series) - len(before)
    assert summary["held_out"]["ensemble"] > 0


UNTIDY = {
    "semicolons": lambda t: t.to_csv(sep=";", decimal=",", index=False).encode("cp1252"),
    "utf-16 tabs": lambda t: t.to_csv(sep="\t", index=False, lineterminator="\r\n").encode(
        "utf-16"
    ),
    "title and blanks": lambda t: (
        b"\xef\xbb\xbf# Note\n\n" + t.to_csv(index=False).encode() + b"\n"
    ),
    "spaces and case": lambda t: (
        t.rename(columns={"id": "ID", "fold": "Fold"})
        .to_csv(index=False)
        .replace(",", " , ")
        .encode()
    ),
    "row labels": lambda t: t.to_csv().encode(),
    "trailing": lambda t: t.to_csv(index=False).replace("\n", ",\n").encode(),
    "parquet": lambda t: t.astype({"id": "category"}).to_parquet(),
}


@pytest.mark.slow
@pytest.mark.parametrize("form", UNTIDY)
def test_untidy_data_folds_and_member_output_give_the_clean_result(cli, write, form):
    table = pd.DataFrame(small_data(write))
    models(mean={"command": AWK})
    clean = cli(*OOF)
    Path("data.csv").write_bytes(UNTIDY[form](table.drop(columns="fold")))
    folds = table[["id", "fold"]].astype({"fold": float}).iloc[::-1]
    Path("folds.csv").write_bytes(UNTIDY[form](folds))
    assert cli(*OOF, "--folds", "folds.csv", "--work", "other").out == clean.out
    for fold in (1, 2, 3):
        own = table[["id"]].assign(prediction=clean.column("mean"))[table.fold == fold]
        Path(f"out-{fold - 1:03}").write_bytes(UNTIDY[form](own.iloc[::-1]))
    script = 'cp "out-$(sed -n 2p "$0" | cut -c1-3)" "$1"'
    models(mean={"command": ["sh", "-c", script, "{test}", "{out}"]})
    assert cli(*OOF, "--folds", "folds.csv").out == clean.out
