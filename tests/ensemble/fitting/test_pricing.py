"""Exposure, the gamma and Tweedie responses, and balance."""

import re
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from portfolios import MODELS, flags_of, options_of, portfolio
from scipy import stats
from sklearn.linear_model import TweedieRegressor
from sklearn.metrics import mean_tweedie_deviance

import prospicio_cli
from prospicio_cli.stats.base.densities import Predicted, tweedie
from prospicio_cli.stats.base.losses import Deviance

MOTOR = {
    "frequency": (
        1,
        [0.3311, 0.5557, 0.1133],
        [0.587742, 1.0, 0.2145],
        [0.588832, 1.0003, 0.2098],
        0.606592,
    ),
    "pure-premium": (
        1.6,
        [0.3867, 0.3522, 0.2611],
        [50.712275, 0.9712, 0.2620],
        [50.857060, 1.0003, 0.2527],
        51.605047,
    ),
}


def values_of(scores):
    return {(row["member"], row["metric"]): float(row["value"]) for row in scores}


@pytest.mark.parametrize(("name", "role"), list(product(MOTOR, ["--row-weight", "--exposure"])))
def test_the_motor_figures(cli, cases, name, role):
    power, weights, best, glm, on_test = MOTOR[name]
    for part in ("oof", "test"):
        table = pd.read_csv(cases / "motor" / name / f"{part}.csv.gz")
        if role == "--exposure":
            table["target"] *= table["keep:expo"]
        table.to_parquet(f"{part}.parquet")
    found = cli.stack("oof.parquet", role, "expo", "--response", "tweedie", "--power", power)
    assert list(found["weights"].values()) == pytest.approx(weights, abs=2e-4)
    assert (found["optimality_gap"] is None, found["balance"]) == (
        power > 1,
        pytest.approx(best[1], abs=1e-4),
    )
    metrics = ["tweedie_deviance", "balance", "gini"]
    scores = values_of(
        cli("score", "oof.parquet", "--fit", "fit.json", *(f"--metric={m}" for m in metrics)).rows
    )
    for member, expected in {"ensemble": best, "glm": glm}.items():
        assert [scores[member, metric] for metric in metrics] == pytest.approx(expected, abs=6e-5)
    scores = values_of(cli("score", "test.parquet", "--fit", "fit.json").rows)
    assert scores["ensemble", "tweedie_deviance"] == pytest.approx(on_test, abs=1e-4)


@pytest.mark.parametrize("power", [1, 1.01, 1.5, 1.99, 2])
def test_deviances_and_regressions_are_scikit_learns(power):
    table = portfolio("severity" if power == 2 else "premium", 3000).query("`keep:exposure` > 0")
    x, weights = table[["a", "b"]], table["keep:exposure"]
    rates, options = table["target"] / weights, {"exposure": "exposure", "power": power}
    scores = values_of(prospicio_cli.score(table, **options).table)
    assert scores["a", "tweedie_deviance"] == pytest.approx(
        mean_tweedie_deviance(rates, x["a"], sample_weight=weights, power=power)
    )
    theirs = TweedieRegressor(power=power, alpha=0, solver="newton-cholesky", tol=1e-10).fit(
        np.log(x), rates, weights
    )
    ours = prospicio_cli.stack(table, method="linear", **options)
    assert ours.predict(x) == pytest.approx(theirs.predict(np.log(x)), rel=1e-5)


@pytest.mark.parametrize(("power", "seed"), list(product([1.5, 1.9, 2], range(12))))
def test_the_search_finds_the_lowest_of_several_valleys(power, seed):
    rng = np.random.default_rng(seed)
    y, x = (
        rng.lognormal(0, 2, 8) * (rng.random(8) < (1 if power == 2 else 0.5)),
        rng.lognormal(0, 3, (8, 3)),
    )
    y[0] = 1
    grid = np.array([(a, b, 60 - a - b) for a in range(61) for b in range(61 - a)]) / 60
    lowest = Deviance(power).pointwise((grid @ x.T)[None], y).mean(axis=1).min()
    fit = prospicio_cli.stack(x, y, power=power)
    assert fit.loss == pytest.approx(mean_tweedie_deviance(y, fit.predict(x), power=power))
    assert fit.loss <= lowest * (1 + 1e-9)
    assert fit.summary()["optimality_gap"] is None


@pytest.mark.parametrize(
    ("kind", "method"), list(product(MODELS, ["stack", "auto", "greedy", "linear"]))
)
def test_the_unit_of_exposure_changes_nothing(kind, method):
    years = portfolio(kind, 2000)
    days = years.assign(
        **{
            "keep:exposure": years["keep:exposure"] * 365,
            "a": years["a"] / 365,
            "b": years["b"] / 365,
        }
    )
    one, other = (
        prospicio_cli.validate(table, method=method, **options_of(kind)) for table in (years, days)
    )
    assert other.weights == pytest.approx(one.weights, abs=1e-4)
    assert (other.verdict, other.coverage) == (one.verdict, pytest.approx(one.coverage, abs=2e-3))
    assert other.fit.interval(days)["upper"] * 365 == pytest.approx(
        one.fit.interval(years)["upper"], rel=1e-3
    )


