"""Intervals and sets hold the truth as often as they say, and cuts come from held-out rows."""

import csv
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pytest import approx  # noqa: PT013
from scipy.special import expit, softmax
from scipy.stats import norm
from sklearn.metrics import roc_curve

import prospicio_cli as prospicio

STORED = Path(__file__).parents[2] / "stored_fits" / "format_1"


def amounts(n_rows, seed=0):
    """Skewed errors, which are large where the members disagree."""
    rng = np.random.default_rng(seed)
    signal, size = rng.normal(size=n_rows), np.exp(rng.normal(0, 0.6, n_rows))
    members = {name: signal + size * rng.normal(0, 0.5, n_rows) for name in "abcd"}
    y = signal + size * (rng.exponential(size=n_rows) - 1)
    return pd.DataFrame(members | {"y": y, "fold": np.arange(n_rows) % 5, "keep:size": size})


def covered(found, y):
    return (found["lower"] <= y) & (y <= found["upper"])


@pytest.mark.parametrize(
    "method", ["stack", "auto", "mean", "median", "linear", "greedy", "hstack"]
)
def test_every_method_covers_new_rows(method):
    known, new = amounts(1500), amounts(6000, 1)
    if method == "hstack":
        fit = prospicio.hstack(known, continuous="size", algorithm="laplace", draws=250)
    else:
        fit = prospicio.stack(known, method=method)
    found = fit.interval(new, 0.8)
    assert np.array_equal(found["prediction"], fit.predict(new))
    assert np.mean(new.y < found["lower"]) == approx(0.1, abs=0.025)
    assert np.mean(new.y > found["upper"]) == approx(0.1, abs=0.025)
    assert np.corrcoef(found["upper"] - found["lower"], new["keep:size"])[0, 1] > 0.5
    assert prospicio.score(new, fit=fit, interval=0.8).coverage == approx(
        covered(found, new.y).mean()
    )


def test_a_few_rows_still_cover_on_average():
    new = amounts(500, 1000)
    shares = [
        covered(prospicio.stack(amounts(40, s)).interval(new, 0.8), new.y).mean() for s in range(40)
    ]
    assert np.mean(shares) == approx(0.8, abs=0.04)


def test_widths_stay_equal_where_the_errors_are():
    y, a, b = np.random.default_rng(0).normal(size=(3, 3000))
    members = {"a": y + a, "b": y + b}
    found = prospicio.stack(members, y, folds=np.arange(3000) % 5, method="linear").interval(
        members
    )
    assert found["upper"] - found["lower"] == approx(2 * norm.ppf(0.95) / np.sqrt(3), rel=0.12)


@pytest.mark.parametrize("later", [4, 0.25])
def test_recent_errors_count_most(later):
    rng, period = np.random.default_rng(0), np.arange(3000) // 50
    signal, a, b = rng.normal(size=(3, 3000))
    y = signal + rng.normal(size=3000) * np.where(period >= 48, later, 1)
    members = {"a": signal + a / 20, "b": signal + b / 20}
    found = prospicio.stack(members, y, time_folds=period).interval(members)
    assert np.mean(found["upper"] - found["lower"]) == approx(2 * norm.ppf(0.95) * later, rel=0.2)


@pytest.mark.parametrize("kind", ["count", "abundance", "ordinal"])
def test_bounds_stay_in_range(kind):
    rng = np.random.default_rng(0)
    mean = np.exp(rng.normal(0, 1.2, 4000))
    y = rng.poisson(mean).clip(max=5) + 1 if kind == "ordinal" else rng.poisson(mean)
    centre = mean.clip(max=5) + 1 if kind == "ordinal" else mean
    members = {name: centre * rng.lognormal(0, 0.2, 4000) for name in "ab"}
    found = prospicio.stack(members, y, folds=np.arange(4000) % 5, response=kind).interval(members)
    assert found["lower"].min() == y.min()
    assert kind != "ordinal" or found["upper"].max() == 6
    for rows in (mean < 0.5, (mean > 0.5) & (mean < 2), mean > 2):
        assert 0.85 < covered(found, y)[rows].mean() < 0.99


