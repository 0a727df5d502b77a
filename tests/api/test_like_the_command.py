"""Python gives what the command gives, and fits pass between the two."""

import inspect
import json
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import typer
from api_data import MEMBERS, binary
from numpy.testing import assert_allclose, assert_array_equal

import prospicio_cli as prospicio
from prospicio_cli.api import keywords
from prospicio_cli.cli.app import build_app

STORED = Path(__file__).parents[1] / "stored_fits"


def flags(options):
    return [
        word for name, value in options.items() for word in (f"--{name.replace('_', '-')}", value)
    ]


def as_json(summary):
    return json.loads(json.dumps(summary).replace("NaN", "null"))


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"method": "mean"},
        {"method": "median"},
        {"method": "weighted", "decay": 2},
        {"method": "committee", "rule": "mpa", "mpa_share": 0.8},
        {"method": "greedy", "rounds": 7, "metric": "log_loss"},
        {"method": "linear", "penalty": 0.1},
        {"bag": 5, "seed": 3},
        {"min_score": 0.62, "metric": "roc_auc"},
        {"response": "continuous", "drop": "knn"},
    ],
    ids=str,
)
def test_stack_predict_and_spread(cli, options):
    table, new = binary(), binary(40, 1)[MEMBERS]
    weights, site = 1 + np.arange(300) % 3, np.arange(300) % 25
    table.assign(w=weights, site=site).to_parquet("p.parquet")
    new.to_parquet("new.parquet")
    theirs = cli.stack("p.parquet", "--row-weight", "w", "--group", "site", *flags(options))
    fit = prospicio.stack(
        table[MEMBERS], table["y"], folds=table["fold"], groups=site, row_weights=weights, **options
    )
    assert fit.summary() == theirs
    assert (fit.weights, fit.held_out, fit.loss) == tuple(
        theirs[k] for k in ("weights", "held_out", "loss")
    )
    expected = cli("predict", "fit.json", "new.parquet").column("prediction")
    fit.save("python.json")
    for one in (fit, prospicio.load("fit.json"), pickle.loads(pickle.dumps(fit))):
        assert_array_equal(one.predict(new), expected)
    assert_array_equal(cli("predict", "python.json", "new.parquet").column("prediction"), expected)
    equal = options.get("method") == "linear"
    spread = cli("spread", "python.json", "new.parquet", "--alpha", 0.2, *["--equal"] * equal)
    for name, values in fit.spread(new, alpha=0.2, equal=equal).items():
        assert_array_equal(values, spread.column(name))


def test_weights_by_group_and_the_report(cli):
    table = binary().assign(region=np.where(np.arange(300) < 100, "north", "south"))
    table.to_csv("p.csv", index=False)
    fit = prospicio.stack(table[MEMBERS], table["y"], folds=table["fold"], by=table["region"])
    assert fit.summary() == cli.stack("p.csv", "--by", "region")
    fit.save("python.json")
    expected = cli("predict", "python.json", "p.csv").column("prediction")
    assert_array_equal(fit.predict(table), expected)
    assert_array_equal(fit.predict(table[MEMBERS].to_numpy(), by=list(table["region"])), expected)
    assert cli("report", "python.json", "p.csv", "-o", "r.html", "--json").json["rows_were_fitted"]
    with pytest.raises(prospicio.InputError, match="'east'"):
        fit.predict(table[MEMBERS], by=["east"] * 300)


