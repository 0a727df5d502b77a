"""Fits survive saving, and those stored by earlier releases keep their predictions."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from prospicio_cli.files.fit_file import load_fit, save_fit

STORED = Path(__file__).parents[1] / "stored_fits"
names = st.text(st.characters(codec="utf-8", exclude_categories=["C", "Z"]), max_size=6).map(
    "m{}".format
)


@given(
    members=st.lists(names, min_size=2, max_size=4, unique=True),
    method=st.sampled_from(
        ["stack", "mean", "median", "weighted", "committee", "greedy", "pseudo-bma"]
    ),
    seed=st.integers(0, 2**32),
)
def test_a_fit_survives_save_and_load(cli, write, members, method, seed):
    values = np.random.default_rng(seed).random((len(members), 12))
    if lpd := method == "pseudo-bma":
        values[0, 0] = -np.inf
    write("p.csv", dict(zip(members, values, strict=True)), y=[0, 1] * 6, fold=[1, 2, 3] * 4)
    summary = cli.stack("p.csv", "--method", method, *["--lpd"] * lpd)
    fit = load_fit(Path("fit.json"))
    assert cli("weights", "fit.json", "--json").json == summary
    assert [member.name for member in fit.overall.members] == members
    save_fit(fit, Path("again.json"))
    assert Path("again.json").read_bytes() == Path("fit.json").read_bytes()


@pytest.mark.parametrize("fit", sorted(STORED.glob("*/*.json")), ids=lambda path: path.stem)
def test_stored_fits_still_predict(cli, fit):
    rows = fit.with_name(json.loads(fit.read_text())["inputs"][0]["name"])
    interval = [] if fit.parent.name == "format_1" else ["--interval", 0.8]
    cli("predict", fit, rows, *interval, "-o", "now.csv")
    pd.testing.assert_frame_equal(
        pd.read_csv("now.csv"),
        pd.read_csv(fit.with_suffix(".csv")),
        rtol=1e-9 if interval else 1e-12,
    )
    assert cli("weights", fit).rows


def test_fits_that_cannot_be_used(cli, write):
    cli.stack(write("p.csv", y=[1, 2], a=[2, 3], b=[0, 0.5]))
    text = Path("fit.json").read_text()
    stored = json.loads(text)
    Path("tidied.json").write_text(json.dumps(stored, sort_keys=True))
    assert cli("weights", "tidied.json").out == cli("weights", "fit.json").out
    for content, naming in (
        (json.dumps(stored | {"format_version": 99}), "newer"),
        (text.replace('"weight": 0.', '"weight": 1.'), "edited"),
        (text[:200], "damaged"),
        ("[1, 2]", "not a fit"),
        ("[" * 100_000, "not a fit"),
    ):
        Path("bad.json").write_text(content)
        cli.refuses("predict", "bad.json", "p.csv", naming=["bad.json", naming])
    cli.refuses("predict", "p.csv", "fit.json", naming="not a fit")
    cli.refuses("weights", "fit.json", "--thresholds", naming="committee")
