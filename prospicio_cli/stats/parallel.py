"""Threads over fixed pieces of work.

The pieces and the order of their results never depend on the number of threads, so sums
come out the same to the last bit whatever `--jobs` is.
"""

import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sized
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cache
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

# Batches of a stream that are under way in one stage.
AT_ONCE = 3

_WORKER = "prospicio-worker"
# About a megabyte of float64: a block and its temporaries stay in the processor's cache.
_BLOCK_VALUES = 160_000
_threads = 1


def use_threads(count: int) -> None:
    global _threads
    _threads = count


@cache
def _pool(threads: int) -> ThreadPoolExecutor:
    return ThreadPoolExecutor(threads, thread_name_prefix=_WORKER)


def ordered_map(
    function: Callable[[Item], Result], items: Iterable[Item], at_once: int | None = None
) -> Iterator[Result]:
    """Like `map`, on several threads, reading only a few items ahead.

    at_once: the most items under way, so that memory does not grow with the number of threads.
    """
    nested = threading.current_thread().name.startswith(_WORKER)
    if _threads == 1 or nested or (isinstance(items, Sized) and len(items) < 2):
        yield from map(function, items)
        return
    running: deque[Future[Result]] = deque()
    for item in items:
        running.append(_pool(_threads).submit(function, item))
        if len(running) > 2 * _threads or len(running) == at_once:
            yield running.popleft().result()
    while running:
        yield running.popleft().result()


def row_blocks(n_rows: int, values_per_row: int) -> list[slice]:
    """Consecutive slices that cover the rows, each small enough for the cache."""
    size = min(max(_BLOCK_VALUES // max(values_per_row, 1), 256), 16_384)
    return [slice(start, min(start + size, n_rows)) for start in range(0, n_rows, size)]