def test_quantile_forecasts_that_are_too_narrow_get_true_intervals():
    y, a, b = np.random.default_rng(0).normal(size=(3, 3000))
    members = {name: (y + own)[:, None] + [-0.1, 0, 0.1] for name, own in (("a", a), ("b", b))}
    fit = prospicio.stack(members, y, folds=np.arange(3000) % 5, levels=[0.1, 0.5, 0.9])
    assert covered(fit.interval(members), y).mean() == approx(0.9, abs=0.01)


def test_each_group_and_response_has_its_own_errors(cli):
    rows = amounts(2000).assign(site=np.arange(2000) % 2)
    rows[[*"abcdy"]] *= np.where(rows.site, 100, 1)[:, None]
    rows.to_csv("p.csv", index=False)
    cli.stack("p.csv", "--by", "site")
    found = pd.DataFrame(cli("predict", "fit.json", "p.csv", "--interval", 0.9).rows).astype(float)
    assert list(found) == ["id", "prediction", "lower", "upper"]
    assert covered(found, rows.y).groupby(rows.site).mean().tolist() == approx([0.9, 0.9], abs=0.02)
    wide = {
        f"{m}:{y}": rows[m][rows.site == s].to_numpy() for m in "ab" for s, y in enumerate("uv")
    }
    wide |= {y: rows.y[rows.site == s].to_numpy() for s, y in enumerate("uv")}
    pd.DataFrame(wide).assign(fold=np.arange(1000) % 5).to_csv("p.csv", index=False)
    cli.stack("p.csv")
    found = cli("predict", "fit.json", "p.csv", "--interval", 0.9)
    long = cli("predict", "fit.json", "p.csv", "--interval", 0.9, "--layout", "long")
    for place, name in enumerate("uv"):
        assert np.mean(wide[name] > found.column(f"{name}:upper")) == approx(0.05, abs=0.01)
        assert np.array_equal(long.column("lower")[place::2], found.column(f"{name}:lower"))


def test_validate_reports_the_coverage_of_rows_that_did_not_set_the_bounds(cli):
    amounts(2000).to_csv("p.csv", index=False)
    found = cli("validate", "p.csv", "--json").json
    assert (found["interval"], found["coverage"]) == (0.9, approx(0.9, abs=0.02))
    assert "50% intervals" in cli("validate", "p.csv", "--interval", 0.5).out
    growing = amounts(2000).assign(y=lambda rows: rows.y * 4.0**rows.fold)
    assert prospicio.validate(growing, time_folds="fold").coverage < 0.7


def classes(n_rows, seed=0):
    rng = np.random.default_rng(seed)
    signal = rng.normal(size=(n_rows, 4))
    labels = np.array(["ash", "a;b", "fir", "oak"])
    columns = {
        "y": labels[(signal + rng.gumbel(size=signal.shape)).argmax(1)],
        "fold": np.arange(n_rows) % 5,
    }
    for member in "mn":
        shares = softmax(2 * (signal + rng.normal(0, 0.5, signal.shape)), 1)
        columns |= {f"{member}:{label}": own for label, own in zip(labels, shares.T, strict=True)}
    return pd.DataFrame(columns)


def test_sets_of_labels_hold_the_truth(cli):
    classes(2000).to_csv("p.csv", index=False)
    (new := classes(4000, 1)).to_csv("new.csv", index=False)
    cli.stack("p.csv")
    found = pd.DataFrame(
        cli("predict", "fit.json", "new.csv", "--interval", 0.9, "--labels", "likeliest").rows
    )
    sets = [next(csv.reader([text], delimiter=";")) for text in found.label_set]
    holds = np.mean([truth in own for truth, own in zip(new.y, sets, strict=True)])
    assert holds == approx(0.9, abs=0.02)
    assert found.label.equals(found.iloc[:, 1:5].astype(float).idxmax(axis=1))
    assert all(label in own for label, own in zip(found.label, sets, strict=True))
    assert cli("score", "new.csv", "--fit", "fit.json", "--json").json["coverage"] == approx(holds)
    assert prospicio.load("fit.json").labels(new).tolist() == found.label.tolist()


@pytest.fixture
def rare(cli):
    rng = np.random.default_rng(0)
    signal = rng.normal(size=1500) - 3
    y = np.where(rng.logistic(size=1500) < signal, "yes", "no")
    members = {name: expit(signal + rng.normal(0, 0.5, 1500)) for name in "ab"}
    (rows := pd.DataFrame(members | {"y": y, "fold": np.arange(1500) % 5})).to_csv(
        "p.csv", index=False
    )
    return rows


