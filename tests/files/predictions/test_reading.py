"""Every layout gives the same table, and whatever could be misread is refused by name."""

import gzip
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pytest import approx  # noqa: PT013

P = {"id": ["007", "7", "NA", "1e1"], "y": [1, 2, 3, 4], "a": [2, 3, 4, 5], "b": [-2, -1, 0, 1]}
P_WEIGHTS = approx({"a": 0.75, "b": 0.25}, abs=1e-12)


def without(columns, *names):
    return {name: values for name, values in columns.items() if name not in names}


@pytest.fixture
def species(cli):
    """Two responses and three members, in long form, with the truth in a wide table."""
    rng = np.random.default_rng(0)
    truth = pd.DataFrame({"id": [f"u{i}" for i in range(30)], "s": 0, "t": 0})
    truth[["s", "t"]] = rng.integers(0, 2, (30, 2))
    truth.sample(frac=1, random_state=0).to_csv("truth.csv", index=False)
    observed = truth.melt("id", value_name="y")
    return pd.concat(
        observed.assign(model=name, p=(0.3 * observed["y"] + 0.7 * rng.random(60)).round(4))
        for name in ("knn", "rf", "xgb")
    )


def test_several_responses_in_every_layout(cli, species):
    species.sample(frac=1, random_state=1).to_csv("long.csv", index=False)
    species.drop(columns="y").to_csv("bare.csv", index=False)
    wide = species.assign(name=species["model"] + ":" + species["variable"])
    wide = wide.pivot(index="id", columns="name", values="p")
    wide.to_csv("wide.csv")
    wide.join(pd.read_csv("truth.csv", index_col="id")).to_parquet("whole.parquet")
    species[species["model"] == "rf"][["id", "variable", "y"]].to_csv("long_truth.csv", index=False)
    own = []
    for name, rows in species.groupby("model"):
        Path(name).mkdir()
        own.append(f"{name}/oof.csv")
        rows.pivot(index="id", columns="variable", values="p").sample(frac=1).to_csv(own[-1])
    expected = cli.stack("long.csv")
    assert max(expected["weights"].values()) < 0.9
    for arguments in (
        ["bare.csv", "--truth", "truth.csv"],
        ["bare.csv", "--truth", "long_truth.csv"],
        ["wide.csv", "--truth", "truth.csv"],
        ["whole.parquet"],
        ["whole.parquet", "--target", "s", "--target", "t"],
        [*own, "--truth", "truth.csv"],
        [*own, "--truth", "truth.csv", "--target", "t", "--target", "s"],
    ):
        assert cli.stack(*arguments)["weights"] == approx(expected["weights"]), arguments
        blended = sum(wide[f"{name}:t"] * weight for name, weight in expected["weights"].items())
        for files in (["long.csv"], ["wide.csv"], own):
            rows = cli("predict", "fit.json", *files).rows
            assert {row["id"]: float(row["t"]) for row in rows} == approx(blended.to_dict())

    by_response = cli.stack("long.csv", "--by", "variable")["groups"]
    predicted = cli("predict", "fit.json", "wide.csv").column("s")
    for arguments in (["whole.parquet"], ["bare.csv", "--truth", "truth.csv"]):
        weights = cli.stack(*arguments, "--target", "s")["weights"]
        assert weights == approx(by_response["s"]["weights"])
        assert cli("predict", "fit.json", "wide.csv").column("prediction") == approx(predicted)


@pytest.mark.parametrize("spelling", ["{}", ".pred_{}", "prediction_{i}_for_{}", "P({}"])
def test_classes_are_matched_by_label(cli, write, spelling):
    rng = np.random.default_rng(0)
    y, labels = rng.choice(["mid", "low", "high"], 40), ["low", "mid", "high"]
    members = {name: rng.dirichlet([3] * 3, 40) for name in "ab"}
    names = [spelling.format(label, i=i) for i, label in enumerate(labels)]
    write("a.csv", dict(zip(names, members["a"].T, strict=True)), y=y)
    write("b.csv", dict(zip(names[::-1], members["b"].T[::-1], strict=True)), y=y)
    write(
        "wide.csv", {f"{m}:{n}": members[m][:, i] for i, n in enumerate(names) for m in "ab"}, y=y
    )
    observed = np.arange(40), [labels.index(label) for label in y]
    for files in (["a.csv", "b.csv"], ["wide.csv"]):
        result = cli.stack(*files)
        assert result["response"] == "multiclass"
        assert result["member_loss"] == approx(
            {m: -np.log(p[observed]).mean() for m, p in members.items()}
        )
        blend = sum(result["weights"][name] * p for name, p in members.items())
        assert cli("predict", "fit.json", *files).column("mid") == approx(blend[:, 1])


