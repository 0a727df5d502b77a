"""A result is reused only while all that it was made with is unchanged."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from oof_members import AWK, OOF, after, calls, models, read_csv, small_data


@pytest.mark.parametrize(
    "edited",
    ["helper.sh", "mymodel.py", "bin/mytool", "site-packages/boostlib/__init__.py", "cfg.txt"],
)
def test_each_kind_of_edit_redoes_its_members(cli, cases, edited):
    shutil.copytree(
        cases.parent / "faults" / "stale-cache",
        ".",
        dirs_exist_ok=True,
        copy_function=shutil.copyfile,
    )
    Path("bin/mytool").chmod(0o755)
    variables = os.environ | {
        "PATH": f"{Path('bin').absolute()}:{Path(sys.executable).parent}:{os.environ['PATH']}",
        "PYTHONPATH": str(Path("site-packages").absolute()),
        "PYTHONDONTWRITEBYTECODE": "1",
    }

    def changed():
        command = [
            sys.executable,
            "-m",
            "prospicio_cli",
            "oof",
            "data.csv",
            "--models",
            "m.toml",
            "-o",
            "o.csv",
        ]
        subprocess.run(command, env=variables, check=True, capture_output=True)
        return {name for name, value in read_csv("o.csv")[0].items() if value in ("22", "22.0")}

    assert not changed()
    Path(edited).write_text(
        "22" if edited == "cfg.txt" else Path(edited).read_text().replace("V=1", "V=22")
    )
    assert changed() == {
        "helper.sh": {"sourced"},
        "mymodel.py": {"dash_m"},
        "bin/mytool": {"on_path"},
        "cfg.txt": {"param_file"},
    }.get(edited, {"lib_direct", "lib_via_function"})


def reused(cli, *more):
    return cli(*OOF, "-o", "oof.csv", "--json", *more).json["tasks_reused"]


def test_an_upgraded_package_or_a_module_elsewhere_redoes_the_tasks(
    cli, write, monkeypatch, tmp_path_factory
):
    small_data(write)
    library = tmp_path_factory.mktemp("library")
    (record := library / "thing-1.0.dist-info").mkdir()
    (library / "elsewhere.py").write_text("")
    monkeypatch.setenv("PYTHONPATH", str(library))
    monkeypatch.syspath_prepend(library)
    models(
        python=after(f"{sys.executable} -m elsewhere"),
        ridge={"estimator": "sklearn.linear_model.Ridge"},
        awk={"command": AWK},
    )
    assert [reused(cli), reused(cli)] == [0, 9]
    record.rename(library / "thing-1.1.dist-info")
    assert reused(cli) == 3
    (library / "elsewhere.py").write_text("x = 1")
    assert reused(cli) == 6


def test_an_upgraded_r_package_redoes_the_tasks(cli, write, monkeypatch):
    small_data(write)
    (description := Path("library/mgcv/DESCRIPTION")).parent.mkdir(parents=True)
    description.write_text("Version: 1.8")
    Path("Rscript").write_text(f"#!/bin/sh\necho '{Path('library').absolute()}'\n")  # A stand-in.
    Path("Rscript").chmod(0o755)
    monkeypatch.setenv("PATH", f"{Path.cwd()}:{os.environ['PATH']}")
    models(a=after("Rscript model.R"))
    assert [reused(cli), reused(cli)] == [0, 3]
    description.write_text("Version: 1.9")
    assert reused(cli) == 0


def test_outputs_and_environments_change_nothing_and_fresh_redoes_all(cli, write):
    small_data(write)
    models(a=after("date > made.txt"))
    assert (reused(cli), calls()) == (0, 3)
    Path("env/lib").mkdir(parents=True)
    for name in ("env/pyvenv.cfg", "env/lib/other.py", "notes.md"):
        Path(name).touch()
    assert "3 of them done before and reused" in cli(*OOF).err
    assert (reused(cli), calls()) == (3, 0)
    assert (reused(cli, "--fresh"), calls()) == (0, 3)
    cli.refuses("validate", "oof.csv", "--fresh", naming="--models")


def test_a_project_laid_out_like_a_work_folder_has_its_sources_watched(cli, write):
    small_data(write)
    for name in ("results", "logs", "slurm/20270101T000000-0123abcd"):
        Path(name).mkdir(parents=True)
    models(a={"command": AWK})
    assert reused(cli) == 0
    Path("slurm/20270101T000000-0123abcd/a-0.sh").touch()
    assert reused(cli) == 3
    Path("slurm/helper.sh").touch()
    assert reused(cli) == 0
