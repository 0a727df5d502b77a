"""`loo` on every way of writing draws, and on files that must be refused."""

import gzip
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from arviz_stats.base import array_stats
from numpy.testing import assert_allclose, assert_array_equal
from scipy.signal import lfilter


def sample(n_rows=5, n_draws=50, seed=0):
    """(2 chains, n_draws, n_rows), autocorrelated."""
    noise = np.random.default_rng(seed).normal(size=(2, n_draws, n_rows))
    return -0.5 * (1 + 0.2 * lfilter([1], [1, -0.7], noise, axis=1)) ** 2


def table(draws, name="log_lik.{}"):
    n_chains, n_draws, n_rows = draws.shape
    index = pd.MultiIndex.from_product([range(n_chains), range(n_draws)], names=["chain", "draw"])
    names = [name.format(row + 1) for row in range(n_rows)]
    return pd.DataFrame(draws.reshape(-1, n_rows), index, names).reset_index()


def write_chain(path, draws, settings="", warm_up=0, mark=""):
    n_rows = draws.shape[1]
    header = ["lp__", "log_lik_sum", *(f"log_lik.{row + 1}" for row in range(n_rows)), "y.1"]
    lines = [",".join(map(repr, [0, 0, *draw, np.nan])) + "\n" for draw in draws.tolist()]
    Path(path).write_text(
        f"# stan_version_major = 2\n# model = m\n{settings}{','.join(header)}\n"
        + (",".join(["-inf"] * len(header)) + "\n") * warm_up
        + mark
        + "".join(lines)
        + "# \n#  Elapsed Time: 0.04 seconds (Warm-up)\n\n"
    )


@pytest.fixture
def expected(cli):
    np.save("reference.npy", sample())
    return cli("loo", "m=reference.npy").column("m")


def test_densities_and_efficiency_match_arviz(cli):
    np.save("m.npy", draws := sample(70, 450))
    cli("loo", "m.npy", "--diagnostics", "k.parquet", "-o", "lpd.csv")
    r_eff = array_stats.ess(np.exp(draws), 0, 1, method="mean", relative=True)
    assert_allclose(pd.read_parquet("k.parquet").r_eff, r_eff, rtol=1e-9)
    elpd = array_stats.loo(draws, 0, 1)[0]
    assert_allclose(cli("loo", "m.npy", "--r-eff", 1).column("m"), elpd, atol=1e-10)
    np.save("flat.npy", draws.reshape(900, 70))
    assert_allclose(cli("loo", "flat.npy").column("flat"), elpd, atol=1e-10)


WRITERS = {
    "plain": lambda t: t.to_csv("m", index=False),
    "row labels": lambda t: t.to_csv("m"),
    "tabs and CRLF": lambda t: t.to_csv("m", sep="\t", index=False, lineterminator="\r\n"),
    "gzip": lambda t: Path("m").write_bytes(gzip.compress(t.to_csv(index=False).encode())),
    "byte order mark": lambda t: t.to_csv("m", index=False, encoding="utf-8-sig"),
    "UTF-16": lambda t: t.to_csv("m", index=False, encoding="utf-16"),
    "decimal commas": lambda t: t.to_csv("m", sep=";", decimal=",", index=False),
    "all quoted": lambda t: t.to_csv("m", index=False, quoting=1),
    "Parquet": lambda t: t.to_parquet("m"),
    "shuffled": lambda t: t.sample(frac=1, random_state=0).to_csv("m", index=False),
    "posterior": lambda t: t.rename(columns={"chain": ".chain", "draw": ".draw"}).to_csv("m"),
}


@pytest.mark.parametrize("name", ["log_lik.{}", "log_lik[{}]", "{}"])
@pytest.mark.parametrize("writer", WRITERS)
def test_every_spelling_of_a_table_gives_the_same_answer(cli, expected, writer, name):
    WRITERS[writer](table(sample(), name))
    outcome = cli("loo", "m=m")
    assert_array_equal(outcome.column("m"), expected)
    assert [row["id"] for row in outcome.rows] == list("12345")


