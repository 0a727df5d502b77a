"""Sets up the trials of a validation from out-of-fold predictions."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from prospicio_cli.ensemble.model.context import FitContext
from prospicio_cli.ensemble.model.training import LabelledPredictions, Subset, Training
from prospicio_cli.ensemble.validation.samples import Sample
from prospicio_cli.ensemble.validation.schemes import TrialPlan, plan_on_predictions, settle_scheme
from prospicio_cli.ensemble.validation.splitter import Splitter
from prospicio_cli.errors import InputError
from prospicio_cli.settings.naming import option
from prospicio_cli.settings.validation import ValidationOptions
from prospicio_cli.stats.arrays import Ints
from prospicio_cli.stats.folds.folds import Folds
from prospicio_cli.stats.folds.making import FoldDealer


@dataclass(frozen=True, kw_only=True, eq=False)
class Study:
    scheme: str
    plan: TrialPlan
    splitter: Splitter
    training: Training  # What the final combiner is fitted on.
    checked: LabelledPredictions  # The members' predictions of every row that a trial checks.
    checked_rows: Ints  # The row of the table for each of those, rising.


def study_predictions(
    training: Training,
    asked: ValidationOptions,
    gap: int,
    context: FitContext,
    id_order: Callable[[], Ints],
) -> Study:
    """id_order: gives the rows in an order that does not depend on the input's."""
    whole = training.whole.data
    subsets = [_admitted_only(subset, training) for subset in training.subsets()]
    used = np.flatnonzero(np.bincount(np.concatenate([subset.rows for subset in subsets])))
    strata = np.nan_to_num(whole.truth[0]).astype(np.intp) if whole.response.has_classes else None
    dealer = FoldDealer(id_order=id_order, strata=strata, groups=whole.groups)

    def deal(k: int, streams: tuple[int, ...], rows: Ints) -> Folds:
        if training.scores is not None:
            raise InputError(
                f"{option('scores')} has no scores for new folds.",
                fix=f"Use {option('metric')} instead.",
            )
        return dealer.deal(k, streams, rows)

    splitter = Splitter(
        folds=whole.folds,
        groups=whole.groups,
        deal=deal,
        gap=gap,
        seed=context.seed,
        inner_folds=asked.inner_folds,
    )
    scheme = settle_scheme(asked, splitter, refits=False)
    oof = Sample(rows=used, subsets=subsets, folds=whole.folds and whole.folds.take(used))
    plan = plan_on_predictions(scheme, oof, splitter, asked)
    return Study(
        scheme=scheme,
        plan=plan,
        splitter=splitter,
        training=training,
        checked=training.whole,
        checked_rows=np.arange(whole.n_rows),
    )


def _admitted_only(subset: Subset, training: Training) -> Subset:
    """Listed cells are tied to the input's folds, so they are applied before rows are divided."""
    if training.listed_cells is None:
        return subset
    return replace(subset, data=replace(subset.data, present=training.cells(subset).whole.admitted))
