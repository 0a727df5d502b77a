"""Outputs appear whole or not at all, whatever happens to the process or the disk."""

import os
import pty
import random
import resource
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

PROSPICIO = [sys.executable, "-m", "prospicio_cli"]
P = {"id": [1, 2, 3, 4], "y": [1, 2, 3, 4], "a": [2, 3, 4, 5], "b": [-2, -1, 0, 1]}
COMMANDS = {
    "stack": "stack big.parquet -o out/result.json",
    "validate": "validate big.parquet --held-out out/result.csv",
    "weights": "weights fit.json -o out/result.csv",
    "predict": "predict fit.json big.parquet -o out/result.parquet",
    "spread": "spread fit.json big.parquet -o out/result.csv",
    "folds": "folds big.parquet -o out/result.csv",
    "loo": "loo a=draws.npy b=draws.npy -o out/result.csv",
    "report": "report fit.json -o out/result.html",
}


@pytest.fixture
def big(cli):
    y, a, b = np.random.default_rng(0).normal(size=(3, 150_000))
    table = pd.DataFrame({"y": y, "a": y + a, "b": y + b, "fold": np.arange(y.size) % 3})
    table.rename_axis("id").to_parquet("big.parquet")
    cli.stack("big.parquet")
    np.save("draws.npy", a.reshape(500, -1) / 9 - 1)
    Path("out").mkdir()


def start(command, **options):
    streams = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE, "text": True}
    return subprocess.Popen([*PROSPICIO, *command.split()], **streams | options)


def finish(process):
    errors = process.communicate()[1]
    assert "Traceback" not in errors
    assert "Exception" not in errors
    return process.returncode, errors


@pytest.mark.slow
@pytest.mark.parametrize("name", COMMANDS)
def test_a_killed_run_leaves_the_old_output_or_the_new(big, name):
    output, began = Path(COMMANDS[name].split()[-1]), time.monotonic()
    assert finish(start(COMMANDS[name]))[0] == 0
    whole, seconds, moments = output.read_bytes(), time.monotonic() - began, random.Random(0)
    for number in (signal.SIGKILL, signal.SIGTERM, signal.SIGKILL, signal.SIGTERM):
        output.write_bytes(b"earlier")
        process = start(COMMANDS[name])
        time.sleep(seconds * moments.uniform(0.4, 1))
        process.send_signal(number)
        finish(process)
        for draft in Path("out").glob(".prospicio-*.tmp") if number == signal.SIGKILL else ():
            draft.unlink()  # Nothing can clear up after SIGKILL.
        assert {path.read_bytes() for path in Path("out").iterdir()} <= {b"earlier", whole}


