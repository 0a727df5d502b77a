"""The Slurm executor, against the real one-node Slurm that `.ci/slurm start` runs."""

import json
import os
import re
import shlex
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
from oof_members import AWK, AWKWARD, OOF, after, calls, models, small_data, start, wait_until

pytestmark = pytest.mark.slurm

SLURM = (*OOF, "--executor", "slurm")
ROOT = Path(__file__).parents[2]
EXAMPLE = ROOT / "examples" / "slurm"
EARLIER = set()


@pytest.fixture(autouse=True)
def cluster(cli, write):
    # Only the tests' own Slurm: a site's cluster is not ours to load.
    if "prospicio-slurm." not in os.environ.get("SLURM_CONF", ""):
        reason = "No test Slurm: export SLURM_CONF=$(.ci/slurm start)"
        (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)
    small_data(write, k=2)
    # Slurm remembers ended jobs, and an earlier run of the tests may have had this folder.
    EARLIER.update(slurm("squeue", "-h", "-r", "-t", "all", "-o", "%F").split())
    yield
    if jobs := queued():
        slurm("scancel", *jobs)


def slurm(*arguments):
    return subprocess.run(arguments, capture_output=True, text=True, check=True).stdout


def queued(field="%i", states="pending,running,completing"):
    """A field of each job that this test submitted."""
    lines = slurm("squeue", "-h", "-r", "-t", states, "-o", f"{field} %F %Z").splitlines()
    jobs = (line.split(" ", 2) for line in lines)
    return [value for value, job, cwd in jobs if cwd == str(Path.cwd()) and job not in EARLIER]


def test_split_arrays_with_awkward_names_give_the_bytes_of_a_local_run(cli, write):
    small_data(write, k=4)
    forest = {"estimator": "sklearn.ensemble.RandomForestRegressor", "params": {"n_estimators": 5}}
    models({AWKWARD[3]: forest | {"bag": 2, "sbatch": "--mem=200"}, AWKWARD[2]: {"command": AWK}})
    work = "w %j $(touch owned) \"'"
    options = ("--work", work, "--sbatch", "--mem=100 --comment 'a b'")
    cli(*SLURM, *options, "-o", "slurm.parquet")
    cli(*OOF, "-o", "local.parquet")
    assert Path("slurm.parquet").read_bytes() == Path("local.parquet").read_bytes()
    scripts = [path.read_text() for path in Path(work).glob("slurm/*/*.sh")]
    assert sorted(re.search("--array=(.*)", s)[1] for s in scripts) == ["0-0", "0-0", "0-2", "0-2"]
    assert sorted(queued("%m", "all")) == ["100M"] * 4 + ["200M"] * 4
    assert len(list(Path(work).glob("slurm/*/*.out"))) == 8
    assert not [*Path().rglob("owned"), *Path(work).glob("slurm/*/inputs")]


def test_nested_validation_gives_the_result_of_a_local_run(cli, write):
    small_data(write, k=2)
    models({"awk": {"command": AWK}, "ridge": {"estimator": "sklearn.linear_model.Ridge"}})
    validate = ("validate", *OOF[1:], "--inner-folds", 2, "--json")
    assert cli(*validate, "--executor", "slurm", "--work", "cluster").json == cli(*validate).json
    assert len(queued(states="all")) == 12


def test_no_wait_submits_once_and_collects_later(cli):
    models(a=after("until [ -e go ]; do sleep 0.1; done"))
    command = (*SLURM, "--no-wait", "--json", "-o", "oof.csv")
    for _ in range(2):
        assert cli(*command).json["tasks_queued"] == 2
        assert len(queued(states="all")) == 2
    assert not Path("oof.csv").exists()
    Path("go").touch()
    wait_until(lambda: not queued())
    assert cli(*command).json["finished"]
    assert calls() == 2
    assert Path("oof.csv").read_text() == cli(*OOF, "--work", "local").out


def test_an_interrupt_cancels_the_jobs(cli):
    models(a=after("sleep 600"))
    process = start(*SLURM, "-o", "oof.csv")
    wait_until(queued)
    process.send_signal(signal.SIGINT)
    assert "Cancelled" in process.communicate()[1]
    wait_until(lambda: not queued())
    assert set(queued("%T", "all")) == {"CANCELLED"}


@pytest.mark.parametrize("state", ["CANCELLED", "TIMEOUT"])
def test_a_lost_task_is_reported_and_run_again(cli, state):
    models(
        a=after("mkdir once && echo $SLURM_ARRAY_JOB_ID'_'$SLURM_ARRAY_TASK_ID > job && sleep 600")
    )
    process = start(*SLURM, "--sbatch", "--time=10", "-o", "oof.csv")
    job = wait_until(lambda: Path("job").exists() and Path("job").read_text().strip())
    if state == "TIMEOUT":
        slurm("scontrol", "update", f"JobId={job}", "EndTime=now+2")
    else:
        slurm("scancel", job)
    error = process.communicate(timeout=200)[1]
    assert process.returncode == 0, error
    assert f"1 task lost ({state}), and sent again: member 'a', fold" in error
    assert ("raise --time" in error) == (state == "TIMEOUT")
    assert Path("oof.csv").read_text() == cli(*OOF, "--work", "local").out


