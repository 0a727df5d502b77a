"""From raw rows to a prediction: `--save-members`, `--members`, and several `--test` files."""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from oof_members import AWK, OOF, calls, models, small_data
from sklearn.linear_model import LinearRegression

import prospicio_cli as prospicio

PIPES = """
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder

def scaled(frame):
    import helper
    print("chatter")
    return frame * helper.factor()

def make(classes):
    columns = make_column_transformer(
        (OneHotEncoder(handle_unknown="ignore"), ["soil"]),
        (FunctionTransformer(lambda frame: scaled(frame)), ["x"]),
    )
    return make_pipeline(columns, LogisticRegression() if classes else Ridge())
"""
MEMBERS = ("--members", "members")
LINE = {"estimator": "sklearn.linear_model.LinearRegression", "features": ["x"]}


def table(n, seed, kind="continuous"):
    rng = np.random.default_rng(seed)
    x, count, soil = rng.normal(size=n), rng.integers(9, size=n), rng.choice(list("abc"), n)
    y = x + (soil == "a") + (count > 4) + rng.normal(size=n) / 2
    y = {
        "binary": np.where(y > 1, "yes", "no"),
        "multiclass": np.array(list("pqr"))[np.digitize(y, [0, 1])],
    }.get(kind, y)
    return pd.DataFrame(
        {
            "site": [f"{seed}-{i:03}" for i in range(n)],
            "x": x,
            "count": count,
            "soil": soil,
            "amount": y,
        }
    )


def train(cli, kind="continuous", *more, fit=("stack", "--method", "mean")):
    """Leaves a folder with only the fit, the members, new rows and what --test made of them."""
    Path("work").mkdir()
    table(300, 1, kind).to_csv("data.csv", index=False)
    new = table(60, 2, kind)
    new.loc[3, "soil"], new.loc[4, "count"] = "unseen", np.nan
    new.loc[[0, 7], ["x", "count", "soil"]] = np.nan
    new.to_csv("new.csv", index=False)
    Path("pipes.py").write_text(PIPES)
    Path("helper.py").write_text("def factor(): return float(open('factor.txt').read())")
    Path("factor.txt").write_text("2")
    classes = kind != "continuous"
    trees = "sklearn.ensemble.HistGradientBoosting" + ("Classifier" if classes else "Regressor")
    models(
        line={
            "estimator": "pipes:make",
            "params": {"classes": classes},
            "features": ["x", "soil"],
            "depends": ["factor.txt"],
        },
        trees={"estimator": trees, "params": {"max_iter": 20}, "bag": 2},
    )
    named = ("--id", "site", "--target", "amount", "--work", "work", "--save-members", "members")
    cli(*OOF, *named, *more, "-o", "oof.csv", "--test", "new.csv", "--test-out", "test.csv")
    cli(fit[0], "oof.csv", *fit[1:], "-o", "fit.json")
    shutil.rmtree("work")
    for name in ("pipes.py", "helper.py", "factor.txt", "models.toml", "data.csv", "oof.csv"):
        Path(name).unlink()
    return new


@pytest.mark.parametrize("kind", ["continuous", "binary", "multiclass"])
def test_saved_members_give_what_test_gives_with_nothing_else_at_hand(cli, kind):
    new = train(cli, kind)
    for command in (
        ["predict", "fit.json", "--interval", 0.8],
        ["spread", "fit.json"],
        ["score", "--fit", "fit.json"],
    ):
        assert cli(*command, "new.csv", *MEMBERS).out == cli(*command, "test.csv").out
    rows = cli("predict", "fit.json", "new.csv", *MEMBERS, "--interval", 0.8).rows
    assert [row["id"] for row in rows] == list(new.site)
    assert [i for i, row in enumerate(rows) if not any(list(row.values())[1:])] == [0, 7]


def test_python_takes_raw_rows_and_knows_the_ones_that_were_fitted(cli):
    new = train(cli, fit=["stack"])
    fit, expected = prospicio.load("fit.json"), pd.read_csv("test.csv")
    blend = sum(expected[name] * weight for name, weight in fit.weights.items())
    assert_allclose(fit.predict(new, members="members"), blend, rtol=1e-6)
    assert fit.spread(new, members="members", equal=True)["sd"].shape == (60,)
    scores = prospicio.score(
        new.drop(columns="amount"), new.amount.to_numpy(), fit=fit, metric="rmse", members="members"
    )
    assert scores.rows_were_fitted is False
    (ours,) = (row["value"] for row in scores.table if row["member"] == "ensemble")
    assert ours == pytest.approx(((blend - expected.target) ** 2).mean() ** 0.5)
    again = prospicio.score(table(300, 1), fit=fit, members="members")
    assert again.rows_were_fitted
    assert "flatter" in " ".join(again.warnings)


def test_covariates_groups_and_filters_come_from_the_raw_columns(cli):
    train(cli, "continuous", "--keep", "soil", fit=["stack", "--by", "soil"])
    for source in (["new.csv", *MEMBERS], ["test.csv"]):
        rows = cli("predict", "fit.json", *source, "--where", "soil=a,b").rows
        assert len(rows) == pd.read_csv("new.csv").soil.isin(["a", "b"]).sum()
    pd.read_csv("new.csv").drop(3).to_csv("known.csv", index=False)
    assert cli("predict", "fit.json", "known.csv", *MEMBERS).rows[0]["prediction"] == ""


