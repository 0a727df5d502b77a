"""Keeps a command to the CPUs that it was granted."""

import os

import pyarrow as pa

from prospicio_cli.stats.parallel import use_threads


def granted_cpus() -> int:
    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    slurm = os.environ.get("SLURM_CPUS_PER_TASK", "")
    return max(min(allowed or 1, int(slurm)) if slurm.isdecimal() else allowed or 1, 1)


def use_cpus(jobs: int | None) -> int:
    jobs = jobs or granted_cpus()
    use_threads(jobs)
    # Each of Arrow's threads keeps memory of its own, and a batch has little for more to do.
    pa.set_cpu_count(min(jobs, 4))
    pa.set_io_thread_count(min(jobs, 4))
    return jobs
