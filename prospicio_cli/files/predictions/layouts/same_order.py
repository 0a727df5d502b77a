"""Puts files that hold the same ids in one order as they are read, so that they share memory."""

from dataclasses import replace

from prospicio_cli.files.joins.ids import find_ids, read_ids
from prospicio_cli.files.predictions.layouts.plans import (
    FilePlan,
    PredictionFile,
    Series,
    wide_file,
)
from prospicio_cli.files.tables.frames import Frame, Request
from prospicio_cli.files.tables.memory import release_memory


class SameOrder:
    def __init__(self, first: PredictionFile) -> None:
        self._first, self._keys = first.frame, read_ids(first.frame, first.plan.roles.of("id"))

    def read(self, plan: FilePlan, request: Request) -> PredictionFile:
        """A file that does not hold just the first's ids stays as it is, for `align` to join."""
        frame = self._in_order(plan, request.read())
        release_memory()  # Of its ids, and of the table that they were looked up in.
        both = frame.raw.keys() & self._first.raw.keys()
        shared = [name for name in both if frame.raw[name].equals(self._first.raw[name])]
        frame.raw |= {name: self._first.raw[name] for name in shared}
        if len(shared) < len(frame.raw) or len(frame) != len(self._first):
            return wide_file(plan, frame)

        def locate(_: Series, __: Frame, line: int) -> int:
            return int(self._in_order(plan, request.read()).rows[line])

        # Only a message about a prediction still needs the file's own row numbers.
        return replace(wide_file(plan, replace(frame, rows=self._first.rows)), locate=locate)

    def _in_order(self, plan: FilePlan, frame: Frame) -> Frame:
        keys, columns = self._keys, plan.roles.of("id")
        own = read_ids(frame, columns)
        if not (keys and own and list(keys.parts) == list(columns) and len(own) == len(keys)):
            return frame
        if (lines := find_ids(keys, own)).min() < 0:
            return frame
        frame.raw = {n: column for n, column in frame.raw.items() if n not in columns.values()}
        if (lines[1:] < lines[:-1]).any():
            frame = replace(frame.take(lines), is_reordered=True)
        frame.raw |= {column: keys.parts[name] for name, column in columns.items()}
        return frame
