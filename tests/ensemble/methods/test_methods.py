"""Each way of combining, against an independent oracle."""

import csv

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx  # noqa: PT013
from scipy import stats
from scipy.optimize import linprog, minimize
from scipy.special import expit, logit, logsumexp, softmax
from sklearn import linear_model, metrics

from prospicio_cli.stats.base.responses import BINARY, CONTINUOUS
from prospicio_cli.stats.scores.metrics import metrics_for
from prospicio_cli.stats.scores.thresholds import Ranking


def sample(kind, seed=0, n_rows=200):
    rng = np.random.default_rng(seed)
    signal = rng.normal(size=n_rows)
    scores = signal + rng.normal(size=(3, n_rows)) * [[0.6], [0.8], [1.2]]
    y, members = {
        "continuous": (signal, scores),
        "binary": (1 * (rng.logistic(size=n_rows) < 2 * signal), expit(scores)),
        "count": (rng.poisson(np.exp(signal)), np.exp(scores)),
    }[kind]
    return y, members, {"y": y, **dict(zip("abc", members, strict=True))}


def weights_of(result):
    return np.array(list(result["weights"].values()))


@pytest.mark.parametrize("penalty", [0, 0.05])
@pytest.mark.parametrize("kind", ["continuous", "binary", "count"])
def test_linear_agrees_with_scikit_learn(cli, write, kind, penalty):
    y, members, columns = sample(kind)
    result = cli.stack(
        write("p.csv", columns), "--response", kind, "--method", "linear", "--penalty", penalty
    )
    mean, solver = members.mean(axis=0), {"solver": "newton-cholesky", "tol": 1e-12}
    if kind == "continuous":
        x, model = members.T, linear_model.Ridge(y.size * penalty * np.mean((mean - y) ** 2))
    elif kind == "binary":
        strength = 1 / (2 * y.size * penalty) if penalty else np.inf
        x, model = logit(members.T), linear_model.LogisticRegression(C=strength, **solver)
    else:
        strength = penalty * metrics.mean_poisson_deviance(y, mean)
        x, model = np.log(members.T), linear_model.PoissonRegressor(alpha=strength, **solver)
    model.fit(x, y)
    assert weights_of(result) == approx(np.ravel(model.coef_), abs=1e-7)
    expected = model.predict_proba(x)[:, 1] if kind == "binary" else model.predict(x)
    assert cli("predict", "fit.json", "p.csv").column("prediction") == approx(expected, rel=1e-6)


def test_linear_on_classes_maximises_the_likelihood(cli, write):
    rng = np.random.default_rng(0)
    signal = rng.normal(size=(3, 150))
    y, members = (
        (2 * signal + rng.gumbel(size=(3, 150))).argmax(0),
        signal + rng.normal(size=(2, 3, 150)),
    )
    members = softmax(members, axis=1)

    def blend(beta):
        return softmax(np.tensordot(beta, np.log(members), 1), axis=0)

    best = minimize(lambda beta: -np.log(blend(beta)[y, range(150)]).mean(), [0, 0], tol=1e-9)
    write("p.csv", {f"m{m}:{c}": members[m, c] for m in range(2) for c in range(3)}, y=y)
    assert weights_of(cli.stack("p.csv", "--method", "linear")) == approx(best.x, abs=1e-6)
    assert cli("predict", "fit.json", "p.csv").column("2") == approx(blend(best.x)[2], abs=1e-6)


def test_a_regression_has_no_weighted_spread_and_no_rescaling(cli, write):
    _, members, columns = sample("continuous")
    cli.stack(write("p.csv", columns), "--method", "linear")
    cli.refuses("spread", "fit.json", "p.csv", naming="--equal")
    cli.refuses("predict", "fit.json", "p.csv", "--missing", "rescale", naming="sum to 1")
    assert cli("spread", "fit.json", "p.csv", "--equal").column("sd") == approx(
        members.std(0, ddof=1)
    )