def test_binary_labels_and_class_columns(cli, write):
    a, b = np.array([0.8, 0.4, 0.3, 0.6]), np.array([0.6, 0.1, 0.7, 0.7])
    expected = cli.stack(write("p.csv", y=[1, 0, 1, 0], a=a, b=b))
    for yes, no in (("TRUE", "FALSE"), ("Yes", "no"), ("1.0", "0.0"), ("1", "-1")):
        assert cli.stack(write("p.csv", y=[yes, no] * 2, a=a, b=b)) == expected
    for yes, no in (("sick", "well"), ("2", "1")):
        write("p.csv", y=[yes, no] * 2, a=a, b=b)
        cli.refuses("stack", "p.csv", naming="--positive")
        assert cli.stack("p.csv", "--positive", yes) == expected
    write("a.csv", {"y": ["yes", "no"] * 2, ".pred_no": 1 - a, ".pred_yes": a})
    np.save("b.npy", b)
    assert cli.stack("a.csv", "b.npy") == expected
    assert cli("predict", "fit.json", "a.csv", "b.npy").column("prediction")[0] > 0.5


def test_ids_come_back_unchanged_and_in_order(cli, write):
    cli.stack(write("p.csv", P))
    assert [row["id"] for row in cli("predict", "fit.json", "p.csv").rows] == P["id"]


def test_compound_id_joins_truth_many_to_one(cli, write):
    write("p.csv", site=["x", "x", "z", "z"], lead=[1, 2, 1, 2], a=[2, 2, 4, 4], b=[-2, -2, 0, 0])
    write("t.csv", site=["q", "z", "x"], count=[9, 3, 1])
    assert (
        cli.stack("p.csv", "--id", "site", "--id", "lead", "--truth", "t.csv")["weights"]
        == P_WEIGHTS
    )
    assert list(cli("predict", "fit.json", "p.csv").rows[0]) == ["site", "lead", "prediction"]


def test_members_are_named_by_path_or_by_hand(cli, write):
    for stage in ("oof", "test"):
        for name in "ab":
            write(f"runs/{name}_{stage}.csv", id=P["id"], y=P["y"], pred=P[name])
    assert cli.stack("a=runs/a_oof.csv", "b=runs/b_oof.csv")["weights"] == P_WEIGHTS
    assert list(cli.stack("runs/a_oof.csv", "runs/b_oof.csv")["weights"]) == ["a_oof", "b_oof"]
    outcome = cli("predict", "fit.json", "runs/b_test.csv", "runs/a_test.csv")
    assert outcome.column("prediction") == approx(P["y"])
    cli.refuses("predict", "fit.json", "runs/b_test.csv", "c=runs/a_test.csv", naming="'a_oof'")


def test_long_files_that_share_a_member_name(cli, write):
    for name in "ab":
        write(f"{name}.csv", id=P["id"], y=P["y"], model=["m"] * 4, p=P[name], note=["x"] * 4)
    assert cli.stack("a.csv", "b.csv")["weights"] == approx({"a:m": 0.75, "b:m": 0.25})


def test_stdin_gzip_and_npy(cli, write):
    text = Path(write("p.csv", P)).read_bytes()
    command = [sys.executable, "-m", "prospicio_cli", "stack", "-", "--json"]
    piped = subprocess.run(command, input=gzip.compress(text), capture_output=True, check=True)
    assert piped.stdout.decode() == cli("stack", "p.csv", "--json").out
    for name in "yab":
        np.save(name, P[name])
    outcome = cli("stack", "a.npy", "b.npy", "--truth", "y.npy", "--json")
    assert outcome.json["weights"] == P_WEIGHTS
    assert "by position" in outcome.err


def test_use_drop_where_and_kept_columns(cli, write):
    columns = {name: [*values, 0] for name, values in P.items()}
    write(
        "p.csv", columns, part=[1, 1, 2, 2, 3], **{"keep:x": list("abcde"), "c[1]": list("abcde")}
    )
    for picks in (["--use", "[ab]"], ["--drop", "c[1]"], ["--drop", "c*"]):
        assert cli.stack("p.csv", "--where", "part=1,2", *picks)["weights"] == P_WEIGHTS


def test_folds_agree_up_to_relabelling(cli, write):
    write("a.csv", without(P, "b"), fold=[1, 1, 2, 2])
    write("b.csv", without(P, "a"), fold=["Fold2", "Fold2", "Fold1", "Fold1"])
    assert cli.stack("a.csv", "b.csv")["held_out"]["ensemble"] == approx(0)
    write("b.csv", without(P, "a"), fold=[1, 2, 1, 2])
    cli.refuses("stack", "a.csv", "b.csv", naming=["b.csv", "fold"])
    write("f.csv", id=P["id"], fold=[1, 2, 3, 3])
    assert cli.stack("a.csv", "b.csv", "--folds", "f.csv")["weights"] == P_WEIGHTS


