"""The Slurm executor, against the real one-node Slurm that `.ci/slurm start` runs."""

import json
import os
import re
import shlex
import signal
import subprocess
import sys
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
    assert Path("oof.csv").read_text() == cli(*OOF, "--work", "local").out


def test_jobs_cancelled_between_runs_are_sent_again(cli):
    models(a=after("until [ -e go ]; do sleep 0.1; done"))
    cli(*SLURM, "--no-wait", "--sbatch=--hold")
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


def test_bad_sbatch_options(cli):
    models(a={"command": AWK})
    cli.refuses(*SLURM, "--sbatch", "--array=1-9", naming="--array")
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
