"""Where each member of a committee cuts each response."""

from collections.abc import Sequence
from itertools import product

import numpy as np

from prospicio_cli.stats.arrays import Bools, Floats
from prospicio_cli.stats.base.predictions import Predictions
from prospicio_cli.stats.parallel import ordered_map, slices
from prospicio_cli.stats.scores.thresholds import Ranking, has_both_classes


def committee_cuts(data: Predictions, masks: Sequence[Bools], rule: str, share: float) -> Floats:
    """Shape (n_masks, n_variables, n_members); NaN where a mask leaves one class only."""

    def cuts_of(piece: tuple[int, slice]) -> Floats:
        variable, members = piece
        truth = data.truth[variable]
        ranking = Ranking(data.values[variable, members])
        cuts = np.full((len(masks), len(ranking.cuts)), np.nan)
        for row, mask in zip(cuts, masks, strict=True):
            weights = data.weigh(mask[variable])
            if has_both_classes(truth, weights):
                row[:] = ranking.sweep(truth, weights).cut(rule, share)
        return cuts

    n_variables, n_members = data.values.shape[:2]
    pieces = product(range(n_variables), slices(n_members, max(200_000 // data.n_rows, 1)))
    cuts = np.concatenate(list(ordered_map(cuts_of, pieces)), axis=1)
    return cuts.reshape(len(masks), n_variables, n_members)
