"""The losses of members and combiners on given rows."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from prospicio_cli.ensemble.model.assessment import Tally, total
from prospicio_cli.ensemble.model.combiner import Combiner, MemberPredictions
from prospicio_cli.stats.arrays import Bools, Counts, Floats, Ints
from prospicio_cli.stats.base.block_memory import BlockMemory
from prospicio_cli.stats.base.predictions import Predictions
from prospicio_cli.stats.parallel import ordered_map, row_blocks


def member_losses(
    data: Predictions, masks: Sequence[Bools], memory: dict[object, BlockMemory] | None = None
) -> Floats:
    """Each member's own mean loss under each mask, shape (n_masks, n_members).

    memory: of earlier calls on the same data.
    """

    def recalled(block: tuple[int, slice]) -> Floats:
        variable, rows = block
        own = np.stack([mask[variable, rows] for mask in masks])
        if memory is None:
            return sums(variable, rows, own)
        return memory.setdefault((variable, rows.start), BlockMemory()).total(
            rows, own, partial(sums, variable)
        )

    def sums(variable: int, rows: slice, own: Counts) -> Floats:
        losses = data.response.loss.pointwise(
            data.predicted(variable, rows), data.truth[variable, rows]
        )
        counts = data.weigh(own, rows)
        if np.isfinite(losses.max()):
            summed = counts @ losses.T
        else:  # An infinite loss on an entry that does not count must not become NaN.
            summed = counts @ np.nan_to_num(losses, posinf=0).T
            summed[counts @ np.isinf(losses).T > 0] = np.inf
        return np.column_stack([counts.sum(axis=1), summed])

    summed = sum(ordered_map(recalled, _blocks(data)), np.zeros(1))
    return summed[:, 1:] / summed[:, :1]


def fitted_losses(data: Predictions, combiner: Combiner, mask: Counts) -> Tally:
    """The ensemble and the best constant, on the entries that they were fitted to."""
    constants = [best_constant(data, variable, row) for variable, row in enumerate(mask)]

    def tally(block: tuple[int, slice]) -> Tally:
        blend = combiner.answer(MemberPredictions.within(data, *block))
        return Tally.of(*weighted_losses(data, *block, mask, [blend], [constants[block[0]]]))

    return total(ordered_map(tally, _blocks(data)), 2)


def weighted_losses(
    data: Predictions,
    variable: int,
    rows: slice | Ints,
    mask: Counts,
    blends: Sequence[Floats],
    rivals: Sequence[Floats],
) -> tuple[Floats, Floats]:
    """Each row's weighted loss, (n_blends + n_rivals, n_rows), and its weight.

    All are scored on the same entries: those of the mask that every blend predicts.
    """
    predicted = np.stack(np.broadcast_arrays(*blends, *rivals), axis=1)
    counted = mask[variable, rows] * ~np.isnan(predicted[0, : len(blends)]).any(axis=0)
    losses = data.response.loss.pointwise(predicted, data.truth[variable, rows])
    if not counted.all():
        losses[:, counted == 0] = 0
    weights = data.weigh(counted, rows)
    return losses * weights, weights


def best_constant(data: Predictions, variable: int, mask: Counts) -> Floats:
    """Shape (width, 1); NaN if there is none."""
    constant = None
    if not data.response.is_log_density and mask.any():
        constant = data.response.loss.constant(data.truth[variable], data.weigh(mask), data.width)
    return np.full((data.width, 1), np.nan) if constant is None else constant[:, None]


def _blocks(data: Predictions) -> list[tuple[int, slice]]:
    pieces = row_blocks(data.n_rows, len(data.members) * data.width)
    return [(variable, rows) for variable in range(len(data.variables)) for rows in pieces]