def test_separated_classes_are_not_trusted(cli, write):
    write("p.csv", y=[0, 0, 1, 1], a=[0.1, 0.2, 0.7, 0.9], b=[0.3, 0.1, 0.6, 0.5])
    cli.refuses("stack", "p.csv", "--method", "linear", naming="--penalty", code=3)


def test_penalty_pulls_toward_equal(cli, write):
    y, members, columns = sample("continuous")
    members = members[[0, 1, 2, 0]]

    def loss(weights):
        return np.mean((weights @ members - y) ** 2)

    equal = np.full(4, 0.25)
    expected = minimize(
        lambda w: loss(w) + 0.3 * loss(equal) * np.sum((w - equal) ** 2),
        equal,
        constraints={"type": "eq", "fun": lambda w: w.sum() - 1},
        tol=1e-15,
    )
    write("p.csv", columns, twin=members[0])
    assert weights_of(cli.stack("p.csv", "--penalty", 0.3)) == approx(expected.x, abs=1e-6)
    assert weights_of(cli.stack("p.csv", "--penalty", 1e6)) == approx(equal, abs=1e-5)


def test_bagging_matches_the_bootstrap_of_a_closed_form(cli, write):
    y, (a, b, _), _ = sample("continuous")
    rows = np.random.default_rng(1).integers(200, size=(20_000, 200))
    draws = (((y - b) * (a - b))[rows].sum(1) / ((a - b) ** 2)[rows].sum(1)).clip(0, 1)
    result = cli.stack(write("p.csv", y=y, a=a, b=b), "--bag", 400)
    assert result["weights"]["a"] == approx(draws.mean(), abs=0.2 * draws.std())
    shown = cli("weights", "fit.json", "--interval", 0.8)
    bounds = shown.column("lower")[0], shown.column("upper")[0]
    assert bounds == approx(np.quantile(draws, [0.1, 0.9]), abs=0.3 * draws.std())
    assert cli.stack("p.csv", "--bag", 400) == result
    assert cli.stack("p.csv", "--bag", 400, "--seed", 1) != result


def test_greedy_follows_its_definition_on_auc(cli, write):
    y, members, columns = sample("binary")
    picks, tried = [], []
    for _ in range(12):
        scores = [metrics.roc_auc_score(y, members[[*picks, m]].mean(axis=0)) for m in range(3)]
        picks.append(int(np.argmax(np.round(scores, 12))))
        tried.append(max(scores))
    kept = picks[: np.argmax(np.round(tried, 12)) + 1]
    result = cli.stack(write("p.csv", columns), "--method", "greedy", "--rounds", 12)
    assert weights_of(result) == approx(np.bincount(kept, minlength=3) / len(kept))


def test_greedy_repeats_a_published_blend(cli, cases):
    files = sorted(cases.glob("mljar-holdout/titanic/*/predictions_validation.csv"))
    result = cli.stack(*files, "--method", "greedy", "--metric", "log_loss", "--rounds", 6)
    assert weights_of(result) == approx([0, 0, 0, 0.4, 0.4, 0.2])


def test_pseudo_bma_matches_r_loo(cli, cases):
    options = [cases / "loo-weights/elpd_loo_pointwise.csv", "--lpd", "--id", "obs", "--method"]
    plain, plus = (weights_of(cli.stack(*options, m)) for m in ("pseudo-bma", "pseudo-bma-plus"))
    assert plain == approx([5.359118e-05, 0.9999437, 2.704818e-06], rel=1e-6)
    lpd = np.loadtxt(options[0], delimiter=",", skiprows=1)[:, 1:]
    resampled = 50 * np.random.default_rng(1).dirichlet(np.ones(50), 100_000) @ lpd
    assert plus == approx(softmax(resampled, axis=1).mean(axis=0), abs=0.015)
    assert plus == approx([0.06646, 0.93336, 0.00018], abs=0.03)


def test_eight_schools_weights(cli, cases):
    options = [cases / "eight-schools/elpd_loo_pointwise.csv", "--lpd", "--id", "school"]
    assert weights_of(cli.stack(*options)).tolist() == [0, 1]
    assert weights_of(cli.stack(*options, "--method", "pseudo-bma")) == approx(
        [0.48401, 0.51599], abs=1e-6
    )


