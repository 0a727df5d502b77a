"""Settings of the whole process. They must be made before NumPy and Arrow are loaded."""

import gc
import os
import sys
from pathlib import Path

# Our own threads work on fixed blocks. BLAS threads would compete, and could change the last bit.
_BLAS_THREADS = ("OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS")
# Arrow's allocator then keeps freed memory only until the next batch. That gains no time, but
# takes an eighth off the peak memory.
_ARROW_ALLOCATOR = {"MIMALLOC_ALLOW_THP": "0", "MIMALLOC_PURGE_DELAY": "100"}


def _open_closed_streams() -> None:
    """Else the next file to be opened would take the number of a stream, and get its text."""
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is None:
            setattr(sys, name, Path(os.devnull).open(mode))  # noqa: SIM115


def tune_process() -> None:
    _open_closed_streams()
    os.environ.update(dict.fromkeys(_BLAS_THREADS, "1"))
    os.environ.update(_ARROW_ALLOCATOR | os.environ)
    # Imports make many objects and no garbage, so collections during them are wasted.
    gc.set_threshold(100_000)
