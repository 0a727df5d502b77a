"""The commands in the docs and the examples run, and the docs name every option."""

import csv
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import typer

from prospicio_cli import __version__, load
from prospicio_cli.cli.app import build_app

ROOT = Path(__file__).parents[2]
PAGES = {path: path.read_text() for path in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]}
COMMANDS = typer.main.get_command(build_app()).commands


@pytest.fixture
def shell(tmp_path):
    for folder in ("sample_data", "examples"):
        shutil.copytree(ROOT / folder, tmp_path / folder, ignore=shutil.ignore_patterns("build"))
    environment = os.environ | {
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    }

    def run(script, code=0):
        command = ["bash", "-eo", "pipefail", "-c", script]
        done = subprocess.run(
            command, cwd=tmp_path, env=environment, capture_output=True, text=True
        )
        assert done.returncode == code, done.stderr
        return done

    return run


def blocks(text, kind):
    return re.findall(rf"^```{kind}\n(.*?)^```", text, re.DOTALL | re.MULTILINE)


@pytest.mark.stan
@pytest.mark.slow
@pytest.mark.parametrize(
    "page",
    [p for p in PAGES if blocks(PAGES[p], "sh") and not blocks(PAGES[p], "console")],
    ids=lambda p: p.name,
)
def test_the_commands_shown_run(shell, page):
    shell("\n".join(blocks(PAGES[page], "sh")))


@pytest.mark.parametrize(
    "page", [p for p in PAGES if blocks(PAGES[p], "python")], ids=lambda p: p.name
)
def test_the_python_shown_runs(shell, tmp_path, page):
    (tmp_path / "shown.py").write_text("\n".join(blocks(PAGES[page], "python")))
    shell("python -W error shown.py")


def assert_shows(shown, printed):
    """`...` stands for any text. Numbers may differ a little, as libraries and processors do."""
    number = r"-?\d+(?:\.\d+)?(?:e[-+]\d+)?"
    parts = (re.split(number, " ".join(part.split())) for part in shown.split("..."))
    pattern = ".*?".join(f"({number})".join(map(re.escape, part)) for part in parts)
    found = re.fullmatch(pattern, " ".join(printed.split()))
    assert found, printed
    expected = [float(one) for one in re.findall(number, shown)]
    assert list(map(float, found.groups())) == pytest.approx(expected, rel=0.02), printed


@pytest.mark.parametrize(
    "page", [p for p in PAGES if blocks(PAGES[p], "console")], ids=lambda p: p.name
)
def test_the_transcripts_are_real(shell, page):
    for kind, block in re.findall(r"^```(sh|console)\n(.*?)^```", PAGES[page], re.S | re.M):
        if kind == "sh":
            shell(block)
            continue
        for step in re.split(r"^\$ ", block.replace("\\\n", ""), flags=re.M)[1:]:
            command, shown = step.split("\n", 1)
            assert_shows(shown, shell(command).stdout)


@pytest.mark.parametrize("name", COMMANDS)
def test_every_option_is_documented_and_every_command_has_an_example(cli, name):
    named = set(re.findall(r"(?<![\w-])--?[a-z][a-z-]*", " ".join(PAGES.values())))
    options = [p for p in COMMANDS[name].params if p.param_type_name == "option"]
    assert {flag for option in options for flag in option.opts} - named == set()
    assert all(option.help for option in options)
    assert re.search(rf"Examples?:\n +prospicio {name}", cli(name, "--help").out)


def test_links_lead_somewhere():
    for page, text in PAGES.items():
        for link in re.findall(r"\]\((?!https?:)([^)#]+)", text):
            assert (page.parent / link).exists(), (page.name, link)


@pytest.mark.slow
def test_pipeline_rebuilds_only_what_changed(shell, tmp_path):
    make = "make -C examples/pipeline"
    shell(make)
    assert len((tmp_path / "examples/pipeline/build/predictions.csv").read_text().splitlines()) == 9
    assert sorted(p.name for p in (tmp_path / "examples/pipeline/build/service").iterdir()) == [
        "fit.json",
        "members",
    ]
    assert "prospicio" not in shell(f"{make} --no-print-directory").stdout
    models = tmp_path / "examples/pipeline/models.toml"
    models.write_text(models.read_text().replace("= 40", "= 30"))
    again = shell(make)
    assert "prospicio folds" not in again.stdout
    assert "prospicio predict" in again.stdout
    assert "18 tasks, 12 of them done before" in again.stderr


def test_gate_passes_only_a_real_gain(shell, write):
    y, a, b = np.random.default_rng(0).normal(size=(3, 300))
    write("helps.csv", y=y, a=y + a, b=y + b)
    write("does_not.csv", y=y, a=y + a / 5, b=b)
    assert shell("examples/gate/gate.sh helps.csv").stdout.startswith("Gain")
    assert shell("examples/gate/gate.sh does_not.csv", code=1).stdout.startswith("No gain")


@pytest.mark.stan
def test_portfolio_finds_where_each_tariff_is_good(shell, tmp_path):
    shell("examples/portfolio/run.sh")
    with (tmp_path / "examples/portfolio/build/weights.csv").open() as file:
        usage = {row["id"]: float(row["usage"]) for row in csv.DictReader(file)}
    assert usage["country"] > 0.6 > 0.4 > usage["city"]
    build = tmp_path / "examples/portfolio/build"
    assert load(build / "fit.json").balance == pytest.approx(1)
    assert len((build / "tariff.csv").read_text().splitlines()) == 11
    assert "Lorenz curve" in (build / "report.html").read_text()


@pytest.mark.slow
def test_the_weekly_hub_pipeline_writes_submissions_that_beat_the_median(shell, tmp_path):
    shell("examples/hub/weekly.sh")
    build = tmp_path / "examples/hub/build"
    held_out = load(build / "fit.json").held_out
    assert held_out["ensemble"] < held_out["median"]
    team = build / "hub/model-output/coast-seir/2026-02-14-coast-seir.csv"
    for name in ("median", "trained"):
        header, *rows = (build / f"2026-02-14-hub-{name}.csv").read_text().splitlines()
        assert (header, len(rows)) == (team.read_text().splitlines()[0], 4 * 3 * 7)
    assert "Weights over time" in (build / "report.html").read_text()


def test_version_and_completion(shell):
    assert shell("python -m prospicio_cli --version").stdout == f"prospicio {__version__}\n"
    asked = "_PROSPICIO_COMPLETE=complete_bash COMP_WORDS='prospicio stack --min-s' COMP_CWORD=2"
    assert shell(f"{asked} prospicio").stdout.split() == ["--min-score"]