def test_a_log_density_fit_mixes_densities_or_averages_predictions(cli, write):
    y, members, _ = sample("continuous")
    lpd = stats.norm.logpdf(y, members)
    weights = weights_of(cli.stack(write("l.csv", dict(zip("abc", lpd, strict=True))), "--lpd"))
    mixed = logsumexp(lpd, b=weights[:, None], axis=0)
    assert cli("predict", "fit.json", "l.csv").column("prediction") == approx(mixed)
    write("new.csv", a=[10.5], b=[20.5], c=[40.5])
    cli.refuses("predict", "fit.json", "new.csv", naming="--response continuous")
    averaged = cli("predict", "fit.json", "new.csv", "--response", "continuous")
    assert averaged.column("prediction") == approx(weights @ [10.5, 20.5, 40.5])


@given(st.integers(0, 2**32))
def test_weighted_metrics_are_those_of_repeated_rows(seed):
    y, members, _ = sample("binary", seed, 30)
    members, y = members.round(1).clip(0.1, 0.9), 1.0 * y
    counts = np.random.default_rng(seed).integers(1, 4, 30)
    repeated = members.repeat(counts, axis=1)[None], y.repeat(counts), np.ones(counts.sum())
    for name, metric in (metrics_for(CONTINUOUS) | metrics_for(BINARY)).items():
        assert metric(members[None], y, 1.0 * counts) == approx(metric(*repeated), nan_ok=True), (
            name
        )
    auc = [metrics.roc_auc_score(y, member, sample_weight=counts / 7) for member in members]
    assert metrics_for(BINARY)["roc_auc"](members[None], y, counts / 7) == approx(auc)


@given(st.lists(st.floats(0, 1) | st.floats(0.5, 0.5 + 1e-9), min_size=1, max_size=50))
def test_ranking_sorts_values_that_float32_cannot_tell_apart(values):
    ranking = Ranking(np.array([values, values[::-1]]))
    assert ranking.cuts.tolist() == [sorted(values, reverse=True)] * 2
    assert np.array(values)[ranking.order[0]].tolist() == ranking.cuts[0].tolist()


@pytest.mark.parametrize(
    "options",
    [
        "--method committee",
        "--method committee --rule mpa",
        "--method weighted --decay 2",
        "--min-score 0.75",
    ],
)
def test_scores_and_cuts_are_learned_without_the_held_out_fold(cli, options):
    table = pd.DataFrame(sample("binary")[2]).assign(fold=np.arange(200) % 4)
    losses = []
    for fold, test in table.groupby("fold"):
        table[table["fold"] != fold].to_csv("side.csv", index=False)
        test.to_csv("test.csv", index=False)
        cli.stack("side.csv", *options.split())
        predicted = cli("predict", "fit.json", "test.csv").column("prediction")
        losses.append(metrics.log_loss(test["y"], predicted.clip(1e-7, 1 - 1e-7)))
    table.to_csv("p.csv", index=False)
    assert cli.stack("p.csv", *options.split())["held_out"]["ensemble"] == approx(np.mean(losses))


def test_time_folds_use_earlier_folds_less_the_gap(cli, write):
    write("p.csv", y=[0, 1, 1, 3], a=[0.0] * 4, b=[4.0] * 4, time_fold=[9, 10, 11, 12])
    assert cli.stack("p.csv")["held_out"]["ensemble"] == approx(np.mean([1, 0.25, (7 / 3) ** 2]))
    assert cli.stack("p.csv", "--gap", 1)["held_out"]["ensemble"] == approx(np.mean([1, 2.5**2]))


def test_repeats_are_held_out_within_themselves(cli, write):
    columns = {
        "id": [1, 2, 1, 2],
        "y": [0, 1, 0, 1],
        "a": [0] * 4,
        "b": [1] * 4,
        "fold": [1, 2, 3, 4],
    }
    options = [write("p.csv", columns), "--response", "continuous", "--folds-per-repeat", 2]
    assert cli.stack(*options)["held_out"]["ensemble"] == approx(1)


