"""Scores an ensemble on rows that it never saw, beside rivals chosen on the same fitting rows."""

import numpy as np

from prospicio_cli.ensemble.fitting.applying import combine
from prospicio_cli.ensemble.fitting.fitter import Fitter
from prospicio_cli.ensemble.methods.top import Top
from prospicio_cli.ensemble.model.combiner import (
    Combiner,
    MemberPredictions,
    Mixture,
    equal_weights,
)
from prospicio_cli.ensemble.model.held_out import HeldOutRows
from prospicio_cli.ensemble.model.losses import best_constant
from prospicio_cli.ensemble.model.verdicts import RIVALS, UNLIMITED
from prospicio_cli.stats.arrays import Floats, Ints, any_along
from prospicio_cli.stats.base.predictions import Predictions
from prospicio_cli.stats.folds.folds import Split
from prospicio_cli.stats.parallel import ordered_map, row_blocks
from prospicio_cli.stats.scores.cells import Cells, FittingRows


class Referee:
    """Holds the rivals as one side chooses them: the plain mean, best member and best constant."""

    def __init__(self, fitter: Fitter, side: FittingRows, own_losses: Floats) -> None:
        """own_losses: of each of the data's members, on the side."""
        data, members = fitter.data, fitter.eligible_names(side)
        self._unlimited = fitter.unlimited(side)
        loss_of = dict(zip(data.members, np.nan_to_num(own_losses, nan=np.inf), strict=True))
        ranking = sorted(members, key=lambda name: (loss_of[name], name))
        self._best = (
            Mixture({ranking[0]: 1.0}) if data.absent is None else Top(members, ranking, 1, 0)
        )
        self._mean = Mixture(equal_weights(members))
        self._constants = [
            best_constant(data, variable, admitted if admitted.any() else side.seen[variable])
            for variable, admitted in enumerate(side.admitted)
        ]
        # A response that the side never saw has no constant to stand beside.
        self.knows = any_along(side.seen, 1)

    def judge(self, data: Predictions, variable: int, blend: Floats) -> HeldOutRows:
        """data: held-out rows of one response. variable: its position among the side's.
        blend: the ensemble's predictions of them.
        """
        new = MemberPredictions.within(data, 0, slice(None))
        rivals = [self._mean.answer(new), self._best.answer(new), self._constants[variable]]
        rivals += [self._unlimited.answer(new)] if self._unlimited else []
        predicted = np.stack(np.broadcast_arrays(*rivals), axis=1)
        losses = data.response.loss.pointwise(predicted, data.truth[0])
        counted = data.present & ~np.isnan(blend[:1])
        return HeldOutRows(
            blend, counted, dict(zip((*RIVALS, UNLIMITED), losses[:, None], strict=False))
        )


def hold_out(
    cells: Cells, split: Split, referee: Referee, combiner: Combiner, found: HeldOutRows
) -> None:
    """Enters the split's test fold in `found`."""
    data, rows = cells.data, cells.rows[split.test]

    def enter(block: tuple[int, Ints]) -> None:
        variable, some = block
        own = data.with_variable(variable).take(some)
        judged = referee.judge(own, variable, combine(combiner, own))
        found.include(judged, slice(variable, variable + 1), some)

    pieces = row_blocks(rows.size, len(data.members) * data.width)
    variables = np.flatnonzero(cells.scorable(split) & referee.knows).tolist()
    list(
        ordered_map(enter, [(variable, rows[piece]) for variable in variables for piece in pieces])
    )


def weights_used(combiner: Combiner, data: Predictions, rows: Ints | slice) -> dict[str, float]:
    """What each member counts for in these rows of the first response."""
    if data.absent is None:
        return combiner.weights
    return combiner.weights_on(MemberPredictions.within(data, 0, rows))
