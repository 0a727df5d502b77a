"""The methods and options for members whose skill changes, or that come and go."""

import numpy as np
import pandas as pd
import pytest
from hubs import TASK, make_hub, read
from scipy.optimize import linprog

import prospicio_cli

SERIES = {"france-daily": 30, "uk-monthly": 24}  # The rows that are not scored.


def one_step(cases, name, **options):
    table = pd.read_csv(cases / "electricity" / f"{name}.csv")
    found = prospicio_cli.validate(table, "Load", time_folds=table.columns[0], **options)
    errors = (found.predictions - table["Load"])[SERIES[name] :]
    return found.predictions, np.sqrt(np.square(errors).mean())


@pytest.mark.parametrize("name", SERIES)
def test_online_is_operas_mlpol(cases, name):
    expected = pd.read_csv(cases / "electricity" / f"{name}-opera.csv")["MLpol"].to_numpy()
    assert one_step(cases, name, method="online")[0][1:] == pytest.approx(expected[1:], rel=1e-9)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "discounted", "mlpol"),
    [("france-daily", 1079.0, 1035.9), ("uk-monthly", 960.9, 962.9)],
)
def test_load_series(cases, name, discounted, mlpol):
    assert one_step(cases, name, discount=0.9)[1] == pytest.approx(discounted, abs=0.05)
    assert one_step(cases, name, method="auto")[1] < 1.02 * mlpol


def ratio_to_median(forecasts, truth):
    found = prospicio_cli.validate(forecasts, truth, method="auto").held_out
    return found["ensemble"] / found["median"]


@pytest.mark.slow
def test_auto_beats_the_median_in_real_seasons_and_keeps_up_where_choosing_cannot_pay(cases):
    rng, ratios = np.random.default_rng(0), []
    for season in ("flu-2024", "covid-2025"):
        forecasts = pd.read_parquet(cases / "hub-seasons" / season / "model-output.parquet")
        truth = read(cases / "hub-seasons" / season / "oracle-output.csv")
        ratios.append(ratio_to_median(forecasts, truth))
        teams = forecasts["model_id"].unique()
        forecasts["model_id"] = forecasts.groupby("reference_date")["model_id"].transform(
            lambda own, teams=teams: own.map(dict(zip(teams, rng.permutation(teams), strict=True)))
        )
        assert ratio_to_median(forecasts, truth) < 1.03
    assert np.sqrt(np.prod(ratios)) < 0.93


def members(n_rows=120, seed=0):
    rng = np.random.default_rng(seed)
    y = rng.normal(size=n_rows)
    return y[:, None] + rng.standard_t(3, size=(n_rows, 4)) * [2, 0.3, 1, 4], y


def test_top_takes_the_next_best_for_one_that_is_absent(tmp_path):
    x, y = members()
    prospicio_cli.stack(x, y, method="top", top=2).save(tmp_path / "fit.json")
    fit = prospicio_cli.load(tmp_path / "fit.json")
    assert fit.weights == {"0": 0, "1": 0.5, "2": 0.5, "3": 0}
    new = np.array([[1, 2, 4, 8], [1, np.nan, 4, 8], [np.nan, np.nan, np.nan, 8]])
    with pytest.warns(prospicio_cli.ProspicioWarning, match="Rescaled"):
        assert fit.predict(new, missing="rescale").tolist() == [3, 2.5, 8]


def test_top_is_not_fooled_by_a_member_that_forecasts_only_what_is_easy():
    x, y = members(400)
    scale = np.where(np.arange(400) < 200, 1, 100)
    x, y = x * scale[:, None], y * scale
    x[200:, 3] = np.nan
    assert prospicio_cli.stack(x, y, method="top", top=1, missing="rescale").weights["1"] == 1