def test_quantile_weights_reach_the_optimum_and_never_cross(cli, write):
    y, members, _ = sample("continuous", n_rows=40)
    levels = np.array([0.1, 0.5, 0.9])
    forecasts = members[:, None] + np.outer([0.3, 1, 2], stats.norm.ppf(levels))[..., None]
    x, q = forecasts.reshape(3, -1).T, levels.repeat(40)
    constraints = np.block([[x, np.eye(120), -np.eye(120)], [np.ones(3), np.zeros(240)]])
    best = linprog(np.r_[0, 0, 0, q, 1 - q] / 120, A_eq=constraints, b_eq=np.r_[np.tile(y, 3), 1])
    forecasts[0, :, 0] = forecasts[0, ::-1, 0].copy()
    columns = {
        f"{m}:q{level}": forecasts[i, j]
        for i, m in enumerate("abc")
        for j, level in enumerate(levels)
    }
    result = cli.stack(write("p.csv", columns, y=y), "--response", "quantile")
    assert result["loss"] == approx(best.fun, rel=1e-9)
    assert "'a' cross" in result["warnings"][0]
    for method in ("stack", "median"):
        cli.stack("p.csv", "--response", "quantile", "--method", method)
        combined = cli("predict", "fit.json", "p.csv")
        assert (np.diff([combined.column(str(level)) for level in levels], axis=0) > 0).all()


def test_flu_hub_is_read_as_it_comes_and_written_back(cli, cases):
    forecasts, oracle = (
        cases / "flu-hub" / f"{n}.csv" for n in ("forecast_outputs", "oracle_output")
    )
    result = cli.stack(forecasts, "--truth", oracle, "--metric", "wis")
    published = {"Flusight-baseline": 329.4545, "MOBS-GLEAM_FLUH": 315.2393, "PSI-DICE": 227.9527}
    assert result["scores"] == approx(published, abs=1e-4)
    cli("predict", "fit.json", forecasts, "--layout", "long", "-o", "ensemble.csv")
    ours, theirs = (pd.read_csv(path, dtype=str) for path in ("ensemble.csv", forecasts))
    assert list(ours) == list(theirs)
    theirs = theirs.query("output_type == 'quantile'")
    shares = theirs["value"].astype(float) * theirs["model_id"].map(result["weights"])
    expected = shares.groupby([theirs[name] for name in theirs.columns[1:-1]]).sum().to_dict()
    assert {tuple(row[1:-1]): float(row[-1]) for row in ours.to_numpy()} == approx(expected)

    means = cli.stack(forecasts, "--truth", oracle, "--where", "output_type=mean")
    assert (means["weights"]["PSI-DICE"], means["loss"]) == approx((1, 142201.491082))
    assert len(cli("predict", "fit.json", forecasts).rows) == 16


def test_euro_covid_hub(cli, cases):
    folder = cases / "euro-covid-hub"
    ids = [f"--id={name}" for name in ("location", "target_end_date", "target_type", "horizon")]
    options = [
        folder / "example_quantile.csv",
        *ids,
        "--quantile",
        "quantile_level",
        "--value",
        "predicted",
    ]
    options += ["--by", "target_type", "--missing"]
    complete, shared = (
        cli.stack(*options, rule)["groups"] for rule in ("drop-members", "drop-rows")
    )
    with (folder / "expected_scores.csv").open() as file:
        for row in csv.DictReader(file):
            losses = (
                shared[row["target_type"]]["member_loss"]
                | complete[row["target_type"]]["member_loss"]
            )
            assert 2 * losses[row["model"]] == approx(float(row["wis"])), row
    result = cli.stack(*options, "drop-rows", "--time-fold", "forecast_date", "--gap", 2)
    assert result["held_out"]["ensemble"] < result["held_out"]["constant"]
    long = cli("predict", "fit.json", options[0], "--missing", "rescale", "--layout", "long").rows
    assert len(long) == 256 * 23
    assert list(long[0]) == list(pd.read_csv(options[0], nrows=1))
