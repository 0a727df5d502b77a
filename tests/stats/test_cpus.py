import os

import pytest

from prospicio_cli.stats.cpus import granted_cpus

V1 = {"cpu,cpuacct/cpu.cfs_period_us": "100000\n"}


@pytest.mark.parametrize(
    ("groups", "files", "variables", "expected"),
    [
        ("0::/", {"cpu.max": "max 100000\n"}, {}, 64),
        ("0::/", {"cpu.max": "250000 100000\n"}, {}, 3),
        ("0::/a/b", {"a/b/cpu.max": "max 100000", "a/cpu.max": "50000 100000"}, {}, 1),
        ("3:cpu,cpuacct:/docker/1", V1 | {"cpu,cpuacct/cpu.cfs_quota_us": "400000\n"}, {}, 4),
        ("3:cpu,cpuacct:/", V1 | {"cpu,cpuacct/cpu.cfs_quota_us": "-1\n"}, {}, 64),
        ("", {}, {"SLURM_CPUS_ON_NODE": "6"}, 6),
        ("", {}, {"SLURM_CPUS_ON_NODE": "6", "SLURM_CPUS_PER_TASK": "2"}, 2),
    ],
)
def test_the_tightest_limit_counts(tmp_path, monkeypatch, groups, files, variables, expected):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(64), raising=False)
    for name in ("SLURM_CPUS_ON_NODE", "SLURM_CPUS_PER_TASK"):
        monkeypatch.setenv(name, variables.get(name, ""))
    files = {f"sys/fs/cgroup/{name}": text for name, text in files.items()}
    for name, text in (files | {"proc/self/cgroup": groups}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    assert granted_cpus(tmp_path) == expected
