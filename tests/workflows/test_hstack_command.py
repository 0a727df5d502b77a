"""`hstack` and the commands that use its fit, from the command line."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from arviz_stats.base import array_stats
from numpy.testing import assert_allclose
from scipy import stats
from scipy.special import softmax
from stan_problems import SIMULATED, saved_draws, simulate, two_sides, weights_of

pytestmark = pytest.mark.stan

QUICK = ("--algorithm", "laplace", "--chains", 1, "-o", "fit.json", "--json")


@pytest.fixture
def regions(cli, write):
    """Fits probabilities where a is right in the north, b in the south, and c nowhere."""
    rng = np.random.default_rng(0)
    y, north = rng.integers(2, size=400), rng.random(400) < 0.5
    right, noise = 0.1 + 0.8 * y, rng.uniform(0.2, 0.8, (3, 400))
    members = {"a": np.where(north, right, noise[0]), "b": np.where(north, noise[1], right)}
    covariates = {"keep:region": np.where(north, "north", "south"), "age": rng.normal(40, 9, 400)}
    write("oof.csv", {"id": range(400), "y": y} | members | {"c": noise[2]} | covariates)

    def fit(*options):
        named = ("--discrete", "region", "--continuous", "age")
        return cli("hstack", "oof.csv", *named, *options, "-o", "fit.json", "--json").json

    return fit


def test_summary_and_diagnostics(cli, regions):
    summary = regions("--save-draws", "draws.csv")
    assert summary["method"] == "hstack"
    assert (summary["rows_used"], summary["warnings"]) == (400, [])
    assert summary["elpd_gain"] > 4 * summary["elpd_gain_se"] > 0
    draws, found = saved_draws(), summary["diagnostics"]
    assert draws.shape == (6, 4, 1000)
    assert found["max_rhat"] == pytest.approx(array_stats.rhat(draws).max())
    assert found["min_ess_bulk"] == pytest.approx(array_stats.ess(draws).min(), rel=0.01)
    assert found["divergences"] == 0
    table = cli("weights", "fit.json", "--coefficients")
    assert [row["term"] for row in table.rows] == ["(intercept)", "region=south", "age"] * 2
    assert_allclose(table.column("mean"), draws.mean(axis=(1, 2)))
    for bound, level in (("lower", 0.05), ("upper", 0.95)):
        below = draws < table.column(bound)[:, None, None]
        assert_allclose(below.mean(axis=(1, 2)), level, atol=0.02)
    assert_allclose(table.column("rhat"), array_stats.rhat(draws))
    assert cli("weights", "fit.json", "--json").json == summary
    average, at = cli("weights", "fit.json"), cli("weights", "fit.json", "--at", "oof.csv")
    assert_allclose(average.column("weight"), weights_of(at).mean(axis=1))
    assert_allclose(weights_of(at).sum(axis=0), 1, rtol=0, atol=1e-12)
    assert (average.column("lower") < average.column("weight")).all()
    assert (average.column("upper") > average.column("weight")).all()


def test_says_whether_the_covariates_helped(cli, write):
    for slopes, verdict in ((2.0, "help? Yes"), (0.0, "help? Not clearly")):
        columns, _, _ = simulate(600, 3, np.array([[0.5, *[slopes] * 4], [0, *[-slopes] * 4]]))
        assert verdict in cli("hstack", write("l.csv", columns), *SIMULATED).out


@pytest.mark.parametrize("options", [(), ("--algorithm", "laplace"), ("--partial-pooling",)])
def test_bytes_depend_on_the_seed_and_not_on_jobs(cli, write, options):
    write("l.csv", simulate(1200)[0])
    fits = []
    for more in (("--jobs", 1), ("--jobs", 3), ("--seed", 1)):
        cli("hstack", "l.csv", *SIMULATED, *options, *more, "--draws", 500, "-o", "fit.json")
        fits.append(Path("fit.json").read_bytes())
    assert fits[0] == fits[1] != fits[2]


@pytest.mark.parametrize("transform", ["standardize", "relu", "identity"])
def test_new_rows_are_coded_as_the_fitted_ones_were(cli, write, transform):
    columns, _, _ = simulate(300)
    old = columns["u"] = 1 + np.exp(columns["u"])
    columns["g"] = [{"p": 10, "q": 2, "r": 9}[level] for level in columns["g"]]
    named = ("--lpd", "--discrete", "g", "--continuous", "u", "--drop", "v")
    options = ("--transform", transform, "--chains", 1, "--save-draws", "draws.csv")
    cli("hstack", write("l.csv", columns), *named, *options, "-o", "fit.json")
    u = np.array([0.5, 2.0, 7.0])
    centred = (u - np.median(old)) / (2 * old.std())
    coded = {
        "standardize": [(u - old.mean()) / (2 * old.std())],
        "relu": [np.minimum(centred, 0), np.maximum(centred, 0)],
        "identity": [u],
    }[transform]
    x = np.array([[1, 1, 1], [0, 0, 1], [1, 0, 0], *coded])
    scores = np.einsum("mjs,jn->mns", saved_draws().reshape(2, len(x), -1), x)
    expected = softmax(np.concatenate([scores, 0 * scores[:1]]), axis=0)
    write("at.csv", key=["007", "7", "x"], u=u, g=["10", "2.0", "9"])
    at = cli("weights", "fit.json", "--at", "at.csv", "--id", "key", "--interval", 0.5)
    assert [row["key"] for row in at.rows] == ["007", "7", "x"]
    assert_allclose(weights_of(at), expected.mean(axis=2), rtol=1e-10)
    assert_allclose(at.column("b:upper"), np.quantile(expected[1], 0.75, axis=1), rtol=1e-10)


@pytest.mark.parametrize("response", ["binary", "multiclass", "count", "continuous", "two"])
def test_predictions_become_the_stated_densities(cli, write, response):
    rng = np.random.default_rng(0)
    x, options = rng.normal(size=200), ["--response", response]
    y = rng.integers({"binary": 2, "multiclass": 3}.get(response, 6), size=200)
    p = rng.uniform(0.1, 0.9, (2, 200)) * (1 if response == "binary" else 5)
    columns = {"y": y, "x": x, "a": p[0], "b": p[1]}

    def normal(y, p):
        squares = (np.vstack([p, p.mean(axis=0)]) - y) ** 2
        return stats.norm.logpdf(y, p, np.sqrt(squares.mean(axis=1).min()))

    if response == "multiclass":
        p = rng.dirichlet([2, 2, 2], (2, 200))
        classes = {f"{m}:{k}": p[i, :, k] for i, m in enumerate("ab") for k in range(3)}
        columns, lpd = {"y": y, "x": x} | classes, np.log(p[:, np.arange(200), y])
    elif response == "two":
        members = {"a:s": p[0], "b:s": p[1], "a:t": 9 * p[1], "b:t": 7 * p[0]}
        columns, options = {"s": y, "t": 8 * y, "x": x} | members, []
        lpd, x = np.hstack([normal(y, p), normal(8 * y, p[::-1] * [[9], [7]])]), np.tile(x, 2)
    else:
        lpd = {"binary": stats.bernoulli.logpmf, "count": stats.poisson.logpmf}.get(
            response, normal
        )(y, p)
    ours = cli("hstack", write("p.csv", columns), *options, "--continuous", "x", *QUICK).json
    write("l.csv", x=x, a=lpd[0], b=lpd[1])
    given = cli("hstack", "l.csv", "--lpd", "--continuous", "x", *QUICK).json
    for key in ("weights", "member_loss", "elpd"):
        assert ours[key] == pytest.approx(given[key], rel=1e-5)


def test_a_row_count_of_three_is_three_rows(cli, write):
    table = pd.DataFrame(simulate(200)[0]).assign(n=np.resize([1, 3, 0], 200))
    table.to_csv("once.csv", index=False)
    table.loc[table.index.repeat(table.n)].drop(columns="n").to_csv("many.csv", index=False)
    options = (*SIMULATED, "--transform", "relu", *QUICK)
    once = cli("hstack", "once.csv", "--row-count", "n", *options).json
    many = cli("hstack", "many.csv", *options).json
    for key in ("weights", "elpd_gain", "elpd_gain_se"):
        assert once[key] == pytest.approx(many[key], rel=1e-3)


def test_covariates_join_by_id(cli, write, regions):
    together = regions()
    predicted = cli("predict", "fit.json", "oof.csv").out
    table = pd.read_csv("oof.csv", dtype=str).rename(columns={"keep:region": "region"})
    table.drop(columns=["region", "age"]).to_csv("bare.csv", index=False)
    table[["id", "region", "age"]][::-1].to_csv("side.csv", index=False)
    named = ("--discrete", "region", "--continuous", "age", "--covariates", "side.csv")
    assert cli("hstack", "bare.csv", *named, "--json").json == together
    assert cli("predict", "fit.json", "bare.csv", "--covariates", "side.csv").out == predicted
    cli.refuses("predict", "fit.json", "bare.csv", naming=["'region'", "--covariates"])
    cli.stack("bare.csv")
    cli.refuses("predict", "fit.json", "bare.csv", "--covariates", "side.csv", naming="no effect")


def test_predict_and_spread_use_each_rows_weights(cli, write, regions):
    regions()
    p = np.array([[0.2, 0.2, 0.3], [0.7, 0.7, 0.6], [0.5, 0.5, 0.9]])
    new = {"region": ["south", "north", "north"], "age": [40, 40, 70], "c": p[2], "b": p[1]}
    write("new.csv", new, a=p[0])
    w = weights_of(cli("weights", "fit.json", "--at", "new.csv"))
    assert w[1, 0] > 0.7 < w[0, 1]
    mean = (w * p).sum(axis=0)
    assert_allclose(cli("predict", "fit.json", "new.csv").column("prediction"), mean)
    sd = np.sqrt((w * (p - mean) ** 2).sum(axis=0) / (1 - (w**2).sum(axis=0)))
    assert_allclose(cli("spread", "fit.json", "new.csv").column("sd"), sd)
    assert_allclose(cli("spread", "fit.json", "new.csv", "--equal").column("mean"), p.mean(axis=0))

    write("new.csv", new, a=[0.2, None, 0.3])
    cli.refuses("predict", "fit.json", "new.csv", naming="'a'")
    without = (w[1:] * p[1:]).sum(axis=0) / w[1:].sum(axis=0)
    for rule, expected in (
        ("rescale", [mean[0], without[1], mean[2]]),
        ("drop-members", without),
        ("drop-rows", mean[[0, 2]]),
    ):
        predicted = cli("predict", "fit.json", "new.csv", "--missing", rule)
        assert_allclose(predicted.column("prediction"), expected)
    write("new.csv", new | {"age": [40, None, 70]}, a=p[0])
    cli.refuses("predict", "fit.json", "new.csv", naming=["'age'", "row 2"])
    predicted = cli("predict", "fit.json", "new.csv", "--missing", "drop-rows")
    assert_allclose(predicted.column("prediction"), mean[[0, 2]])


def test_levels_are_matched_by_name(cli, write, regions):
    write("seen.csv", region=["north", "south"], age=[40, 40])
    write("at.csv", region=["south", "north", "east"], age=[40] * 3)
    regions()
    cli.refuses("weights", "fit.json", "--at", "at.csv", naming=["at.csv", "'east'", "row 3"])
    assert "2 coded covariates" in regions("--partial-pooling")["warnings"][0]
    pooled = cli("weights", "fit.json", "--at", "at.csv")
    assert "Warning" in pooled.err
    assert "'east'" in pooled.err
    seen = weights_of(cli("weights", "fit.json", "--at", "seen.csv"))
    assert_allclose(weights_of(pooled)[:, [1, 0]], seen, rtol=1e-12)
    assert weights_of(pooled)[:, 2].sum() == pytest.approx(1, abs=1e-12)


def test_a_long_table_of_covariates_is_read_in_batches(cli, write, regions):
    regions("--partial-pooling")
    ages = np.arange(300_000) % 50 + 20
    pd.DataFrame({"region": "west", "age": ages}).to_parquet("at.parquet")
    outcome = cli("weights", "fit.json", "--at", "at.parquet", "-o", "w.parquet", "--json")
    assert outcome.json["rows"] == 300_000
    assert len(outcome.json["warnings"]) == 1
    table = pd.read_parquet("w.parquet")
    assert (table.id == np.arange(300_000) + 1).all()
    assert_allclose(table.a, np.tile(table.a[:50], 6000), rtol=1e-12)


def test_too_few_draws_are_not_trusted(cli, write):
    command = ("hstack", write("l.csv", two_sides()), "--lpd", "--continuous", "x", "--chains", 1)
    outputs = ("--draws", 20, "-o", "fit.json", "--save-draws", "draws.csv")
    failed = cli.refuses(*command, *outputs, naming=["ESS", "--allow-unconverged"], code=3)
    assert "Sampling again" in failed.err
    kept = cli(*command, *outputs, "--allow-unconverged", "--json").json
    assert kept["diagnostics"]["min_ess_bulk"] < 100
    assert any("cannot be trusted" in warning for warning in kept["warnings"])


@pytest.mark.parametrize(
    ("change", "options", "naming"),
    [
        ({}, "", "--continuous"),
        ({}, "--continuous z", "'z'"),
        ({"x": [1.5] * 100}, "--continuous x", ["l.csv", "'x'", "constant"]),
        ({"x": ["k"] * 100}, "--discrete x", ["'x'", "constant"]),
        ({}, "--discrete x", ["'x'", "looks like an id"]),
        ({"x": [*range(99), None]}, "--continuous x", ["'x'", "row 100", "drop-rows"]),
        ({"x": [None, *"pqr" * 33]}, "--discrete x", ["'x'", "row 1", "missing"]),
        ({"x": [*range(99), "inf"]}, "--continuous x", ["'x'", "row 100", "inf"]),
        ({"x": list("pq") * 50}, "--continuous x", ["'x'", "--discrete"]),
        ({}, "--continuous x --discrete x", "both"),
        ({}, "--continuous x --reference z", ["'z'", "'a', 'b'"]),
        ({}, "--continuous x --by x", "--by"),
        ({}, "--continuous x --tau-mu-global 2", "--partial-pooling"),
        ({}, "--continuous x --partial-pooling --beta-scale 2", "no effect"),
        ({}, "--continuous x --partial-pooling --tau-mu-discrete 2", "--discrete"),
        ({}, "--continuous x --reference none --alpha-loc 1", "no effect"),
        ({}, "--discrete x --transform relu", "--continuous"),
        ({}, "--continuous x --alpha-scale nan", "--alpha-scale"),
        ({}, "--continuous x --beta-scale -1", "--beta-scale"),
        ({}, "--continuous x --adaptive 0", "--adaptive"),
        ({}, "--continuous x --save-draws l.csv", "also an input"),
        ({}, "--continuous x --save-draws draws.txt", "extension"),
    ],
)
def test_refusals(cli, write, change, options, naming):
    write("l.csv", two_sides() | change)
    cli.refuses("hstack", "l.csv", "--lpd", *options.split(), "-o", "fit.json", naming=naming)


def test_the_target_cannot_be_a_covariate(cli, regions):
    options = ("--target", "y", "--discrete", "y", "--drop", "age")
    cli.refuses("hstack", "oof.csv", *options, naming="is the target")


def test_rows_without_a_covariate_can_be_dropped(cli, write):
    columns = two_sides() | {"x": [*range(98), None, None]}
    options = ("--lpd", "--continuous", "x", "--missing", "drop-rows")
    assert cli("hstack", write("l.csv", columns), *options, *QUICK).json["rows_used"] == 98


@pytest.mark.parametrize(("levels", "members", "limit"), [(502, 2, "500"), (300, 8, "2,000")])
def test_limits(cli, write, levels, members, limit):
    lpd = -np.random.default_rng(0).random((members, 3 * levels))
    write("l.csv", {f"m{i}": row for i, row in enumerate(lpd)}, g=list(range(levels)) * 3)
    cli.refuses("hstack", "l.csv", "--lpd", "--discrete", "g", naming=f"limit of {limit}")
