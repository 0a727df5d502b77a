"""Puts files that hold the same ids in one order as they are read, so that they share memory."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from prospicio_cli.files.frames import Frame
from prospicio_cli.files.keys import Hashes, Keys, read_keys
from prospicio_cli.files.pieces import Piece, Series
from prospicio_cli.stats.arrays import Ints


class SameOrder:
    """A file that does not hold just the first's ids stays as it is, for `align` to join."""

    def __init__(self, first: Piece) -> None:
        self._first, self._keys = first.frame, _keys_of(first)
        self._table: _Table | None = None

    def read(self, read_piece: Callable[[], Piece]) -> Piece:
        piece = read_piece()
        frame = self._reordered(piece)
        both = frame.raw.keys() & self._first.raw.keys()
        shared = [name for name in both if frame.raw[name].equals(self._first.raw[name])]
        frame.raw |= {name: self._first.raw[name] for name in shared}
        if frame is piece.frame or len(shared) < len(frame.raw):
            return replace(piece, frame=frame)

        def locate(_: Series, __: Frame, line: int) -> int:
            return int(self._reordered(read_piece()).rows[line])

        # Only a message about a prediction still needs the file's own row numbers.
        return replace(piece, frame=replace(frame, rows=self._first.rows), locate=locate)

    def _reordered(self, piece: Piece) -> Frame:
        keys, own, frame = self._keys, _keys_of(piece), piece.frame
        if not (keys and own and len(own) == len(keys) and own.parts.keys() == keys.parts.keys()):
            return frame
        if own.equals(keys):
            return frame
        table = self._table = self._table or _Table(keys.hashes())
        lines = np.full(len(keys) + 1, -1)
        lines[table.find(own.hashes())] = np.arange(len(own))
        if lines[:-1].min() < 0:
            return frame
        moved = replace(frame.take(lines[:-1]), is_reordered=True)
        # Equal hashes suggest the order, and comparing the ids themselves proves it.
        proven = _keys_of(replace(piece, frame=moved))
        return moved if proven and proven.equals(keys) else frame


def _keys_of(piece: Piece) -> Keys | None:
    return read_keys(piece.frame, piece.plan.roles.of("id"))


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
