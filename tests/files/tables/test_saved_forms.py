"""A file as people save it gives the same result as a clean one, or a message that says why not."""

import decimal
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

TABLES = {
    "p.csv": "id,forêt,b\nk1,2.5,-2\nk2,3.25,-1.5\nk3,4,0.125\nk4,5.5,1\nk5,NA,NA\nk6,7,2.5\n",
    "truth.csv": "id,y\nk6,5.5\nk1,1.5\nk2,2\nk3,3.5\nk4,4\nk5,1\n",
    "folds.csv": "id,fold\nk1,1\nk2,1\nk3,2\nk4,2\nk5,2\nk6,3\n",
}
ARGUMENTS = ["p.csv", "--truth", "truth.csv", "--folds", "folds.csv"]


def each_line(change):
    return lambda text: "".join(change(i, line) + "\n" for i, line in enumerate(text.splitlines()))


FORMS = {
    "semicolons and decimal commas": lambda text: text.replace(",", ";").replace(".", ","),
    "tabs": lambda text: text.replace(",", "\t"),
    "tabs and decimal commas": lambda text: text.replace(",", "\t").replace(".", ","),
    "spaces": lambda text: text.replace(",", " "),
    "BOM": lambda text: text.encode("utf-8-sig"),
    "CRLF": lambda text: text.replace("\n", "\r\n"),
    "CR": lambda text: text.replace("\n", "\r"),
    "UTF-16": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "Windows-1252": lambda text: text.encode("cp1252"),
    "no last newline": str.rstrip,
    "empty rows": lambda text: (
        "\n" + text.replace("\n", "\n\n" + "," * text.split("\n")[0].count(",") + "\n  \n")
    ),
    "title": lambda text: "Run 3\n\n" + text,
    "title with commas": lambda text: "Run 3, second try, by night, again\n" + text,
    "padded title": lambda text: "Run 3" + "," * text.split("\n")[0].count(",") + "\n" + text,
    "comments": lambda text: '# a "note, unclosed\n# another\n' + text,
    "separator hint": lambda text: "sep=;\n" + text.replace(",", ";"),
    "header as a comment": lambda text: "# " + text,
    "padding": lambda text: text.replace(",", " , ").replace("\n", " \n"),
    "quotes": each_line(lambda _, line: '"' + line.replace(",", '","') + '"'),
    "quotes after spaces": each_line(lambda _, line: '"' + line.replace(",", '", "') + '"'),
    "letter case": lambda text: (
        text.replace("id,", "ID,").replace(",y", ",Y").replace("fold", "Fold")
    ),
    "trailing separators": each_line(lambda _, line: line + ",,"),
    "trailing separators below the header": each_line(lambda i, line: line + "," * bool(i)),
    "trailing separator in the header": each_line(lambda i, line: line + "," * (not i)),
    "R's row labels": each_line(lambda i, line: f'"{i or ""}",{line}'),
    "R's short header": each_line(lambda i, line: f'"r{i * i}",{line}' if i else line),
    "short header over counting labels": each_line(lambda i, line: f"{i},{line}" if i else line),
    "pandas' row labels": each_line(lambda i, line: f"{i - 1 if i else 'Unnamed: 0'},{line}"),
    "other gaps": lambda text: text.replace("NA,NA", "NaN,"),
    "folds as floats": lambda text: text.replace(",1\n", ",1.0\n"),
}


def save(tables):
    for name, content in tables.items():
        Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())


@pytest.mark.parametrize("name", TABLES)
@pytest.mark.parametrize("form", FORMS)
def test_text_forms(cli, form, name):
    save(TABLES)
    expected = (
        cli.stack(*ARGUMENTS),
        cli("predict", "fit.json", "p.csv").column("prediction").tolist(),
    )
    save({name: FORMS[form](TABLES[name])})
    assert cli.stack(*ARGUMENTS) == expected[0]
    assert cli("predict", "fit.json", "p.csv").column("prediction").tolist() == expected[1]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "cp1252"])
