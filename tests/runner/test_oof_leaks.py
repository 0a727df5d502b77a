"""Spies record all that a member is shown, for every kind of fold."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from oof_members import OOF, after, models, read_csv, small_data

SPY = """
import json, os

class Spy:
    def fit(self, x, y):
        self.seen = {"columns": list(x), "train": x.row.tolist(), "y": y.tolist()}

    def predict(self, x):
        with open(f"spied/{os.getpid()}.json", "w") as file:
            json.dump(self.seen | {"test_columns": list(x), "test": x.row.tolist()}, file)
        return x.x
"""
KINDS = {
    "plain": ("--k 3", ""),
    "stratified": ("--k 3 --stratify kind", ""),
    "grouped": ("--k 3 --group site", ""),
    "both, repeated": ("--k 2 --group site --stratify kind --repeats 2", ""),
    "per value": ("--per kind", ""),
    "periods": ("--time day --period quarter --unordered", ""),
    "time": ("--time day --period quarter", ""),
    "time with a gap": ("--time day --period 60d", "--gap 1 --min-train 2"),
}


@pytest.mark.parametrize("kind", KINDS)
def test_members_see_exactly_the_allowed_rows_and_no_test_targets(cli, write, kind):
    fold_options, options = KINDS[kind]
    small_data(write)
    rng, rows = np.random.default_rng(2), np.arange(40)
    days = np.datetime64("2024-01-01") + rng.integers(360, size=40).astype("timedelta64[D]")
    sites, kinds = rng.choice(list("abcdefg"), 40), rng.choice(["p", "q"], 40)
    write("data.csv", id=rows, row=rows, x=rows % 5, y=rows + 0.5, site=sites, kind=kinds, day=days)
    cli("folds", "data.csv", *fold_options.split(), "-o", "folds.csv")
    Path("spy.py").write_text(SPY)
    Path("spied").mkdir()
    copier = after('cp "$1" spied/$$.train; cp "$2" spied/$$.test')
    models(python={"estimator": "spy.py:Spy"}, program=copier)
    written = cli(*OOF, "--folds", "folds.csv", *options.split()).rows

    folds, expected = pd.read_csv("folds.csv"), []
    for _, own in folds.assign(repeat=folds.get("repeat", 1)).groupby("repeat"):
        fold = own.iloc[:, 1]
        for number in fold.unique():
            train = fold < number - bool(options) if "time_fold" in own else fold != number
            if fold[train].nunique() >= 1 + bool(options):
                expected.append((list(own.id[train]), list(own.id[fold == number])))
    features = ["row", "x", *(["site"] if "group" not in folds else []), "kind", "day"]
    records = [json.loads(path.read_text()) for path in Path("spied").glob("*.json")]
    assert sorted((one["train"], one["test"]) for one in records) == sorted(expected)
    for one in records:
        assert one["columns"] == one["test_columns"] == features
        assert one["y"] == [row + 0.5 for row in one["train"]]
        if "group" in folds:
            assert set(sites[one["train"]]).isdisjoint(sites[one["test"]])
        if "time_fold" in folds:
            assert days[one["train"]].max() < days[one["test"]].min()
    pairs = [
        (pd.read_csv(path), pd.read_csv(path.with_suffix(".test")))
        for path in Path("spied").glob("*.train")
    ]
    assert sorted((list(a.id), list(b.id)) for a, b in pairs) == sorted(expected)
    assert all(list(test) == ["id", *features] for _, test in pairs)
    assert {int(row["id"]) for row in written} == {row for _, test in expected for row in test}


def test_targets_in_the_test_file_and_folds_in_the_data_reach_no_member(cli, write):
    columns = small_data(write)
    write("data.csv", columns, w=[1, 2] * 6, **{"keep:age": range(12)})
    models(program=after('head -1 "$1" >> train-header; head -1 "$2" >> test-header'))
    cli(*OOF, "--row-weight", "w", "--test", "data.csv", "--test-out", "test.csv")
    assert Path("train-header").read_text().split() == ["id,x,y,w"] * 4
    assert Path("test-header").read_text().split() == ["id,x"] * 4
    assert "y" not in read_csv("test.csv")[0]


def test_leaks_in_the_input_are_refused(cli, write):
    columns = small_data(write)
    models(program=after("", features=["x", "y"]))
    cli.refuses(*OOF, naming=["'y'", "target"])
    models(program=after(""))
    write("data.csv", columns, outcome=columns["y"])
    cli.refuses(*OOF, naming=["'outcome'", "equals the target"])
    write("data.csv", columns, site=list("aabbccddeeff"))
    cli.refuses(*OOF, "--group", "site", naming="more than one fold")
