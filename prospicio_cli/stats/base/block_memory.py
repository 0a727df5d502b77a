"""Remembers a block's sum under its latest mask, since time folds differ in few rows."""

from collections.abc import Callable

import numpy as np

from prospicio_cli.stats.arrays import Counts, Floats

_FEWEST_ROWS = 256


class BlockMemory:
    """The sum depends on the mask alone, to the last bit, so no fit leaves a trace in another."""

    def __init__(self) -> None:
        self._latest: tuple[Counts, Floats] | None = None
        self._halves: tuple[BlockMemory, BlockMemory] | None = None

    def total(
        self, rows: slice, mask: Counts, sum_over: Callable[[slice, Counts], Floats]
    ) -> Floats:
        """mask: (..., n_rows), of these rows. sum_over: takes some of them, with their mask."""
        if self._latest is not None and np.array_equal(self._latest[0], mask):
            return self._latest[1]
        if mask.shape[-1] <= _FEWEST_ROWS or mask[..., -1].any() or not mask.any():
            found, self._halves = sum_over(rows, mask), None
        else:  # The mask ends in here, so the next will differ in only one half.
            self._halves = first, second = self._halves or (BlockMemory(), BlockMemory())
            half = mask.shape[-1] // 2
            found = first.total(slice(rows.start, rows.start + half), mask[..., :half], sum_over)
            if (rest := mask[..., half:]).any():
                found = found + second.total(slice(rows.start + half, rows.stop), rest, sum_over)
        self._latest = mask, found
        return found
