"""Reads a wide file in batches, and still finds an id that comes twice."""

from collections.abc import Iterator

import numpy as np

from prospicio_cli.files.joins.ids import read_ids
from prospicio_cli.files.joins.repeat_watch import RepeatWatch
from prospicio_cli.files.predictions.layouts.alignment import align
from prospicio_cli.files.predictions.layouts.plans import FilePlan, PredictionFile, wide_file
from prospicio_cli.files.tables.frames import Request, join_frames
from prospicio_cli.journal import Journal


def wide_batches(plan: FilePlan, request: Request, journal: Journal) -> Iterator[PredictionFile]:
    columns = plan.roles.of("id")
    watch = RepeatWatch() if columns else None
    for frame in request.frames():
        if watch and (keys := read_ids(frame, columns)):
            watch.add(keys)
        yield wide_file(plan, frame)
    if watch and (suspects := watch.suspects()).size:
        # The ids that share a hash are read again as a whole table, which refuses true repeats.
        kept = []
        for frame in request.frames():
            keys = read_ids(frame, columns)
            kept.append(frame.keep(np.isin(keys.hashes(), suspects)) if keys else frame)
        align([wide_file(plan, join_frames(kept))], journal)
