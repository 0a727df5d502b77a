"""How many CPUs this process may keep busy."""

import math
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path


def granted_cpus(root: Path = Path("/")) -> int:
    """The least of what affinity, Slurm and cgroups allow. root: holds /proc and /sys."""
    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    # Slurm sets the first only for a job that asked with --cpus-per-task.
    slurm = os.environ.get("SLURM_CPUS_PER_TASK") or os.environ.get("SLURM_CPUS_ON_NODE", "")
    limits = [allowed or 1, *([int(slurm)] if slurm.isdecimal() else []), *_quotas(root)]
    return max(min(limits), 1)


def _quotas(root: Path) -> Iterator[int]:
    """In CPUs, of this process's control group and of each above it."""
    with suppress(OSError, ValueError):
        for line in (root / "proc/self/cgroup").read_text().splitlines():
            _, controllers, name = line.split(":", 2)
            if controllers and "cpu" not in controllers.split(","):
                continue
            # Version 2 names no controller, and has both numbers in one file.
            files = ("cpu.cfs_quota_us", "cpu.cfs_period_us") if controllers else ("cpu.max",)
            own = Path(name.lstrip("/"))
            for group in (own, *own.parents):
                folder = root / "sys/fs/cgroup" / controllers / group
                with suppress(OSError, ValueError):  # No limit is written as "max", or as -1.
                    text = " ".join((folder / file).read_text() for file in files)
                    quota, period = map(int, text.split())
                    if quota > 0:
                        yield math.ceil(quota / period)
