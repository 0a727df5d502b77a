"""Regroups more lines than memory should hold, by way of a temporary file."""

import mmap
import tempfile
import weakref
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from itertools import chain, islice
from typing import Any, TypeVar

import numpy as np
import pyarrow as pa

from prospicio_cli.errors import ProspicioError
from prospicio_cli.files.tables import arrow
from prospicio_cli.files.tables.frames import Frame
from prospicio_cli.stats.arrays import Ints
from prospicio_cli.stats.parallel import stream_map

Result = TypeVar("Result")

RUN_BYTES = 16_000_000  # Of the lines that are sorted, or given back, at once.
_SAMPLES_PER_RUN = 256


class Spill:
    """Takes frames, and gives their lines back in groups that each hold a range of keys.

    The ranges rise from group to group. Within one, only lines of equal key keep their order.
    A single run is never written, and comes back as it came.
    """

    def __init__(self, frames: Iterable[Frame], key: Callable[[Frame], Ints]) -> None:
        self.n_lines = 0
        self._places: list[slice] = []  # Of the runs in the file.
        self._cuts: list[Ints] = []  # For each run, where each group's lines begin and end.
        runs = self._runs(frames)
        self._held = list(islice(runs, 2))
        if len(self._held) > 1:
            first_runs = (self._held.pop(0) for _ in range(2))
            self._write(stream_map(self._sorter(key), chain(first_runs, runs)))

    def map(self, function: Callable[[Frame], Result]) -> Iterator[Result]:
        """The function of each group that has lines, in order."""
        if not self._cuts:
            return (function(self._as_frame(run)) for run in self._held)
        sizes = sum(np.diff(cut) for cut in self._cuts)
        groups = np.flatnonzero(sizes).tolist()
        return stream_map(lambda group: function(self._group(group)), groups)

    def _runs(self, frames: Iterable[Frame]) -> Iterator[Any]:
        waiting, size = [], 0
        for frame in filter(len, frames):
            if not self.n_lines:
                self._like = replace(frame, raw=dict.fromkeys(frame.raw), numbers=np.empty((0, 0)))
            self._like.n_unfiltered = frame.n_unfiltered
            self._like.faults = frame.faults | self._like.faults
            self._like.clashes = frame.clashes | self._like.clashes
            self.n_lines += len(frame)
            waiting.append(_as_batch(frame))
            if (size := size + waiting[-1].nbytes) >= RUN_BYTES:
                run, waiting, size = pa.concat_batches(waiting), [], 0
                yield run
        if waiting:
            yield pa.concat_batches(waiting)

    def _sorter(self, key: Callable[[Frame], Ints]) -> Callable[[Any], tuple[Any, Ints]]:
        def in_order(run: Any) -> tuple[Any, Ints]:
            keys = key(self._as_frame(run))
            order = np.argsort(keys, kind="stable")
            keys = keys[order]
            return arrow.take(run, order).append_column("key", arrow.from_numpy(keys)), keys

        return in_order

    def _write(self, runs: Iterator[tuple[Any, Ints]]) -> None:
        samples = []
        try:
            self._file = tempfile.TemporaryFile(prefix="prospicio-")  # noqa: SIM115
            weakref.finalize(self, self._file.close)
            for run, keys in runs:
                self._schema, start = run.schema, self._file.tell()
                self._file.write(run.serialize())
                self._places.append(slice(start, self._file.tell()))
                samples.append(keys[:: keys.size // _SAMPLES_PER_RUN + 1].copy())
            self._file.flush()
        except OSError as error:
            raise ProspicioError(
                f"Regrouping a long file in {tempfile.gettempdir()} failed: {error.strerror}.",
                fix="Free some space there, or point TMPDIR to a larger disk.",
            ) from error
        bounds = np.sort(np.concatenate(samples))[_SAMPLES_PER_RUN::_SAMPLES_PER_RUN]
        for place in self._places:
            keys = arrow.to_numpy(self._mapped(place)["key"], bounds.dtype.type)
            self._cuts.append(np.concatenate([[0], np.searchsorted(keys, bounds), [keys.size]]))

    def _group(self, group: int) -> Frame:
        # Copying each part frees its map at once. The system maps far more than is read.
        parts = [
            pa.concat_batches([self._mapped(place)[cuts[group] : cuts[group + 1]]])
            for place, cuts in zip(self._places, self._cuts, strict=True)
            if cuts[group] < cuts[group + 1]
        ]
        return self._as_frame(pa.concat_batches(parts).drop_columns("key"))

    def _mapped(self, place: slice) -> Any:
        file = mmap.mmap(self._file.fileno(), 0, access=mmap.ACCESS_READ)
        return pa.ipc.read_record_batch(pa.py_buffer(file)[place], self._schema)

    def _as_frame(self, batch: Any) -> Frame:
        rows, numbers, *raw = batch.columns
        width = numbers.type.byte_width // 8
        values = np.frombuffer(
            numbers.buffers()[1], np.float64, len(batch) * width, numbers.offset * width * 8
        )
        return replace(
            self._like,
            rows=arrow.narrowed(arrow.to_numpy(rows, np.int64)),
            raw=dict(zip(self._like.raw, raw, strict=True)),
            numbers=values.reshape(len(batch), -1).T,
        )


def _as_batch(frame: Frame) -> Any:
    """A line's numbers lie side by side, so that they move as one."""
    kind, numbers = pa.binary(8 * len(frame.numbers)), pa.py_buffer(frame.numbers.T.ravel())
    columns = [
        arrow.from_numpy(frame.rows.astype(np.int64)),
        pa.Array.from_buffers(kind, len(frame), [None, numbers]),
        *frame.raw.values(),
    ]
    return pa.RecordBatch.from_arrays(columns, [str(i) for i in range(len(columns))])
