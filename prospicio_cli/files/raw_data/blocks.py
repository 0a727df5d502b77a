"""Reads two columns of coordinates as the square blocks of a map that they fall in."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from prospicio_cli.ensemble.model.gaps import refuse_gaps
from prospicio_cli.files.raw_data.folds import RowGroups
from prospicio_cli.files.tables.frames import Frame
from prospicio_cli.settings.checks import refuse_if
from prospicio_cli.stats.folds.making import dense

_MOST_STEPS = 2**53  # Beyond this, neighbouring blocks would get one number.


def read_blocks(frame: Frame, columns: Sequence[str], size: float) -> RowGroups:
    """The grid starts at 0, so a place's block does not depend on the other rows."""
    steps = []
    for column in columns:
        values = frame.as_numbers(column)
        place = partial(frame.place, column)
        refuse_gaps(~np.isfinite(values), "coordinate", place, None, could_drop=False)
        refuse_if(
            np.abs(values).max() > _MOST_STEPS * size, f"--block-size is too small for {column!r}."
        )
        # Rounded first, since 0.3 / 0.1 falls just short of 3.
        steps.append(np.floor(np.round(values / size, 9)).astype(np.int64))
    east, north = steps
    _, first, of_row = np.unique(
        dense(east) * east.size + dense(north), return_index=True, return_inverse=True
    )
    return RowGroups(of_row, [f"x{east[row]}y{north[row]}" for row in first])