def test_a_first_accent_far_into_the_file(cli, encoding):
    ids = [f"site-{i}" for i in range(30_000)]
    ids[14_000] = "forêt"
    lines = [f"{name},{i % 7},{i % 5},{i % 3}" for i, name in enumerate(ids)]
    save({"p.csv": "\n".join(["id,y,a,b", *lines]).encode(encoding)})
    cli.stack("p.csv")
    assert [row["id"] for row in cli("predict", "fit.json", "p.csv").rows] == ids


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@given(names=st.lists(st.text("aéÅœ€µ°ßÃ_", min_size=1, max_size=4), min_size=2, unique=True))
def test_accents_come_back_unchanged_wherever_they_stand(cli, encoding, names):
    content = "\n".join([",".join([*names, "y"]), "1," * len(names) + "2", "3," * len(names) + "5"])
    encoded = content.encode(encoding)
    # Some Windows-1252, such as Ã©, is also valid UTF-8, and then nothing tells them apart.
    assume(encoding != "cp1252" or "\ufffd" in encoded.decode(errors="replace"))
    save({"p.csv": encoded})
    assert list(cli.stack("p.csv", "--method", "mean")["weights"]) == names


def test_windows_1252_that_shows_only_after_megabytes_is_refused_with_the_fix(cli):
    lines = [f"{'site' * 50}{i},{i % 7},{i % 5},{i % 3}" for i in range(25_000)]
    save({"p.csv": "\n".join(["id,y,a,b", *lines, "forêt,1,2,3"]).encode("cp1252")})
    cli.refuses("stack", "p.csv", naming="--encoding")
    assert cli.stack("p.csv", "--encoding", "cp1252")["rows_used"] == 25_001


def test_parquet_forms(cli):
    save({name: text.replace("k", "") for name, text in TABLES.items()})
    expected = cli.stack(*ARGUMENTS)
    frame = pd.read_csv("p.csv")
    clean = pa.table(frame)
    decimals = [None if pd.isna(value) else decimal.Decimal(value) for value in frame["b"]]
    forms = {
        "integer ids": clean,
        "float32": pa.table(frame.astype("float32")),
        "dictionary": clean.set_column(0, "id", clean["id"].cast(pa.string()).dictionary_encode()),
        "large strings": clean.set_column(0, "id", clean["id"].cast(pa.large_string())),
        "decimal": clean.set_column(2, "b", pa.array(decimals)),
        "counting index": pa.table(
            frame.drop(columns="id").set_axis(pd.RangeIndex(1, 7, name="id"))
        ),
        "shuffled index": pa.table(
            frame.sample(frac=1, random_state=0).sort_index().set_axis(list("uvwxyz"))
        ),
    }
    for form, table in forms.items():
        pq.write_table(table, "p.parquet")
        assert cli.stack("p.parquet", *ARGUMENTS[1:]) == expected, form
    Path("parts").mkdir()
    Path("parts/_SUCCESS").touch()
    for part, rows in ((2, clean[:3]), (10, clean[3:])):
        pq.write_table(rows, f"parts/part-{part}.parquet")
    assert cli.stack("parts", *ARGUMENTS[1:]) == expected


@pytest.mark.parametrize(
    "labels",
    [
        "9|10|11",
        "week9|week10|week11",
        "2023-Q4|2024-Q1|2024-Q2",
        "2023-12-30|2024-01-02|2024-02-01",
        "30/12/2023|02/01/2024|1/2/2024",
        "12/30/2023|01/02/2024|02/01/2024",
        "30.12.2023|02.01.2024|01.02.2024",
        "30 Dec 2023|2 Jan 2024|1 Feb 2024",
        "Dec 2023|Jan 2024|Feb 2024",
    ],
)
def test_time_folds_are_put_in_order(cli, write, labels):
    columns = {"y": [1, 5, 2, 7, 3, 3], "a": [2, 3, 4, 5, 1, 8], "b": [0, 9, 1, 6, 4, 2]}
    order = [2, 0, 1, 1, 0, 2]
    expected = cli.stack(write("p.csv", columns, time_fold=order))
    assert (
        cli.stack(write("p.csv", columns, time_fold=[labels.split("|")[i] for i in order]))
        == expected
    )


