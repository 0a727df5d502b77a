"""`report` through the command line: its numbers, its files, and what it refuses."""

import html
import re
import sys
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from report_fits import KINDS, simulate


def fit(cli, kind="continuous", **design):
    response, options = KINDS[kind]
    (table := simulate(response, **design)).to_csv("oof.csv", index=False)
    return table, cli.stack("oof.csv", *options.split())


def report(cli, *arguments):
    summary = cli("report", "fit.json", *arguments, "-o", "report.html", "--json").json
    page = Path("report.html").read_text(encoding="utf-8")
    return summary, html.unescape(re.sub("<[^>]*>", " ", page))


@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_of_fit_gets_its_own_losses_back(cli, kind):
    _, fitted = fit(cli, kind)
    summary, words = report(cli, "oof.csv")
    assert summary["rows_were_fitted"]
    assert ("flatter it" in words) == (kind not in ("mean", "median"))
    assert_allclose(summary["loss"], fitted["loss"], rtol=1e-10)
    for member, loss in fitted["member_loss"].items():
        assert_allclose(summary["loss"] + summary["excess_loss"][member], loss, rtol=1e-10)
        assert f"{loss:.6g}" in words
    assert f"{fitted['held_out']['ensemble']:.6g}" in words
    assert not re.search(r"\b(nan|None)\b", words)


def test_new_rows_are_scored_with_the_stored_weights(cli):
    weights = pd.Series(fit(cli)[1]["weights"])
    new = simulate("continuous", seed=1).drop(columns="fold").assign(note="text")
    new.iloc[:, ::-1].to_csv("new.csv", index=False)
    summary, words = report(cli, "new.csv")
    errors = new[weights.index].sub(new.y, axis=0)
    excess = (errors**2).sub((errors @ weights) ** 2, axis=0)
    assert not summary["rows_were_fitted"]
    assert_allclose(pd.Series(summary["excess_loss"])[weights.index], excess.mean())
    assert_allclose(pd.Series(summary["excess_loss_se"])[weights.index], excess.sem())
    assert f"{errors.glm.corr(errors.forest):.2f}" in words
    assert "flatter" not in words


def test_the_fitted_rows_are_known_in_another_format(cli):
    fit(cli)[0].to_parquet("copy.parquet")
    assert report(cli, "copy.parquet")[0]["rows_were_fitted"]


def test_some_of_the_fitted_rows_are_not_called_held_out(cli):
    fit(cli)
    summary, words = report(cli, "oof.csv", "--where", "fold=1")
    assert (summary["rows"], summary["rows_were_fitted"]) == (75, True)
    assert "flatter it" in words


def test_the_options_of_the_fit_are_remembered(cli):
    table = simulate("binary").rename(columns={"id": "policy", "y": "claim"})
    table = table.assign(claim=np.where(table.claim, "made", "not"), size=table.fold, note="text")
    table.to_csv("oof.csv", index=False)
    options = "--id policy --target claim --positive made --row-weight size --drop note"
    fitted = cli.stack("oof.csv", *options.split(), "--where", "fold=1,2,3")
    assert_allclose(report(cli, "oof.csv")[0]["loss"], fitted["loss"])
    summary, _ = report(cli, "oof.csv", "--where", "fold=4")
    assert (summary["rows"], summary["rows_were_fitted"]) == (75, False)


def test_a_file_for_each_member_may_be_named_a_little_differently(cli):
    table = simulate("continuous")
    table[["id", "y"]].to_csv("truth.csv", index=False)
    for member in ("glm", "forest"):
        for part, rows in (("oof", table[:200]), ("test", table[200:])):
            rows[["id", member]].rename(columns={member: "p"}).to_csv(
                f"{member}_{part}.csv", index=False
            )
    cli.stack("glm_oof.csv", "forest_oof.csv", "--truth", "truth.csv")
    summary, _ = report(cli, "forest_test.csv", "glm_test.csv", "--truth", "truth.csv")
    own = summary["loss"] + summary["excess_loss"]["glm_oof"]
    assert_allclose(own, ((table.glm - table.y)[200:] ** 2).mean())


