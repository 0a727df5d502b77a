"""`predict --mix-draws`. Each value says which member and which of its draws it came from."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

MIX = ("predict", "fit.json", "--mix-draws", "a=a.csv", "--mix-draws", "b=b.npy")
# Weights of 11/12 and 1/12; c is useless.
LPD = {"a": np.log([0.8, 0.8, 0.8, 0.2]), "b": np.log([0.2, 0.2, 0.2, 0.8]), "c": [-9.0] * 4}


@pytest.fixture(autouse=True)
def draws(cli, write):
    """a's are 1 to 1,200, and b's -1 to -1,500."""
    cli.stack(write("lpd.csv", LPD), "--lpd")
    write("a.csv", {"lp__": [0] * 1200} | {f"y_rep.{row}": range(1, 1201) for row in (1, 2, 3)})
    np.save("b.npy", -np.arange(1, 1501)[:, None].repeat(3, axis=1))


def mixed(outcome):
    return np.stack([outcome.column(f"y_rep.{row}") for row in (1, 2, 3)], axis=1)


def test_whole_draws_come_in_proportion_and_none_twice(cli):
    values = mixed(cli(*MIX))
    assert values.shape == (1200, 3)
    assert np.all(values == values[:, :1])
    assert np.count_nonzero(values[:, 0] > 0) == 1100
    assert np.unique(values).size == 1200
    assert values.min() < -1200  # Drawn from all of b's, not from the first of its chains.
    assert 20 < np.count_nonzero(values[:600, 0] < 0) < 80  # Shuffled, so any part is a sample.


def test_the_seed_alone_decides_the_draws(cli):
    out = cli(*MIX).out
    assert out == cli(*MIX[:2], *MIX[4:], *MIX[2:4], "--jobs", 1).out
    assert out != cli(*MIX, "--seed", 1).out


def test_formats_agree_and_the_summary_counts_the_shares(cli):
    summary = cli(*MIX, "-o", "mixed.npy", "--json").json
    cli(*MIX, "-o", "mixed.parquet")
    assert_array_equal(np.load("mixed.npy"), mixed(cli(*MIX)))
    assert_array_equal(np.load("mixed.npy"), pd.read_parquet("mixed.parquet").set_index("draw"))
    assert_allclose([summary["shares"][member] for member in "ab"], [11 / 12, 1 / 12])


def test_parameter_names_another_vector(cli):
    expected = mixed(cli(*MIX))[:, 1]
    Path("a.csv").write_text(Path("a.csv").read_text().replace("y_rep", "y_new"))
    cli.refuses(*MIX, naming=["y_new", "--parameter"])
    assert_array_equal(cli(*MIX, "--parameter", "y_new").column("y_new.2"), expected)


def test_each_row_takes_the_weights_of_its_group(cli, write):
    lpd = {"a": [*LPD["a"], *LPD["b"]], "b": [*LPD["b"], *LPD["a"]], "site": list("nnnnssss")}
    cli.stack(write("lpd.csv", lpd), "--lpd", "--by", "site")
    write("by_id.csv", id=[3, 9, 1, 2], site=list("sxnn"))
    write("in_order.csv", id=["x", "y", "z"], site=list("nns"))
    for table in (["by_id.csv"], ["--covariates", "in_order.csv"]):
        assert list((mixed(cli(*MIX, *table)) > 0).sum(axis=0)) == [1100, 1100, 100]
    cli.refuses(*MIX, naming="'site'")
    cli.refuses(*MIX, write("short.csv", site=list("ns")), naming=["short.csv", "2 rows"])
    cli.refuses(*MIX, write("new.csv", site=list("nsx")), naming=["new.csv", "'x'"])
    cli.refuses(*MIX, write("other.csv", place=list("nsn")), naming=["other.csv", "'site'"])


@pytest.mark.parametrize(
    ("arguments", "naming"),
    [
        (MIX[:4], "'b'"),
        ([*MIX, "--mix-draws", "d=b.npy"], "'d'"),
        ([*MIX, "lpd.csv"], "no effect"),
        ([*MIX, "--use", "a"], "--use"),
        ([*MIX, "-o", "b.npy"], "input"),
        ([*MIX, "--json"], "-o"),
    ],
)
def test_bad_input_is_refused(cli, arguments, naming):
    cli.refuses(*arguments, naming=naming)


def test_a_fit_that_is_no_mixture_is_refused(cli, write):
    cli.stack(write("oof.csv", y=[1, 2, 4], a=[2, 3, 4], b=[0, 1, 5]), "--method", "median")
    cli.refuses(*MIX, naming="median")