def test_totals_and_rates_are_not_taken_for_each_other(cli):
    table, flags = portfolio("frequency", 3000), flags_of("frequency")
    years = table["keep:exposure"]

    def refuses(own, *words):
        own.to_csv("p.csv", index=False)
        cli.refuses("stack", "p.csv", *flags, naming=list(words))

    refuses(table.assign(b=table["b"] * years), "'b'", "totals already")
    refuses(
        table.assign(**{"keep:exposure": 365, "a": table["a"] / 2, "b": table["b"] / 2}),
        "totals already",
    )
    refuses(table.assign(target=table["target"] / years), "--row-weight")
    refuses(table.assign(**{"keep:exposure": 0}), "exposure of 0")
    table.to_csv("p.csv", index=False)
    cli.stack("p.csv", *flags)
    table.drop(columns="keep:exposure").to_csv("bare.csv", index=False)
    cli.refuses("score", "bare.csv", "--fit", "fit.json", naming="total or a rate")
    for options, naming in {
        "--response tweedie": "--power",
        "--response count --power 1.5": "no effect",
        "--power 2.5": "range",
        "--response gamma": "above zero",
    }.items():
        cli.refuses("stack", "p.csv", *options.split(), naming=naming)


def test_a_balance_is_learned_without_the_held_out_fold(cli):
    table = portfolio("premium", 3000)
    table[["a", "b"]] *= 0.8
    table.to_csv("p.csv", index=False)
    years, paid, mean = table["keep:exposure"], table["target"], table[["a", "b"]].mean(axis=1)
    plain = cli.stack("p.csv", *flags_of("premium"), "--method", "mean")
    assert plain["balance"] == pytest.approx(mean @ years / paid.sum())
    assert (
        f"{plain['balance']:.4f}"
        in cli("stack", "p.csv", *flags_of("premium"), "--method", "mean").out
    )
    found = cli.stack("p.csv", *flags_of("premium"), "--method", "mean", "--balance")
    assert cli("predict", "fit.json", "p.csv").column("prediction") @ years == pytest.approx(
        paid.sum()
    )
    assert cli("spread", "fit.json", "p.csv").column("mean") @ years == pytest.approx(paid.sum())
    factors = [
        paid[own].sum() / (mean * years)[own].sum()
        for own in (table["fold"] != k for k in range(5))
    ]
    held_out = mean * np.take(factors, table["fold"])
    assert found["held_out_balance"] == pytest.approx(held_out @ years / paid.sum())
    assert found["held_out"]["ensemble"] == pytest.approx(
        mean_tweedie_deviance(paid / years, held_out, sample_weight=years, power=1.5)
    )


def test_the_errors_of_balance_and_gini_are_those_of_a_jackknife():
    table, metrics = portfolio("frequency", 300).drop(columns="fold"), ["balance", "gini"]
    table["a"] = table["a"].round(1)  # With ties.

    def differences(own):
        rows = prospicio_cli.score(
            own, metric=metrics, baseline="b", **options_of("frequency")
        ).table
        return np.array([(row["difference"], row["se"]) for row in rows if row["member"] == "a"]).T

    without = np.array([differences(table.drop(index=row))[0] for row in range(len(table))])
    assert differences(table)[1] == pytest.approx(
        without.std(axis=0) * np.sqrt(len(table)), rel=0.1
    )


@pytest.mark.parametrize("power", [1.2, 1.7, 2])
def test_the_density_is_that_of_the_total(power):
    rng = np.random.default_rng(0)
    means, years = rng.lognormal(3, 1, 40), rng.lognormal(0, 3, 40)
    rates = means * rng.gamma(2, 0.5, 40) * (rng.random(40) < (1 if power == 2 else 0.7))
    found = tweedie(
        Predicted(
            loss=Deviance(power),
            values=means[None, None],
            truth=rates,
            counts=np.ones(40),
            exposures=years,
        )
    )
    spread, mean, total = found.dispersion * years ** (1 - power), means * years, rates * years
    if power == 2:
        expected = stats.gamma.logpdf(total, 1 / spread, scale=mean * spread)
    else:
        events, n = mean ** (2 - power) / (spread * (2 - power)), np.arange(1, 3000)[:, None]
        sizes = stats.gamma.logpdf(
            total, n * (2 - power) / (power - 1), scale=spread * (power - 1) * mean ** (power - 1)
        )
        expected = np.where(
            total > 0, np.logaddexp.reduce(stats.poisson.logpmf(n, events) + sizes), -events
        )
    assert found.lpd[0] == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize("kind", MODELS)
