"""Stands one number in for an id of several columns, which is far cheaper to sort and to match."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

import numpy as np
import pyarrow.compute as pc

from prospicio_cli.files.joins.ids import Ids, encode_ids, find_ids, read_ids
from prospicio_cli.files.tables import arrow
from prospicio_cli.files.tables.frames import Frame
from prospicio_cli.stats.arrays import Ints
from prospicio_cli.stats.parallel import stream_map

NUMBER_OF_ID = " id number"


class IdNumbers:
    """Holds every distinct id."""

    def __init__(self, columns: Sequence[str]) -> None:
        self._columns = columns
        self._known: Ids | None = None

    def numbered(self, frames: Iterable[Frame]) -> Iterator[Frame]:
        for frame, of_line, ids in stream_map(self._distinct, frames):
            n_known = len(self._known) if self._known else 0
            numbers = find_ids(ids, self._known).copy() if self._known else np.full(len(ids), -1)
            if (new := np.flatnonzero(numbers < 0)).size:
                numbers[new] = n_known + np.arange(new.size)
                self._add(ids.take(new))
            raw = {name: own for name, own in frame.raw.items() if name not in self._columns}
            yield replace(
                frame, raw=raw | {NUMBER_OF_ID: arrow.from_numpy(numbers.astype(np.int64)[of_line])}
            )

    def spelt_out(self, frame: Frame) -> Frame:
        assert self._known is not None
        ids = self._known.take(arrow.to_numpy(frame.raw[NUMBER_OF_ID], np.int64))
        return replace(
            frame, raw=ids.parts | {n: c for n, c in frame.raw.items() if n != NUMBER_OF_ID}
        )

    def _distinct(self, frame: Frame) -> tuple[Frame, Ints, Ids]:
        """The lines of one id mostly follow one another, so only the first of each run is coded."""
        is_first = np.arange(len(frame)) == 0
        for name in self._columns:
            differs = pc.not_equal(frame.raw[name][1:], frame.raw[name][:-1])
            is_first[1:] |= arrow.to_numpy(differs, np.bool_, True)
        ids = read_ids(frame.keep(is_first), {name: name for name in self._columns})
        assert ids is not None
        of_run, first = encode_ids(ids)
        return frame, of_run[is_first.cumsum() - 1], ids.take(first)

    def _add(self, ids: Ids) -> None:
        parts = [self._known, ids] if self._known else [ids]
        self._known = Ids(
            {n: arrow.concatenate([one.parts[n] for one in parts]) for n in ids.parts}
        )
