"""Help is short, and messages are in our own words."""

import json
import re
from pathlib import Path

import pytest
import typer
from clean_tables import Problem

from prospicio_cli.cli.app import build_app
from prospicio_cli.files.fit_file import _checksum
from prospicio_cli.runner.members.models_file import _Entry

COMMANDS = typer.main.get_command(build_app()).commands
LIBRARY_WORDS = re.compile("Value error|Input should|unable to parse|validation|codec|Field req")


@pytest.mark.parametrize("name", COMMANDS)
def test_help_is_short_and_names_every_option_that_the_full_help_explains(cli, name):
    short, full = cli(name, "--help").out, cli(name, "--help-all").out
    assert len(short.splitlines()) <= 80
    for option in COMMANDS[name].params:
        if option.param_type_name == "option":
            assert option.opts[-1] in short.split()
            assert re.search(rf"^  (-o, )?{option.opts[-1]} ", full, re.MULTILINE)


@pytest.mark.parametrize(
    ("arguments", "naming"),
    [
        ("stack --penalty x", ["--penalty cannot be 'x'", "Give a number."]),
        ("stack --bag 1.5", ["--bag cannot be '1.5'", "a whole number"]),
        ("stack --rule x", ["--rule 'x' is not one of 'youden'"]),
        ("folds --k 1", ["--k", "at least 2"]),
        ("oof --retries 200", ["--retries", "at most 100"]),
    ],
)
def test_a_bad_value_is_named_with_what_is_wanted(cli, arguments, naming):
    refused = cli.refuses(*arguments.split(), "oof.csv", naming=naming)
    assert not LIBRARY_WORDS.search(refused.err)


def test_a_damaged_fit(cli, write):
    cli("stack", write("oof.csv", Problem().wide), "-o", "fit.json")
    stored = json.loads(Path("fit.json").read_text())
    del stored["checksum"], stored["format_version"], stored["response"]
    lacking = stored | {"format_version": 1, "checksum": _checksum(stored)}
    for content, naming in (json.dumps(lacking).encode(), "response is missing"), (b"\xa0", "JSON"):
        Path("bad.json").write_bytes(content)
        assert not LIBRARY_WORDS.search(cli.refuses("weights", "bad.json", naming=naming).err)


@pytest.mark.parametrize("key", _Entry.model_fields)
def test_a_bad_value_in_the_models_file(cli, write, key):
    Path("models.toml").write_text(f"[models.a]\n{key} = [1, 2]\n")
    data = write("data.csv", y=[0, 1] * 10, x=range(20))
    refused = cli.refuses("oof", data, "--models", "models.toml", naming=f"{key} must be")
    assert refused.err.count("must be") == 1
