"""Threads over fixed pieces of work.

The pieces and the order of their results never depend on the number of threads, so sums
come out the same to the last bit whatever `--jobs` is.
"""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sized
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import chain
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

_WORKER = "prospicio-worker"
# About a megabyte of float64: a block and its temporaries stay in the processor's cache.
_BLOCK_VALUES = 160_000
_STREAM_THREADS = 4
_threads = 1
_pools: dict[int, ThreadPoolExecutor] = {}


def use_threads(count: int) -> None:
    global _threads
    _threads = count


def end_threads() -> None:
    """New ones start when there is work for them."""
    while _pools and not _is_worker():
        _pools.popitem()[1].shutdown()


def _pool(threads: int) -> ThreadPoolExecutor:
    if threads not in _pools:
        _pools[threads] = ThreadPoolExecutor(threads, thread_name_prefix=_WORKER)
    return _pools[threads]


def _is_worker() -> bool:
    return threading.current_thread().name.startswith(_WORKER)


def ordered_map(function: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """Like `map`, on several threads, reading only a few items ahead."""
    # Waking a thread costs as much as a small block, so a long list is handed out in handfuls.
    if not isinstance(items, list) or (size := min(len(items) // (4 * _threads), 8)) < 2:
        return _map(function, items, _threads, 2 * _threads)
    handfuls = [items[some] for some in slices(len(items), size)]
    results = _map(lambda handful: list(map(function, handful)), handfuls, _threads, 2 * _threads)
    return chain.from_iterable(results)


def stream_map(function: Callable[[Item], Result], batches: Iterable[Item]) -> Iterator[Result]:
    """`ordered_map` for large batches, whose memory must not grow with the number of threads."""
    threads = min(_threads, _STREAM_THREADS)
    return _map(function, batches, threads, threads)


def _map(
    function: Callable[[Item], Result], items: Iterable[Item], threads: int, ahead: int
) -> Iterator[Result]:
    if threads == 1 or _is_worker() or (isinstance(items, Sized) and len(items) < 2):
        yield from map(function, items)
        return
    running: deque[Future[Result]] = deque()
    for item in items:
        running.append(_pool(threads).submit(function, item))
        if len(running) > ahead:
            yield running.popleft().result()
    while running:
        yield running.popleft().result()


def slices(count: int, size: int) -> list[slice]:
    """Consecutive slices of at most `size` that cover `count` items."""
    return [slice(start, min(start + size, count)) for start in range(0, count, size)]


def row_blocks(n_rows: int, values_per_row: int) -> list[slice]:
    """Slices of the rows that are each small enough for the cache."""
    return slices(n_rows, min(max(_BLOCK_VALUES // max(values_per_row, 1), 256), 16_384))


def granted_cpus() -> int:
    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    slurm = os.environ.get("SLURM_CPUS_PER_TASK", "")
    return max(min(allowed or 1, int(slurm)) if slurm.isdecimal() else allowed or 1, 1)
