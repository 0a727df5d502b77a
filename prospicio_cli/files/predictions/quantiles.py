"""Quantile forecasts: their levels, and their order."""

import logging
import re
from collections.abc import Sequence

import numpy as np

from prospicio_cli.errors import InputError, listed
from prospicio_cli.files.predictions.layouts.plans import Piece
from prospicio_cli.files.predictions.matrix import Matrix
from prospicio_cli.files.predictions.placement import Placement, Slot, checked_placement

log = logging.getLogger(__name__)

_LEVEL = re.compile(r"[^\d.,]*(\d*[.,]\d+(e-\d+)?|\d+e-\d+)")


def place_levels(pieces: Sequence[Piece]) -> Placement:
    """One output per level, from tails such as 0.1, 0.100 and q0.1."""
    slots = []
    for position, piece in enumerate(pieces):
        for series in piece.series:
            match = _LEVEL.fullmatch(series.tail or "")
            # Levels made by adding 0.05 again and again end in stray digits.
            level = round(float(match[1].replace(",", ".")), 10) if match else 0
            if not 0 < level < 1:
                raise InputError(
                    f"{piece.frame.source.name}: {series.tail or series.column!r} names no "
                    "quantile level between 0 and 1.",
                    fix="Name columns MEMBER:0.1, or a long file's levels with --quantile COL. "
                    "Leave other rows out with --where.",
                )
            slots.append(
                Slot(piece=position, series=series, member=series.member, output=str(level))
            )
    return checked_placement(pieces, slots, sorted({slot.output for slot in slots}, key=float))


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


def warn_of_crossing(members: Sequence[str]) -> None:
    if members:
        log.warning("Quantiles of %s cross in some rows, and were sorted there.", listed(members))