def test_hstack_finds_the_segment_in_which_each_member_is_right(kind):
    known, new = (portfolio(kind, 20_000, seed) for seed in (0, 1))
    options = {"discrete": "segment", "algorithm": "laplace", **options_of(kind)}
    fit = prospicio_cli.hstack(known, **options)
    weights = fit.weights_at({"segment": ["A", "B"]})["a"]
    assert (fit.covariates_helped, weights[0] > 0.85, weights[1] < 0.15) == (True, True, True)
    ours, constant = (
        prospicio_cli.score(new, fit=one).table
        for one in (fit, prospicio_cli.stack(known, **options_of(kind)))
    )
    assert (ours[0]["member"], ours[0]["value"] < constant[0]["value"]) == ("ensemble", True)
    known[["a", "b"]] /= 365
    known["keep:exposure"] *= 365
    in_days = prospicio_cli.hstack(known, balance=True, **options)
    assert in_days.weights == pytest.approx(fit.weights, abs=1e-6)
    assert in_days.predict(known) @ known["keep:exposure"] == pytest.approx(known["target"].sum())


@pytest.mark.slow
@pytest.mark.parametrize("name", MOTOR)
def test_hstack_claims_nothing_on_the_motor_data(cases, name):
    table = pd.read_csv(cases / "motor" / name / "oof.csv.gz")
    table["target"] *= table["keep:expo"]
    options = {"discrete": "region", "continuous": "ageph", "algorithm": "laplace"}
    assert not prospicio_cli.hstack(
        table, exposure="expo", power=MOTOR[name][0], **options
    ).covariates_helped


@pytest.mark.parametrize(
    ("kind", "naming"),
    [("premium", "tweedie"), ("frequency", "--response count"), ("severity", "--response gamma")],
)
def test_hstack_assumes_no_normal_density_for_claims(cli, kind, naming):
    table = portfolio(kind, 4000).query("`keep:exposure` > 0")
    table.to_csv("p.csv", index=False)
    options = ["p.csv", "--exposure=exposure", "--discrete=segment", "--algorithm=laplace"]
    cli.refuses("hstack", *options, naming=naming)
    done = cli("hstack", *options, "--response=continuous")
    assert ("normal density" in " ".join(done.out.split()), naming in done.err) == (True, True)


def test_hstack_gives_little_to_a_member_that_is_wrong_by_half():
    table = portfolio("premium", 30_000)
    true = table["a"].where(table["keep:segment"] == "A", table["b"])
    table, options = (
        table.assign(a=true, b=true / 2),
        {"discrete": "segment", "algorithm": "laplace"},
    )
    fit = prospicio_cli.hstack(table, **options, **options_of("premium"))
    normal = prospicio_cli.hstack(table, **options, exposure="exposure", response="continuous")
    assert fit.weights["b"] < min(0.1, normal.weights["b"])
    assert fit.summary()["density"] == "Tweedie(1.5)"


def test_oof_fits_rates_and_records_the_exposure(cli):
    table = portfolio("severity", 600).rename(columns={"keep:exposure": "claims", "target": "paid"})
    table[["id", "fold", "claims", "paid"]].assign(x=np.log(table["a"])).to_csv(
        "data.csv", index=False
    )
    member = '[models.{}]\nestimator = "sklearn.linear_model.GammaRegressor"\nparams.alpha = {}\n'
    Path("m.toml").write_text(member.format("free", 0) + member.format("stiff", 1))
    options = [
        "data.csv",
        "--models=m.toml",
        "--target=paid",
        "--exposure=claims",
        "--response=tweedie",
        "--power=2",
    ]
    assert "1 feature: 'x'" in cli("oof", *options, "-o", "oof.csv").err
    oof, fitting = pd.read_csv("oof.csv"), table.query("fold > 0 and claims > 0")
    weights = fitting["claims"] / fitting["claims"].mean()
    model = TweedieRegressor(power=2).fit(
        np.log(fitting[["a"]]), fitting["paid"] / fitting["claims"], weights
    )
    assert oof["stiff"][::5].to_numpy() == pytest.approx(
        model.predict(np.log(table[["a"]][::5])), rel=1e-4
    )
    assert oof["target"].to_numpy() == pytest.approx(table["paid"])
    held_out = cli.stack("oof.csv")["held_out"]
    assert held_out == pytest.approx(
        cli("validate", *options, "--scheme=C", "--json").json["held_out"]
    )
    assert cli.stack("oof.csv", "--response", "gamma")["held_out"] == pytest.approx(held_out)
    Path("m.toml").write_text(member.format("peeks", 0) + 'features = ["claims"]')
    cli.refuses("oof", *options, naming="the exposure")


def test_the_report_of_a_tariff_tells_tariffs_apart_and_prints_money(cli):
    table = portfolio("premium", 4000)
    table["b"] = table["a"] * np.random.default_rng(1).lognormal(0, 0.1, 4000)
    table["keep:age"] = np.arange(4000) % 60 + 18
    table[["a", "b", "target"]] *= 1e4
    table.loc[0, ["target", "keep:exposure"]] = 1e11, 0.003
    table.to_csv("p.csv", index=False)
    assert "near-dup" not in cli("stack", "p.csv", *flags_of("premium"), "-o", "fit.json").out
    cli("report", "fit.json", "p.csv", "-o", "r.html")
    page = Path("r.html").read_text()
    for words in ("Lift", "along segment", "along age", "Lorenz curve", "18 to 2", ",000,000"):
        assert words in page
    assert "along exposure" not in page
    assert not re.search(
        r"\d[eE]\+\d\d\b", re.sub(r"<[^>]*>", " ", page).split("How it was made")[0]
    )
