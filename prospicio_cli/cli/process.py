"""Settings of the whole process. They must be made before NumPy and Arrow are loaded."""

import ctypes
import gc
import os
import sys

# Our own threads work on fixed blocks. BLAS threads would compete, and could change the last bit.
_BLAS_THREADS = ("OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS")
# Arrow's allocator keeps freed memory long enough for the next batch to use it, and no longer.
_ARROW_ALLOCATOR = {"MIMALLOC_ALLOW_THP": "0", "MIMALLOC_PURGE_DELAY": "100"}
# glibc otherwise returns each block's temporaries to the system, and getting them back page by
# page costs more than the arithmetic. Each arena keeps its own. The keys are from malloc.h.
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_ARENA_MAX = -1, -3, -8
_MALLOC = {_M_TRIM_THRESHOLD: 32 << 20, _M_MMAP_THRESHOLD: 4 << 20, _M_ARENA_MAX: 3}


def tune_process() -> None:
    os.environ.update(dict.fromkeys(_BLAS_THREADS, "1"))
    os.environ.update(_ARROW_ALLOCATOR | os.environ)
    if sys.platform == "linux" and (mallopt := getattr(ctypes.CDLL(None), "mallopt", None)):
        for setting in _MALLOC.items():
            mallopt(*setting)
    # Imports make many objects and no garbage, so collections during them are wasted.
    gc.set_threshold(100_000)