def test_gaps_are_judged_within_each_group(cli, write):
    columns = {name: values * 2 for name, values in without(P, "id").items()}
    write(
        "p.csv",
        columns,
        c=[None] * 4 + [9, 9, 9, None],
        d=[None] * 4 + [8] * 4,
        kind=list("xxxxzzzz"),
    )
    cli.refuses("stack", "p.csv", "--by", "kind", naming=["'c'", "row 8"])
    groups = cli.stack("p.csv", "--by", "kind", "--missing", "drop-members")["groups"]
    assert [list(group["weights"]) for group in groups.values()] == [["a", "b"], ["a", "b", "d"]]
    assert cli("predict", "fit.json", "p.csv").column("prediction") == approx(columns["y"])
    assert {row["kind"] for row in cli("weights", "fit.json").rows} == {"x", "z"}
    cli.refuses("predict", "fit.json", write("new.csv", kind=["q"], a=[1], b=[1]), naming="'q'")
    assert cli.stack("p.csv", "--by", "kind", "--missing", "drop-rows")["rows_used"] == 7


def test_a_member_without_weight_is_not_needed(cli, write):
    cli.stack(write("p.csv", y=[1, 2, 4], a=[1.1, 2.1, 4.1], b=[3, 4, 6]))
    for new in ({"a": [1, 2]}, {"a": [1, 2], "b": [None, "text"]}):
        assert cli("predict", "fit.json", write("new.csv", new)).column("prediction").tolist() == [
            1,
            2,
        ]
    write("new.csv", id=[1, 2], a=[1, None], b=[1, 1])
    cli.refuses("predict", "fit.json", "new.csv", naming=["'a'", "row 2"])
    write("new.csv", id=[1, 2], a=[1, None], b=[1, None])
    assert len(cli("predict", "fit.json", "new.csv").rows) == 1


def test_an_id_repeated_far_apart_is_refused_when_streaming(cli, write):
    cli.stack(write("p.csv", P))
    ids = [f"policy-number-{i}" for i in range(300_000)]
    pd.DataFrame({"id": [*ids, ids[5]], "a": 1.0, "b": 2.0}).to_parquet("new.parquet")
    cli.refuses("predict", "fit.json", "new.parquet", naming=["policy-number-5'", "6 and 300001"])
    for part in (1, 2):  # Each part rises, and they overlap in one id.
        Path("parts").mkdir(exist_ok=True)
        pd.DataFrame({"id": [part, part + 1], "a": 1.0, "b": 2.0}).to_parquet(
            f"parts/{part}.parquet"
        )
    cli.refuses("predict", "fit.json", "parts", naming="id '2'")


TEN = {"y": np.linspace(0, 1, 10), "a": np.linspace(1, 2, 10), "b": np.linspace(-1, 1, 10)}
BINARY = {"y": [0, 1], "a": [0.2, 0.7], "b": [0.4, 0.5]}
CLASSES = {
    "y": ["u", "v"],
    "a:u": [0.5, 0.2],
    "a:v": [0.5, 0.8],
    "b:u": [0.1, 0.2],
    "b:v": [0.9, 0.6],
}


