"""A finished run that is asked for again does no needless work, and misses no change."""

import os
import shutil
from pathlib import Path

import pytest
from oof_members import AWK, OOF, after, calls, models, small_data

UP_TO_DATE = "is up to date"
COMMAND = (*OOF, "--keep", "y", "--test", "new.csv", "--test-out", "test.csv", "-o", "oof.csv")


@pytest.fixture
def first(cli, write):
    small_data(write)
    write("new.csv", id=["n"], x=[1])
    models(a={"command": AWK})
    return cli(*COMMAND, "--json")


def test_an_unchanged_run_repeats_its_summary_and_satisfies_make(cli, first):
    os.utime("oof.csv", (0, 0))
    again = cli(*COMMAND, "--json")
    assert UP_TO_DATE in again.err
    assert first.json["warnings"][0] in again.err
    assert again.err.splitlines()[-1] == first.err.splitlines()[-1]
    assert again.json == first.json | {"tasks_reused": 4}
    assert Path("oof.csv").stat().st_mtime >= Path("data.csv").stat().st_mtime


@pytest.mark.parametrize("name", ["data.csv", "new.csv", "mean.awk", "oof.csv", "test.csv"])
def test_an_edit_to_any_file_is_noticed(cli, first, name):
    before = Path(name).stat()
    Path(name).write_text(Path(name).read_text() + "\n")
    os.utime(name, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert UP_TO_DATE not in cli(*COMMAND).err
    assert UP_TO_DATE in cli(*COMMAND).err


@pytest.mark.parametrize("options", ["--seed 1", "--keep x", "--response continuous"])
def test_another_option_is_noticed(cli, first, options):
    assert UP_TO_DATE not in cli(*COMMAND, *options.split()).err


def test_deleted_results_are_redone(cli, first):
    calls()
    shutil.rmtree(".prospicio-work/results")
    cli(*COMMAND)
    assert calls() == 4


@pytest.mark.parametrize("name", ["data.csv", "mean.awk"])
def test_a_run_during_which_a_file_changed_is_not_recorded(cli, write, name):
    models(a=after(f"[ -e calm ] || echo >> {name}"))
    small_data(write)
    cli(*OOF, "-o", "oof.csv")
    small_data(write)
    Path("calm").touch()
    assert UP_TO_DATE not in cli(*OOF, "-o", "oof.csv").err


def test_whole_numbers_do_not_make_a_rerun_import_the_estimators(cli, write):
    write("data.csv", x=range(12), y=[1, 2, 3] * 4)
    source = (
        "open('calls', 'a').write('import ')\nclass Flat:\n    def fit(self, x, y): pass\n"
        "    def predict(self, x): return [2] * len(x)\n"
    )
    Path("model.py").write_text(source)
    models(flat={"estimator": "model.Flat"})
    first = cli(*OOF)
    assert "Response: continuous" in first.err
    assert (calls(), cli(*OOF).out, calls()) == (1, first.out, 0)
    Path("model.py").write_text(source + "    _estimator_type = 'classifier'\n")
    assert "Response: multiclass" in cli(*OOF).err
