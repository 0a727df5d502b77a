"""Keeps down the memory that Arrow and its threads hold."""

import pyarrow as pa

from prospicio_cli.stats.parallel import end_threads


def release_memory() -> None:
    """Returns freed memory to the system, before a step that needs more of another kind."""
    end_threads()  # Arrow's allocator keeps a heap for each thread that lives.
    pa.default_memory_pool().release_unused()
    pa.system_memory_pool().release_unused()  # NumPy's.


def limit_arrow_threads(cpus: int) -> None:
    """For the whole process, so only the command calls it."""
    # Each of Arrow's threads keeps memory of its own, and a batch has little for more to do.
    pa.set_cpu_count(min(cpus, 4))
    pa.set_io_thread_count(min(cpus, 4))