@pytest.mark.parametrize(
    ("columns", "options", "naming"),
    [
        (P | {"id": [1, 2, 2, 3]}, "", ["id '2'", "repeated"]),
        (P | {"id": [1, None, 2, 3]}, "", ["row 2", "id is empty"]),
        (P | {"a": [1, "oops", 2, 3]}, "", ["p.csv", "'a'", "row 2", "'oops'"]),
        (P | {"a": [1, "inf", 2, 3]}, "", ["'a'", "row 2", "infinite"]),
        (P | {"y": [1, "-inf", 2, 3]}, "", ["'y'", "row 2", "infinite"]),
        (P | {"a": [1, None, 2, 3]}, "", ["'a'", "row 2", "--missing"]),
        (P | {"y": [1, None, 2, 3]}, "", ["'y'", "row 2", "--missing"]),
        (P | {"fold": [1, None, 2, 2]}, "", ["id '7'", "no fold"]),
        (P | {"Target": P["y"]}, "", ["'y'", "'Target'"]),
        (P | {"fold": [1] * 4, "time_fold": [1] * 4}, "", ["'fold'", "'time_fold'"]),
        (P | {"copy": P["y"]}, "", ["'copy'", "equals the target"]),
        (TEN | {"n": [3, 1, 2, 0, 4, 5, 6, 7, 9, 8]}, "", ["'n'", "counts the rows"]),
        ({"a": [-1, -2], "n": [5, 5]}, "--lpd", ["'n'", "whole numbers"]),
        ({"a": [-1, "-inf"], "b": [-2, "-inf"]}, "--lpd", ["row 2", "density"]),
        (P | {"id": [1, 2, 3, "Total"], "a": [2, 3, 4, 9]}, "", ["'Total'", "row 4"]),
        (without(P, "y"), "", ["no target", "--truth"]),
        (without(P, "b"), "", ["two members"]),
        (BINARY | {"a": [0.2, 1.2]}, "--response binary", ["'a'", "row 2", "[0, 1]"]),
        (P, "--response binary", ["'y'", "two values"]),
        (P, "--response count", ["'b'", "negative"]),
        (TEN | {"y": -TEN["y"]}, "--response abundance", ["'y'", "negative"]),
        (TEN, "--response ordinal", ["'y'", "whole number"]),
        (P, "--response multiclass", ["--class"]),
        (CLASSES, "", ["'b'", "row 2", "sum to 0.8"]),
        (P | {"w": [1, -1, 1, 1]}, "--row-weight w", ["'w'", "row 2"]),
        (P | {"time_fold": ["early", "late"] * 2}, "", ["order in time"]),
        (P, "--target z", ["'z'", "--target"]),
        (P, "--where z=1", ["'z'", "--where"]),
        (P, "--where y=9", ["no row has y=9"]),
        (P, "--where y", ["COL=V1,V2"]),
        (P, "--drop zz", ["'zz'"]),
        (P, "--decay 2", ["--decay", "no effect"]),
        (P, "--rule kappa", ["--rule", "no effect"]),
        (P, "--gap 1", ["--gap", "no effect"]),
        (P, "--folds-per-repeat 2", ["no effect"]),
        (P, "--lpd --response count", ["no effect"]),
        (P, "--method online", ["--time-fold"]),
        (P, "--discount 0.9", ["--discount", "--time-fold"]),
        (P, "--top 2", ["--top", "no effect"]),
        (P, "--known-at a", ["--known-at", "--time-fold"]),
        (P, "--loss absolute --method linear", ["linear"]),
        (BINARY, "--loss absolute", ["--loss", "no effect"]),
        (P, "--method committee", ["continuous"]),
        (P, "--method pseudo-bma", ["continuous"]),
        (P, "--metric roc_auc", ["roc_auc", "r_squared"]),
        (BINARY, "--method weighted --metric bias", ["direction"]),
        (P, "--min-score 0.1", ["leaves 1 member"]),
        (P, "--scope learners", ["learner / representation"]),
        (P, "--min-score nan", ["finite"]),
        (P, "--method weighted --decay inf", ["finite"]),
        (P, "--penalty nan", ["--penalty"]),
        (P, "--cells auto", ["folds"]),
    ],
)
def test_bad_input_is_refused_by_name(cli, write, columns, options, naming):
    cli.refuses("stack", write("p.csv", columns), *options.split(), "-o", "fit.json", naming=naming)


def test_a_stray_column_that_use_names_is_a_member(cli, write):
    write("p.csv", P, copy=P["y"])
    assert cli.stack("p.csv", "--use", "copy", "--use", "a")["weights"] == {"a": 0, "copy": 1}
    cli.refuses("stack", "p.csv", "--use", "*", naming="'copy'")


def test_files_that_do_not_line_up_are_refused(cli, write):
    write("a.csv", y=P["y"], a=P["a"])
    cli.refuses("stack", "a.csv", write("b.csv", b=[1, 2]), naming=["b.csv", "2 rows"])
    cli.refuses(
        "stack", "a.csv", write("b.csv", b=P["b"], c=P["a"]), naming=["'b', 'c'", "--value"]
    )
    cli.refuses(
        "stack", "a.csv", write("b.csv", b=P["b"], y=[1, 2, 3, 5]), naming=["b.csv", "row 4"]
    )
    cli.refuses("stack", "a.csv", "absent.csv", naming="absent.csv")
    write("t.csv", id=["007", "7", "NA"], y=[1, 2, 3])
    cli.refuses(
        "stack", write("p.csv", without(P, "y")), "--truth", "t.csv", naming=["t.csv", "'1e1'"]
    )


@pytest.mark.parametrize("folds", [[1, 2] * 50, ["b", "a"] * 50], ids=["shared", "its own"])
def test_a_bad_value_in_a_shuffled_file_is_named_by_that_files_row(cli, write, folds):
    ids, values = np.array([f"r{n}" for n in range(100)]), np.linspace(0, 1, 100)
    write("a.csv", id=ids, fold=[1, 2] * 50, y=values**2, p=values)
    order = np.random.default_rng(0).permutation(100)
    bad = np.where(np.arange(100) == 41, np.inf, values[order] / 2)
    write("b.csv", id=ids[order], fold=np.array(folds)[order], p=bad)
    naming = ["b.csv", "data row 42", f"'r{order[41]}'"]
    cli.refuses("stack", "a.csv", "b.csv", naming=naming)
