"""An output is whole or absent, and its text stays text."""

import csv
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from clean_tables import N_ROWS, Problem
from hypothesis import given, settings
from hypothesis import strategies as st

from prospicio_cli.files.tables.atomic import together, whole_output

PROBLEM = Problem()


def first_column(path):
    with Path(path).open(newline="", encoding="utf-8") as file:
        rows = csv.reader(file, delimiter="\t" if path.endswith("tsv") else ",")
        return [row[0] for row in rows][1:]


@pytest.mark.parametrize("out", ["out.csv", "out.tsv"])
def test_a_formula_gets_an_apostrophe_and_nothing_else_does(cli, write, out):
    formulas, harmless = ["=2+3", "+SUM(A1)", "-x|y", "@Sheet!B2"], ["-12", "@home", "a=b", "'tis"]
    write("data.csv", id=formulas + harmless, x=range(8))
    cli("folds", "data.csv", "--k", "2", "-o", out)
    assert first_column(out) == ["'" + text for text in formulas] + harmless


@given(st.sets(st.text("='+-@(|!a1", min_size=1, max_size=4), min_size=2, max_size=8))
def test_ids_come_back_through_csv_as_they_were(cli, ids):

    pq.write_table(pa.table({"id": sorted(ids), "x": [0.5] * len(ids)}), "data.parquet")
    cli("folds", "data.parquet", "--k", "2", "-o", "folds.csv")
    assert not any(text.startswith("=") for text in first_column("folds.csv"))
    cli("folds", "folds.csv", "--per", "fold", "-o", "again.parquet")
    assert pq.read_table("again.parquet")["id"].to_pylist() == sorted(ids)


def test_the_name_of_a_member_is_guarded_too(cli, write):
    cli.stack(write("oof.csv", {"y": PROBLEM.y, "=glm()": PROBLEM.glm, "gbm": PROBLEM.gbm}))
    assert [row["member"] for row in cli("weights", "fit.json").rows] == ["'=glm()", "gbm"]


@settings(max_examples=12)
@given(row=st.integers(0, 149_999), out=st.sampled_from(["o.csv", "o.csv.gz", "o.parquet", None]))
def test_a_fault_in_any_row_leaves_the_earlier_output(cli, write, row, out):
    cli.stack(write("oof.csv", PROBLEM.wide))
    lines = [f"{number},20.0123456789,21.0123456789\n" for number in range(150_000)]
    lines[row] = f"{row},20.5,failed\n"
    Path("new.csv").write_text("id,glm,gbm\n" + "".join(lines))
    Path(out or "none").write_text("earlier")
    cli.refuses("predict", "fit.json", "new.csv", *["-o", out] * bool(out), naming="'failed'")
    assert Path(out or "none").read_text() == "earlier"


def test_of_two_outputs_both_are_replaced_or_neither(tmp_path):
    paths = [tmp_path / "oof.csv", tmp_path / "test.csv"]
    for path in paths:
        path.write_text("earlier")

    def write_both():
        with together(paths):
            with whole_output(paths[0]) as file:
                file.write(b"new")
            with whole_output(paths[1]):
                raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        write_both()
    assert {path: path.read_text() for path in tmp_path.iterdir()} == dict.fromkeys(
        paths, "earlier"
    )


@pytest.mark.parametrize("out", ["-", "/dev/stdout"])
def test_a_fit_is_not_lost_to_stdout(cli, write, out):
    cli.refuses("stack", write("oof.csv", PROBLEM.wide), "-o", out, naming="stdout")


def test_a_table_may_go_to_stdout_by_a_dash(cli, write):
    assert len(cli("folds", write("oof.csv", PROBLEM.wide), "-o", "-").rows) == N_ROWS