@pytest.mark.parametrize(
    "roles", [{}, {"folds": "part"}, {"time_folds": "part", "gap": 1}], ids=str
)
def test_validate(cli, roles):
    table = binary().rename(columns={"fold": "part"})
    table = table if roles else table.drop(columns="part")
    table.to_csv("p.csv", index=False)
    named = {name.removesuffix("s"): value for name, value in roles.items()}
    grid = ["--grid", "method=stack,mean", "--grid", "penalty=0,0.5", "--held-out", "held.csv"]
    theirs = cli("validate", "p.csv", *flags(named), *grid, "--json").json
    ours = prospicio.validate(
        table, "y", grid={"method": ["stack", "mean"], "penalty": [0, 0.5]}, **roles
    )
    assert as_json(ours.summary()) == theirs
    assert (ours.gain, ours.verdict, ours.chosen) == (
        theirs["gain"],
        theirs["verdict"],
        theirs["chosen"],
    )
    assert ours.fit.held_out == ours.held_out == theirs["held_out"]
    held = pd.read_csv("held.csv", index_col="id").reindex(range(1, 301))
    assert_allclose(ours.predictions, held["prediction"], rtol=1e-12)
    assert "ensemble minus it" in repr(ours)


@pytest.mark.stan
def test_hstack(cli):
    rng = np.random.default_rng(0)
    about = pd.DataFrame({"age": rng.normal(size=400), "side": ["left", "right"] * 200, "other": 1})
    y, noise = rng.normal(size=400), rng.normal(size=(2, 400))
    left = (about["side"] == "left").to_numpy()
    members = pd.DataFrame(
        {"a": y + noise[0] * np.where(left, 0.2, 2), "b": y + noise[1] * np.where(left, 2, 0.2)}
    )
    members.assign(y=y, age=about["age"], side=about["side"]).to_parquet("p.parquet")
    options = {"continuous": "age", "discrete": "side", "draws": 300, "alpha_scale": 2}
    theirs = cli("hstack", "p.parquet", *flags(options), "--json", "-o", "fit.json").json
    fit = prospicio.hstack(members, y, covariates=about, **options)
    assert fit.summary() == theirs
    fit.save("python.json")
    expected = cli("predict", "python.json", "p.parquet").column("prediction")
    assert_array_equal(prospicio.load("fit.json").predict(members, covariates=about), expected)
    at = cli("weights", "fit.json", "--at", "p.parquet", "--interval", 0.9)
    ours = fit.weights_at(about, interval=0.9)
    assert ours["a"][left].mean() > 0.8 > 0.2 > ours["a"][~left].mean()
    for name, values in ours.items():
        assert_array_equal(values, at.column(name))
    with pytest.raises(prospicio.InputError, match=r"'middle'(?s:.*)`partial_pooling`"):
        fit.predict(members, covariates=about.assign(side="middle"))


@pytest.mark.parametrize("path", sorted(STORED.glob("*/*.json")), ids=lambda path: path.stem)
def test_stored_fits_predict_in_python(path):
    rows = pd.read_csv(path.with_name(json.loads(path.read_text())["inputs"][0]["name"]))
    fit, expected = prospicio.load(path), pd.read_csv(path.with_suffix(".csv"))
    columns = fit.outputs if len(fit.outputs) > 1 else "prediction"
    assert_allclose(fit.predict(rows), expected[columns], rtol=1e-12)
    assert all(name in repr(fit) for name in fit.weights)


# What only files, terminals or members to refit have a use for.
COMMAND_ONLY = """out json quiet encoding decimal header truth target help paths held_out save_draws
    models work fresh executor sbatch no_wait time_limit retries test test_out meta passthrough fit
    mix_draws parameter layout"""
RENAMED = {"id_columns": "id", "fold": "folds", "time_fold": "time_folds"}
RENAMED |= {"group": "groups", "row_weight": "row_weights", "row_count": "row_counts"}


@pytest.mark.parametrize(
    ("command", "allowed"),
    [
        ("stack", keywords.StackKeywords),
        ("hstack", keywords.HstackKeywords),
        ("validate", keywords.ValidateKeywords),
        ("score", keywords.ScoreKeywords),
    ],
)
def test_every_option_of_a_command_is_a_documented_keyword(command, allowed):
    parameters = typer.main.get_command(build_app()).commands[command].params
    wanted = {RENAMED.get(one.name, one.name) for one in parameters} - set(COMMAND_ONLY.split())
    assert wanted == allowed.__optional_keys__ - {"levels"}
    assert inspect.getdoc(getattr(prospicio, command))
