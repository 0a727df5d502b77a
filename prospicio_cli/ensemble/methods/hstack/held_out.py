"""Holds out whole folds, groups or later periods, to see whether the covariates help.

Each refit takes the normal approximation to its posterior, so none of them needs Stan.
"""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from prospicio_cli.ensemble.methods.hstack.entries import (
    CodedEntries,
    coded_entries,
    mixture_totals,
)
from prospicio_cli.ensemble.methods.hstack.mixture import RowMixture
from prospicio_cli.ensemble.methods.stack import Stack
from prospicio_cli.ensemble.model.balance import balanced
from prospicio_cli.ensemble.model.combiner import MemberPredictions
from prospicio_cli.ensemble.model.held_out import HeldOutRows
from prospicio_cli.ensemble.model.method import Problem
from prospicio_cli.ensemble.model.verdicts import COVARIATE_RIVALS
from prospicio_cli.errors import InputError
from prospicio_cli.settings.naming import option
from prospicio_cli.stats.arrays import Bools, Floats
from prospicio_cli.stats.base.mixtures import mixture_lpd
from prospicio_cli.stats.base.own_folds import folds_for
from prospicio_cli.stats.folds.folds import merged_splits
from prospicio_cli.stats.hstack.normal_approximation import Mode, rough_coefficients
from prospicio_cli.stats.hstack.prior import Prior
from prospicio_cli.stats.hstack.weights import posterior_weights
from prospicio_cli.stats.parallel import ordered_map

_MOST_TURNS = 10


def hold_out_varying(
    problem: Problem,
    admitted: Bools,
    whole: CodedEntries,
    priors_for: Callable[[float], tuple[Prior, Prior]],
) -> tuple[HeldOutRows, Floats]:
    """With each entry's held-out log density with and without covariates, (2, n_entries).

    priors_for: those of the two models, for a number of observations.
    """
    data, seed = problem.data, problem.context.seed
    found, lpd = HeldOutRows.blank(data, COVARIATE_RIVALS), np.full((2, whole.counts.size), np.nan)
    if (folds := folds_for(data, seed)) is None:
        return found, lpd
    splits = merged_splits(folds, problem.options.gap or 0, _MOST_TURNS)
    if data.revisions:
        raise InputError(
            "hstack cannot learn from each version of the outcomes in turn.",
            fix=f"Choose one version with {option('where')}.",
        )
    sides = [
        (admitted & folds.rows_known(train, int(test.argmax())), admitted & folds.rows(test))
        for train, test in splits
    ]
    sides = [(train, test) for train, test in sides if train.any() and test.any()]
    entry_of = np.cumsum(admitted).reshape(admitted.shape) - 1
    stacks = Stack().fit_counts(problem, [train for train, _ in sides])

    def refit(turn: int, starts: Sequence[Mode | None]) -> Sequence[Mode | None]:
        (train, test), stacked = sides[turn], stacks[turn]
        known = coded_entries(data, train, whole.coding)
        models = zip(
            priors_for(float(known.counts.sum())), known.likelihoods(), starts, strict=True
        )
        (varying, constant), modes = zip(
            *(rough_coefficients(*model) for model in models), strict=True
        )
        alike = posterior_weights(constant, np.ones((1, 1))).mean
        totals: list[Floats | None] = [None] * 3
        if problem.options.balance:
            fixed = np.array([[stacked.combiner.weights[member]] for member in data.members])
            fitted = posterior_weights(varying, known.x).mean, fixed, alike
            totals = [mixture_totals(data, train, own) for own in fitted]
        for variable in np.flatnonzero(test.any(axis=1)).tolist():
            rows = np.flatnonzero(test[variable])
            new, entries = MemberPredictions.within(data, variable, rows), entry_of[variable, rows]
            by_row = posterior_weights(varying, whole.x[:, entries]).mean
            lpd[:, entries] = [mixture_lpd(whole.lpd[:, entries], own) for own in (by_row, alike)]
            combiners = (
                RowMixture(data.members, by_row),
                stacked.combiner,
                RowMixture(data.members, alike),
            )
            blend, *rivals = (
                (one if own is None else balanced(one, data, own)).combine(new)
                for one, own in zip(combiners, totals, strict=True)
            )
            losses = data.response.loss.pointwise(np.stack(rivals, 1), data.truth[variable, rows])
            named = dict(zip(COVARIATE_RIVALS, losses[:, None], strict=True))
            part = HeldOutRows(blend, np.ones((1, rows.size), dtype=bool), named)
            found.include(part, slice(variable, variable + 1), rows)
        return modes

    if sides:
        list(ordered_map(partial(refit, starts=refit(0, (None, None))), range(1, len(sides))))
    return found, lpd
