"""Reuse of finished tasks, failing members, interruptions, and bad input."""

import os
import signal
import sys
import time
from pathlib import Path

import numpy as np
import pytest
from oof_members import AWK, MEAN_AWK, OOF, after, calls, models, small_data, start, wait_until


@pytest.fixture
def columns(cli, write):
    return small_data(write)


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] != "Z"
    except OSError:
        return False


def test_a_change_redoes_only_what_it_affects(cli, write, columns):
    def tasks_run(*options):
        cli(*OOF, *options)
        return calls()

    columns |= {"z": np.arange(12) / 7}
    write("data.csv", columns)
    first = {"command": AWK, "features": ["x"]}
    models(a=first)
    assert [tasks_run(), tasks_run("--jobs", 1, "--retries", 2)] == [3, 0]
    models(a=first, b=after(""))
    assert tasks_run() == 3
    models(a=first | {"time_limit": "1h"}, b=after("true"))
    assert tasks_run() == 3
    columns["z"][0] = 9  # Only b sees it.
    write("data.csv", columns)
    assert tasks_run() == 3
    columns["y"][0] = 9  # Its own fold's tasks never see it.
    write("data.csv", columns)
    assert tasks_run() == 4
    columns["fold"][:2] = 2, 1  # Fold 3 keeps both its sides.
    write("data.csv", columns)
    assert tasks_run() == 4
    Path("mean.awk").write_text(MEAN_AWK + "# Edited.\n")
    assert tasks_run() == 6
    max(Path(".prospicio-work/results").iterdir(), key=os.path.getmtime).write_text("")
    assert tasks_run() == 1


def test_editing_a_module_that_a_member_imports_redoes_it(cli, columns):
    Path("model.py").write_text(
        "from constants import VALUE\nclass Flat:\n    def fit(self, x, y): pass\n"
        "    def predict(self, x): return [VALUE] * len(x)\n"
    )
    models(flat={"estimator": "model.Flat"})
    for value in (1, 2):
        Path("constants.py").write_text(f"VALUE = {value}")
        assert set(cli(*OOF).column("flat")) == {value}


def test_results_of_a_script_edited_meanwhile_are_not_kept(cli, columns):
    models(a=after("[ -e calm ] || echo '#' >> mean.awk"))
    assert "changed during the run" in cli(*OOF).err
    Path("mean.awk").write_text(MEAN_AWK)
    Path("calm").touch()
    calls()
    cli(*OOF)
    assert calls() == 3


def test_a_failure_names_member_fold_and_log_and_keeps_the_rest(cli, columns):
    models(
        good=after(""), bad=after('[ -e mended ] || ! grep -q ^001 "$2" || { echo why; exit 7; }')
    )
    Path("oof.csv").write_text("earlier")
    outcome = cli.run(*OOF, "-o", "oof.csv")
    assert outcome.code == 1
    assert "member 'bad', fold 2: The command exited with code 7" in outcome.err
    assert "\nwhy\n" in Path(outcome.err.split("Log: ")[1].splitlines()[0]).read_text()
    assert (calls(), Path("oof.csv").read_text()) == (5, "earlier")
    Path("mended").touch()
    summary = cli(*OOF, "-o", "oof.csv", "--json").json
    assert (calls(), summary["tasks"], summary["tasks_reused"]) == (1, 6, 5)


@pytest.mark.slow
def test_retries_and_time_limits(cli, columns):
    models(flaky=after("mkdir once && exit 1"), slow=after("mkdir nap && sleep 600", time_limit=5))
    assert len(cli(*OOF, "--retries", 1, "--jobs", 3).rows) == 12
    models(stuck=after("sleep 600 & echo $! >> pids; wait"))
    outcome = cli.run(*OOF, "--time-limit", 2, "--jobs", 3)
    assert (outcome.code, "time limit of 2 s" in outcome.err) == (1, True)
    wait_until(lambda: not any(map(is_running, Path("pids").read_text().split())))


