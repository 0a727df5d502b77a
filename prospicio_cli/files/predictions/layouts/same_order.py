"""Puts files that hold the same ids in one order as they are read, so that they share memory."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from prospicio_cli.files.joins.ids import Hashes, Keys, read_keys
from prospicio_cli.files.predictions.layouts.plans import Piece, Plan, Series, wide_piece
from prospicio_cli.files.tables.frames import Frame, Request, join_frames
from prospicio_cli.stats.arrays import Ints


class SameOrder:
    def __init__(self, first: Piece) -> None:
        self._first, self._keys = first.frame, read_keys(first.frame, first.plan.roles.of("id"))

    def read(self, plan: Plan, request: Request) -> Piece:
        """A file that does not hold just the first's ids stays as it is, for `align` to join."""
        frame = self._in_order(plan, request) or request.read()
        both = frame.raw.keys() & self._first.raw.keys()
        shared = [name for name in both if frame.raw[name].equals(self._first.raw[name])]
        frame.raw |= {name: self._first.raw[name] for name in shared}
        if len(shared) < len(frame.raw) or len(frame) != len(self._first):
            return wide_piece(plan, frame)

        def locate(_: Series, __: Frame, line: int) -> int:
            return int((self._in_order(plan, request) or request.read()).rows[line])

        # Only a message about a prediction still needs the file's own row numbers.
        return replace(wide_piece(plan, replace(frame, rows=self._first.rows)), locate=locate)

    def _in_order(self, plan: Plan, request: Request) -> Frame | None:
        """Each batch's ids are dropped once they are found among the first's."""
        keys, columns = self._keys, plan.roles.of("id")
        if keys is None or keys.parts.keys() != columns.keys():
            return None
        frames, lines, start = [], np.full(len(keys), -1), 0
        for frame in request.frames():
            own = read_keys(frame, columns)
            if own is None or (places := self._places(keys, own, start)) is None:
                return None
            lines[places] = np.arange(start, start := start + len(frame))
            frame.raw = {n: column for n, column in frame.raw.items() if n not in columns.values()}
            frames.append(frame)
        if start != len(keys) or lines.min() < 0:
            return None
        frame = join_frames(frames)
        if (lines[1:] < lines[:-1]).any():
            frame = replace(frame.take(lines), is_reordered=True)
        frame.raw |= {column: keys.parts[name] for name, column in columns.items()}
        return frame

    def _places(self, keys: Keys, own: Keys, start: int) -> Ints | slice | None:
        next_lines = slice(start, start + len(own))
        if Keys({name: part[next_lines] for name, part in keys.parts.items()}).equals(own):
            return next_lines
        # Equal hashes suggest the places, and comparing the ids themselves proves them.
        places = self._table.find(own.hashes())
        return places if places.min() >= 0 and keys.take(places).equals(own) else None

    @cached_property
    def _table(self) -> "_Table":
        assert self._keys is not None
        return _Table(self._keys.hashes())


class _Table:
    """Open addressing, a whole array of hashes at a time."""

    def __init__(self, hashes: Hashes) -> None:
        self._hashes, self._bits = hashes, hashes.size.bit_length() + 1
        self._lines = np.full(1 << self._bits, -1, dtype=np.min_scalar_type(-hashes.size))
        waiting, slots = np.arange(hashes.size), self._home(hashes)
        while waiting.size:
            free = self._lines[slots] < 0
            self._lines[slots[free]] = waiting[free]
            beaten = hashes[self._lines[slots]] != hashes[waiting]
            waiting, slots = waiting[beaten], (slots[beaten] + 1) % self._lines.size

    def find(self, hashes: Hashes) -> Ints:
        """The line that has each hash, or -1."""
        slots = self._home(hashes)
        found: Ints = self._lines[slots]
        waiting = np.flatnonzero((self._hashes[found] != hashes) & (found >= 0))
        while waiting.size:
            slots[waiting] = at = (slots[waiting] + 1) % self._lines.size
            found[waiting] = lines = self._lines[at]
            waiting = waiting[(self._hashes[lines] != hashes[waiting]) & (lines >= 0)]
        return found

    def _home(self, hashes: Hashes) -> Ints:
        return (hashes >> np.uint64(64 - self._bits)).view(np.int64)
