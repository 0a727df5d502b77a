"""Times whole processes side by side."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

# An installed package has its bytecode, so a checkout must be allowed to keep its own.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)

PYTHON = sys.executable
PROSPICIO = str(Path(PYTHON).with_name("prospicio"))
PEERS = Path(__file__).parent / "peers"


@dataclass(frozen=True)
class Timing:
    seconds: float
    peak_mb: float
    stdout: str


@dataclass(frozen=True)
class Row:
    work: str
    peer: str
    ours: Timing
    theirs: Timing
    target: float
    ratio: float | None = None  # If it is not the ratio of the times.

    def __str__(self):
        ratio = self.ratio or self.theirs.seconds / self.ours.seconds
        cells = [
            self.work,
            self.peer,
            f"{self.ours.seconds:.2f}",
            f"{self.theirs.seconds:.2f}",
            f"{ratio:.3g}x",
            f"{self.target:.3g}x" + ("" if ratio >= self.target else ", missed"),
            f"{self.ours.peak_mb:.0f}",
            f"{self.theirs.peak_mb:.0f}",
        ]
        return f"| {' | '.join(cells)} |"


HEADER = (
    "| Work | Peer | Ours, s | Peer, s | Ratio | Target | Ours, MB | Peer, MB |\n"
    "|---|---|---|---|---|---|---|---|"
)

# A child's peak memory starts from its parent's, so a small process launches each command.
_LAUNCHER = """
import os, sys, time
start = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawnp(sys.argv[2], sys.argv[2:], os.environ), 0)
open(sys.argv[1], "w").write(f"{time.perf_counter() - start} {usage.ru_maxrss}")
sys.exit(os.waitstatus_to_exitcode(status))
"""


def timed(command, cwd=None):
    with tempfile.NamedTemporaryFile("r") as usage:
        launch = [PYTHON, "-S", "-c", _LAUNCHER, usage.name, *map(str, command)]
        done = subprocess.run(launch, capture_output=True, text=True, cwd=cwd)
        if done.returncode:
            raise SystemExit(f"{command} failed:\n{done.stderr}")
        seconds, peak = map(float, usage.read().split())
    return Timing(seconds, peak / (1e6 if sys.platform == "darwin" else 1e3), done.stdout)


def side_by_side(*commands, cwd=None, seconds=30):
    """The median Timing of each command, run in turn up to 11 times within a time budget."""
    rounds, start = [], time.monotonic()
    while not rounds or (len(rounds) < 11 and time.monotonic() - start < seconds):
        rounds.append([timed(command, cwd) for command in commands])
    return [
        Timing(
            statistics.median(run.seconds for run in runs),
            max(run.peak_mb for run in runs),
            runs[-1].stdout,
        )
        for runs in zip(*rounds, strict=True)
    ]


ALONE_HEADER = "\n| {} | Seconds | Peak MB |\n|---|---|---|"
# Counts memory that is reserved as well as used, so it lies well above the peaks.
_CAPPED = ["prlimit", "--data=5000000000", PROSPICIO]


def alone(folder, command):
    """The Timing of one of our command lines, under a cap on memory."""
    (timing,) = side_by_side([*_CAPPED, *command.split()], cwd=folder, seconds=3)
    return timing


def alone_row(folder, work, command):
    timing = alone(folder, command)
    return f"| {work} | {timing.seconds:.2f} | {timing.peak_mb:.0f} |"
