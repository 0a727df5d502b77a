"""Caches, signals and full disks, with real processes and real CmdStan."""

import json
import os
import resource
import shutil
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import pytest
from stan_problems import SIMULATED, simulate

import prospicio_cli

pytestmark = [pytest.mark.stan, pytest.mark.skipif(sys.platform != "linux", reason="Reads /proc.")]

PROSPICIO = [sys.executable, "-m", "prospicio_cli"]
HSTACK = [*PROSPICIO, "hstack", "l.csv", *SIMULATED, "-o", "fit.json"]
BAYES = [*PROSPICIO, "stack", "l.csv", "--lpd", "--use", "[abc]", "--method", "bayes", "--json"]


@pytest.fixture(scope="module")
def ready():
    """What `setup` found, or made, in the usual cache."""
    done = subprocess.run([*PROSPICIO, "setup", "--json"], capture_output=True, check=True)
    return json.loads(done.stdout)


@pytest.fixture
def scratch(tmp_path, monkeypatch, write, ready):
    monkeypatch.chdir(tmp_path)
    write("l.csv", simulate(300)[0])
    (tmp_path / "tmp").mkdir()
    monkeypatch.setenv("TMPDIR", str(tmp_path / "tmp"))
    return tmp_path / "tmp"


@pytest.fixture
def empty_cache(scratch, monkeypatch):
    """No CmdStan is to be found anywhere."""
    for name in ("CMDSTAN", "CONDA_PREFIX", "PROSPICIO_OFFLINE"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("HOME", str(scratch.parent / "home"))
    monkeypatch.setenv("PROSPICIO_CACHE", str(scratch.parent / "cache"))
    yield scratch.parent / "cache"
    shutil.rmtree(scratch.parent / "cache", ignore_errors=True)


def run(command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert "Traceback" not in done.stderr
    return done


def isolated(command, *, read_only=(), script="true"):
    """The command with no network and with folders mounted read-only, which binds even root."""
    unshare = ["unshare", "--map-root-user", "--mount", "--net"]
    if not shutil.which("unshare") or run([*unshare, "true"]).returncode:
        pytest.skip("Needs user namespaces.")
    mounts = "".join(f"mount --bind -o ro '{folder}' '{folder}' && " for folder in read_only)
    return [*unshare, "sh", "-c", f'{mounts}{script} && exec "$@"', "sh", *command]


def processes_using(folder):
    found = []
    for path in Path("/proc").glob("[0-9]*/cmdline"):
        with suppress(OSError):
            if str(folder) in (line := path.read_text(errors="replace")):
                found.append(line)
    return found


def chains(scratch):
    return [line for line in processes_using(scratch) if "method=sample" in line]


def eventually(condition, seconds):
    deadline = time.monotonic() + seconds
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.05)
    return condition()


def test_setup_says_what_it_found(ready):
    done = run([*PROSPICIO, "setup", "--offline"])
    assert ready["cmdstan"] in done.stdout
    assert "Compiling" not in done.stderr
    assert all(os.access(ready["programs"][name], os.X_OK) for name in ("hstack", "bayes"))


def test_a_job_array_starts_from_nothing(empty_cache, scratch):
    """One job installs and compiles, the others wait, and all agree."""
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    jobs = [subprocess.Popen(BAYES, **pipes) for _ in range(3)]
    outs, errs = zip(*(job.communicate() for job in jobs), strict=True)
    assert [job.returncode for job in jobs] == [0] * 3, errs
    assert len(set(outs)) == 1
    (announcement,) = [line for line in "".join(errs).splitlines() if "Downloading" in line]
    assert str(empty_cache) in announcement
    assert "".join(errs).count("Compiling") == 1
    assert not [*empty_cache.glob(".draft*"), *empty_cache.glob("*/.draft*"), *scratch.iterdir()]
    assert not Path(os.environ["HOME"]).exists()


@pytest.mark.parametrize("how", ["--offline", "PROSPICIO_OFFLINE"])
def test_offline_forbids_the_download(empty_cache, monkeypatch, how):
    if how == "PROSPICIO_OFFLINE":
        monkeypatch.setenv(how, "1")
    done = run(HSTACK + [how] * (how == "--offline"))
    assert done.returncode == 1
    assert how in done.stderr
    assert "prospicio setup" in done.stderr
    assert not empty_cache.exists()


def test_no_network_is_one_message(empty_cache):
    done = run(isolated(HSTACK))
    assert done.returncode == 1
    assert "Check the network" in done.stderr
    assert [path for path in empty_cache.iterdir() if path.is_dir()] == []


def test_laplace_and_using_a_fit_need_no_stan(empty_cache):
    assert run([*HSTACK, "--offline", "--algorithm", "laplace"]).returncode == 0
    assert len(run([*PROSPICIO, "predict", "fit.json", "l.csv"]).stdout.splitlines()) == 301
    assert not empty_cache.exists()


def test_everything_read_only_and_no_network(scratch, ready):
    folders = [Path(prospicio_cli.__file__).parent, ready["cmdstan"], ready["cache"]]
    done = run(isolated(HSTACK, read_only=folders))
    assert done.returncode == 0, done.stderr
    assert Path("fit.json").exists()


def test_an_empty_read_only_cache_names_the_setting(empty_cache, ready, monkeypatch):
    monkeypatch.setenv("CMDSTAN", ready["cmdstan"])
    empty_cache.mkdir()
    done = run(isolated(HSTACK, read_only=[empty_cache]))
    assert done.returncode == 1
    assert "PROSPICIO_CACHE" in done.stderr


def test_a_broken_build_leaves_nothing_and_a_read_only_cmdstan_builds(empty_cache, ready):
    chosen = os.environ | {"CMDSTAN": ready["cmdstan"]}
    done = run(BAYES, env=chosen | {"CXX": "false"})
    assert done.returncode == 1
    assert len(done.stderr[done.stderr.index("Error: ") :].splitlines()) <= 3
    assert str(log := empty_cache / "bayes-build.log") in done.stderr
    assert "make" in log.read_text()
    assert [path for path in (empty_cache / "programs").iterdir() if path.is_dir()] == []
    folders = [Path(prospicio_cli.__file__).parent, ready["cmdstan"]]
    done = run(isolated(BAYES, read_only=folders), env=chosen)
    assert done.returncode == 0, done.stderr
    assert "Compiling" in done.stderr


def test_a_wrong_tbb_on_the_library_path_is_passed_over(scratch, ready):
    if ready["found_in"] != "the cache":
        pytest.skip("Another CmdStan chooses its own libraries.")
    Path("libtbb.so.12").write_text("Not a library.")
    assert run(HSTACK, env=os.environ | {"LD_LIBRARY_PATH": str(Path.cwd())}).returncode == 0


def test_a_cmdstan_that_is_too_old_is_passed_over(scratch):
    Path("old/bin").mkdir(parents=True)
    Path("old/bin/stanc").touch()
    Path("old/makefile").write_text("CMDSTAN_VERSION := 2.30.1\n")
    done = run([*PROSPICIO, "setup", "--json"], env=os.environ | {"CMDSTAN": "old"})
    summary = json.loads(done.stdout)
    assert summary["version"] != "2.30.1"
    assert "$CMDSTAN" in summary["warnings"][0]


@pytest.mark.parametrize("sent", [signal.SIGTERM, signal.SIGINT, signal.SIGKILL])
def test_no_chain_outlives_a_signal(scratch, write, sent):
    write("l.csv", simulate(3000)[0])
    job = subprocess.Popen(
        [*HSTACK, "--draws", "500000"],
        env=os.environ | {"SLURM_CPUS_PER_TASK": "1"},
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.default_int_handler),
    )
    try:
        assert eventually(lambda: chains(scratch), 60)
        assert not eventually(lambda: len(set(chains(scratch))) > 1, 0.5)  # One CPU was granted.
    finally:
        job.send_signal(sent)
    assert "Traceback" not in job.communicate()[1]
    assert job.returncode in (128 + sent, -sent)
    assert eventually(lambda: not processes_using(scratch), 5)
    assert list(scratch.iterdir()) == []
    assert not Path("fit.json").exists()


def test_draw_files_do_not_grow_with_the_rows(scratch, write):
    """One number for each row and draw would be 10 MB a chain."""
    write("l.csv", simulate(2000)[0])

    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 20, 1 << 20))

    done = run([*HSTACK, "--draws", "500"], preexec_fn=limit)
    assert done.returncode == 0, done.stderr
    assert list(scratch.iterdir()) == []


@pytest.mark.parametrize("size", ["8k", "400k"], ids=["for the data", "for the draws"])
def test_a_full_disk_is_reported_as_one(scratch, size):
    done = run(isolated(HSTACK, script=f"mount -t tmpfs -o size={size} tmpfs '{scratch}'"))
    assert done.returncode == 1
    assert f"Writing Stan's files under {scratch} failed" in done.stderr
    assert not Path("fit.json").exists()
