"""Each format gives what the plain CSV gives, or is refused by its name."""

import lzma
import pickle
import shutil
import sqlite3
import uuid
import zipfile
from contextlib import closing
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from clean_tables import N_ROWS, Problem

PROBLEM = Problem()
FRAME = pd.DataFrame(PROBLEM.wide | {"fold": PROBLEM.fold})
TABLE = pa.Table.from_pandas(FRAME, preserve_index=False)


def compressed(codec, text):
    def save(name):
        with pa.output_stream(name, compression=codec) as stream:
            stream.write(text.encode())

    return save


def ipc_stream(name):
    with pa.ipc.new_stream(name, TABLE.schema) as writer:
        writer.write_table(TABLE, max_chunksize=7)


def workbook(name, sheets=("oof",)):
    with pd.ExcelWriter("book.xlsx") as book:
        for sheet in sheets:
            FRAME.to_excel(book, sheet_name=sheet, index=False, startrow=2)
    Path("book.xlsx").rename(name)


def nested(name):
    for start, part in zip((0, 16, 32), ("a.parquet", "x/b.pq", "x/y/c"), strict=True):
        Path(name, part).parent.mkdir(parents=True, exist_ok=True)
        pq.write_table(TABLE.slice(start, 16), Path(name, part))
    Path(name, "_SUCCESS").touch()


def zipped(name):
    with zipfile.ZipFile(name, "w") as archive:
        archive.writestr("oof.csv", FRAME.to_csv())


def database(name):
    with closing(sqlite3.connect(name)) as connection:
        FRAME.to_sql("oof", connection)


@pytest.mark.parametrize(
    "save",
    [
        compressed("zstd", FRAME.to_csv(index=False)),
        compressed("bz2", FRAME.to_csv(index=False)),
        compressed(None, FRAME.to_json(orient="records", lines=True)),
        compressed("gzip", FRAME.to_json(orient="records", lines=True)),
        FRAME.to_feather,
        ipc_stream,
        workbook,
        nested,
        lambda name: FRAME.to_parquet(name, partition_cols=["fold"]),
    ],
)
def test_a_format_is_told_from_its_content(cli, save):
    FRAME.to_csv("plain.csv", index=False)
    expected = cli.stack("plain.csv")
    save("table")
    fit = cli.stack("table")
    assert fit["weights"] == PROBLEM.weights()
    assert fit["held_out"] == pytest.approx(expected["held_out"])
    for command in (["folds"], ["folds", "--per", "fold"]):
        found, plain = (cli(*command, name).out.splitlines() for name in ("table", "plain.csv"))
        assert sorted(found) == sorted(plain)


@pytest.mark.parametrize(
    ("save", "naming"),
    [
        (lambda name: Path(name).write_bytes(lzma.compress(FRAME.to_csv().encode())), "xz"),
        (lambda name: Path(name).write_bytes(pickle.dumps(FRAME)), "pickle"),
        (lambda name: FRAME.to_stata(name, version=118), "Stata"),
        (FRAME.to_json, "JSON"),
        (lambda name: FRAME.to_json(name, orient="records"), "JSON"),
        (zipped, "zip"),
        (database, "SQLite"),
        (lambda name: workbook(name, ("oof", "test")), ["'oof'", "'test'"]),
    ],
)
def test_what_is_not_read_is_named(cli, save, naming):
    save("table")
    cli.refuses("stack", "table", naming=naming)


@pytest.mark.parametrize("extra", ["x/late.csv", "_delta_log/0.json", "_temporary/0/part"])
def test_a_folder_is_never_read_in_part(cli, write, extra):
    nested("table")
    write(f"table/{extra}", PROBLEM.wide)
    cli.refuses("stack", "table", naming=extra.split("/")[0])


def test_a_part_with_other_columns_is_refused(cli):
    nested("table")
    pq.write_table(TABLE.drop_columns("gbm"), "table/z.parquet")
    cli.refuses("stack", "table", naming=["z.parquet", "'gbm'"])


@pytest.mark.parametrize("save", [workbook, FRAME.to_feather, ipc_stream])
def test_a_truncated_file_is_refused(cli, save):
    save("table")
    whole = Path("table").read_bytes()
    Path("table").write_bytes(whole[: len(whole) * 2 // 3])
    cli.refuses("stack", "table", naming="table")


def test_a_workbook_is_not_overwritten_by_an_output(cli):
    workbook("table.csv")
    shutil.copy("table.csv", "before")
    cli.refuses("folds", "table.csv", "-o", "table.csv", naming="table.csv")
    assert Path("table.csv").read_bytes() == Path("before").read_bytes()


def test_a_uuid_joins_its_text_and_a_list_is_no_id(cli, write):
    ids = [uuid.UUID(int=7**40 + row) for row in range(N_ROWS)]
    members = TABLE.select(["glm", "gbm"])
    column = pa.array([one.bytes for one in ids], pa.uuid())
    pq.write_table(members.append_column("id", column), "oof.parquet")
    write("y.csv", PROBLEM.shuffled({"id": ids, "y": PROBLEM.y}))
    assert cli.stack("oof.parquet", "--truth", "y.csv")["weights"] == PROBLEM.weights()
    pq.write_table(members.append_column("id", pa.array([[1]] * N_ROWS)), "oof.parquet")
    cli.refuses("stack", "oof.parquet", "--truth", "y.csv", naming="'id'")


@pytest.mark.parametrize("column", ["y", "repeat", "fold"])
def test_a_nested_column_is_refused_in_a_role(cli, column):
    lists = pa.array([[1]] * N_ROWS)
    side = {"id": TABLE["id"], "fold": TABLE["fold"], "y": TABLE["target"], column: lists}
    pq.write_table(pa.table(side), "side.parquet")
    pq.write_table(TABLE.select(["id", "glm", "gbm"]), "oof.parquet")
    sides = ["--truth", "side.parquet", "--target", "y", "--folds", "side.parquet"]
    cli.refuses("stack", "oof.parquet", *sides, "--positive", "1", naming=f"'{column}'")


def test_quoted_ids_with_commas_are_no_decimal_commas(cli, write):
    cells = [f"{row // 7},{row % 7}" for row in range(N_ROWS)]
    assert cli.stack(write("oof.csv", PROBLEM.wide | {"id": cells}))["weights"] == PROBLEM.weights()


def test_too_many_members_are_refused_before_any_row_is_read(cli):
    Path("wide.csv").write_text(
        "y," + ",".join(f"m{number}" for number in range(10_001)) + "\n" + "0.5," * 10_001 + "x\n"
    )
    cli.refuses("stack", "wide.csv", naming="10,000")