@pytest.mark.parametrize(
    ("settings", "warm_up", "mark"),
    [
        ("# num_warmup = 9\n# save_warmup = false (Default)\n", 0, ""),
        ("# num_warmup = 9\n# save_warmup = true\n", 9, "# Adaptation terminated\n"),
        ("# num_warmup = 9\n# save_warmup = 1\n# thin = 2\n", 5, ""),
        ("# num_warmup = 9\n# save_warmup = 1\n# algorithm = fixed_param\n", 0, ""),
        ("# warmup=9\n# save_warmup=1\n", 9, ""),
        ("# method = variational\n", 1, ""),
    ],
)
def test_lines_that_are_not_draws_are_dropped(cli, expected, settings, warm_up, mark):
    for chain, draws in enumerate(sample()):
        write_chain(f"c{chain}.csv", draws, settings, warm_up, mark)
    assert_array_equal(cli("loo", "m=c?.csv").column("m"), expected)
    assert_array_equal(cli("loo", "m=c0.csv", "m=c1.csv").column("m"), expected)


def test_a_stopped_chain_is_used_with_a_warning_and_a_cut_line_is_refused(cli):
    for chain, draws in enumerate(sample()):
        write_chain(
            f"c{chain}.csv", draws[: 50 - 9 * chain], "# method = sample\n# num_samples = 50\n"
        )
    summary = cli("loo", "m=c?.csv", "-o", "lpd.csv", "--json").json
    assert summary["members"]["m"]["draws"] == 91
    assert "c1.csv holds 41 draws of the 50" in summary["warnings"][0]
    Path("c1.csv").write_text(Path("c1.csv").read_text().rpartition(",nan")[0])
    cli.refuses("loo", "m=c?.csv", naming=["c1.csv", "data row 41"])


def test_very_wide_rows_give_the_same_bytes_whatever_the_jobs(cli):
    draws = sample(70_000, 13)[0]
    write_chain("wide.csv", draws)
    np.save("wide.npy", draws[None])
    one = cli("loo", "m=wide.csv", "--jobs", 1).out
    assert one == cli("loo", "m=wide.csv", "--jobs", 3).out == cli("loo", "m=wide.npy").out


def test_rows_are_joined_by_name(cli, expected):
    named = table(sample(), "0{}")
    named.to_csv("a.csv", index=False)
    named.iloc[:, ::-1].to_csv("b.csv", index=False)
    outcome = cli("loo", "a.csv", "b.csv", "reference.npy")
    assert [row["id"] for row in outcome.rows] == ["01", "02", "03", "04", "05"]
    for member in ("a", "b", "reference"):
        assert_array_equal(outcome.column(member), expected)
    named.rename(columns={"03": "3"}).to_csv("b.csv", index=False)
    cli.refuses("loo", "a.csv", "b.csv", naming=["b.csv", "'03'"])


def test_parameter_picks_a_vector_or_a_matrix(cli, expected):
    table(sample(), "ll[1,{}]").assign(mu=0).to_csv("m.csv", index=False)
    outcome = cli("loo", "m.csv", "--parameter", "ll")
    assert_array_equal(outcome.column("m"), expected)
    assert outcome.rows[1]["id"] == "1.2"
    cli.refuses("loo", "m.csv", naming=["'ll'", "--parameter"])
    cli.refuses("loo", "reference.npy", "--parameter", "ll", naming="no effect")


def test_differences_are_paired_and_from_the_best(cli):
    np.save("a.npy", sample())
    np.save("b.npy", sample() - np.arange(5))
    b = cli("loo", "a.npy", "b.npy", "-o", "lpd.csv", "--json").json["members"]["b"]
    assert_allclose([b["elpd_diff"], b["elpd_diff_se"]], [-10, np.sqrt(5 * 2.5)])
    assert "-10.00" in cli("loo", "a.npy", "b.npy", "-o", "lpd.csv").out


@pytest.mark.parametrize("value", ["", "nan", "-inf", "oops"])
@pytest.mark.parametrize("separator", [",", ";"])
def test_a_bad_value_is_named(cli, value, separator):
    bad = table(sample()).astype(object)
    bad.loc[6, "log_lik.3"] = value
    bad.to_csv("m.csv", index=False, sep=separator)
    cli.refuses("loo", "m.csv", "-o", "lpd.csv", naming=["m.csv", "'log_lik.3'", "data row 7"])


