"""Forecasts that lack some of the levels or classes, where members may be absent."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from prospicio_cli.errors import InputError, counted, listed
from prospicio_cli.files.predictions.matrix import Matrix
from prospicio_cli.files.values.classes import is_off_one
from prospicio_cli.journal import Journal
from prospicio_cli.settings.naming import option
from prospicio_cli.stats.arrays import Bools, Floats
from prospicio_cli.stats.base.responses import Response


def with_whole_forecasts(matrix: Matrix, response: Response, journal: Journal) -> Matrix:
    """Each member then has all of a row's outputs, or none."""
    if len(matrix.values) == 1 or not (response.is_quantile or response.is_multiclass):
        return matrix
    outputs = matrix.placement.outputs
    kept = whole_forecasts(matrix.values, matrix.placement.members, outputs, response, journal)
    if kept.all():
        return matrix
    placement = replace(matrix.placement, outputs=tuple(np.array(outputs)[kept].tolist()))
    return replace(matrix, values=matrix.values[kept], placement=placement)


def whole_forecasts(
    values: Floats,
    members: Sequence[str],
    outputs: Sequence[str],
    response: Response,
    journal: Journal,
) -> Bools:
    """Which outputs to keep. values: (n_outputs, n_members, n_rows), changed in place.

    A level that most forecasts lack is left out, and then a forecast that lacks one of the others.
    A class that a forecast lacks has no probability, if the others have it all.
    """
    known = ~np.isnan(values)
    made, kept = known.any(axis=0), np.ones(len(values), dtype=bool)
    if (known == made).all():
        return kept
    if response.is_multiclass:
        is_whole = made & ~is_off_one(np.nansum(values, axis=0), len(values))
        np.copyto(values, 0, where=is_whole & ~known)
        is_whole |= known.all(axis=0)
    else:
        counts = known.sum(axis=(1, 2))
        kept = 2 * counts > made.sum()
        if not kept.any():
            raise InputError(
                f"No quantile level is in most of the forecasts; there are {listed(outputs)}.",
                fix=f"Choose members with {option('use')}, or rows with {option('where')}.",
            )
        if rare := np.array(outputs)[~kept & (counts > 0)].tolist():
            journal.warn(f"Left out the levels {listed(rare)}, which most forecasts lack.")
        is_whole = known[kept].all(axis=0)
    if (partial := made & ~is_whole).any():
        values[:, partial] = np.nan
        journal.warn(
            f"Left out {counted(int(partial.sum()), 'forecast')} that lack some of the "
            f"{'classes' if response.is_multiclass else 'levels'}, by "
            f"{listed(np.array(members)[partial.any(axis=1)])}."
        )
    return kept