def test_threads_do_not_follow_jobs_or_the_environment(cli, columns, monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "64")
    note = "echo $OMP_NUM_THREADS$OPENBLAS_NUM_THREADS >> threads"
    models(one=after(note), two=after(note, threads=2))
    cli(*OOF, "--jobs", 4)
    assert sorted(Path("threads").read_text().split()) == ["11"] * 3 + ["22"] * 3


@pytest.mark.parametrize(
    ("text", "naming"),
    [
        ("id,prediction\n1,0.5", "lacks id '2'"),
        ("id,prediction\n1,0.5\n2,0.5\n9,0.5", "id '9'"),
        ("id,prediction\n1,0.5\n2,0.5\n2,0.5", "id '2' twice"),
        ("prediction\n0.5\n0.5", "lacks the id"),
        ("id,prediction\n1,0.5\n2,NA", "id '2', nan is missing"),
        ("id,prediction\n1,0.5\n2,1.5", "outside [0, 1]"),
        ("id,prediction\n1,0.5\n2,oops", "'oops' is not a number"),
        ("id,a,b\n1,0.5,1\n2,0.5,1", "needs 'prediction'"),
    ],
)
def test_what_a_member_returns_is_checked(cli, write, text, naming):
    write("data.csv", id=[1, 2, 3, 4], x=[5, 6, 7, 8], y=[0, 1, 0, 1], time_fold=[2, 2, 1, 1])
    Path("canned").write_text(text + "\n")
    models(a={"command": ["cp", "canned", "{out}"]})
    outcome = cli.run(*OOF)
    assert (outcome.code, outcome.out) == (1, "")
    assert naming in outcome.err


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("id,.pred_b,.pred_a\n2,0.75,0.25\n1,0,1", [[1, 0.25], [0, 0.75], [0, 0]]),
        ("id,prediction\n1,b\n2,a", [[0, 1], [1, 0], [0, 0]]),
    ],
)
def test_a_command_gives_classes_by_label(cli, write, text, expected):
    write("data.csv", id=[1, 2, 3, 4], x=[5, 6, 7, 8], y=list("caab"), time_fold=[2, 2, 1, 1])
    Path("canned").write_text(text + "\n")
    models(m={"command": ["cp", "canned", "{out}"]})
    outcome = cli(*OOF)
    assert [list(outcome.column(f"m:{label}")) for label in "abc"] == expected


def test_a_command_can_use_parquet_and_the_seed(cli, columns):
    code = (
        "import sys, pyarrow.parquet as q; t = q.read_table(sys.argv[1]).select(['id']);"
        "q.write_table(t.append_column('prediction', [[int(sys.argv[3])] * len(t)]), sys.argv[2])"
    )
    command = [sys.executable, "-c", code, "{test}", "{out}", "{seed}"]
    models(a={"command": command, "format": "parquet"})
    assert set(cli(*OOF, "--seed", 7).column("a")) == {7}


def test_every_fault_of_the_models_file_is_reported_before_anything_runs(cli, columns):
    models(
        good=after(""),
        typo={"estimater": "a.B"},
        both={"estimator": "a.B", "command": AWK},
        shell={"command": "awk {out}"},
        absent={"command": ["no-such-program", "fit.R"]},
        idle={"command": AWK, "params": {"a": 1}},
        bag={"command": AWK, "bag": 0},
        fold={"command": AWK},
    )
    words = ["estimater", "either", "list of arguments", "no-such-program", "fit.R", "{out}"]
    cli.refuses(*OOF, naming=[*words, "no effect", "'bag'", "'fold'"])
    ridge = "sklearn.linear_model.Ridge"
    models(
        good=after(""),
        module={"estimator": "nowhere.Model"},
        name={"estimator": ridge, "params": {"alpah": 1}},
        value={"estimator": ridge, "params": {"alpha": -1}},
        scaler={"estimator": "sklearn.preprocessing.StandardScaler"},
        unweighted={"estimator": "sklearn.neighbors.KNeighborsRegressor"},
    )
    naming = ["nowhere", "alpah", "-1", "lacks fit", "weighted = false"]
    cli.refuses(*OOF, "--row-weight", "fold", "--fold", "fold", naming=naming)


