"""Rows are joined by the id that the files share, whatever it is called."""

import numpy as np
import pandas as pd
import pytest
from clean_tables import N_ROWS, Problem
from hypothesis import given, settings
from hypothesis import strategies as st

import prospicio_cli

SAVERS = {
    "csv": lambda frame, name: frame.to_csv(name, index=False),
    "counted.csv": lambda frame, name: frame.to_csv(name),
    "csv.bz2": lambda frame, name: frame.to_csv(name, index=False),
    "parquet": lambda frame, name: frame.to_parquet(name),
    "indexed.parquet": lambda frame, name: frame.set_index(frame.columns[0]).to_parquet(name),
    "feather": lambda frame, name: frame.to_feather(name),
    "jsonl": lambda frame, name: frame.to_json(name, orient="records", lines=True),
    "xlsx": lambda frame, name: frame.to_excel(name, index=False),
}
ID_NAMES = ["id", "PolicyNo", "row_key", "Patient ID", "sample", "uid", "ImageName"]


@settings(max_examples=80)
@given(
    name=st.sampled_from(ID_NAMES),
    are_numbers=st.booleans(),
    forms=st.lists(st.sampled_from(list(SAVERS)), min_size=3, max_size=3),
    shuffled=st.sets(st.integers(0, 2)),
)
def test_row_order_id_name_and_format_change_no_result(cli, name, are_numbers, forms, shuffled):
    problem = Problem()
    ids = [int(text[1:]) for text in problem.ids] if are_numbers else problem.ids
    tables = [{"score": problem.glm}, {"score": problem.gbm}, {"paid": problem.y}]
    paths = [f"{stem}.{form}" for stem, form in zip("abc", forms, strict=True)]
    for position, (table, form, path) in enumerate(zip(tables, forms, paths, strict=True)):
        columns = {name: ids} | table
        SAVERS[form](
            pd.DataFrame(problem.shuffled(columns) if position in shuffled else columns), path
        )
    fit = cli.stack(f"glm={paths[0]}", f"gbm={paths[1]}", "--truth", paths[2])
    assert fit["weights"] == problem.weights()
    assert fit["warnings"] == []


def test_ids_of_different_names_join_by_their_values(cli, write):
    problem = Problem()
    write("glm.csv", claim_ref=problem.ids, p=problem.glm)
    write("gbm.csv", problem.shuffled({"Reference": problem.ids, "p": problem.gbm}))
    write("paid.csv", problem.shuffled({"id": problem.ids, "y": problem.y}))
    fit = cli.stack("glm.csv", "gbm.csv", "--truth", "paid.csv")
    assert fit["weights"] == problem.weights()
    blend = cli("predict", "fit.json", "glm.csv", "gbm.csv")
    expected = fit["weights"]["glm"] * problem.glm + fit["weights"]["gbm"] * problem.gbm
    assert blend.column("prediction") == pytest.approx(expected)
    assert [next(iter(row.values())) for row in blend.rows] == list(problem.ids)


def test_columns_that_are_an_id_only_together(cli, write):
    problem = Problem()
    keys = {"shop": np.repeat(list("uvwx"), 12), "day": np.tile(np.arange(12) + 101, 4)}
    write("glm.csv", keys, p=problem.glm)
    write("gbm.csv", problem.shuffled(keys | {"p": problem.gbm}))
    write("sold.csv", problem.shuffled(keys | {"y": problem.y}))
    assert cli.stack("glm.csv", "gbm.csv", "--truth", "sold.csv")["weights"] == problem.weights()


def test_a_counter_of_pandas_joins_with_the_index_of_a_shuffled_frame(cli):
    problem = Problem()
    frame = pd.DataFrame({"glm": problem.glm, "gbm": problem.gbm, "y": problem.y})
    frame[["glm", "y"]].to_parquet("glm.parquet")
    frame[["gbm"]].sample(frac=1, random_state=1).to_parquet("gbm.parquet")
    assert cli.stack("glm.parquet", "gbm.parquet")["weights"] == problem.weights()


def test_two_ids_that_pair_rows_differently_are_settled_by_the_advice(cli, write):
    problem = Problem()
    visits = np.array([f"v{number}" for number in range(N_ROWS)])
    write("both.csv", person=problem.ids, visit=visits, glm=problem.glm, gbm=problem.gbm)
    write("y.csv", problem.shuffled({"person": problem.ids, "y": problem.y}), visit=visits)
    arguments = ["both.csv", "--truth", "y.csv", "--drop", "visit"]
    cli.refuses("stack", *arguments, naming=["'person'", "'visit'", "--id"])
    assert cli.stack(*arguments, "--id", "person")["weights"] == problem.weights()