@pytest.mark.parametrize(
    ("text", "naming", "settled_by"),
    [
        ("y,a,b,time_fold\n1,2,0,03/04/2024\n5,3,9,04/03/2024\n", "--date-format", "%d/%m/%Y"),
        ("y,a,a\n1,2,0\n5,3,9\n", "--header", "y,a,b"),
        ("y,a\n1.5,2,0\n5,3,9\n", "--header", "y,a,b"),
        ("y\ta\tb\n1,000\t2,500\t0\n5,250\t3\t9\n", "--decimal", ","),
    ],
)
def test_ambiguity_names_the_option_that_settles_it(cli, text, naming, settled_by):
    save({"p.csv": text})
    cli.refuses("stack", "p.csv", naming=naming)
    assert list(cli.stack("p.csv", naming, settled_by)["weights"]) == ["a", "b"]


def test_one_column_of_dates_is_not_split_at_its_spaces(cli, write):
    write("p.csv", y=[1, 5, 2], a=[2, 3, 4], b=[0, 9, 1])
    write("f.csv", {"Time Fold": ["24 Dec 2021", "03 Jan 2020", "25 Dec 2021"]})
    assert cli.stack("p.csv", "--folds", "f.csv") == cli.stack(
        "p.csv", "--folds", write("g.csv", time_fold=[2, 1, 3])
    )


def test_a_header_one_name_short_is_not_shifted(cli, cases):
    cli.refuses(
        "stack", cases / "mauna-loa/co2-mm-mlo.csv", naming=["6 names", "7 fields", "--header"]
    )


@pytest.mark.parametrize(
    ("content", "naming"),
    [
        (b"", "empty"),
        (b"y,a,b\n", "no rows"),
        (b"1.5,2.5,3\n2,3,4\n", "no header"),
        (b"y,a,b\n1,2,3\n2,3,4\n1,2\n3,4,5\n", "Expected 3 columns"),
        (b"y;a;b\n1,5;2;3\n2;1.300;4\n", "'1.300'"),
        (b"PK\x03\x04\x14\x00\x06\x00\x08\x00\x00\x00", "not a CSV"),
        (b"PAR1\x15\x04\x15", "Parquet"),
        (b"\x1f\x8b\x08\x00\x00", "cannot be read"),
        (b",".join(b"c%d" % i for i in range(200_001)) + b"\n", "limit of 200,000"),
    ],
    ids=range(9),
)
def test_broken_files(cli, content, naming):
    save({"p.csv": content})
    cli.refuses("stack", "p.csv", naming=["p.csv", naming])


edits = st.lists(
    st.tuples(
        st.floats(0, 1),
        st.integers(0, 6),
        st.binary(max_size=3)
        | st.sampled_from([c.encode() for c in [*',;\t\n"#:. -', "NA", "inf", "1e999"]]),
    ),
    min_size=1,
    max_size=4,
)


def damaged(content, changes):
    for where, length, insert in changes:
        start = int(where * len(content))
        content = content[:start] + insert + content[start + length :]
    return content


@pytest.mark.slow
@pytest.mark.parametrize("name", [*TABLES, "long.csv", "p.parquet", "fit.json"])
@given(changes=edits)
def test_damaged_input_never_crashes(cli, name, changes):
    save(TABLES)
    pd.read_csv("p.csv").to_parquet("p.parquet")
    pd.read_csv("p.csv").melt("id", var_name="model").to_csv("long.csv", index=False)
    cli.stack(*ARGUMENTS)
    expected = cli("predict", "fit.json", "p.csv").out
    save({name: damaged(Path(name).read_bytes(), changes)})
    predictions = name if name in ("long.csv", "p.parquet") else "p.csv"
    assert cli.run("stack", predictions, *ARGUMENTS[1:]).code in (0, 2)
    outcome = cli.run("predict", "fit.json", predictions)
    assert outcome.code in (0, 2)
    if name == "fit.json" and outcome.code == 0:
        assert outcome.out == expected
