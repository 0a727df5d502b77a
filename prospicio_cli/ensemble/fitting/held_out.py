"""Losses of members and combiners, on the rows they were fitted to and on held-out rows."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from prospicio_cli.ensemble.model.combiner import Combiner, plain_mean
from prospicio_cli.stats.arrays import Bools, Counts, Floats, Ints
from prospicio_cli.stats.base.predictions import Predictions
from prospicio_cli.stats.folds.folds import Split
from prospicio_cli.stats.parallel import ordered_map, row_blocks
from prospicio_cli.stats.scores.cells import Cells, Side
from prospicio_cli.stats.scores.eligibility import best_member

CONTENDERS = ("ensemble", "mean", "best_member", "constant")


@dataclass(frozen=True, eq=False)
class Tally:
    """Weighted sums of losses. Tallies of different rows add up."""

    sums: Floats
    weight: float = 0.0
    entries: int = 0

    def __add__(self, other: "Tally") -> "Tally":
        return Tally(
            self.sums + other.sums, self.weight + other.weight, self.entries + other.entries
        )

    @property
    def means(self) -> Floats:
        return self.sums / (self.weight or np.nan)


def total(tallies: Iterable[Tally], size: int) -> Tally:
    return sum(tallies, Tally(np.zeros(size)))


def member_losses(data: Predictions, masks: Sequence[Bools]) -> Floats:
    """Each member's own mean loss under each mask, shape (n_masks, n_members)."""

    def sums(block: tuple[int, slice]) -> Floats:
        variable, rows = block
        losses = data.response.loss.pointwise(data.predicted(*block), data.truth[variable, rows])
        counts = data.weigh(np.stack([mask[variable, rows] for mask in masks]), rows)
        if np.isfinite(losses.max()):
            summed = counts @ losses.T
        else:  # An infinite loss on an entry that does not count must not become NaN.
            summed = counts @ np.nan_to_num(losses, posinf=0).T
            summed[counts @ np.isinf(losses).T > 0] = np.inf
        return np.column_stack([counts.sum(axis=1), summed])

    summed = sum(ordered_map(sums, _blocks(data)), np.zeros(1))
    return summed[:, 1:] / summed[:, :1]


def fitted_losses(data: Predictions, combiner: Combiner, mask: Counts) -> Tally:
    """The ensemble and the best constant, on the entries that they were fitted to."""
    constants = [_constant(data, variable, row) for variable, row in enumerate(mask)]

    def tally(block: tuple[int, slice]) -> Tally:
        def predict(predicted: Floats) -> list[Floats]:
            return [combiner.combine(predicted, data.response, block[0]), constants[block[0]]]

        return _tally(data, *block, mask, predict)

    return total(ordered_map(tally, _blocks(data)), 2)


class Baselines:
    """The plain mean, the best member and the best constant, as one fitting side chooses them."""

    def __init__(self, data: Predictions, side: Side, eligible: Bools, own_losses: Floats) -> None:
        self._response, self._mean = data.response, plain_mean(eligible)
        names = [data.members[member] for member in np.flatnonzero(eligible)]
        self._best = np.flatnonzero(eligible)[best_member(names, -own_losses[eligible])]
        self._constants = [
            _constant(data, variable, admitted if admitted.any() else side.seen[variable])
            for variable, admitted in enumerate(side.admitted)
        ]

    def predict(self, predicted: Floats, variable: int) -> list[Floats]:
        mean = self._mean.combine(predicted, self._response, variable)
        return [mean, predicted[:, self._best], self._constants[variable]]


def held_out_losses(
    cells: Cells, split: Split, side: Side, combiner: Combiner, own_losses: Floats
) -> Tally:
    """The CONTENDERS on the test fold, all chosen on the split's fitting side."""
    data, baselines = cells.data, Baselines(cells.data, side, combiner.eligible, own_losses)
    # A response that the fitting side never saw has no constant to stand beside.
    variables = np.flatnonzero(cells.scorable(split) & side.seen.any(axis=1)).tolist()

    def tally(block: tuple[int, Ints]) -> Tally:
        def predict(predicted: Floats) -> list[Floats]:
            blend = combiner.combine(predicted, data.response, block[0])
            return [blend, *baselines.predict(predicted, block[0])]

        return _tally(data, *block, data.present, predict)

    rows = cells.rows[split.test]
    pieces = row_blocks(rows.size, len(data.members) * data.width)
    blocks = [(variable, rows[piece]) for variable in variables for piece in pieces]
    return total(ordered_map(tally, blocks), len(CONTENDERS))


def _blocks(data: Predictions) -> list[tuple[int, slice]]:
    pieces = row_blocks(data.n_rows, len(data.members) * data.width)
    return [(variable, rows) for variable in range(len(data.variables)) for rows in pieces]


def _constant(data: Predictions, variable: int, mask: Counts) -> Floats:
    """Shape (width, 1); NaN if there is none."""
    constant = None
    if mask.any():
        constant = data.response.loss.constant(data.truth[variable], data.weigh(mask), data.width)
    return np.full((data.width, 1), np.nan) if constant is None else constant[:, None]


def _tally(
    data: Predictions,
    variable: int,
    rows: slice | Ints,
    mask: Counts,
    predict: Callable[[Floats], list[Floats]],
) -> Tally:
    """Scores several predictions on the same entries: those that the first one predicts."""
    predicted = np.stack(np.broadcast_arrays(*predict(data.predicted(variable, rows))), axis=1)
    counted = mask[variable, rows] * ~np.isnan(predicted[0, 0])
    losses = data.response.loss.pointwise(predicted, data.truth[variable, rows])
    weights = data.weigh(counted, rows)
    if not counted.all():
        losses[:, counted == 0] = 0
    return Tally(losses @ weights, float(weights.sum()), int(np.count_nonzero(counted)))