def test_a_member_absent_from_a_group_is_compared_where_it_predicts(cli):
    table = simulate("continuous")
    table.loc[table["keep:area"] == "city", "forest"] = np.nan
    table.to_csv("oof.csv", index=False)
    groups = cli.stack("oof.csv", "--by", "keep:area")["groups"]
    del groups["city"]
    excess = [group["member_loss"]["forest"] - group["loss"] for group in groups.values()]
    expected = np.average(excess, weights=[group["rows_used"] for group in groups.values()])
    assert_allclose(report(cli, "oof.csv")[0]["excess_loss"]["forest"], expected)


@pytest.mark.parametrize("options", ["", "--by variable", "--method committee"])
def test_several_responses_are_pooled(cli, options):
    parts = {name: simulate("binary", ("a", "b"), seed=seed) for seed, name in enumerate("uv")}
    columns = {f"{member}:{name}": part[member] for name, part in parts.items() for member in "ab"}
    pd.DataFrame(columns | {name: part.y for name, part in parts.items()}).to_csv("oof.csv")
    fitted = cli.stack("oof.csv", *options.split())
    assert_allclose(report(cli, "oof.csv")[0]["loss"], fitted["loss"])


@pytest.mark.parametrize(
    ("columns", "options"),
    [
        ({"y": [1, 2, 3, 4], "a": [2, 3, 4, 5], "b": [-2, -1, 0, 1]}, []),
        ({"y": [1.5], "a": [2], "b": [0]}, []),
        ({"y": [1, 2, 3], "a": [1.5, 2, 2], "b": [0, 3, 4], "c": [1e100, 0, 0]}, []),
        ({"a": [-1, -np.inf, -2], "b": [-np.inf, -1, -3]}, ["--lpd"]),
        (
            {"y": [0, 0], "a": [0, 0], "b": [0, 0]},
            ["--response", "binary", "--use", "a", "--use", "b"],
        ),
    ],
)
def test_degenerate_data_still_gets_a_page(cli, write, columns, options):
    fitted = cli.stack(write("oof.csv", columns), *options)
    summary, words = report(cli, "oof.csv")
    assert_allclose(summary["loss"], fitted["loss"], atol=1e-12)
    assert not re.search(r"\b(nan|None)\b", words + report(cli)[1])


def test_a_fit_alone_lists_all_of_200_members(cli):
    _, fitted = fit(cli, members=[f"m{member:03}" for member in range(200)])
    summary, words = report(cli)
    assert summary["loss"] is None
    assert all(name in words for name in fitted["weights"])
    assert "180 more members" in words


@pytest.mark.parametrize("extension", ["html", "svg", "png"])
def test_the_same_inputs_give_the_same_bytes(cli, extension):
    fit(cli)
    for jobs in (1, 2):
        cli("report", "fit.json", "oof.csv", "-o", f"{jobs}.{extension}", "--jobs", jobs)
    drawn = Path(f"1.{extension}").read_bytes()
    assert drawn == Path(f"2.{extension}").read_bytes()
    assert drawn.startswith({"html": b"<!doctype", "svg": b"<?xml", "png": b"\x89PNG"}[extension])


def test_names_stay_text_in_a_picture(cli):
    names = [r"$\broken{$", "$x^2$", "<b>&amp;", "_hidden", "模型"]
    fit(cli, members=[*names, "bell\a"])
    assert "Warning" not in cli("report", "fit.json", "-o", "main.svg").err
    texts = {element.text for element in ElementTree.parse("main.svg").iter()}
    assert texts >= {*names, r"bell\x07"}
    assert "font lacks" in cli("report", "fit.json", "-o", "main.png").err


