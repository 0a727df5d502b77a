"""Puts a combiner to rows of predictions. Every use of a fitted combiner comes through here."""

from collections.abc import Callable

import numpy as np

from prospicio_cli.ensemble.model.combiner import Combiner, MemberPredictions
from prospicio_cli.ensemble.model.gaps import refuse_gaps
from prospicio_cli.journal import Journal
from prospicio_cli.stats.arrays import Floats
from prospicio_cli.stats.base.covariates import Covariates, take_covariates
from prospicio_cli.stats.base.predictions import Predictions
from prospicio_cli.stats.parallel import ordered_map, row_blocks

# Takes the combiner for some rows, and their predictions. Gives (n_statistics, width, n_rows).
Formula = Callable[[Combiner, MemberPredictions], Floats]


def apply(combiner: Combiner, data: Predictions, formula: Formula) -> Floats:
    """(n_statistics, n_outputs, n_rows). It reads no target."""

    def compute(rows: slice) -> Floats:
        local = combiner.at(take_covariates(data.covariates, rows))
        own = (MemberPredictions.within(data, v, rows) for v in range(len(data.variables)))
        return np.concatenate([formula(local, new) for new in own], axis=1)

    blocks = row_blocks(data.n_rows, len(data.members) * data.width)
    return np.concatenate(list(ordered_map(compute, blocks)), axis=2)


def blend(combiner: Combiner, new: MemberPredictions) -> Floats:
    return combiner.answer(new)[None]


def combine(combiner: Combiner, data: Predictions) -> Floats:
    """The ensemble's predictions, (n_outputs, n_rows)."""
    return np.asarray(apply(combiner, data, blend)[0])


def require_covariates(combiner: Combiner, covariates: Covariates, journal: Journal) -> None:
    """For rows that must all be weighed."""
    for one in covariates:
        lacking, is_label = np.isnan(one.values), one.labels is not None
        refuse_gaps(lacking, "covariate", one.place, None, is_label=is_label, could_drop=False)
    combiner.check(covariates, journal)
