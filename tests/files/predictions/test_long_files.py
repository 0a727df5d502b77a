"""A long file gives what the same wide one gives, also when it is regrouped on disk."""

import numpy as np
import pandas as pd
import pytest

from prospicio_cli.files.predictions.layouts import spill
from prospicio_cli.files.tables.formats import with_schema

MEMBERS = ("rf", "glm", "knn")


@pytest.fixture(params=["in memory", "on disk"], autouse=True)
def _regrouping(request, monkeypatch):
    if request.param == "on disk":
        monkeypatch.setattr(spill, "RUN_BYTES", 3000)
        monkeypatch.setattr(with_schema, "batch_rows", lambda _: 37)


def tables(variables=("y",), n_rows=200):
    """The wide table, and the long one in a random order that keeps the ids' first appearance."""
    rng = np.random.default_rng(3)
    ids = {"id": [f"site {n}" for n in rng.permutation(n_rows)], "fold": np.arange(n_rows) % 4}
    wide, parts = pd.DataFrame(ids), []
    for variable in variables:
        wide[variable] = rng.normal(size=n_rows)
    for member in MEMBERS:
        for variable in variables:
            values = wide[variable] + rng.normal(size=n_rows)
            wide[f"{member}:{variable}" if variables[1:] else member] = values
            named = {"variable": variable} if variables[1:] else {}
            parts.append(pd.DataFrame(ids | named | {"model": member, "y": wide[variable]}))
            parts[-1]["p"] = values
    long = pd.concat([parts[0], pd.concat(parts[1:]).sample(frac=1, random_state=0)])
    return wide, long.reset_index(drop=True)


def saved(table, name):
    table.to_parquet(name, index=False)
    return name


@pytest.mark.parametrize("variables", [("y",), ("oak", "elm", "ash")])
def test_fit_and_predictions_match_the_wide_file(cli, variables):
    wide, long = tables(variables)
    from_long = cli.stack(saved(long, "long.parquet"))
    from_wide = cli.stack(saved(wide, "wide.parquet"))
    assert from_long["weights"] == pytest.approx(from_wide["weights"], abs=1e-12)
    assert from_long["held_out"] == pytest.approx(from_wide["held_out"], rel=1e-12)
    for command in ("predict", "spread"):
        expected = cli(command, "fit.json", "wide.parquet").out
        assert cli(command, "fit.json", "long.parquet").out == expected


def test_the_number_of_threads_changes_no_byte(cli):
    name = saved(tables(("oak", "elm"))[1], "long.parquet")
    assert cli.stack(name, "--jobs", "1") == cli.stack(name, "--jobs", "5")


def test_without_ids_each_member_is_lined_up_by_position(cli):
    wide, _ = tables()
    long = wide.melt(["y"], MEMBERS, "model", "p", ignore_index=False).sort_index(kind="stable")
    expected = cli.stack(saved(wide.drop(columns=["id", "fold"]), "wide.parquet"))
    assert cli.stack(saved(long, "long.parquet"))["weights"] == expected["weights"]
    predicted = cli("predict", "fit.json", "wide.parquet").out
    assert cli("predict", "fit.json", "long.parquet").out == predicted
    cli.refuses("stack", saved(long[:-1], "short.parquet"), naming=["'knn'", "199 rows", "200"])


def test_a_bad_value_is_named_by_its_own_data_row(cli):
    _, long = tables()
    long.loc[477, "p"] = np.inf
    naming = ["data row 478", repr(long.id[477]), repr(long.model[477])]
    cli.refuses("stack", saved(long, "long.parquet"), naming=naming)


def test_a_repeated_line_is_refused_with_both_rows(cli):
    _, long = tables()
    name = saved(pd.concat([long, long[5:6]]), "long.parquet")
    cli.refuses("stack", name, naming=["repeated for one member", "rows 6 and 601"])


@pytest.mark.parametrize(("column", "option"), [("y", "--truth"), ("fold", "--folds")])
def test_members_that_disagree_are_refused_unless_a_file_overrides(cli, column, option):
    wide, long = tables()
    expected = cli.stack(saved(long, "clean.parquet"))
    last = long.drop_duplicates("id", keep="last").index[0]
    long.loc[last, column] += 1
    naming = [f"column '{column}', data row {last + 1}", repr(long.id[last])]
    cli.refuses("stack", saved(long, "long.parquet"), naming=naming)
    override = saved(wide[["id", column]], "override.parquet")
    assert cli.stack("long.parquet", option, override)["held_out"] == expected["held_out"]


def test_a_target_may_be_rounded_or_absent_for_some_members(cli):
    _, long = tables()
    expected = cli.stack(saved(long, "clean.parquet"))
    long.loc[long.model == "knn", "y"] = long.y.astype(np.float32)
    long.loc[long.model == "rf", "y"] = np.nan
    result = cli.stack(saved(long, "long.parquet"))
    assert result["rows_used"] == 200
    assert result["weights"] == pytest.approx(expected["weights"], abs=1e-6)


def test_a_column_is_carried_only_if_every_id_determines_it(cli):
    _, long = tables()
    cli.stack(saved(long, "train.parquet"))
    long = long.assign(region=long.id.str[-1], note="")
    long.loc[599, "note"] = "late"
    rows = cli("predict", "fit.json", saved(long, "long.parquet"), "--layout", "long").rows
    assert list(rows[0]) == ["id", "fold", "model", "y", "p", "region"]
    assert [row["region"] for row in rows] == list(long.region[:200])


def test_parts_may_differ_in_the_type_of_an_id(cli, tmp_path):
    _, long = tables()
    long["id"] = long.id.str[5:].astype(int)
    expected = cli.stack(saved(long, "long.parquet"))
    (tmp_path / "parts").mkdir()
    saved(long[:300], "parts/0.parquet")
    saved(long[300:].astype({"id": str}), "parts/1.parquet")
    assert cli.stack("parts")["weights"] == expected["weights"]


def test_a_part_of_the_id_may_be_empty_in_late_rows(cli):
    wide, long = tables()
    for table in (wide, long):
        table["step"] = pd.Series(1, table.index, "Int64").mask(table.id == wide.id[190])
    cli.stack(saved(long, "long.parquet"), "--id", "id", "--id", "step")
    for name in ("long.parquet", saved(wide, "wide.parquet")):
        cli("predict", "fit.json", name, "-o", "out.parquet")
        assert pd.read_parquet("out.parquet").step.isna().tolist() == wide.step.isna().tolist()