@pytest.mark.parametrize(
    ("arguments", "naming"),
    [
        ("a.npy short.npy", ["short.npy", "4 rows", "a.npy", "5"]),
        ("m=absent*.csv", "absent*.csv"),
        ("m=absent.csv", "absent.csv"),
        ("a*.npy", "NAME="),
        ("m=a.npy m=./a.npy", "twice"),
        ("a.npy a=b.npy", "'a'"),
        ("id=a.npy", "'id'"),
        ("vector.npy", "(50,)"),
        ("swapped.npy", "chains"),
        ("one.npy", "one draw"),
        ("empty.csv", "empty"),
        ("header.csv", "header.csv"),
        ("bare.csv", "no header"),
        ("a.npy --r-eff 0", "--r-eff"),
        ("a.npy --r-eff nan", "--r-eff"),
        ("a.npy --json", "-o"),
        ("a.npy -o lpd.txt", "extension"),
        ("a.npy -o x.csv --diagnostics x.csv", "x.csv"),
        ("a.csv -o a.csv", "input"),
    ],
)
def test_bad_input_is_refused(cli, arguments, naming):
    draws = sample()
    arrays = {"a": draws, "b": draws, "short": draws[..., :4], "vector": draws[0, :, 0]}
    for name, array in (arrays | {"swapped": draws.swapaxes(0, 1), "one": draws[0, :1]}).items():
        np.save(name, array)
    table(draws).to_csv("a.csv")
    Path("empty.csv").touch()
    Path("header.csv").write_text("log_lik.1,log_lik.2\n")
    np.savetxt("bare.csv", draws[0], delimiter=",")
    cli.refuses("loo", *arguments.split(), naming=naming)


def test_memory_does_not_grow_with_the_members(cli):
    write_chain("m.csv", sample(1000, 500)[0])

    program = (
        "import sys, tracemalloc, pyarrow; from prospicio_cli.cli.app import run;"
        "tracemalloc.start(); assert not run(sys.argv[1:]);"
        "print(tracemalloc.get_traced_memory()[1] + pyarrow.default_memory_pool().max_memory())"
    )

    def peak(n_members):
        members = [f"m{member}=m.csv" for member in range(n_members)]
        command = [sys.executable, "-c", program, "loo", *members, "--jobs", "1"]
        return int(subprocess.check_output(command).split()[-1])

    assert peak(6) - peak(1) < 1000 * 500 * 8  # One member's draws.


def test_a_pipe_is_read_without_pandas_or_scipy(cli, expected):
    program = (
        "import sys; from prospicio_cli.cli.app import run; code = run(['loo', 'm=-']);"
        "sys.exit(code or bool({'pandas', 'scipy'} & set(sys.modules)))"
    )
    piped = table(sample()).to_csv(index=False)
    out = subprocess.check_output([sys.executable, "-c", program], input=piped, text=True)
    assert out == cli("loo", "m=reference.npy").out


def test_generated_quantities_leave_out_the_warm_up_of_their_fit(cli, expected):
    for chain, draws in enumerate(sample()):
        write_chain(f"fit{chain}.csv", draws, "# num_warmup = 7\n# save_warmup = true\n", 7)
        settings = f"# method = generate_quantities\n# fitted_params = fit{chain}.csv\n"
        write_chain(f"gq{chain}.csv", draws, settings, 7)
    assert_array_equal(cli("loo", "m=gq?.csv").column("m"), expected)


def test_chains_of_two_runs_are_not_pooled(cli):
    for name, draws in zip(("monday", "friday"), sample(), strict=True):
        write_chain(f"{name}_1.csv", draws, f"# id = 1 (Default)\n# file = {name}.json\n")
    cli.refuses("loo", "m=*_1.csv", naming=["monday_1.csv", "friday_1.csv", "different data"])


def test_a_stuck_chain_does_not_pass_for_a_constant_row(cli):
    draws = sample(n_draws=400)
    draws[1, :, 2] = -300
    draws[:, :, 4] = -1.5
    np.save("stuck.npy", draws)
    warnings = cli("loo", "m=stuck.npy", "-o", "lpd.csv", "--json").json["warnings"]
    assert any("Pareto k" in text and "1 row" in text and "'3'" in text for text in warnings)
