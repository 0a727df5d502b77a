"""Keeps a command to the CPUs that it was granted."""

import pyarrow as pa

from prospicio_cli.stats.parallel import granted_cpus, use_threads


def use_cpus(jobs: int | None) -> int:
    jobs = jobs or granted_cpus()
    use_threads(jobs)
    # Each of Arrow's threads keeps memory of its own, and a batch has little for more to do.
    pa.set_cpu_count(min(jobs, 4))
    pa.set_io_thread_count(min(jobs, 4))
    return jobs
