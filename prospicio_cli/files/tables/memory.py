"""Returns freed memory to the system, before a step that needs more of another kind."""

import pyarrow as pa

from prospicio_cli.stats.parallel import end_threads


def release_memory() -> None:
    end_threads()  # Arrow's allocator keeps a heap for each thread that lives.
    pa.default_memory_pool().release_unused()
    pa.system_memory_pool().release_unused()  # NumPy's.
