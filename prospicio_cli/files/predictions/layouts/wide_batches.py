"""Reads wide files in batches, side by side, and still finds an id that comes twice."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from prospicio_cli.files.joins.ids import Ids, read_ids
from prospicio_cli.files.joins.repeat_watch import RepeatWatch
from prospicio_cli.files.predictions.layouts.alignment import align
from prospicio_cli.files.predictions.layouts.plans import FilePlan, PredictionFile, wide_file
from prospicio_cli.files.tables import arrow
from prospicio_cli.files.tables.frames import Frame, Request, join_frames
from prospicio_cli.files.tables.source import batch_rows
from prospicio_cli.journal import Journal
from prospicio_cli.stats.parallel import ordered_map


class NotInStepError(Exception):
    """The files do not hold the same ids in one order, so they must be read whole and joined."""


def wide_batches(
    plans: Sequence[FilePlan], request: Callable[[FilePlan], Request], journal: Journal
) -> Iterator[list[PredictionFile]]:
    first, columns = plans[0], plans[0].roles.of("id")
    watch = RepeatWatch() if columns else None
    for frames in _side_by_side([request(plan) for plan in plans]):
        keys = read_ids(frames[0], columns)
        if not all(
            _has_ids(frame, plan, keys) for frame, plan in zip(frames[1:], plans[1:], strict=True)
        ):
            raise NotInStepError
        if watch and keys:
            watch.add(keys)
        yield list(map(wide_file, plans, frames))
    if watch and (suspects := watch.suspects()).size:
        # The ids that share a hash are read again as a whole table, which refuses true repeats.
        kept = []
        for frame in request(first).frames():
            keys = read_ids(frame, columns)
            kept.append(frame.keep(np.isin(keys.hashes(), suspects)) if keys else frame)
        align([wide_file(first, join_frames(kept))], journal)


def _side_by_side(requests: Sequence[Request]) -> Iterator[list[Frame]]:
    if len(requests) == 1:
        yield from ([frame] for frame in requests[0].frames())
        return
    size = batch_rows(sum(len(request.numbers) for request in requests))
    streams = [_rebatched(request, size) for request in requests]
    # The threads take a file each, so that none of the files reads ahead.
    while frames := list(filter(None, ordered_map(lambda stream: next(stream, None), streams))):
        if len(frames) < len(streams) or len(set(map(len, frames))) > 1:
            raise NotInStepError
        yield frames


def _has_ids(frame: Frame, plan: FilePlan, keys: Ids | None) -> bool:
    own = read_ids(frame, plan.roles.of("id"))
    if own is None or keys is None:
        return own is keys
    return own.parts.keys() == keys.parts.keys() and all(
        part.equals(theirs)
        for part, theirs in (arrow.comparable([own.parts[n], keys.parts[n]]) for n in keys.parts)
    )


def _rebatched(request: Request, size: int) -> Iterator[Frame]:
    """All of one size but the last, since each format and file has batches of its own."""
    waiting: list[Frame] = []
    for frame in request.frames():
        start = 0
        while (room := size - sum(map(len, waiting))) <= len(frame) - start:
            yield join_frames([*waiting, frame.part(slice(start, start := start + room))])
            waiting = []
        if start < len(frame):
            waiting.append(frame.part(slice(start, None)))
    if waiting:
        yield join_frames(waiting)
