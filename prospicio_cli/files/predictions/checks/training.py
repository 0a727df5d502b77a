"""Every check of predictions that are to be fitted on, in order.

Input with a second reading is refused, with the option that settles it. Input that is only
unlikely gets a warning.
"""

from collections.abc import Collection

from prospicio_cli.files.predictions.as_read import PredictionsAsRead
from prospicio_cli.files.predictions.checks.kinds import require_one_kind
from prospicio_cli.files.predictions.checks.placeholders import settle_zeros
from prospicio_cli.files.predictions.checks.repeats import refuse_hidden_repeats
from prospicio_cli.files.predictions.checks.strays import refuse_strays
from prospicio_cli.files.predictions.checks.totals import refuse_totals
from prospicio_cli.files.predictions.checks.values import (
    check_predictions,
    refuse_total_row,
    warn_of_unlikely,
)
from prospicio_cli.files.values.checks import check_truth
from prospicio_cli.files.values.folds import refuse_divided_group
from prospicio_cli.files.values.labels import warn_of_alike_labels
from prospicio_cli.journal import Journal
from prospicio_cli.settings.reading import InputOptions


def check_training(
    read: PredictionsAsRead, reading: InputOptions, vouched: Collection[str], journal: Journal
) -> None:
    """vouched: members that are known to be models."""
    matrix, data = read.matrix, read.data
    if read.targets:
        check_truth(data.truth, data.response, read.targets, data.row_weights)
    refuse_strays(matrix, data.truth, data.response, vouched)
    refuse_total_row(matrix)
    settle_zeros(matrix, data.truth, data.folds, reading, journal)
    check_predictions(matrix, data.response)
    if data.exposures is not None:
        refuse_totals(matrix, data.truth, data.exposures)
    elif reading.response is None and not reading.power:
        require_one_kind(matrix, data.truth, data.response)
    refuse_hidden_repeats(read)
    _refuse_leaked(read, reading)
    warn_of_unlikely(matrix, data.truth, data.response, journal)
    if read.by:
        warn_of_alike_labels(read.layout.by or "", read.by[1], journal)
    for covariate in data.covariates:
        warn_of_alike_labels(covariate.name, covariate.labels or (), journal)


def _refuse_leaked(read: PredictionsAsRead, reading: InputOptions) -> None:
    folds, groups = read.data.folds, read.data.groups
    if folds and groups is not None:
        where = f"{read.fold_source}: column {read.layout.group!r}"
        fix = "Make the predictions again, on folds that keep each group whole."
        named = reading.layout.group is not None
        refuse_divided_group(folds, groups, read.group_labels, where, fix, named=named)
