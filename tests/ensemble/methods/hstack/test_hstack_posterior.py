"""The posterior is the specified one. Every test samples with real CmdStan."""

import json

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from prospicio.models import HierarchicalStacking
from scipy.integrate import quad
from scipy.special import expit, softmax
from stan_problems import (
    AS_GIVEN,
    assert_same_posterior,
    posterior_on_grid,
    saved_draws,
    simulate,
    two_sides,
    weights_of,
)

pytestmark = pytest.mark.stan

SAVE = ("-o", "fit.json", "--save-draws", "draws.csv", "--json")
ONE_SLOPE = ("--lpd", "--continuous", "x", "--transform", "identity")
POOLED = {"partial_pooling": True}


def flags(options):
    for name, value in options.items():
        yield "--" + name.replace("_", "-")
        yield from [] if value is True else [value]


@pytest.mark.parametrize("transform", ["standardize", "identity"])
def test_each_member_is_trusted_on_its_own_side(cli, write, transform):
    sampling = ("--chains", 2, "--tune", 300, "--draws", 300, "--transform", transform)
    cli("hstack", write("l.csv", two_sides()), "--lpd", "--continuous", "x", *sampling, *SAVE)
    left, right = cli("weights", "fit.json", "--at", write("at.csv", x=[-0.4, 0.4])).column("a")
    assert left > 0.7
    assert right < 0.3


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"alpha_loc": 1, "alpha_scale": 0.3, "beta_loc": -0.5, "beta_scale": 2},
        {"alpha_scale": 0, "alpha_loc": 0.4},
        {"beta_scale": 0, "beta_loc": 0.2},
        {"adaptive": 4},
        POOLED,
        POOLED | {"tau_mu_global": 0},
        POOLED | {"tau_mu_discrete": 0, "tau_sigma_continuous": 0.3},
        POOLED | {"tau_mu_continuous": 0, "tau_mu_global": 0.3},
        POOLED | {"tau_sigma_discrete": 0},
        POOLED | {"tau_sigma_continuous": 0, "tau_mu_discrete": 0.2},
        POOLED | {"tau_mu_discrete": 0, "tau_sigma_discrete": 0},
        POOLED | {"adaptive": 4},
    ],
    ids=lambda options: " ".join(map(str, flags(options))) or "plain",
)
def test_agrees_with_the_rust_library(cli, write, options):
    columns, x, lpd = simulate(150)
    cli("hstack", write("l.csv", columns), *AS_GIVEN, *flags(options), *SAVE)
    # The library refuses these two scales at exactly 0.
    nearly = {k: 1e-9 for k in ("alpha_scale", "beta_scale") if options.get(k) == 0}
    peer = HierarchicalStacking(discrete=2, **options | nearly).fit(lpd.tolist(), x[1:].tolist())
    parts = [np.reshape(draws, (4, 1000, 2, -1)) for draws in (peer.alpha_draws, peer.beta_draws)]
    theirs = np.concatenate(parts, axis=3).reshape(4, 1000, -1).transpose(2, 0, 1)
    assert_same_posterior(saved_draws(), theirs)
    weights = weights_of(cli("weights", "fit.json", "--at", "l.csv"))
    assert_allclose(weights.T, peer.weights(x[1:].tolist()), atol=0.025)


@pytest.mark.parametrize("algorithm", ["nuts", "laplace"])
@pytest.mark.parametrize("distinct", [40, 3], ids=["row by row", "in cells"])
def test_agrees_with_numerical_integration(cli, write, algorithm, distinct):
    rng = np.random.default_rng(1)
    x = np.resize(np.linspace(1, 3, distinct), 40)
    lpd, counts = rng.normal(size=(2, 40)) + np.outer([1, 0], x - 2), rng.integers(1, 4, 40)
    write("l.csv", x=x, a=lpd[0], b=lpd[1], n=counts)
    options = ("--algorithm", algorithm, "--row-count", "n", "--draws", 5000)
    summary = cli("hstack", "l.csv", *ONE_SLOPE, *options, *SAVE).json
    assert summary["diagnostics"]["algorithm"] == algorithm
    *axes, mass, weight = posterior_on_grid(lpd, x, counts=counts)
    for draws, axis in zip(saved_draws(), axes, strict=True):
        sd = np.sqrt(mass @ (axis - mass @ axis) ** 2)
        assert draws.mean() == pytest.approx(mass @ axis, abs=0.04 * sd)
        assert draws.std() == pytest.approx(sd, rel=0.03)
    at = cli("weights", "fit.json", "--at", "l.csv", "--interval", 0.8)
    assert_allclose(at.column("a"), mass @ weight, atol=0.004)
    assert mass[weight[:, 0] < at.column("a:lower")[0]].sum() == pytest.approx(0.1, abs=0.035)
    assert mass[weight[:, 0] > at.column("a:upper")[0]].sum() == pytest.approx(0.1, abs=0.035)
    assert summary["weights"]["a"] == pytest.approx(np.average(at.column("a"), weights=counts))

    def leave_one_out(mass, weight):
        return -np.log(mass @ (1 / (weight * np.exp(lpd[0]) + (1 - weight) * np.exp(lpd[1]))))

    varying = leave_one_out(mass, weight)
    gain = varying - leave_one_out(*posterior_on_grid(lpd, 0 * x, counts=counts)[2:])
    assert summary["elpd"] == pytest.approx(varying @ counts, abs=0.25)
    assert summary["elpd_gain"] == pytest.approx(gain @ counts, abs=0.3)
    repeated = np.repeat(gain, counts)
    assert summary["elpd_gain_se"] == pytest.approx(repeated.std() * repeated.size**0.5, rel=0.1)