@pytest.mark.parametrize("method", ["stack", "linear", "greedy", "top"])
def test_a_discount_is_a_row_weight_in_fitting_alone(method):
    (x, y), folds = members(), np.arange(120) // 10
    x[80:] = x[80:, ::-1]
    options = {"method": method, "time_folds": folds} | ({"top": 1} if method == "top" else {})
    fit = prospicio_cli.stack(x, y, discount=0.5, **options)
    expected = prospicio_cli.stack(x, y, row_weights=0.5 ** (11 - folds), **options)
    assert fit.weights == pytest.approx(expected.weights, abs=1e-6)
    assert fit.weights != pytest.approx(prospicio_cli.stack(x, y, **options).weights, abs=0.01)
    assert fit.loss == pytest.approx(np.square(fit.predict(x) - y).mean())


def test_absolute_loss_is_the_optimum_of_a_linear_programme(cli, write):
    x, y = members()
    n_rows, eye = len(y), np.eye(len(y))
    rules = np.block([[x, eye, -eye], [np.ones((1, 4)), np.zeros((1, 2 * n_rows))]])
    best = linprog(
        np.r_[np.zeros(4), np.full(2 * n_rows, 1 / n_rows)], A_eq=rules, b_eq=np.r_[y, 1]
    )
    write("p.csv", dict(zip("abcd", x.T, strict=True)), y=y, fold=np.arange(n_rows) % 4)
    found = cli.stack("p.csv", "--loss", "absolute")
    assert (found["loss"], list(found["weights"].values())) == (
        pytest.approx(best.fun),
        pytest.approx(best.x[:4], abs=1e-6),
    )
    assert (
        "mean absolute error" in cli("stack", "p.csv", "--loss", "absolute", "--method", "auto").out
    )
    (scored,) = (
        r for r in cli("score", "p.csv", "--fit", "fit.json").rows if r["member"] == "ensemble"
    )
    assert (scored["metric"], float(scored["value"])) == ("mae", pytest.approx(best.fun))
    twice = prospicio_cli.stack(
        {m: np.c_[own, own] for m, own in zip("abcd", x.T, strict=True)},
        np.c_[y, y],
        loss="absolute",
    )
    assert twice.loss == pytest.approx(best.fun)


@pytest.mark.parametrize("method", ["stack", "mean", "median", "weighted", "greedy", "top", "auto"])
def test_with_absent_members_the_loss_is_that_of_the_predictions(method):
    x, y = members()
    x[:, 1:][np.random.default_rng(1).random((120, 3)) < 0.4] = np.nan
    fit = prospicio_cli.stack(x, y, method=method, missing="rescale", folds=np.arange(120) % 3)
    with pytest.warns(prospicio_cli.ProspicioWarning):
        assert fit.loss == pytest.approx(np.square(fit.predict(x) - y).mean())
    assert fit.summary()["optimality_gap"] is None
    with pytest.raises(prospicio_cli.InputError, match="absent members"):
        prospicio_cli.stack(x, y, method="linear", missing="rescale")


def test_the_weights_over_time_give_the_held_out_predictions(cli):
    forecasts, truth = make_hub(kind="mean", absent=0)
    forecasts.to_csv("hub.csv", index=False)
    truth.to_csv("truth.csv", index=False)
    options = ["hub.csv", "--truth", "truth.csv", "--method", "online"]
    cli("validate", *options, "--held-out", "held.csv", "-o", "fit.json")
    cli("weights", "fit.json", "--over-time", "-o", "weights.csv")
    lines = forecasts.merge(
        read("weights.csv"),
        left_on=["reference_date", "model_id"],
        right_on=["time_fold", "member"],
    )
    blend = (lines["value"] * lines["weight"]).groupby([lines[name] for name in TASK]).sum()
    assert read("held.csv").set_index(TASK)["prediction"].to_dict() == pytest.approx(
        blend.to_dict()
    )
    cli.stack(*options)
    assert cli("weights", "fit.json", "--json").json["weights_over_time"] == read(
        "weights.csv"
    ).to_dict("records")
