"""Only models' predictions are blended, and only on the scale that the loss expects."""

import numpy as np
import pandas as pd
import pytest
from clean_tables import N_ROWS, Problem

import prospicio_cli

PROBLEM = Problem()
SPREAD = PROBLEM.rng.uniform(0.5, 2, N_ROWS).round(3)
STRAYS = {
    "case_weight": SPREAD,
    "Exposure": SPREAD,
    "cv_split": PROBLEM.fold,
    "k": PROBLEM.fold - 1,
    "customer_id": np.arange(N_ROWS) * 7 + 3000,
    "glm_upr": PROBLEM.glm + SPREAD,
    "gbm-lo-80": PROBLEM.gbm - SPREAD,
    "glm_se": SPREAD,
    "logged": np.log1p(PROBLEM.y),
    "rough": PROBLEM.y.round(1),
}


@pytest.mark.parametrize("name", STRAYS)
def test_a_stray_column_is_refused_and_the_advice_leads_to_the_right_weights(cli, write, name):
    write("oof.csv", PROBLEM.wide | {name: STRAYS[name]})
    cli.refuses("stack", "oof.csv", naming=[repr(name), "--drop", "--use"])
    assert cli.stack("oof.csv", "--drop", name)["weights"] == PROBLEM.weights()
    assert name in cli.stack("oof.csv", "--use", "g?m", "--use", name)["weights"]
    with pytest.raises(prospicio_cli.InputError, match="`drop`"):
        prospicio_cli.stack(pd.read_csv("oof.csv"))


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("weighted_knn", PROBLEM.gbm + SPREAD),
        ("glm_high", PROBLEM.glm + SPREAD - 1),
        ("glm_var", PROBLEM.glm + SPREAD - 1),
        ("biased", PROBLEM.glm * 1.5 + SPREAD),
        ("constant", np.full(N_ROWS, 20)),
        ("whole", PROBLEM.gbm.round()),
        ("backwards", PROBLEM.glm[::-1]),
    ],
)
def test_a_poor_or_oddly_named_member_raises_no_alarm(cli, write, name, values):
    fit = cli.stack(write("oof.csv", PROBLEM.wide | {name: values}))
    assert name in fit["weights"]
    assert fit["warnings"] == []


def test_the_arena_raises_no_alarm(cli, cases):
    tasks = sorted(path.parent for path in (cases / "arena").glob("*/oof.parquet"))
    assert len(tasks) > 20
    for task in tasks:
        assert cli.stack(task / "oof.parquet")["warnings"] == [], task
        assert "Warning" not in cli("predict", "fit.json", task / "test.parquet").err, task


@pytest.mark.parametrize("unfilled", [PROBLEM.fold == 3, np.arange(N_ROWS) < 9])
def test_rows_left_at_zero_are_not_fitted_on(cli, write, unfilled):
    gbm = np.where(unfilled, 0, PROBLEM.gbm)
    write("oof.csv", PROBLEM.wide | {"gbm": gbm}, fold=PROBLEM.fold)
    cli.refuses("stack", "oof.csv", naming=["'gbm'", "--missing drop-rows"])
    fit = cli.stack("oof.csv", "--missing", "drop-rows", "--quiet")
    assert fit["weights"] == PROBLEM.weights(~unfilled)
    assert any(f"{unfilled.sum()} rows" in warning for warning in fit["warnings"])


def test_zeros_that_are_right_are_predictions(cli, write):
    in_season = np.arange(N_ROWS) >= 10
    columns = {name: PROBLEM.wide[name] * in_season for name in ("target", "glm", "gbm")}
    assert cli.stack(write("oof.csv", columns))["weights"] == PROBLEM.weights(in_season)


def test_a_word_among_amounts_is_no_number(cli, write):
    write("oof.csv", PROBLEM.wide | {"target": ["N", *PROBLEM.y[1:]]})
    cli.refuses("stack", "oof.csv", naming="'N'")
    write("oof.csv", PROBLEM.wide | {"gbm": [*PROBLEM.gbm[1:], "yes"]})
    cli.refuses("stack", "oof.csv", naming="'yes'")


def test_new_predictions_on_another_scale_bring_a_warning(cli, write):
    cli.stack(write("oof.csv", PROBLEM.wide))

    def warnings(gbm):
        write("new.csv", glm=PROBLEM.glm, gbm=gbm)
        return cli("predict", "fit.json", "new.csv", "-o", "o.csv", "--json").json["warnings"]

    assert warnings(PROBLEM.gbm * 1.6) == []
    for factor in (1000, 0.001):
        assert [
            "'gbm'" in text and "'glm'" not in text for text in warnings(PROBLEM.gbm * factor)
        ] == [True]
    with pytest.warns(UserWarning, match="far from"):
        prospicio_cli.load("fit.json").predict({"glm": PROBLEM.glm * 100, "gbm": PROBLEM.gbm})


def test_log_densities_are_not_confused_with_losses_or_predictions(cli, write):
    errors = {name: (PROBLEM.wide[name] - PROBLEM.y) ** 2 / 2 + 0.92 for name in ("glm", "gbm")}
    assert "sign" in cli.stack(write("nll.csv", errors), "--lpd")["warnings"][0]
    write("lpd.csv", {name: -own for name, own in errors.items()})
    weights = cli.stack("lpd.csv", "--lpd")["weights"]
    write("new.csv", glm=PROBLEM.glm, gbm=PROBLEM.gbm)
    cli.refuses("predict", "fit.json", "new.csv", naming="--response continuous")
    blend = cli("predict", "fit.json", "new.csv", "--response", "continuous").column("prediction")
    assert blend == pytest.approx(weights["glm"] * PROBLEM.glm + weights["gbm"] * PROBLEM.gbm)


def test_a_member_that_a_mean_does_not_know_is_reported(cli, write):
    cli.stack(write("oof.csv", PROBLEM.wide), "--method", "mean")
    write("new.csv", glm=PROBLEM.glm, gbm=PROBLEM.gbm, svm=PROBLEM.gbm + 0.5)
    summary = cli("predict", "fit.json", "new.csv", "-o", "o.csv", "--json", "--quiet").json
    assert "'svm'" in summary["warnings"][0]


def test_zeros_that_sorting_put_together_are_predictions(cli, write):
    gbm = np.maximum(np.sort(PROBLEM.gbm) - 15, 0)
    assert "gbm" in cli.stack(write("oof.csv", PROBLEM.wide | {"gbm": gbm}))["weights"]
