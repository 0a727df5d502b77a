"""Every spelling of a gap means the same, in every role and in every reader."""

import numpy as np
import pytest
from clean_tables import N_ROWS, Problem
from hypothesis import given, settings
from hypothesis import strategies as st

GAPS = ["NA", "N/A", "#N/A", "NaN", "null", "<NA>", "."]
PROBLEM = Problem()
COLUMNS = PROBLEM.wide | {
    "fold": PROBLEM.fold,
    "group": [f"g{fold}{row % 3}" for row, fold in enumerate(PROBLEM.fold)],
    "keep:w": np.arange(N_ROWS) % 3 + 1,
    "keep:zone": ["north", "south"] * (N_ROWS // 2),
    "keep:kind": np.where(PROBLEM.y > 20, "big", "small"),
}
DROP = ["--missing", "drop-rows"]
COMMANDS = [
    ["stack", "t.csv", "--row-weight", "w", "--by", "zone", "--json"],
    ["stack", "t.csv", "--row-weight", "w", "--by", "zone", "--json", *DROP],
    [
        "stack",
        "whole.csv",
        "--truth",
        "t.csv",
        "--folds",
        "t.csv",
        "--target",
        "target",
        "--json",
        *DROP,
    ],
    ["validate", "t.csv", "--json", *DROP],
    ["predict", "fit.json", "t.csv"],
    ["predict", "fit.json", "t.csv", "--missing", "rescale"],
    ["folds", "t.csv", "--k", "3", "--group", "group"],
    ["folds", "t.csv", "--k", "3", "--stratify", "keep:kind"],
    ["folds", "t.csv", "--per", "fold"],
]


@settings(max_examples=30)
@given(
    gap=st.sampled_from(GAPS),
    column=st.sampled_from(list(COLUMNS)[1:]),
    row=st.integers(0, N_ROWS - 1),
)
def test_a_gap_means_what_an_empty_cell_does(cli, write, gap, column, row):
    cli.stack(write("whole.csv", PROBLEM.wide))

    def outcomes(cell):
        values = list(COLUMNS[column])
        write("t.csv", COLUMNS | {column: [*values[:row], cell, *values[row + 1 :]]})
        return [(one.code, one.out) for one in (cli.run(*command) for command in COMMANDS)]

    empty = outcomes(None)
    assert empty[1][0] == 0
    assert outcomes(gap) == empty


@pytest.mark.parametrize("gap", GAPS)
@pytest.mark.parametrize("classes", [(0, 1), ("low", "mid", "high")])
def test_a_gap_in_the_target_of_oof_is_no_class(cli, write, tmp_path, gap, classes):
    (tmp_path / "m.toml").write_text('[models.prior]\nestimator = "sklearn.dummy.DummyClassifier"')
    labels = [gap, *np.resize(classes, N_ROWS - 1)]
    write("data.csv", x=PROBLEM.glm, y=labels, fold=PROBLEM.fold)
    cli.refuses("oof", "data.csv", "--models", "m.toml", "-o", "o.csv", naming=["'y'", "row 1"])


def test_lines_of_a_long_file_that_have_no_value_are_counted(cli, write):
    values = [None, *PROBLEM.glm[1:], None, *PROBLEM.gbm[1:], *[None] * N_ROWS]
    models = np.repeat(["glm", "gbm", "failed"], N_ROWS)
    write("long.csv", id=np.tile(PROBLEM.ids, 3), model=models, y=np.tile(PROBLEM.y, 3), p=values)
    fit = cli.stack("long.csv", "--quiet")
    assert fit["weights"] == PROBLEM.weights(slice(1, None))
    assert f"{N_ROWS + 2} lines" in fit["warnings"][0]
    summary = cli("predict", "fit.json", "long.csv", "-o", "o.csv", "--json").json
    assert summary["warnings"] == fit["warnings"]
