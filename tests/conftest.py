"""Shared fixtures: a scratch folder to work in, the command line, and the public cases."""

import csv
import io
import json
import os
import signal
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest
from hypothesis import HealthCheck, settings
from threadpoolctl import threadpool_limits

from prospicio_cli.cli.app import run

# As in the program itself. BLAS threads would also fight those of the other test processes.
threadpool_limits(1)

# A shell starts `make test &` with Ctrl-C ignored, and the programs under test would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)

ROOT = Path(__file__).resolve().parents[1]

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=int(os.environ.get("PROSPICIO_EXAMPLES", "60")),
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@dataclass
class Outcome:
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out, parse_constant=lambda word: pytest.fail(f"{word} in JSON"))

    @property
    def rows(self):
        return list(csv.DictReader(io.StringIO(self.out, newline="")))

    def column(self, name):
        return np.array([float(row[name] or "nan") for row in self.rows])


class CommandLine:
    """Runs command lines in this process, inside a scratch folder."""

    def __init__(self, capture):
        self._capture = capture

    def run(self, *arguments):
        self._capture.readouterr()
        code = run([str(argument) for argument in arguments])
        return Outcome(code, *self._capture.readouterr())

    def __call__(self, *arguments):
        outcome = self.run(*arguments)
        assert outcome.code == 0, outcome.err
        return outcome

    def stack(self, *arguments):
        """Fits to fit.json, and returns the summary."""
        return self("stack", *arguments, "--json", "-o", "fit.json").json

    def refuses(self, *arguments, naming, code=2):
        """Also checks that the run leaves nothing behind."""
        before = set(Path().iterdir())
        outcome = self.run(*arguments)
        assert outcome.code == code, outcome.err
        assert outcome.out == ""
        error = outcome.err[outcome.err.index("Error") :]
        for word in [naming] if isinstance(naming, str) else naming:
            assert word in error, error
        assert set(Path().iterdir()) == before
        return outcome


@pytest.fixture
def cli(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    return CommandLine(capsys)


@pytest.fixture
def write(tmp_path):
    """write("a.csv", id=[1, 2], y=[0, 1]), or with a dict for awkward names. None is a gap."""

    def write_csv(name, columns=None, **more):
        columns = (columns or {}) | more
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("w", newline="", encoding="utf-8") as file:
            rows = zip(*columns.values(), strict=True)
            csv.writer(file, lineterminator="\n").writerows([columns, *rows])
        return name

    return write_csv


@pytest.fixture(scope="session")
def cases():
    """Public data with known answers, which is read in place and not shipped."""
    folder = Path(os.environ.get("PROSPICIO_CASES", ROOT.parent / "shared" / "cases"))
    if not folder.is_dir():
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"No public cases in {folder}.")
    return folder
