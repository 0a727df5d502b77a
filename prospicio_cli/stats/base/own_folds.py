"""Folds for a method that needs them, whether the predictions have any or not."""

import numpy as np

from prospicio_cli.settings.oof import DEFAULT_FOLDS
from prospicio_cli.stats.base.predictions import Predictions
from prospicio_cli.stats.base.sketch import row_hashes
from prospicio_cli.stats.folds.folds import Folds
from prospicio_cli.stats.folds.making import FoldDealer


def folds_for(data: Predictions, seed: int) -> Folds | None:
    """Its own, or else ones that keep groups whole; None if there is only one row or group.

    They do not depend on the order of the rows or of the members.
    """
    if data.folds and np.ptp(data.folds.of_row):
        return data.folds
    hashes, groups = row_hashes(data, sorted(data.members)[:3], 0), data.groups
    order = np.lexsort((data.truth[0], hashes))
    if groups is not None:
        first_place = np.full(int(groups.max()) + 1, data.n_rows)
        np.minimum.at(first_place, groups[order], np.arange(data.n_rows))
        groups = first_place[groups]
    n_folds = min(DEFAULT_FOLDS, data.n_rows if groups is None else np.unique(groups).size)
    dealer = FoldDealer(id_order=lambda: order, groups=groups)
    return dealer.deal(n_folds, (seed,), np.arange(data.n_rows)) if n_folds > 1 else None
