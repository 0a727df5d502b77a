"""A new method needs one file and one entry in the table, as docs/contributing.md says."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import prospicio_cli as prospicio
from prospicio_cli.ensemble.methods.table import METHODS
from prospicio_cli.ensemble.model.combiner import Combiner, Stored, equal_weights
from prospicio_cli.ensemble.model.method import Fitted, Method


class ShiftedMean(Combiner):
    def __init__(self, weights, shifts):
        super().__init__(weights)
        self.shifts = shifts

    def combine(self, new):
        return new.of(self.used).mean(axis=1) + self.shifts[new.variable]

    def stored(self):
        return Stored(weights=self.weights, state={"shifts": self.shifts})


class Unbiased(Method):
    """The members' mean, less its average error."""

    name = "unbiased"
    learns = "shifts"

    def suits(self, response):
        return response.form == "amount"

    def fit(self, problem, sides):
        data = problem.data
        errors = data.truth - data.values[:, problem.eligible].mean(axis=1)
        fits = []
        for side in sides:
            shifts = np.average(errors, axis=1, weights=data.weigh(side.admitted)).tolist()
            named = dict(zip(data.variables, shifts, strict=True))
            fits.append(Fitted(combiner=ShiftedMean(equal_weights(problem.members), named)))
        return fits

    def restore(self, stored):
        return ShiftedMean(stored.weights, stored.state["shifts"])


@pytest.fixture
def table(cli, monkeypatch):
    monkeypatch.setitem(METHODS, Unbiased.name, Unbiased())
    y, a, b, c = np.random.default_rng(0).normal(size=(4, 120))
    bias = np.tile([3, 5], 60)
    table = pd.DataFrame({"y": y, "bad": 9 * c, "a": y + a + bias, "b": y + b + bias})
    table = table.assign(fold=np.arange(120) // 30, site=np.tile(["x", "z"], 60))
    table.to_csv("p.csv", index=False)
    return table


def by_hand(known, new, by_site):
    def mean(rows):
        return (rows["a"] + rows["b"]) / 2

    errors = known["y"] - mean(known)
    shifts = errors.groupby(known["site"]).mean()
    return mean(new) + (new["site"].map(shifts) if by_site else errors.mean())


@pytest.mark.parametrize("by_site", [False, True])
def test_it_is_fitted_held_out_validated_saved_and_applied(cli, table, by_site):
    options = ["--method", "unbiased", "--metric", "rmse", "--min-score", 7]
    options += ["--by" if by_site else "--drop", "site"]
    folds = (table["fold"] == fold for fold in range(4))
    held_out = pd.concat(by_hand(table[~own], table[own], by_site) for own in folds)
    loss = ((held_out - table["y"]) ** 2).mean()
    summary = cli.stack("p.csv", *options)
    assert (summary["method"], summary["weights"]) == ("unbiased", {"a": 0.5, "b": 0.5})
    assert summary["held_out"]["ensemble"] == pytest.approx(loss)
    validated = cli("validate", "p.csv", *options, "--json", "-o", "validated.json").json
    assert validated["held_out"]["ensemble"] == pytest.approx(loss)
    new = table.sample(20, random_state=0)[["b", "site", "a"]]
    new.to_csv("new.csv", index=False)
    expected = by_hand(table, new, by_site)
    for path in ("fit.json", "validated.json"):
        assert_allclose(cli("predict", path, "new.csv").column("prediction"), expected)
        assert_allclose(prospicio.load(path).predict(new), expected)


def test_it_reaches_the_help_the_grid_the_report_and_python(cli, table):
    assert "unbiased" in cli("stack", "--help").out
    assert (
        "chose the shifts"
        in cli("stack", "p.csv", "--drop", "site", "--method", "unbiased", "-o", "fit.json").out
    )
    assert cli("report", "fit.json", "p.csv", "-o", "r.html", "--json").json["rows_were_fitted"]
    cli.refuses("spread", "fit.json", "p.csv", naming=["unbiased", "--equal"])
    grid = {"method": ["mean", "unbiased"]}
    assert prospicio.validate(table, use=["a", "b"], grid=grid).chosen == {"method": "unbiased"}


def test_a_release_without_it_refuses_its_fit(cli, table, monkeypatch):
    cli.stack("p.csv", "--drop", "site", "--method", "unbiased")
    assert json.loads(Path("fit.json").read_text())["overall"]["state"]["shifts"]["y"] < 0
    monkeypatch.delitem(METHODS, "unbiased")
    cli.refuses("predict", "fit.json", "p.csv", naming=["'unbiased'", "Upgrade"])
