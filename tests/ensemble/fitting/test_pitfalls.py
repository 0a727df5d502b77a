"""Small inputs that break tools of this kind."""

import json
import os
import subprocess
import sys
from math import log

import numpy as np
import pytest
from pytest import approx  # noqa: PT013

P = {"id": [1, 2, 3, 4], "y": [1, 2, 3, 4], "a": [2, 3, 4, 5], "b": [-2, -1, 0, 1]}
P_WEIGHTS = approx({"a": 0.75, "b": 0.25}, abs=1e-12)
L = {"a": [log(0.8)] * 3 + [log(0.2)], "b": [log(0.2)] * 3 + [log(0.8)]}


def test_solver_is_exact_whatever_the_threads(cli, write):
    write("l.csv", {name: values * 25_000 for name, values in L.items()})
    outputs = set()
    for threads in ("1", "4"):
        command = [sys.executable, "-m", "prospicio_cli", "stack", "l.csv", "--lpd", "--json"]
        environment = os.environ | {"OPENBLAS_NUM_THREADS": threads, "OMP_NUM_THREADS": threads}
        outputs.add(subprocess.check_output([*command, "--jobs", threads], env=environment))
    (output,) = outputs
    weights = json.loads(output)["weights"]
    assert weights == approx({"a": 11 / 12, "b": 1 / 12}, abs=1e-9)
    assert sum(weights.values()) == approx(1, abs=1e-15)


def test_solver_held_to_too_few_steps_exits_3(cli, write):
    options = ["--lpd", "--max-steps", 1, "-o", "fit.json"]
    write("l.csv", L, c=[-1, -0.1, -2, -1])
    cli.refuses("stack", "l.csv", *options, naming="optimality gap", code=3)


def test_twins_share_equally_and_are_named(cli, write):
    result = cli.stack(write("p.csv", P, a2=P["a"]))
    assert result["weights"] == approx({"a": 0.375, "a2": 0.375, "b": 0.25}, abs=1e-12)
    assert "'a', 'a2' are identical" in result["warnings"][0]


def test_no_member_has_skill(cli, write):
    result = cli.stack(write("p.csv", y=[1, -1], a=[-1, 1], b=[-2, 2]))
    assert result["weights"] == {"a": 1, "b": 0}
    assert "constant does better" in result["warnings"][0]


def test_probabilities_of_exactly_zero(cli, write):
    write("p.csv", y=[1] * 10, a=[0.9] * 9 + [0], b=[0.5] * 10)
    result = cli.stack("p.csv", "--response", "binary")
    assert result["loss"] == approx(0.408, abs=5e-4)
    assert result["member_loss"]["a"] == approx(1.707, abs=5e-4)


def test_near_tie_is_shown_beside_own_losses(cli, write):
    write("l.csv", a=L["a"], b=[value - 0.001 for value in L["a"]])
    assert cli.stack("l.csv", "--lpd")["weights"] == {"a": 1, "b": 0}
    shown = cli("stack", "l.csv", "--lpd").out
    assert "0.569717" in shown
    assert "0.570717" in shown


def test_weights_follow_the_metric_direction(cli, write):
    options = [write("p.csv", P), "--method", "weighted", "--metric"]
    assert cli.stack(*options, "rmse")["weights"] == P_WEIGHTS
    assert cli.stack(*options, "rmse", "--decay", 3)["weights"] == P_WEIGHTS
    negated = cli.stack(*options, "neg_rmse")
    assert negated["weights"] == {"a": 0.5, "b": 0.5}
    assert "--metric rmse" in negated["warnings"][0]


def test_an_impossible_mean_does_not_escape_its_score(cli, write):
    write("p.csv", y=[1, 2, 3, 4], fold=[1, 1, 2, 2], a=[0, 2, 3, 4.1], b=[2, 3, 4, 5])
    result = cli.stack("p.csv", "--response", "count", "--method", "weighted")
    assert result["weights"] == {"a": 0, "b": 1}