def test_a_signal_that_lands_in_a_finaliser_still_stops_the_run():
    script = """
import signal, sys, time
from prospicio_cli.cli.signals import run_until_stopped

class Litter:
    def __del__(self):
        signal.raise_signal(signal.SIGTERM)

def work():
    Litter()
    for _ in range(2000):
        time.sleep(0.01)
    return 0

sys.exit(run_until_stopped(work))
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (128 + signal.SIGTERM, "")


def test_ctrl_c_is_quiet(cli):
    with start("stack - -o fit.json", stdin=subprocess.PIPE) as process:
        process.stdin.write("y,a,b\n" + "1,2,3\n" * 100_000)  # Returns once the process is reading.
        process.send_signal(signal.SIGINT)
        assert finish(process)[0] == 130
    assert not list(Path().iterdir())


@pytest.mark.parametrize("name", COMMANDS)
def test_a_full_disk_is_reported_and_spares_the_old_output(big, name, monkeypatch):
    output = Path(COMMANDS[name].split()[-1])
    output.write_bytes(b"earlier")
    # Under this limit Python would save its bytecode cut short.
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")
    process = start(
        COMMANDS[name], preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (50, 50))
    )
    code, errors = finish(process)
    assert code == 1
    assert f"Writing {output} failed" in errors
    assert [path.read_bytes() for path in Path("out").iterdir()] == [b"earlier"]


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="No /dev/full.")
@pytest.mark.parametrize(
    "command", ["stack big.parquet", "weights fit.json", "predict fit.json big.parquet"]
)
def test_a_full_or_closed_stdout(big, command):
    with Path("/dev/full").open("w") as full:
        code, errors = finish(start(command, stdout=full))
    assert (code, errors.count("No space left")) == (1, 1)
    reader, writer = os.pipe()
    os.close(reader)
    process = start(command, stdout=writer)
    os.close(writer)
    assert "Error" not in finish(process)[1]


def test_two_runs_on_one_output(big, cli):
    variants = ["spread fit.json big.parquet", "spread fit.json big.parquet --alpha 0.5"]
    for process in [start(f"{command} -o out/result.csv") for command in variants]:
        assert finish(process)[0] == 0
    (output,) = Path("out").iterdir()
    assert output.read_text() in [cli(*command.split()).out for command in variants]


def test_jobs_do_not_change_a_byte(big, cli):
    for command in (COMMANDS["stack"], COMMANDS["spread"] + ".gz", COMMANDS["predict"]):
        outputs = set()
        for jobs in (1, 3):
            cli(*command.split(), "--jobs", jobs)
            outputs.add(Path(command.split()[-1]).read_bytes())
        assert len(outputs) == 1


def test_outputs_that_are_refused_before_the_work(cli, write):
    cli.stack(write("p.csv", P))
    Path("link.csv").symlink_to("p.csv")
    for output in ("p.csv", "link.csv"):
        cli.refuses("predict", "fit.json", "p.csv", "-o", output, naming="also an input")
    cli.refuses("weights", "fit.json", "-o", "fit.json", naming="also an input")
    cli.refuses("stack", "p.csv", "-o", "absent/fit.json", naming="cannot be written")
    cli.refuses("stack", "p.csv", "-o", ".", naming="not a writable file")
    cli.refuses("stack", "p.csv", "-o", "weights.csv", naming="JSON")
    cli.refuses("predict", "fit.json", "p.csv", "-o", "out.xlsx", naming=".parquet")
    cli.refuses("predict", "fit.json", "p.csv", "--json", naming="-o")


def test_every_format_reads_back_exactly(cli, write):
    ids = ['say "a, b"', "$(ls)", "-x", "two\nlines", "tab\there"]
    a, b, y = np.random.default_rng(0).random((3, 5)) * 10.0 ** np.arange(-8, 12, 4)
    weight = cli.stack(write("p.csv", id=ids, y=(a + b) / 2 + y / 9, a=a, b=b))["weights"]
    exact = {"converters": {"prediction": float}}
    for name, read in {
        "o.csv": lambda path: pd.read_csv(path, **exact),
        "o.csv.gz": lambda path: pd.read_csv(path, **exact),
        "o.tsv": lambda path: pd.read_csv(path, sep="\t", **exact),
        "o.parquet": pd.read_parquet,
    }.items():
        cli("predict", "fit.json", "p.csv", "-o", name)
        assert read(name).to_dict("list") == {
            "id": ids,
            "prediction": list(weight["a"] * a + weight["b"] * b),
        }
    cli("spread", "fit.json", "p.csv", "--equal", "-o", "o.npy")
    table = cli("spread", "fit.json", "p.csv", "--equal")
    expected = [table.column(name) for name in ("mean", "sd", "cv", "lower", "upper")]
    assert np.array_equal(np.load("o.npy"), np.array(expected).T[:, None])


def test_names_stay_text_on_a_terminal(cli, write):
    names = ["[bold]a[/x] :smile:", "-b $(ls) \x1b[2J"]
    cli.stack(write("p.csv", dict(zip(names, (P["a"], P["b"]), strict=True)), y=P["y"]))
    assert [row["member"] for row in cli("weights", "fit.json").rows] == [names[0], f"'{names[1]}"]
    screen, terminal = pty.openpty()
    finish(start("weights fit.json", stdout=terminal))
    shown = os.read(screen, 10_000).decode()
    os.close(screen)
    os.close(terminal)
    assert names[0] in shown
    assert "-b $(ls) \\x1b[2J" in shown
    assert "0.7500  ########" in shown


@pytest.mark.parametrize(
    ("command", "unwanted"),
    [
        ("--help", "numpy pyarrow"),
        ("stack p.csv --quiet -o fit.json", "pandas scipy"),
        ("stack big.parquet --method weighted", "pandas scipy"),
        ("weights fit.json", "pandas scipy"),
        ("predict fit.json big.parquet -o o.csv", "pandas scipy"),
        ("spread fit.json p.csv -o o.parquet", "pandas"),
        ("validate p.csv --outer-folds 2", "pandas"),
    ],
)
def test_heavy_libraries_stay_unloaded(big, write, command, unwanted):
    write("p.csv", P)
    run = [sys.executable, "-X", "importtime", *PROSPICIO[1:], *command.split()]
    lines = subprocess.run(run, capture_output=True, text=True, check=True).stderr.splitlines()
    loaded = {line.rpartition("|")[2].strip() for line in lines}
    assert "typer" in loaded
    assert loaded.isdisjoint(unwanted.split())