def test_jobs_cancelled_between_runs_are_sent_again(cli):
    models(a=after("until [ -e go ]; do sleep 0.1; done"))
    cli(*SLURM, "--no-wait", "--sbatch=--hold")
    assert "is pending: JobHeld" in cli(*SLURM, "--no-wait", "--sbatch=--hold", "--quiet").err
    slurm("scancel", *queued())
    wait_until(lambda: not queued())
    Path("go").touch()
    outcome = cli(*SLURM)
    assert "lost" in outcome.err
    assert len(outcome.rows) == 12


def test_a_failed_task_names_its_log_and_is_the_only_one_redone(cli):
    models(a=after('[ -e mended ] || ! grep -q ^001 "$2" || exit 7'))
    outcome = cli.run(*SLURM)
    assert outcome.code == 1
    assert "member 'a', fold 2: The command exited with code 7.\n  Log: " in outcome.err
    Path("mended").touch()
    assert "Submitted 1 task " in cli(*SLURM).err


def test_what_was_asked_wins_over_sbatch_variables(cli, monkeypatch):
    variables = {"TIMELIMIT": "9", "PARTITION": "nowhere", "MEM_PER_NODE": "300", "JOB_NAME": "x"}
    for name, value in (
        variables | {"CLUSTERS": "other", "EXPORT": "NONE", "OUTPUT": "lost"}
    ).items():
        monkeypatch.setenv(f"SBATCH_{name}", value)
    models(
        a=after('[ "$SBATCH_JOB_NAME" ] || exit 1', sbatch="--mem-per-cpu=70"), b={"command": AWK}
    )
    assert len(cli(*SLURM, "--sbatch", "-p main --time 5 --mem=100").rows) == 12
    assert set(queued("%j,%l,%m", "all")) == {"prospicio-a,5:00,70M", "prospicio-b,5:00,100M"}
    assert not Path("lost").exists()


def test_a_job_that_can_never_start_is_not_waited_for(cli):
    models(a={"command": AWK})
    outcome = cli.run(*SLURM, "--sbatch", "--partition=short --time=30")
    assert (outcome.code, "(PartitionTimeLimit)" in outcome.err, "--time" in outcome.err) == (
        1,
        True,
        True,
    )
    assert not queued()
    cli(*SLURM, "--no-wait", "--sbatch", "--partition=short --time=30")
    wait_until(lambda: "PartitionTimeLimit" in queued("%r"))
    assert len(cli(*SLURM, "--sbatch", "--partition=short --time=1").rows) == 12


def test_running_out_of_memory_is_named_with_its_cure(cli, monkeypatch):
    # This Slurm has no cgroups to enforce --mem with, so only its word for the ending is changed.
    Path("squeue").write_text(
        f'#!/bin/sh\n{shutil.which("squeue")} "$@" | sed s/FAILED/OUT_OF_MEMORY/'
    )
    Path("squeue").chmod(0o755)
    monkeypatch.setenv("PATH", f"{Path.cwd()}:{os.environ['PATH']}")
    models(a=after("kill -9 $PPID"))
    outcome = cli.run(*SLURM)
    assert (outcome.code, "out of memory; raise --mem" in outcome.err) == (1, True)
    assert len(queued(states="all")) == 2


def test_the_reason_for_a_failure_may_show_late(cli):
    models(a=after("exit 7"))
    # As on NFS: the job has ended, and its files are not there yet.
    cli(*SLURM, "--no-wait", "--sbatch=--hold")
    (batch,) = (path for path in Path(".prospicio-work/slurm").iterdir() if path.is_dir())
    process = start(*SLURM, "--sbatch=--hold")
    assert any("JobHeld" in line for line in process.stderr)
    for index in range(2):
        (batch / f"{index}.failed").symlink_to("/nonexistent/folder/file")
    slurm("scontrol", "release", ",".join(queued()))
    wait_until(lambda: not queued())
    time.sleep(2)
    for index in range(2):
        (batch / f"{index}.failed").unlink()
        (batch / f"{index}.failed").write_text("The late reason.")
    assert "The late reason." in process.communicate(timeout=60)[1]


def test_members_that_were_fitted_on_the_cluster_are_saved(cli):
    models(a={"estimator": "sklearn.linear_model.Ridge"})
    cli(*SLURM, "--save-members", "kept")
    assert list(json.loads(Path("kept/members.json").read_text())["members"]) == ["a"]


def test_bad_sbatch_options(cli):
    models(a={"command": AWK})
    cli.refuses(*SLURM, "--sbatch", "--array=1-9", naming="--array")
    cli.refuses(*SLURM, "--sbatch", "--mem=1G other.sh", naming="other.sh")
    outcome = cli.run(*SLURM, "--sbatch", "--partition=nowhere")
    assert (outcome.code, "invalid partition" in outcome.err.lower()) == (1, True)


def test_the_command_in_the_manual(cli):
    shown = re.search("^prospicio (.*?)```", (ROOT / "docs/clusters.md").read_text(), re.M | re.S)
    for folder in ("sample_data", "examples"):
        Path(folder).symlink_to(ROOT / folder)
    summary = cli(*shlex.split(shown[1].replace("\\\n", "")), "--json").json
    assert (summary["rows"], summary["tasks"]) == (2000, 15)


def test_the_example_batch_script(cases, monkeypatch):
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}:{os.environ['PATH']}")
    arguments = cases / "wells" / "wells.csv", "switched", EXAMPLE / "models.toml"
    job = slurm("sbatch", "--parsable", EXAMPLE / "ensemble.sbatch", *arguments).strip()
    wait_until(lambda: not queued(), 300)
    assert Path("fit.json").exists(), Path(f"slurm-{job}.out").read_text()
    assert json.loads(Path("fit.json").read_text())["response"] == "binary"
