"""The threads of one call. They are as the command's, and nothing of them outlasts the call."""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cached_property

from threadpoolctl import ThreadpoolController

from prospicio_cli.api.keywords import Keywords
from prospicio_cli.settings.run import Run
from prospicio_cli.stats.parallel import using_cpus


class _SingleBlasThread:
    """BLAS's own threads would compete with ours, and could change a sum's last bit.

    The limit holds for the whole process, so the last of any overlapping calls lifts it.
    """

    def __init__(self) -> None:
        self._lock, self._callers, self._limit = threading.Lock(), 0, ExitStack()

    @cached_property
    def _libraries(self) -> ThreadpoolController:
        return ThreadpoolController()

    def __enter__(self) -> None:
        with self._lock:
            if not self._callers:
                self._limit.enter_context(self._libraries.limit(limits=1, user_api="blas"))
            self._callers += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._callers -= 1
            if not self._callers:
                self._limit.close()


_single_blas_thread = _SingleBlasThread()


@contextmanager
def running(keywords: Keywords) -> Iterator[Run]:
    run = Run(**keywords.fields_of(Run, "jobs", "seed"))
    with _single_blas_thread, using_cpus(run.jobs):
        yield run
