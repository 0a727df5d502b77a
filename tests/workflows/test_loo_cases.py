"""`loo` on public draws whose answers were recorded from R's loo and from ArviZ."""

import pandas as pd
import pytest
from numpy.testing import assert_allclose


def test_loo_weights_gives_the_recorded_densities_k_and_weights(cli, cases):
    folder = cases / "loo-weights"
    members = [f"model{m}={folder}/log_lik_model{m}.csv.gz" for m in (1, 2, 3)]
    options = "--r-eff", 0.9, "--diagnostics", "k.csv", "-o", "lpd.csv", "--json"
    summary = cli("loo", *members, *options).json["members"]
    totals = [member["elpd"] for member in summary.values()]
    assert_allclose(totals, [-87.742749, -77.908680, -90.729099], atol=1e-6)
    expected = pd.read_csv(folder / "elpd_loo_pointwise.csv")
    assert_allclose(pd.read_csv("lpd.csv"), expected, atol=1e-11)
    pareto_k = pd.read_csv("k.csv").pivot(index="id", columns="member", values="pareto_k")
    assert_allclose(pareto_k, pd.read_csv(folder / "pareto_k.csv", index_col=0), atol=1e-9)
    weights = cli.stack("lpd.csv", "--lpd")["weights"]
    assert_allclose(list(weights.values()), [0.20366, 0.79634, 0], atol=1e-3)


def test_eight_schools_keeps_its_names_and_finds_the_corner(cli, cases):
    folder = cases / "eight-schools"
    members = [f"{m}={folder}/{m}_eight_log_lik.csv" for m in ("centered", "non_centered")]
    summary = cli("loo", *members, "--r-eff", 1, "-o", "lpd.csv", "--json").json["members"]
    assert_allclose([m["elpd"] for m in summary.values()], [-30.786395, -30.718014], atol=1e-6)
    assert (summary["centered"]["draws"], summary["centered"]["chains"]) == (2000, 4)
    schools = pd.read_csv(folder / "elpd_loo_pointwise.csv").school
    assert list(pd.read_csv("lpd.csv").id) == list(schools)
    assert cli.stack("lpd.csv", "--lpd")["weights"] == {"centered": 0, "non_centered": 1}


@pytest.mark.parametrize(
    ("pattern", "answers", "n_draws", "threshold"),
    [
        ("eight_schools_output*.csv", "expected_eight_schools.csv", 400, 0.6157),
        ("cmdstanpy_*.csv", "expected_cmdstanpy.csv", 200, 0.5654),
    ],
)
def test_cmdstan_chains_are_pooled_without_warm_up(
    cli, cases, pattern, answers, n_draws, threshold
):
    folder = cases / "cmdstan-log-lik"
    options = "--r-eff", 1, "--diagnostics", "k.csv", "-o", "lpd.csv", "--json"
    outcome = cli("loo", f"m={folder}/{pattern}", *options)
    member, rows = outcome.json["members"]["m"], pd.read_csv("k.csv")
    expected = pd.read_csv(folder / answers)
    assert_allclose(rows.elpd, expected.elpd_loo, atol=1e-11)
    assert_allclose(rows.pareto_k, expected.pareto_k, atol=1e-9)
    assert member["draws"] == n_draws
    assert_allclose(member["p_loo"], (expected.lpd - expected.elpd_loo).sum())
    assert_allclose(member["elpd_se"], expected.elpd_loo.std() * 8**0.5)
    flagged = set(expected.obs[expected.pareto_k > threshold].astype(str))
    assert set(member["high_k"]) == flagged
    assert ("Pareto k" in outcome.err) == bool(flagged)


def test_output_without_log_lik_is_refused(cli, cases):
    path = cases / "cmdstan-log-lik" / "output_no_warmup1.csv"
    cli.refuses("loo", f"m={path}", "-o", "lpd.csv", naming=[path.name, "log_lik", "--parameter"])


def test_chains_are_not_taken_for_members_nor_members_for_chains(cli, cases):
    folder = cases / "cmdstan-log-lik"
    cli.refuses("loo", *folder.glob("eight_schools_output*"), naming=["chains", "NAME=GLOB"])
    cli.refuses("loo", f"m={folder}/*eight_schools_[ow]*", naming="different Stan models")