def test_ids_that_lost_their_zeros_are_not_left_out_as_gaps(cli, write):
    problem = Problem()
    codes = np.arange(N_ROWS) + 80
    write("oof.csv", id=[f"{code:03}" for code in codes], glm=problem.glm, gbm=problem.gbm)
    write("y.csv", id=codes, y=problem.y)
    cli.refuses("stack", "oof.csv", "--truth", "y.csv", "--missing", "drop-rows", naming="'080'")
    write("y.csv", id=[f"{code:03}" for code in codes], y=problem.y)
    assert cli.stack("oof.csv", "--truth", "y.csv")["weights"] == problem.weights()


def test_one_instant_joins_across_units_zones_and_formats(cli, write):
    problem = Problem()
    hours = pd.date_range("2025-03-29", periods=N_ROWS, freq="h", tz="UTC")
    pd.DataFrame({"id": hours.as_unit("ms"), "p": problem.glm}).to_parquet("glm.parquet")
    in_oslo = hours.tz_convert("Europe/Oslo").as_unit("ns")
    pd.DataFrame({"id": in_oslo, "p": problem.gbm})[::-1].to_parquet("gbm.parquet")
    pd.DataFrame({"id": hours, "y": problem.y}).to_csv("y.csv", index=False)
    fit = cli.stack("glm.parquet", "gbm.parquet", "--truth", "y.csv")
    assert fit["weights"] == problem.weights()


def test_reversed_rows_show_in_a_target_that_hardly_varies(cli, write):
    problem = Problem()
    level = 1e9
    write("glm.csv", y=problem.y + level, p=problem.glm + level)
    write("gbm.csv", y=problem.y[::-1] + level, p=problem.gbm[::-1] + level)
    cli.refuses("stack", "glm.csv", "gbm.csv", naming=["glm.csv", "gbm.csv"])


def test_a_long_table_in_memory_joins_as_a_file_does():
    problem = Problem()
    known = {"plot": problem.ids, "y": problem.y}
    table = pd.concat(
        pd.DataFrame(problem.shuffled(known | {"p": problem.wide[name]})).assign(model=name)
        for name in ("glm", "gbm")
    )
    assert prospicio_cli.stack(table.reset_index(drop=True)).weights == problem.weights()


@pytest.mark.parametrize(
    "arguments",
    [
        ["glm=glm/*.csv", "gbm=gbm.csv"],
        [*(f"glm=glm/{fold}.csv" for fold in (3, 1, 4, 2)), "gbm=gbm.csv"],
    ],
)
def test_a_member_may_come_in_several_files(cli, write, arguments):
    problem = Problem()
    for fold in range(1, 5):
        own = problem.fold == fold
        write(f"glm/{fold}.csv", id=problem.ids[own], y=problem.y[own], p=problem.glm[own])
    write("gbm.csv", id=problem.ids, p=problem.gbm)
    assert cli.stack(*arguments)["weights"] == problem.weights()
    assert len(cli("predict", "fit.json", *arguments).rows) == N_ROWS
    cli.refuses("stack", *arguments, "glm=glm/2.csv", naming="twice")


def test_a_file_is_not_taken_for_another_members(cli, write):
    problem = Problem()
    for member in ("glm", "gbm"):
        values = getattr(problem, member)
        write(f"{member}_oof.csv", id=problem.ids, y=problem.y, p=values)
        write(f"{member}_test.csv", id=problem.ids, p=values)
        write(f"glm_runs/{member}_v2.csv", id=problem.ids, p=values)
    cli.stack("glm_oof.csv", "gbm_oof.csv")
    expected = cli("predict", "fit.json", "gbm_test.csv", "glm_test.csv").out
    others = ["glm_runs/gbm_v2.csv", "glm_runs/glm_v2.csv"]
    cli.refuses("predict", "fit.json", *others, naming=["'glm_oof'", "NAME="])
    named = [f"gbm_oof={others[0]}", f"glm_oof={others[1]}"]
    assert cli("predict", "fit.json", *named).out == expected


