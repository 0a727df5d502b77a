"""Quantile forecasts: their levels, and their order."""

from collections.abc import Sequence

import numpy as np

from prospicio_cli.errors import InputError, listed
from prospicio_cli.files.predictions.layouts.plans import PredictionFile
from prospicio_cli.files.predictions.matrix import Matrix
from prospicio_cli.files.predictions.placement import PlacedSeries, Placement, checked_placement
from prospicio_cli.journal import Journal
from prospicio_cli.settings.naming import option
from prospicio_cli.stats.base.labels import level_named


def place_levels(files: Sequence[PredictionFile]) -> Placement:
    """One output per level, from tails such as 0.1, 0.100 and q0.1."""
    slots = []
    for position, file in enumerate(files):
        for series in file.series:
            if (level := level_named(series.tail or "")) is None:
                raise InputError(
                    f"{file.frame.source.name}: {series.tail or series.column!r} names no "
                    "quantile level between 0 and 1.",
                    fix="Name columns MEMBER:0.1, or a long file's levels with "
                    f"{option('quantile', form='COL')}. "
                    f"Leave other rows out with {option('where')}.",
                )
            slots.append(
                PlacedSeries(file=position, series=series, member=series.member, output=str(level))
            )
    return checked_placement(files, slots, sorted({slot.output for slot in slots}, key=float))


def uncross(matrix: Matrix) -> list[str]:
    """Sorts each forecast's quantiles in place, so that no blend of them can cross.

    Sorting never raises a forecast's pinball loss.
    """
    crossed = []
    for member, name in enumerate(matrix.placement.members):
        forecasts = matrix.values[:, member]
        rows = np.flatnonzero((forecasts[1:] < forecasts[:-1]).any(axis=0))
        forecasts[:, rows] = np.sort(forecasts[:, rows], axis=0)
        crossed += [name] * bool(rows.size)
    return crossed


def warn_of_crossing(members: Sequence[str], journal: Journal) -> None:
    if members:
        journal.warn(f"Quantiles of {listed(members)} cross in some rows, and were sorted there.")