@pytest.fixture
def plain(cli, write):
    """A fit whose whole weight is on `line`."""
    columns = small_data(write, n=60)
    x, z = columns["x"], np.random.default_rng(1).normal(size=60)
    noise = columns["y"] - np.polyval(np.polyfit(x, columns["y"], 1), x)
    write("data.csv", columns | {"y": 3 * x + noise, "z": z})
    models(line=LINE, other=LINE | {"features": ["z"]}, awk={"command": AWK})
    assert "'awk'" in cli(*OOF, "--save-members", "members", "-o", "oof.parquet").err
    assert calls() == 3
    cli("stack", "oof.parquet", "--max-members", 1, "-o", "fit.json")
    write("new.csv", x=[1.0, 2.0])
    return json.loads(Path("members/members.json").read_text())


def test_only_members_with_weight_are_loaded_and_only_their_features_needed(cli, plain):
    Path("members", plain["contents"], plain["members"]["other"]["file"]).write_text("broken")
    assert_allclose(cli("predict", "fit.json", "new.csv", *MEMBERS).column("prediction"), [3, 6])
    cli("stack", "oof.parquet", "--method", "mean", "--drop", "awk", "-o", "both.json")
    cli.refuses("predict", "both.json", "new.csv", *MEMBERS, naming="'other' is missing or damaged")


def test_refusals(cli, write, plain):
    cli("stack", "oof.parquet", "--method", "mean", "-o", "all.json")
    cli.refuses("predict", "all.json", "new.csv", *MEMBERS, naming="'awk', which is a command")
    cli.refuses("predict", "fit.json", write("z.csv", z=[1]), *MEMBERS, naming="the feature 'x'")
    cli.refuses("predict", "fit.json", "new.csv", "--members", ".", naming="no saved members")
    cli.refuses("predict", "fit.json", "new.csv", *MEMBERS, "-o", "new.csv", naming="also an input")
    cli.refuses("score", "new.csv", *MEMBERS, naming="--fit")
    cli.refuses("score", "new.csv", "--fit", "fit.json", *MEMBERS, naming="target 'y'")
    Path("members.json").write_text("[]")
    cli.refuses(*OOF, "--save-members", ".", naming="not ours")


def test_a_changed_library_is_named(cli, plain):
    versions = plain["members"]["line"]["versions"]
    major, minor, *_ = versions["scikit-learn"].split(".")
    for version, code in ((f"{major}.{minor}.99", 0), ("0.24.1", 2)):
        versions["scikit-learn"] = version
        Path("members/members.json").write_text(json.dumps(plain))
        outcome = cli.run("predict", "fit.json", "new.csv", *MEMBERS)
        assert (outcome.code, f"scikit-learn {version}" in outcome.err) == (code, True)


def test_saving_again_reuses_the_fits_and_spares_other_files(cli, plain):
    Path("members/notes.txt").write_text("mine")
    summary = cli(*OOF, "--save-members", "members", "-o", "oof.parquet", "--json").json
    assert summary["tasks_reused"] == summary["tasks"] == 11
    names = {path.name for path in Path("members").iterdir()}
    assert (len(names), "notes.txt" in names, plain["contents"] in names) == (3, True, False)


def test_a_long_map_without_ids_keeps_its_sea_cells_in_place(cli, plain):
    x = np.random.default_rng(0).normal(size=200_000)
    x[:70_000] = x[::3] = x[-1] = np.nan
    pd.DataFrame({"x": x}).to_parquet("map.parquet")
    cli("predict", "fit.json", "map.parquet", *MEMBERS, "-o", "out.parquet")
    out = pd.read_parquet("out.parquet")
    assert list(out.id) == list(range(1, 200_001))
    assert_allclose(out.prediction, 3 * x, atol=1e-6)
    Path("saved.csv").write_text("x,z\n1,1\n,\n2,1\n,\n,\n")
    rows = cli("predict", "fit.json", "saved.csv", *MEMBERS).rows
    assert [bool(row["prediction"]) for row in rows] == [True, False, True]


@pytest.mark.parametrize("command", ["oof", "validate"])
def test_test_files_come_in_pairs_and_share_one_fit(cli, write, command):
    columns = small_data(write)
    models(line=LINE, awk={"command": AWK})
    write("a.csv", id=["1", "2"], x=[1, 2], y=[0.5, 0.25])
    write("b.parquet", id=["2", "1", "9"], x=[0.5, np.nan, 4])
    pairs = (
        "--test",
        "a.csv",
        "--test-out",
        "a_out.csv",
        "--test",
        "b.parquet",
        "--test-out",
        "b_out.csv",
    )
    cli(command, *OOF[1:], *pairs)
    first, second = pd.read_csv("a_out.csv"), pd.read_csv("b_out.csv")
    assert (list(first.id), list(second.id)) == ([1, 2], [2, 1, 9])
    assert list(second.iloc[:, 1].isna()) == [False, True, False]
    cli.refuses(command, *OOF[1:], *pairs[:6], naming="--test-out")
    if command == "oof":
        model = LinearRegression().fit(columns["x"][:, None], columns["y"])
        assert_allclose([*first.line, *second.line.dropna()], model.predict([[1], [2], [0.5], [4]]))
        assert (list(first.target), "target" in second, calls()) == ([0.5, 0.25], False, 4)
