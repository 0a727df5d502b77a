"""Threads over fixed pieces of work.

The pieces and the order of their results never depend on the number of threads, so sums
come out the same to the last bit however many there are.
"""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sized
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar, copy_context
from dataclasses import dataclass, field
from itertools import chain
from typing import TypeVar

from prospicio_cli.stats.cpus import granted_cpus

Item = TypeVar("Item")
Result = TypeVar("Result")

# About a megabyte of float64: a block and its temporaries stay in the processor's cache.
_BLOCK_VALUES = 160_000
_STREAM_THREADS = 4


@dataclass(frozen=True)
class _Threads:
    count: int
    pools: dict[int, ThreadPoolExecutor] = field(default_factory=dict)  # By their size.


_ALONE = _Threads(1)
# Each caller has its own, so calls from several threads or forked processes share nothing.
_threads = ContextVar("threads", default=_ALONE)


@contextmanager
def using_cpus(jobs: int | None) -> Iterator[int]:
    """Lets the block use this many threads, or as many as were granted. They end with it."""
    token = _threads.set(_Threads(jobs or granted_cpus()))
    try:
        yield cpus_in_use()
    finally:
        end_threads()
        _threads.reset(token)


def cpus_in_use() -> int:
    return _threads.get().count


def end_threads() -> None:
    """New ones start when there is work for them."""
    pools = _threads.get().pools
    while pools:
        pools.popitem()[1].shutdown()


def _submit(threads: int, function: Callable[[Item], Result], item: Item) -> Future[Result]:
    pools, context = _threads.get().pools, copy_context()
    if threads not in pools:
        pools[threads] = ThreadPoolExecutor(threads, thread_name_prefix="prospicio")
    context.run(_threads.set, _ALONE)  # Work within work stays on its thread.
    return pools[threads].submit(context.run, function, item)


def ordered_map(function: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """Like `map`, on several threads, reading only a few items ahead."""
    threads = cpus_in_use()
    # Waking a thread costs as much as a small block, so a long list is handed out in handfuls.
    if not isinstance(items, list) or (size := min(len(items) // (4 * threads), 8)) < 2:
        return _map(function, items, threads, 2 * threads)
    handfuls = [items[some] for some in slices(len(items), size)]
    results = _map(lambda handful: list(map(function, handful)), handfuls, threads, 2 * threads)
    return chain.from_iterable(results)


def stream_map(function: Callable[[Item], Result], batches: Iterable[Item]) -> Iterator[Result]:
    """`ordered_map` for large batches, whose memory must not grow with the number of threads."""
    threads = min(cpus_in_use(), _STREAM_THREADS)
    return _map(function, batches, threads, threads)


def _map(
    function: Callable[[Item], Result], items: Iterable[Item], threads: int, ahead: int
) -> Iterator[Result]:
    if threads == 1 or (isinstance(items, Sized) and len(items) < 2):
        yield from map(function, items)
        return
    running: deque[Future[Result]] = deque()
    for item in items:
        running.append(_submit(threads, function, item))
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