def test_predictions_may_be_named_after_the_target(cli, write):
    problem, tickets = Problem(), np.arange(N_ROWS) * 3 + 500
    for name in ("glm", "gbm"):
        write(f"{name}.csv", problem.shuffled({"Ticket": tickets, "Price": problem.wide[name]}))
        write(f"{name}_test.csv", Ticket=[900, 901], Price=[19.5, 22.5])
    write("train.csv", Ticket=tickets, Price=problem.y)
    fit = cli.stack("glm.csv", "gbm.csv", "--truth", "train.csv", "--target", "Price")
    assert fit["weights"] == problem.weights()
    blend = cli("predict", "fit.json", "glm_test.csv", "gbm_test.csv")
    assert blend.column("prediction") == pytest.approx([19.5, 22.5])


def test_a_column_called_id_may_hold_the_folds(cli, write):
    problem, rows = Problem(), np.arange(N_ROWS) + 1
    for name in ("glm", "gbm"):
        columns = {
            "id": [f"Fold{k}" for k in problem.fold],
            ".pred": problem.wide[name],
            ".row": rows,
        }
        write(f"{name}.csv", problem.shuffled(columns))
    write("y.csv", {".row": rows, "y": problem.y})
    fit = cli.stack("glm.csv", "gbm.csv", "--fold", "id", "--truth", "y.csv")
    assert fit["weights"] == problem.weights()


def test_a_member_of_whole_numbers_is_not_taken_for_the_id(cli, write):
    problem = Problem()
    members = {name: (problem.wide[name] * 1000).round().astype(int) for name in ("glm", "gbm")}
    write("oof.csv", members, svm=members["gbm"] + 777)
    write("all.csv", members, y=problem.y * 1000)
    cli.refuses("stack", "oof.csv", "--truth", "all.csv", naming=["--id", "--use"])
    fit = cli.stack("oof.csv", "--truth", "all.csv", "--use", "g?m")
    assert fit["weights"] == problem.weights()


def test_row_labels_do_not_choose_between_an_id_and_row_labels(cli):
    problem = Problem()
    frame = pd.DataFrame(problem.wide | {"id": problem.rng.permutation(N_ROWS)})
    frame[["id", "target"]].to_csv("y.csv")
    frame[["glm", "gbm"]].to_csv("oof.csv")
    cli.refuses("stack", "oof.csv", "--truth", "y.csv", naming="Add 'id' to oof.csv")
    frame[["id", "glm", "gbm"]].to_csv("oof.csv")
    assert cli.stack("oof.csv", "--truth", "y.csv")["weights"] == problem.weights()


def test_a_repeated_target_shows_that_the_truth_is_in_another_order(cli, write):
    problem = Problem()
    write("oof.csv", problem.wide)
    arguments = ["oof.csv", "--truth", "y.csv", "--target", "paid"]
    write("y.csv", paid=problem.y[::-1])
    cli.refuses("stack", *arguments, naming="another order")
    write("y.csv", paid=problem.y)
    assert cli.stack(*arguments)["weights"] == problem.weights()


def test_an_absent_id_does_not_turn_the_join_into_one_by_position(cli, write):
    problem = Problem()
    write("oof.csv", id=problem.ids, glm=problem.glm, gbm=problem.gbm)
    write("y.csv", problem.shuffled({"claim": ["p-other", *problem.ids[1:]], "y": problem.y}))
    cli.refuses(
        "stack", "oof.csv", "--truth", "y.csv", naming=[problem.ids[0], "--missing drop-rows"]
    )
    fit = cli.stack("oof.csv", "--truth", "y.csv", "--missing", "drop-rows")
    assert fit["weights"] == problem.weights(slice(1, None))


def test_an_index_is_not_paired_with_a_column_of_its_name_in_another_order():
    problem = Problem()
    members = {"id": problem.ids, "glm": problem.glm, "gbm": problem.gbm}
    target = pd.Series(problem.y, pd.Index(problem.ids, name="id"))
    with pytest.raises(prospicio_cli.InputError, match="one order"):
        prospicio_cli.stack(members, target.sort_index())
    assert prospicio_cli.stack(members, target).weights == problem.weights()


@pytest.mark.stan
def test_covariates_in_memory_join_by_their_id():
    problem = Problem()
    covariates = pd.DataFrame({"id": problem.ids, "size": problem.y})
    mixed = covariates.sample(frac=1, random_state=0).reset_index(drop=True)
    table = pd.DataFrame(problem.wide)
    fit = prospicio_cli.hstack(table, covariates=mixed, continuous="size", algorithm="laplace")
    whole = table.assign(size=problem.y)
    expected = prospicio_cli.hstack(whole, continuous="size", algorithm="laplace").predict(whole)
    assert fit.predict(table, covariates=mixed.rename(columns={"id": "row_id"})) == pytest.approx(
        expected
    )
