"""Time folds learn only from what was known before them."""

import numpy as np
import pandas as pd
import pytest
from hubs import TASK, day, make_hub, read

import prospicio_cli
from prospicio_cli.ensemble.methods.table import offered_methods

CUT = day(5)
OF_DENSITIES = ("pseudo-bma", "pseudo-bma-plus", "bayes")


def held_out(cli, *arguments):
    cli("validate", *arguments, "--held-out", "held.csv")
    return read("held.csv")


def assert_only_later_rounds_differ(before, after, *, learns=True):
    is_early = before["reference_date"] <= CUT
    assert is_early.any()
    pd.testing.assert_frame_equal(before[is_early], after[is_early], check_exact=True)
    assert before[~is_early].equals(after[~is_early]) != learns


@pytest.mark.parametrize(
    "method",
    [pytest.param(m, marks=[pytest.mark.stan] * (m == "bayes")) for m in offered_methods()],
)
def test_outcomes_from_a_date_on_change_no_prediction_up_to_it(cli, method):
    forecasts, truth = make_hub(8, kind="mean", absent=0.2 * (method != "linear"))
    table = forecasts.pivot(index=TASK, columns="model_id", values="value").reset_index()
    table = table.merge(truth.rename(columns={"date": "target_end_date", "value": "y"}))
    members, is_late = list("abcde"), table["target_end_date"] >= CUT
    options = [
        "--time-fold",
        "reference_date",
        "--known-at",
        "target_end_date",
        "--missing",
        "rescale",
    ]
    options += [
        *(f"--id={name}" for name in TASK),
        "--method",
        method,
        *["--top=2"] * (method == "top"),
    ]

    def run(y):
        own = table.assign(y=y)
        if method == "committee":
            own[members], own["y"] = own[members] / 400, 1 * (y > 110)
        elif method in OF_DENSITIES:
            own[members] = -np.square(own[members].sub(own.pop("y"), axis=0)) / 5000
        own.to_csv("p.csv", index=False)
        found = held_out(cli, "p.csv", *options, *["--lpd"] * (method in OF_DENSITIES))
        if (
            method in OF_DENSITIES
        ):  # Their predictions are of the outcome itself, unlike their weights.
            cli.stack("p.csv", *options, "--lpd")
            weights = pd.DataFrame(cli("weights", "fit.json", "--over-time").rows)
            return weights.rename(columns={"time_fold": "reference_date"})
        return found

    changed = table["y"].mask(is_late, 0.6 * table["d"].fillna(100))
    assert_only_later_rounds_differ(
        run(table["y"]), run(changed), learns=method not in ("mean", "median")
    )


@pytest.mark.parametrize(
    "options",
    [
        *(
            f"--method {name}"
            for name in ("stack", "auto", "online", "weighted", "greedy", "top --top 2")
        ),
        "--discount 0.8 --bag 3",
        "--max-members 2",
        "--method weighted --decay 2 --discount 0.7",
        "--by location --method online",
        "--grid method=stack,online",
        "--scheme meta-holdout --fractions 0.5,0.5",
    ],
)
def test_later_outcomes_and_later_versions_reach_no_round_of_a_hub(cli, options):
    forecasts, truth = make_hub()
    forecasts.to_csv("hub.csv", index=False)
    days = [str((pd.Timestamp(day(week)) - pd.Timedelta(days=3)).date()) for week in range(12)]
    versions = pd.concat(truth[truth["date"] < as_of].assign(as_of=as_of) for as_of in days)

    def run(table):
        table.to_csv("truth.csv", index=False)
        return held_out(cli, "hub.csv", "--truth", "truth.csv", *options.split())

    learns, before = "holdout" not in options, run(truth)
    changed = truth.assign(value=truth["value"] + 25 * (truth["date"] >= CUT))
    assert_only_later_rounds_differ(before, run(changed), learns=learns)
    pd.testing.assert_frame_equal(before, run(versions))
    revised = versions.assign(value=versions["value"] + 25 * (versions["as_of"] > CUT))
    assert_only_later_rounds_differ(before, run(revised), learns=learns)


def test_a_round_learns_from_the_version_then_published_and_is_scored_on_the_latest():
    forecasts, truth = make_hub(3, kind="mean", absent=0)
    forecasts = forecasts.query("model_id in ('a', 'b')")
    forecasts = forecasts.assign(value=np.where(forecasts["model_id"] == "a", 10.0, 20.0))
    first, last = truth.assign(as_of=day(-1), value=12), truth.assign(as_of=day(9), value=19)
    found = prospicio_cli.validate(forecasts, pd.concat([last, first]))
    assert np.unique(found.predictions[~np.isnan(found.predictions)].round(9)).tolist() == [12]
    assert (found.held_out["ensemble"], found.weights["b"]) == pytest.approx((49, 0.9))
    assert prospicio_cli.stack(forecasts, pd.concat([last, first])).held_out == pytest.approx(
        found.held_out
    )


def test_each_round_is_predicted_as_a_fit_made_that_week_would():
    forecasts, truth = make_hub()
    week = day(7)
    for method in ("stack", "top", "online"):
        found = prospicio_cli.validate(forecasts, truth, method=method).predictions
        then = prospicio_cli.stack(
            forecasts.query(f"reference_date < '{week}'"),
            truth.query(f"date < '{week}'"),
            method=method,
        )
        tasks = forecasts.drop_duplicates(TASK)
        with pytest.warns(prospicio_cli.ProspicioWarning):
            live = then.predict(forecasts)
        is_due = (tasks["reference_date"] == week).to_numpy()
        assert found[is_due] == pytest.approx(live[is_due])


def test_without_dates_a_horizon_counts_in_rounds():
    forecasts, truth = make_hub()
    oracle = (
        forecasts[TASK].drop_duplicates().merge(truth.rename(columns={"date": "target_end_date"}))
    )
    undated = (table.drop(columns="target_end_date") for table in (forecasts, oracle))
    found = prospicio_cli.stack(*undated)
    assert found.held_out == pytest.approx(prospicio_cli.stack(forecasts, truth).held_out)
    assert "taken for one round" in found.warnings[0]


def test_known_at_must_be_on_the_clock_of_the_folds(cli, write):
    columns = {"y": [1, 2, 4], "a": [1.5, 2.5, 3.5], "b": [0.5, 1.1, 4.4], "time_fold": [1, 2, 3]}
    write("p.csv", columns, seen=[day(0), day(1), day(2)])
    cli.refuses("stack", "p.csv", "--known-at", "seen", naming="'seen'")
