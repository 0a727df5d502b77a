"""Members, data and processes for the tests of `oof`."""

import csv
import json
import subprocess
import sys
import time
from pathlib import Path

import numpy as np

# Predicts the training mean of y plus x, and notes each call in a file.
MEAN_AWK = r"""
BEGIN { FS = OFS = "," }
FNR == 1 { for (i = 1; i <= NF; i++) at[$i] = i }
NR == FNR { if (FNR > 1) { total += $at["y"]; n++ } next }
FNR == 1 { print "id,prediction" > out; print "call" >> "calls"; next }
{ printf "%s,%.17g\n", $1, total / n + $at["x"] > out }
"""
AWK = ["awk", "-v", "out={out}", "-f", "mean.awk", "{train}", "{test}"]
AWKWARD = [
    "glm / weekly",
    "-rf [x]",
    "a'b\"c",
    "$(touch owned); `id`",
    "../up%j",
    "é,\\n",
    "lm(a:b)",
]


def toml(value):
    if isinstance(value, dict):
        return "{" + ", ".join(f"{toml(k)} = {toml(v)}" for k, v in value.items()) + "}"
    return json.dumps(value, ensure_ascii=False)


def models(members=None, **more):
    lines = [f"{toml(name)} = {toml(entry)}" for name, entry in ((members or {}) | more).items()]
    Path("models.toml").write_text("\n".join(["[models]", *lines]), encoding="utf-8")


def after(script, **more):
    """The awk member, after some shell. $1, $2 and $3 are the train, test and out files."""
    line = f'{script}\nawk -v out="$3" -f mean.awk "$1" "$2"'
    return {"command": ["sh", "-c", line, "sh", "{train}", "{test}", "{out}"], **more}


def small_data(write, n=12, k=3):
    rng = np.random.default_rng(0)
    x = rng.normal(size=n).round(3)
    y, fold = (x + rng.normal(size=n)).round(3), np.arange(n) % k + 1
    columns = {"id": [f"{i:03}" for i in range(n)], "x": x, "y": y, "fold": fold}
    write("data.csv", columns)
    Path("mean.awk").write_text(MEAN_AWK)
    return columns


def mean_plus_x(columns):
    return (
        np.array([columns["y"][columns["fold"] != f].mean() for f in columns["fold"]])
        + columns["x"]
    )


OOF = ("oof", "data.csv", "--models", "models.toml")


def calls():
    """How many tasks have run since the last look."""
    path = Path("calls")
    count = len(path.read_text().split()) if path.exists() else 0
    path.unlink(missing_ok=True)
    return count


def read_csv(path):
    with Path(path).open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def start(*arguments):
    command = [sys.executable, "-m", "prospicio_cli", *map(str, arguments)]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "It never happened."
        time.sleep(0.05)
    return result