@pytest.mark.parametrize(
    ("arguments", "naming"),
    [
        ("fit.json", "-o"),
        ("fit.json -o report.pdf", ".html"),
        ("oof.csv -o report.html", "not a fit"),
        ("fit.json --target y -o report.html", "--target"),
        ("fit.json --decimal , -o report.html", "no effect"),
        ("fit.json oof.csv --by fold -o report.html", "--by"),
        ("fit.json oof.csv --lpd -o report.html", "lpd"),
        ("fit.json untargeted.csv -o report.html", "--t"),
        ("fit.json short.csv -o report.html", "'glm'"),
        ("fit.json oof.csv -o absent/report.html", "absent"),
    ],
)
def test_bad_input_is_refused(cli, arguments, naming):
    table, _ = fit(cli)
    table.drop(columns="y").to_csv("untargeted.csv", index=False)
    table.drop(columns="glm").to_csv("short.csv", index=False)
    cli.refuses("report", *arguments.split(), naming=naming)


def test_without_matplotlib_the_extra_is_named(cli, monkeypatch):
    fit(cli)
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    cli.refuses("report", "fit.json", "-o", "report.html", naming="[plot]")


def test_only_admitted_cells_are_scored(cli, cases):
    folder = cases / "timesift-ensemble"
    files = folder / "ensemble_oof.csv", "--truth", folder / "response.csv"
    files += "--folds", folder / "folds.csv"
    loss = cli.stack(*files, "--cells", "auto")["loss"]
    assert_allclose(report(cli, *files)[0]["loss"], loss)
    cli.stack(*files, "--cells", folder / "cells.csv")
    assert_allclose(report(cli, *files, "--cells", folder / "cells.csv")[0]["loss"], loss)
    assert "--cells" in report(cli, *files)[0]["warnings"][0]


def test_a_held_out_loss_is_drawn_only_beside_losses_of_the_same_rows(cli):
    held_out = fit(cli)[1]["held_out"]["ensemble"]
    assert f"Ensemble, held out: {held_out:.6g}" in report(cli, "oof.csv")[1]
    found = cli("validate", "oof.csv", "--scheme", "B", "-o", "fit.json", "--json").json
    cli("report", "fit.json", "oof.csv", "-o", "main.svg")
    picture = Path("main.svg").read_text()
    assert f"Ensemble, held out: {found['held_out']['ensemble']:.6g}" in picture
    assert all(f"{loss:.6g}" in picture for loss in found["member_held_out"].values())
    words = report(cli, "oof.csv")[1]
    assert "scheme meta-holdout" in words
    assert found["verdict"] in words


def test_the_page_of_a_plain_fit_carries_the_verdict_of_validate(cli):
    fit(cli)
    assert cli("validate", "oof.csv", "--json").json["verdict"] in report(cli)[1]


def test_new_rows_get_their_own_metric(cli):
    simulate("binary").to_csv("oof.csv", index=False)
    fitted = cli.stack("oof.csv", "--metric", "brier")["scores"]
    new = simulate("binary").assign(y=lambda table: 1 - table.y)
    new[list(fitted)] *= 0.9
    new.to_csv("new.csv", index=False)
    summary, words = report(cli, "new.csv")
    assert summary["rows_were_fitted"] is False
    assert "fitted brier" not in words
    for name in fitted:
        assert f"{np.mean((new[name] - new.y) ** 2):.6g}" in words


@pytest.mark.parametrize(
    "names",
    [
        [f"GradientBoosting(max_depth={d}, rate={r}) / weekly means" for d in (2, 3) for r in "15"],
        [f"a_very_long_start_{one}_{other}_and_a_very_long_end" for one, other in ("ab", "ba")],
    ],
)
def test_long_names_that_differ_in_the_middle_can_be_told_apart(cli, names):
    fit(cli, members=names)
    cli("report", "fit.json", "-o", "main.svg")
    texts = [element.text or "" for element in ElementTree.parse("main.svg").iter()]
    assert len({text for text in texts if text.startswith(names[0][:4])}) == len(names)


def test_a_committee_shows_its_cuts_and_how_its_rows_were_chosen(cli):
    simulate("binary").to_csv("oof.csv", index=False)
    fitted = cli.stack("oof.csv", "--method", "committee", "--where", "fold=1,2", "--drop", "g*")
    words = report(cli)[1]
    assert "--method committee --where fold=1,2 --drop 'g*'" in words
    assert all(f"{cuts['y']:.6g}" in words for cuts in fitted["thresholds"].values())