def test_files_are_joined_by_id(cli, write):
    write("a.csv", id=P["id"], y=P["y"], a=P["a"])
    write("b.csv", id=P["id"][::-1], b=P["b"][::-1])
    assert cli.stack("a.csv", "b.csv")["weights"] == P_WEIGHTS
    write("b.csv", id=[4, 2, 1], b=[1, -1, -2])
    cli.refuses("stack", "a.csv", "b.csv", "-o", "new.json", naming=["b.csv", "id '3'"])


def test_rows_never_held_out_are_left_out(cli, write):
    write(
        "p.csv", id=[8, 9, *P["id"]], y=[7, 7, *P["y"]], a=["", "", *P["a"]], b=["NA", "", *P["b"]]
    )
    outcome = cli("stack", "p.csv", "--json")
    assert outcome.json["weights"] == P_WEIGHTS
    assert "4 of 6 rows used" in outcome.err


def test_fitted_loss_flatters_and_held_out_loss_does_not(cli, write):
    write("p.csv", y=[0, 0, 1, 1], fold=[1, 1, 2, 2], a=[0] * 4, b=[1] * 4)
    result = cli.stack("p.csv", "--response", "continuous")
    assert result["loss"] == approx(0.25)
    assert result["held_out"] == approx(
        {"ensemble": 1, "mean": 0.25, "best_member": 1, "constant": 1}
    )
    assert "optimistic" in cli("stack", "p.csv", "--response", "continuous").out


def test_row_weights_count(cli, write):
    write("p.csv", y=[0, 1], a=[0, 0], b=[1, 1], w=[1, 3])
    result = cli.stack("p.csv", "--response", "continuous", "--row-weight", "w")
    assert result["weights"] == approx({"a": 0.25, "b": 0.75})


@pytest.mark.parametrize(("command", "column"), [("predict", "prediction"), ("spread", "mean")])
def test_predict_and_spread_treat_gaps_alike(cli, write, command, column):
    write("p.csv", y=[0.5, 0.25, 0.25], a=[1, 0, 0], b=[0, 1, 0], c=[0, 0, 1])
    assert cli.stack("p.csv")["weights"] == approx({"a": 0.5, "b": 0.25, "c": 0.25})
    write("new.csv", id=["x", "z"], a=[0.2, 0.2], b=[None, 1], c=[0.6, 0.6])
    arguments = [command, "fit.json", "new.csv"]
    cli.refuses(*arguments, "-o", "out.csv", naming=["new.csv", "'b'", "row 1"])
    for rule, expected in (
        ("rescale", [1 / 3, 0.5]),
        ("drop-rows", [0.5]),
        ("drop-members", [1 / 3] * 2),
    ):
        assert cli(*arguments, "--missing", rule).column(column) == approx(expected)


def test_committee_leaves_a_response_without_a_cut_empty(cli, write):
    columns = {"a:s": [0.1, 0.9, 0.6], "a:t": [0.1] * 3, "b:s": [0.7, 0.8, 0.2], "b:t": [0.2] * 3}
    result = cli.stack(write("p.csv", columns, s=[0, 1, 1], t=[0, 0, 0]), "--method", "committee")
    assert "'t'" in result["warnings"][0]
    outcome = cli("predict", "fit.json", "p.csv")
    assert outcome.column("s").tolist() == [0, 1, 0.5]
    assert np.isnan(outcome.column("t")).all()
    assert "Warning: 't' is empty" in outcome.err


def test_spread_of_probabilities(cli, write):
    write("p.csv", y=[1, 0], a=[0.2, 0], b=[0.4, 0], c=[0.6, 0])
    cli.stack("p.csv", "--method", "mean")
    outcome = cli("spread", "fit.json", "p.csv")
    assert list(outcome.rows[0]) == ["id", "variable", "mean", "sd", "cv", "lower", "upper"]
    expected = {"mean": 0.4, "sd": 0.2, "cv": 0.5, "lower": 0, "upper": 0.8968}
    assert {name: outcome.column(name)[0] for name in expected} == approx(expected, abs=5e-5)
    assert (outcome.rows[1]["sd"], outcome.rows[1]["cv"]) == ("0", "")