def test_a_cut_is_learned_on_held_out_predictions(cli, rare):
    cli("validate", "p.csv", "--held-out", "held.csv")
    false_alarms, hits, cuts = roc_curve(rare.y == "yes", pd.read_csv("held.csv").prediction)
    cli.stack("p.csv")
    shown = (
        pd.DataFrame(cli("weights", "fit.json", "--thresholds").rows).set_index("rule").threshold
    )
    assert float(shown["youden"]) == approx(cuts[np.argmax(hits - false_alarms)])
    for rule, cut in {"youden": float(shown["youden"]), "0.2": 0.2, "likeliest": 0.5}.items():
        found = cli("predict", "fit.json", "p.csv", "--labels", rule)
        expected = np.where(found.column("prediction") >= cut, "yes", "no")
        assert [row["label"] for row in found.rows] == expected.tolist()
    sets = prospicio.load("fit.json").interval(rare, 0.99)["label_set"]
    assert np.mean([y in own.split(";") for y, own in zip(rare.y, sets, strict=True)]) == approx(
        0.99, abs=0.005
    )


def test_the_cuts_of_mammals(cli, cases):
    path, ids = cases / "mammals" / "oof.csv.gz", ("--id", "x", "--id", "y")
    cli.stack(path, *ids, "--by", "variable")
    cuts = pd.DataFrame(prospicio.load("fit.json").thresholds).query("rule == 'youden'")
    assert cuts.threshold.tolist() == approx(
        [0.0052, 0.2982, 0.0617, 0.0118, 0.0061, 0.5003], abs=1e-4
    )
    for rule, is_anywhere in (("0.5", False), ("youden", True)):
        found = cli("predict", "fit.json", path, "--labels", rule)
        assert found.column("ConnochaetesGnou:label").any() == is_anywhere


@pytest.mark.parametrize(
    ("fitting", "predicting", "naming"),
    [
        ("--where fold=1", "--interval 0.9", "no folds"),
        ("--where fold=1", "--labels youden", "no folds"),
        ("", "--interval 0.9999", "0.999 at most"),
        ("", "--interval 90", "below 1"),
        ("", "--labels best", "youden"),
        ("", "--labels 1.5", "from 0 to 1"),
    ],
)
def test_refusals(cli, rare, fitting, predicting, naming):
    cli.stack("p.csv", *fitting.split())
    cli.refuses("predict", "fit.json", "p.csv", *predicting.split(), naming=naming)


@pytest.mark.parametrize(
    ("fit", "rows", "option", "naming"),
    [
        ("stack", "binary", "--interval 0.9", "Fit it again"),
        ("lpd", "lpd", "--interval 0.9", "log densities"),
        ("classes", "classes", "--labels youden", "likeliest"),
        ("quantiles", "quantiles", "--labels likeliest", "needs classes"),
    ],
)
def test_fits_that_cannot_give_them_say_why(cli, fit, rows, option, naming):
    files = STORED / f"{fit}.json", STORED / f"rows_{rows}.csv"
    cli.refuses("predict", *files, *option.split(), naming=naming)


def test_a_row_that_lacks_a_member_gets_no_bounds(cli):
    (rows := amounts(300)).to_csv("p.csv", index=False)
    cli.stack("p.csv")
    rows.assign(a=rows.a.where(rows.index != 2)).to_csv("p.csv", index=False)
    found = cli("predict", "fit.json", "p.csv", "--interval", 0.9, "--missing", "rescale")
    assert np.flatnonzero(
        np.isnan(found.column("lower") + found.column("prediction"))
    ).tolist() == [2]
    assert "empty in 1 row" in found.err


def test_widths_follow_a_level_that_outgrows_the_fitted_rows():
    rng = np.random.default_rng(0)
    level = np.exp(np.r_[rng.uniform(0, 4, 1000), rng.uniform(4, 5, 1000)])
    rows = pd.DataFrame({"a": level, "b": 1.001 * level, "y": level * rng.normal(1, 0.1, 2000)})
    found = prospicio.stack(rows[:1000], folds=np.arange(1000) % 5).interval(rows[1000:])
    assert covered(found, rows.y[1000:]).mean() > 0.83
