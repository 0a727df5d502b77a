"""`report` and `predict --mix-draws` on `hstack` fits, against `weights --at` and `predict`."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from report_fits import simulate

from prospicio_cli.files.fit_file import load_fit
from prospicio_cli.stats.hstack.curves import weight_curves

pytestmark = pytest.mark.stan

MEMBERS = ["glm", "forest", "boosting"]


def fit(cli, response, *options):
    """By the Laplace approximation, which needs no Stan."""
    table = simulate(response, n_rows=600).rename(columns=lambda name: name.removeprefix("keep:"))
    table.drop(columns=["area", "age"]).to_csv("oof.csv", index=False)
    table[["id", "area", "age"]][::-1].to_csv("x.csv", index=False)
    options += "--covariates", "x.csv", "--discrete", "area", "--continuous", "age", "--offline"
    options += "--algorithm", "laplace", "-o", "fit.json", "--json"
    return table, cli("hstack", "oof.csv", *options).json


def report(cli, *arguments):
    summary = cli("report", "fit.json", *arguments, "-o", "report.html", "--json").json
    return summary, Path("report.html").read_text(encoding="utf-8")


@pytest.mark.parametrize("transform", ["standardize", "relu"])
def test_curves_are_the_weights_at_typical_rows(cli, transform):
    table, _ = fit(cli, "lpd", "--lpd", "--transform", transform)
    hierarchy = load_fit(Path("fit.json")).hierarchy
    curves = weight_curves(hierarchy.coding, hierarchy.unpacked(), 0.9)
    typical = {"area": table.area.mode()[0], "age": table.age.median()}
    assert_allclose(curves[1].values[[0, -1]], [table.age.min(), table.age.max()])
    for curve in curves:
        pd.DataFrame(typical | {curve.covariate: curve.values}).to_csv("at.csv", index=False)
        at = cli("weights", "fit.json", "--at", "at.csv", "--interval", 0.9)
        expected = [[at.column(m + part) for m in MEMBERS] for part in ("", ":lower", ":upper")]
        assert_allclose(curve.weights, expected, rtol=1e-9)


def test_the_page_has_the_gain_and_uses_each_rows_own_weights(cli):
    _, fitted = fit(cli, "lpd", "--lpd")
    summary, page = report(cli, "oof.csv", "--covariates", "x.csv")
    assert_allclose(summary["loss"], fitted["loss"])
    for words in (
        f"{fitted['elpd_gain']:+.1f}",
        f"held out: {-fitted['elpd'] / 600:.6g}",
        ">town<",
    ):
        assert words in page
        assert words in report(cli)[1]
    cli.refuses("report", "fit.json", "oof.csv", "-o", "other.html", naming="'age'")


def test_point_predictions_are_scored_as_predict_combines_them(cli):
    table, _ = fit(cli, "continuous")
    combined = cli("predict", "fit.json", "oof.csv", "--covariates", "x.csv").column("prediction")
    table.loc[0, "age"] = np.nan
    table.iloc[:, ::-1].to_csv("new.csv", index=False)
    summary, page = report(cli, "new.csv", "--missing", "drop-rows")
    assert_allclose(summary["loss"], ((combined - table.y)[1:] ** 2).mean())
    assert "held out:" not in page  # The fit's own losses are log scores, and these are not.


def test_draws_are_mixed_by_each_rows_own_weights(cli, write):
    fit(cli, "lpd", "--lpd")
    write("at.csv", id=[3, 1, 2], age=[79, 21, 50], area=["city", "town", "city"])
    for place, member in enumerate(MEMBERS):
        np.save(member, np.full((2000, 3), place))
    draws = [f"--mix-draws={member}={member}.npy" for member in MEMBERS]
    cli("predict", "fit.json", *draws, "--covariates", "at.csv", "-o", "mixed.npy")
    at = cli("weights", "fit.json", "--at", "at.csv")
    for place, member in enumerate(MEMBERS):
        counts = (np.load("mixed.npy") == place).sum(axis=0)
        assert_allclose(counts, 2000 * at.column(member)[[1, 2, 0]], rtol=0, atol=1)
    assert np.ptp(at.column("glm")) > 0.1
    cli.refuses("predict", "fit.json", *draws, naming=["'age'", "--covariates"])
