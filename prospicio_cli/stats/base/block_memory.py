"""Remembers each block's sum under its latest mask, since time folds differ in few blocks."""

from collections.abc import Callable, Hashable
from typing import Any, TypeVar, cast

import numpy as np

from prospicio_cli.stats.arrays import Counts

Sum = TypeVar("Sum")


class BlockMemory:
    def __init__(self) -> None:
        self._latest: dict[Hashable, tuple[Counts, Any]] = {}

    def recall(self, block: Hashable, mask: Counts, work_out: Callable[[], Sum]) -> Sum:
        """The same to the last bit as `work_out` gives, so no fit leaves a trace in another."""
        known = self._latest.get(block)
        if known is None or not np.array_equal(known[0], mask):
            known = self._latest[block] = mask, work_out()
        return cast(Sum, known[1])