@pytest.mark.parametrize(
    ("options", "naming"),
    [
        ("--gap 1", "time folds"),
        ("--no-wait", "--executor slurm"),
        ("--test data.csv", "--test-out"),
        ("--test short.csv --test-out t.csv", "lacks the feature 'x'"),
        ("--folds short.csv", "has no fold in short.csv"),
        ("--keep nope", "--keep"),
        ("--response count", "negative"),
        ("--response binary", "two values"),
        ("--time-fold fold --min-train 3", "--min-train"),
        ("--time-limit nan", "--time-limit"),
        ("--work data.csv", "--work"),
        ("-o data.csv", "also an input"),
    ],
)
def test_refusals(cli, write, columns, options, naming):
    models(a={"command": AWK})
    write("short.csv", id=["000", "001"], fold=[1, 2])
    cli.refuses(*OOF, *options.split(), naming=naming)


def test_gaps_in_targets_and_slips_in_numbers_are_named(cli, write, columns):
    models(a={"command": AWK})
    write("data.csv", columns, y=[None, *columns["y"][1:]])
    cli.refuses(*OOF, naming=["id '000'", "--missing drop-rows"])
    assert len(cli(*OOF, "--missing", "drop-rows").rows) == 11
    write("data.csv", columns, x=[*columns["x"][1:], "1.2.3"])
    cli.refuses(*OOF, naming=["'x'", "data row 12"])


def test_too_many_tasks_are_refused_at_once(cli, write, columns):
    rows = np.arange(60_000)
    write("data.csv", x=rows % 7, y=rows / 7, fold=rows)
    models(a={"command": AWK}, b={"command": AWK})
    cli.refuses(*OOF, naming=["120,000", "100,000"])


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_no_member_outlives_the_command(cli, columns, number):
    models(a=after("echo $$ >> pids; sleep 600"))
    process = start(*OOF, "-o", "oof.csv")
    pids = wait_until(lambda: Path("pids").exists() and Path("pids").read_text().split())
    process.send_signal(number)
    assert "Traceback" not in process.communicate()[1]
    wait_until(lambda: not any(map(is_running, pids)))
    assert process.returncode
    assert not Path("oof.csv").exists()


@pytest.mark.slow
def test_runs_killed_at_random_moments_end_with_the_same_bytes(cli, write):
    small_data(write, n=40, k=10)
    models(a=after("sleep 0.05"), b=after("", bag=3))
    began = time.monotonic()
    assert start(*OOF, "--work", "unbroken", "-o", "whole.parquet").communicate()[1]
    seconds, whole = time.monotonic() - began, Path("whole.parquet").read_bytes()
    for share in np.random.default_rng(0).uniform(0.2, 0.8, 6):
        process = start(*OOF, "-o", "oof.parquet")
        time.sleep(share * seconds)
        process.kill()
        process.communicate()
        assert not Path("oof.parquet").exists() or Path("oof.parquet").read_bytes() == whole
    models(a=after("sleep 0.05"), b=after("", bag=3), c=after(""))
    cli(*OOF)  # It has tasks to run, so it clears what the killed runs left.
    cli(*OOF, "--drop", "c", "-o", "oof.parquet")
    assert Path("oof.parquet").read_bytes() == whole
    assert not list(Path(".prospicio-work/running").glob("*/*/inputs"))


def test_two_runs_share_a_work_folder_and_an_output(cli, write):
    small_data(write, n=40, k=10)
    models(a=after("sleep 0.1"), b=after(""))
    for process in [start(*OOF, "-o", "oof.csv") for _ in range(2)]:
        error = process.communicate()[1]
        assert process.returncode == 0, error
    assert Path("oof.csv").read_text() == cli(*OOF, "--work", "alone").out