@pytest.mark.parametrize("outlier", [2000, 1e8])
def test_scores_too_large_for_exp(cli, write, outlier):
    x = np.r_[np.linspace(-1, 1, 39), outlier]
    lpd = np.stack([2 * x.clip(-1, 1), -2 * x.clip(-1, 1)])
    lpd[1, 3] = -np.inf
    cli("hstack", write("l.csv", x=x, a=lpd[0], b=lpd[1]), *ONE_SLOPE, *SAVE)
    with np.errstate(over="ignore"):
        _, slope, mass, _ = posterior_on_grid(lpd, x)
    assert saved_draws()[1].mean() == pytest.approx(mass @ slope, abs=0.05)
    at = cli("weights", "fit.json", "--at", write("at.csv", x=[-1e9, 1e9]))
    assert_allclose(weights_of(at, "ab"), [[0, 1], [1, 0]], atol=0.002)


@pytest.mark.parametrize("in_cells", [False, True])
def test_many_levels_have_the_posterior_of_their_dummies(cli, write, in_cells):
    """Given as numbers, the dummies are multiplied in; as levels, they are looked up."""
    columns, _, _ = simulate(900)
    codes = {"h": np.arange(900) % 9, "i": np.argsort(columns["v"]).argsort() // 90}
    dummies = {f"{n}{k}": 1 * (c == k) for n, c in codes.items() for k in range(1, c.max() + 1)}
    write("l.csv", columns | codes | dummies)
    common = ["l.csv", "--lpd", "--use", "[abc]", "--beta-loc", 0.3, "--chains", 2, *SAVE]
    as_numbers = [word for name in dummies for word in ("--continuous", name)]
    slope = [] if in_cells else ["--continuous", "u", "--transform", "identity"]
    cli("hstack", *common, "--discrete", "h", "--discrete", "i", *slope)
    looked_up = saved_draws()
    cli("hstack", *common, *as_numbers, *(slope or ["--transform", "identity"]))
    assert_same_posterior(looked_up, saved_draws())


def test_adaptive_priors_where_the_data_do_not_bound_delta(cli, write):
    """a is better everywhere, so any vast alpha fits. The oracle weighs draws from the prior."""
    write("l.csv", g=list("pq") * 15, a=[-1.0] * 30, b=[-1.2] * 30)
    cli("hstack", "l.csv", "--lpd", "--discrete", "g", "--adaptive", 4, *SAVE)
    rng = np.random.default_rng(0)
    alpha, slope = rng.normal(size=(2, 400_000)) * 30 ** rng.exponential(1 / 4, 400_000)
    weight = expit([alpha, alpha + slope])
    likelihood = np.prod(weight * np.exp(0.2) + 1 - weight, axis=0) ** 15
    for cut in (1, 3, 10):
        expected = np.average(alpha > cut, weights=likelihood)
        assert (saved_draws()[0] > cut).mean() == pytest.approx(expected, abs=0.04)


def test_any_member_can_be_the_reference(cli, write):
    columns, _, _ = simulate(150)
    cli("hstack", write("l.csv", columns), *AS_GIVEN, "--alpha-loc", 1, *SAVE)
    last = saved_draws()
    moved = {"c": columns["c"]} | columns
    cli("hstack", write("l.csv", moved), *AS_GIVEN, "--alpha-loc", 1, "--reference", "c", *SAVE)
    assert_same_posterior(saved_draws(), last)


def test_no_reference_gives_every_member_the_prior(cli, write):
    columns = two_sides()
    cli("hstack", write("l.csv", columns), *ONE_SLOPE, "--reference", "none", *SAVE)
    draws = saved_draws()
    lpd = np.stack([columns["a"], columns["b"]])
    _, slope, mass, _ = posterior_on_grid(lpd, columns["x"], scale=2**0.5)
    assert (draws[1] - draws[3]).mean() == pytest.approx(mass @ slope, abs=0.08)
    assert (draws[1] + draws[3]).std() == pytest.approx(2**0.5, rel=0.06)


@pytest.mark.parametrize("algorithm", ["nuts", "laplace"])
@pytest.mark.parametrize("adaptive", [(), ("--adaptive", 10)])
def test_without_information_pooled_draws_follow_the_prior(cli, write, algorithm, adaptive):
    """Also the slope of a level that was never seen."""
    write("l.csv", g=list("pqrs") * 10, a=[-1.5] * 40, b=[-1.5] * 40)
    taus = ("--tau-mu-global", 0.3, "--tau-mu-discrete", 0.5, "--tau-sigma-discrete", 1.5)
    options = ("--partial-pooling", *taus, "--alpha-scale", 0, "--algorithm", algorithm)
    cli("hstack", "l.csv", "--lpd", "--discrete", "g", *options, *adaptive, *SAVE)
    rng, size = np.random.default_rng(0), 200_000
    delta = 40 ** rng.exponential(1 / 10, size) if adaptive else 1
    mu = rng.normal(rng.normal(0, delta * 0.3, size), delta * 0.5)
    slopes = rng.normal(mu, delta * np.abs(rng.normal(0, 1.5, size)), (2, size))
    draws, levels = saved_draws().reshape(4, -1), [0.25, 0.5, 0.9]
    for ours, theirs in ((draws[1], slopes[0]), (draws[2] - draws[3], slopes[0] - slopes[1])):
        assert_allclose(np.quantile(abs(ours), levels), np.quantile(abs(theirs), levels), rtol=0.15)
    new = cli("weights", "fit.json", "--at", write("at.csv", g=["new"]), "--interval", 0.6)
    expected = 1 / (1 + np.exp(-np.quantile(slopes[0], [0.2, 0.8])))
    assert_allclose([*new.column("a:lower"), *new.column("a:upper")], expected, atol=0.03)


def test_priors_that_fix_everything_need_no_sampler(cli, write):
    fixed = ("--alpha-scale", 0, "--beta-scale", 0, "--alpha-loc", 1, "--beta-loc", -2)
    cli("hstack", write("l.csv", two_sides()), *ONE_SLOPE, *fixed, *SAVE)
    at = cli("weights", "fit.json", "--at", write("at.csv", x=[0.25]))
    assert_allclose(weights_of(at, "ab")[:, 0], softmax([0.5, 0]), rtol=1e-12)


@pytest.mark.parametrize("pooling", [(), ("--partial-pooling",)])
def test_laplace_agrees_with_nuts(cli, write, pooling):
    write("l.csv", simulate(1500)[0])
    fits = []
    for algorithm in ("nuts", "laplace"):
        summary = cli("hstack", "l.csv", *AS_GIVEN, *pooling, "--algorithm", algorithm, *SAVE).json
        assert summary["diagnostics"]["algorithm"] == algorithm
        fits.append(saved_draws().reshape(10, -1))
    nuts, laplace = fits
    assert (abs(laplace.mean(axis=1) - nuts.mean(axis=1)) < 0.12 * nuts.std(axis=1)).all()
    assert_allclose(laplace.std(axis=1), nuts.std(axis=1), rtol=0.1)


def test_laplace_stays_with_eight_like_members_and_agrees_with_nuts(cli, write):
    rng = np.random.default_rng(5)
    signal, u, v, w = rng.normal(size=(4, 1500))
    errors = (
        rng.normal(size=1500) + rng.normal(size=(8, 1500)) + signal * rng.normal(0, 0.3, (8, 1))
    )
    write(
        "l.csv", {f"m{i}": -(own**2) / 4 for i, own in enumerate(errors)} | {"u": u, "v": v, "w": w}
    )
    named, fits = [word for name in "uvw" for word in ("--continuous", name)], []
    for algorithm in ("nuts", "laplace"):
        summary = cli("hstack", "l.csv", "--lpd", *named, "--algorithm", algorithm, *SAVE).json
        assert summary["diagnostics"]["algorithm"] == algorithm
        fits.append(saved_draws().reshape(28, -1))
    nuts, laplace = fits
    assert (abs(laplace.mean(axis=1) - nuts.mean(axis=1)) < 0.2 * nuts.std(axis=1)).all()
    assert_allclose(laplace.std(axis=1), nuts.std(axis=1), rtol=0.2)


def test_laplace_falls_back_to_nuts_when_the_posterior_is_far_from_normal(cli, write):
    wide = ("--alpha-scale", 100, "--beta-scale", 100, "--algorithm", "laplace", "--draws", 500)
    outcome = cli("hstack", write("l.csv", simulate(40)[0]), *AS_GIVEN, *wide, *SAVE)
    assert "too poor for these weights" in " ".join(outcome.json["warnings"])
    assert outcome.json["diagnostics"]["algorithm"] == "nuts"
    assert outcome.json["diagnostics"]["max_rhat"] < 1.05


@pytest.mark.parametrize("concentration", [0.5, 1, 6])
def test_bayes_agrees_with_numerical_integration(cli, write, concentration):
    rng = np.random.default_rng(2)
    lpd, counts = rng.normal(size=(2, 25)) + np.array([[0.3], [0]]), rng.integers(1, 3, 25)
    write("l.csv", a=lpd[0], b=lpd[1], n=counts)
    options = ("--method", "bayes", "--concentration", concentration, "--row-count", "n")
    summary = cli.stack("l.csv", "--lpd", *options)

    def integral(power):
        def height(w):
            return w**power * np.prod((w * np.exp(lpd[0]) + (1 - w) * np.exp(lpd[1])) ** counts)

        return quad(height, 0, 1, weight="alg", wvar=[concentration - 1] * 2)[0]

    assert summary["weights"]["a"] == pytest.approx(integral(1) / integral(0), abs=0.015)
    assert sum(summary["weights"].values()) == pytest.approx(1, abs=1e-12)


def test_bayes_agrees_with_weighted_draws_from_the_prior(cli, write):
    """With twins and a useless member."""
    rng = np.random.default_rng(3)
    lpd = rng.normal(size=(4, 30)) - np.array([[0], [0.3], [0], [4]])
    lpd[2] = lpd[0]
    write("l.csv", dict(zip("abcd", lpd, strict=True)))
    summary = cli.stack("l.csv", "--lpd", "--method", "bayes")
    prior = rng.dirichlet(np.ones(4), 200_000)
    expected = softmax(np.log(prior @ np.exp(lpd)).sum(axis=1)) @ prior
    assert_allclose([summary["weights"][name] for name in "abcd"], expected, atol=0.015)


def test_wells(cli, cases):
    from sklearn.linear_model import LogisticRegression
    from sklearn.model_selection import cross_val_predict

    raw = pd.read_csv(cases / "wells" / "wells.csv")
    table = raw.assign(dist=raw.dist / 100, log=np.log(raw.arsenic))
    table["band"] = np.digitize(raw.educ, [1, 6, 12])
    for arsenic in ("arsenic", "log"):
        for number, more in enumerate([[], ["educ"], ["educ", "assoc"]]):
            x = table[["dist", arsenic, *more]]
            p = cross_val_predict(LogisticRegression(), x, raw.switched, method="predict_proba")
            table[f"m_{arsenic}{number}"] = p[:, 1]
    table.to_csv("wells.csv", index=False)
    covariates = "--discrete band --discrete assoc --continuous dist --continuous log"
    options = f"--target switched --use m_* {covariates} --transform relu --partial-pooling"
    summary = cli("hstack", "wells.csv", *options.split(), "--chains", 2, *SAVE).json
    assert summary["rows_used"] == 3020
    assert summary["diagnostics"]["max_rhat"] < 1.02
    assert summary["loss"] < min(summary["member_loss"].values())
    assert -summary["elpd"] / 3020 > summary["loss"]


def test_utah_trees_by_species(cli, cases, write):
    folder = cases / "utah-trees"
    summary = cli("hstack", folder / "SPDATA.txt", "--discrete", "SPECIES", *SAVE).json
    assert summary["rows_used"] == 5018
    assert summary["loss"] < 0.22463953  # The best that constant weights can do.
    with open("fit.json") as file:  # noqa: PTH123
        (species,) = json.load(file)["hierarchy"]["coding"]["discrete"]
    at = cli("weights", "fit.json", "--at", write("at.csv", SPECIES=species["levels"]))
    assert len(at.rows) == 13
    assert np.ptp(at.column("GAM")) > 0.2
