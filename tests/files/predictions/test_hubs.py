"""Reading a hub as it lies."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hubs import TASK, day, make_hub, read, with_losses, write_hub

import prospicio_cli

TRUTH = ["--truth", "truth.csv"]


@pytest.fixture
def hub(cli):
    forecasts, truth = make_hub()
    write_hub(forecasts)
    forecasts.to_csv("joined.csv", index=False)
    truth.to_csv("truth.csv", index=False)
    return forecasts, truth


def test_every_way_to_name_a_hub_gives_the_same_fit(cli, hub):
    Path("model-output/README.md").write_text("# Forecasts\n")
    Path("model-output/a/.gitkeep").touch()
    expected = cli.stack("joined.csv", *TRUTH)
    files = sorted(Path("model-output").glob("*/2*"))
    for arguments in (
        ["model-output"],
        ["."],
        ["model-output/*/*"],
        files,
        sorted(Path("model-output").iterdir()),
    ):
        found = cli.stack(*arguments, *TRUTH)
        assert (found["weights"], found["held_out"]) == (
            pytest.approx(expected["weights"]),
            pytest.approx(expected["held_out"]),
        )
    assert prospicio_cli.stack(*hub).held_out == pytest.approx(expected["held_out"])


def test_oracle_output_is_the_same_truth_as_a_time_series(cli, hub):
    oracle = hub[1].rename(columns={"date": "target_end_date", "value": "oracle_value"})
    both = [oracle.assign(output_type=kind, output_type_id=None) for kind in ("mean", "sample")]
    pd.concat(both).to_parquet("oracle.parquet")
    assert cli.stack("model-output", "--truth", "oracle.parquet") == cli.stack(
        "model-output", *TRUTH
    )


def test_other_rounds_are_not_opened(cli, hub):
    Path(f"model-output/a/{day(0)}-a.csv").write_bytes(b"\0\1\2")
    assert cli("combine", "model-output", "--where", f"reference_date={day(3)}").rows
    cli.refuses("combine", "model-output", naming=f"{day(0)}-a.csv")
    cli.refuses(
        "combine", "model-output", "--where", "reference_date=2001-01-01", naming="2001-01-01"
    )


def test_what_is_left_out_is_named_and_counted(cli, hub):
    forecasts, truth = hub
    more = [forecasts[:n].assign(output_type=kind) for kind, n in (("sample", 4), ("cdf", 3))]
    write_hub(pd.concat([forecasts, *more]))
    Path("model-output/a/notes.docx").write_text("?")
    truth[truth["date"] < day(7)].to_csv("truth.csv", index=False)
    warnings = " ".join(cli.stack("model-output", *TRUTH)["warnings"])
    awaited = len(forecasts[forecasts["target_end_date"] >= day(7)].drop_duplicates(TASK))
    for words in (
        "3 of 'cdf', 4 of 'sample'",
        "notes.docx",
        f"{awaited} rows without a known outcome",
    ):
        assert words in warnings
    cli.refuses("stack", "model-output", *TRUTH, "--where", "output_type=sample", naming="'sample'")


@pytest.mark.parametrize(
    ("spoil", "naming"),
    [
        (lambda t: t.assign(location=t["location"].str.lstrip("0")), "leading zeros"),
        (lambda t: t.assign(target_end_date="1/11/2025"), "ISO dates"),
        (lambda t: t.assign(value="high"), "'high' is not a number"),
        (lambda t: pd.concat([t, t[:1]]), "twice"),
        (lambda t: t.drop(columns="horizon"), "'horizon'"),
    ],
)
def test_a_faulty_submission_is_refused_by_its_name(cli, hub, spoil, naming):
    path = f"model-output/d/{day(2)}-d.csv"
    spoil(read(path)).to_csv(path, index=False)
    cli.refuses("stack", "model-output", *TRUTH, naming=[naming, path])


def test_levels_and_horizons_may_be_spelt_in_other_ways(cli, hub):
    expected, path = cli.stack("model-output", *TRUTH), f"model-output/d/{day(2)}-d.csv"
    own = read(path)
    own["output_type_id"] = own["output_type_id"].map("{:.3f}".format)
    own.astype({"horizon": float}).to_csv(path, sep=";", encoding="utf-8-sig")
    assert cli.stack("model-output", *TRUTH) == expected


def test_one_teams_extra_levels_do_not_push_the_others_out(cli, hub):
    forecasts, expected = hub[0], cli.stack("joined.csv", *TRUTH)
    extra = forecasts.query("model_id == 'd' and output_type_id == 0.9").assign(output_type_id=0.99)
    pd.concat([forecasts, extra]).to_csv("joined.csv", index=False)
    found = cli.stack("joined.csv", *TRUTH)
    assert found["weights"] == pytest.approx(expected["weights"])
    assert "'0.99'" in found["warnings"][0]
    forecasts[1:].to_csv("joined.csv", index=False)
    assert "lack some of the levels, by 'a'" in cli.stack("joined.csv", *TRUTH)["warnings"][0]


def test_a_truth_without_targets_is_not_taken_for_each_of_them(cli, hub):
    pd.concat([hub[0].assign(target=name) for name in ("cases", "deaths")]).to_csv(
        "two.csv", index=False
    )
    cli.refuses("score", "two.csv", *TRUTH, naming=["'deaths'", "--where target="])
    assert (
        cli("score", "two.csv", *TRUTH, "--where", "target=cases").out
        == cli("score", "joined.csv", *TRUTH).out
    )
    pd.concat([hub[1], hub[1][:1].assign(value=1)]).to_csv("truth.csv", index=False)
    cli.refuses("score", "joined.csv", *TRUTH, naming="two outcomes")


@pytest.mark.parametrize("kind", ["mean", "median"])
def test_point_forecasts_need_no_option_where_there_are_no_quantiles(cli, kind):
    forecasts, truth = make_hub(kind=kind, absent=0)
    truth.to_csv("truth.csv", index=False)
    wide = forecasts.pivot(index=TASK, columns="model_id", values="value").reset_index()
    wide = wide.merge(truth.rename(columns={"date": "target_end_date"}))
    expected = prospicio_cli.stack(wide[list("abcde")], wide["value"]).weights
    assert cli.stack(write_hub(forecasts), *TRUTH)["weights"] == pytest.approx(expected)


def test_classes_are_read_with_an_oracle_that_marks_the_one_observed(cli, cases):
    folder, pmf = cases / "flu-hub", "output_type == 'pmf'"
    files = [folder / "forecast_outputs.csv", "--truth", folder / "oracle_output.csv"]
    lines = read(files[0]).query(pmf).merge(read(files[2]).query(pmf)).query("oracle_value == 1")
    expected = (-np.log(lines["value"].clip(1e-7, 1 - 1e-7))).groupby(lines["model_id"]).mean()
    found = cli.stack(*files, "--where", "output_type=pmf")
    assert (found["response"], found["member_loss"]) == (
        "multiclass",
        pytest.approx(expected.to_dict()),
    )
    assert {
        row["output_type"] for row in cli("predict", "fit.json", files[0], "--layout", "long").rows
    } == {"pmf"}


@pytest.mark.parametrize("method", ["stack", "top", "online", "median", "auto"])
def test_next_week_has_a_new_team_and_a_place_that_only_a_poor_one_forecasts(cli, hub, method):
    weights = cli.stack("model-output", *TRUTH, "--method", method)["weights"]
    one = hub[0].query("model_id == 'a'")[:5].assign(reference_date=day(9))
    poor = one.assign(model_id=min(weights, key=weights.get), location="99")
    new = one.assign(model_id="new", location="98", value=one["value"] + 1)
    write_hub(pd.concat([one, poor, new]))
    done = cli(
        "predict",
        "fit.json",
        "model-output",
        "--where",
        f"reference_date={day(9)}",
        "--layout",
        "long",
    )
    assert "New since the fit" in done.err
    assert list(done.rows[0]) == list(one.columns[1:])
    assert done.column("value") == pytest.approx(pd.concat([one, poor, new])["value"].to_numpy())
    new.to_csv("strangers.csv", index=False)
    cli.refuses("predict", "fit.json", "strangers.csv", naming=["'a'", "'new'"])


def test_the_median_of_those_present_is_a_rival(cli, hub):
    forecasts, truth = hub
    median = forecasts.groupby([*TASK, "output_type_id"], as_index=False)["value"].median()
    losses = with_losses(median.assign(model_id=""), truth)
    expected = losses["loss"][losses["reference_date"] > day(0)].mean()
    assert cli.stack("model-output", *TRUTH)["held_out"]["median"] == pytest.approx(expected)
    found = cli(
        "validate", "model-output", *TRUTH, "--method", "median", "--json", "--held-out", "h.csv"
    ).json
    assert (found["scheme"], found["held_out"]["ensemble"], found["held_out"]["median"]) == (
        "time",
        pytest.approx(expected),
        pytest.approx(expected),
    )
    assert list(read("h.csv"))[:4] == TASK


def test_a_fit_is_scored_and_reported_on_later_rounds_with_other_teams(cli, hub):
    early = ",".join(map(day, range(4)))
    cli.stack("model-output", *TRUTH, "--where", f"reference_date={early}", "--method", "median")
    hub[0].query(f"model_id != 'b' and reference_date > '{day(4)}'").to_csv(
        "later.csv", index=False
    )
    cli("combine", "later.csv", "--method", "median", "-o", "median.csv")
    scores = {
        row["member"]: float(row["value"])
        for row in cli("score", "later.csv", *TRUTH, "--fit", "fit.json").rows
    }
    assert scores["ensemble"] == pytest.approx(
        2 * with_losses(read("median.csv").assign(model_id=""), hub[1])["loss"].mean()
    )
    cli("report", "fit.json", "later.csv", *TRUTH, "-o", "report.html")
    assert "median of those present" in Path("report.html").read_text()


REAL_HUBS = {
    "hub-flusight": ("target-hospital-admissions.csv", "wk inc flu hosp", "FluSight"),
    "hub-covid": ("oracle-output.parquet", "wk inc covid hosp", "CovidHub"),
}


@pytest.mark.parametrize("name", REAL_HUBS)
def test_the_scores_of_real_hubs(cli, cases, name):
    (truth, target, owner), hub = REAL_HUBS[name], cases / name
    expected = pd.read_csv(hub / "reference-scores.csv", index_col="model")
    metrics = [f"--metric={metric}" for metric in expected.columns[1:]]
    rows = ["--where", f"target={target}", "--where", "horizon=0,1,2,3"]
    cli(
        "score",
        hub / "model-output",
        "--truth",
        hub / "target-data" / truth,
        *rows,
        *metrics,
        f"--baseline={owner}-baseline",
        "-o",
        "s.csv",
    )
    table = pd.read_csv("s.csv")
    found = table.pivot(index="member", columns="metric", values="value")
    found["n"] = table.groupby("member")["rows"].first()
    if expected.index.difference(found.index).size:
        # The reference pairs each model with two more, whose forecasts are not in the folder.
        assert found["relative_wis"].to_dict() == pytest.approx(
            expected["relative_wis"][found.index].to_dict(), rel=0.02
        )
        expected = expected.loc[found.index].drop(columns="relative_wis")
    assert len(found) == len(expected) > 15
    assert found.loc[expected.index, expected.columns].to_numpy() == pytest.approx(
        expected.to_numpy()
    )


def test_scores_on_the_log_scale_and_their_order(cli, hub):
    forecasts, truth = hub
    easy = forecasts.query("model_id == 'a' and location == '01'").assign(model_id="easy")
    # Its forecasts are a's, and its one place is on a smaller scale than the others.
    forecasts = pd.concat([forecasts, easy.assign(value=easy["value"] + 4)])
    for table in (forecasts, truth):
        table["value"] *= np.where(table["location"] == "01", 1, 100)
    forecasts.to_csv("joined.csv", index=False)
    truth.to_csv("truth.csv", index=False)
    rows = cli("score", "joined.csv", *TRUTH).rows
    assert min(rows, key=lambda row: float(row["value"]))["member"] == "easy" != rows[0]["member"]
    logged = (table.assign(value=np.log1p(table["value"])) for table in (forecasts, truth))
    expected = 2 * with_losses(*logged).groupby("model_id")["loss"].mean()
    found = prospicio_cli.score(forecasts, truth, log=True).table
    assert {row["member"]: row["value"] for row in found} == pytest.approx(expected.to_dict())
    cli.refuses("score", "joined.csv", *TRUTH, "--metric", "coverage_95", naming="0.025")
    truth.assign(value=-2).to_csv("truth.csv", index=False)
    cli.refuses("score", "joined.csv", *TRUTH, "--log", naming="-1 or less")
