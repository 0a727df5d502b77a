"""Every check of predictions that are to be fitted on, in order.

Input with a second reading is refused, with the option that settles it. Input that is only
unlikely gets a warning.
"""

from collections.abc import Collection

from prospicio_cli.errors import InputError, listed
from prospicio_cli.files.predictions.as_read import PredictionsAsRead
from prospicio_cli.files.predictions.checks.kinds import require_one_kind
from prospicio_cli.files.predictions.checks.placeholders import settle_zeros
from prospicio_cli.files.predictions.checks.strays import refuse_strays
from prospicio_cli.files.predictions.checks.values import (
    check_predictions,
    refuse_total_row,
    warn_of_unlikely,
)
from prospicio_cli.files.values.checks import check_truth
from prospicio_cli.files.values.folds import hidden_repeat_size
from prospicio_cli.files.values.labels import warn_of_alike_labels
from prospicio_cli.journal import Journal
from prospicio_cli.settings.naming import option
from prospicio_cli.settings.reading import InputOptions


def check_training(
    read: PredictionsAsRead, reading: InputOptions, vouched: Collection[str], journal: Journal
) -> None:
    """vouched: members that are known to be models."""
    matrix, data = read.matrix, read.data
    if read.targets:
        check_truth(data.truth, data.response, read.targets)
    refuse_strays(matrix, data.truth, data.response, vouched)
    refuse_total_row(matrix)
    settle_zeros(matrix, data.truth, data.folds, reading, journal)
    check_predictions(matrix, data.response)
    if reading.response is None:
        require_one_kind(matrix, data.truth, data.response)
    _refuse_hidden_repeats(read)
    warn_of_unlikely(matrix, data.truth, data.response, journal)
    _warn_of_divided_group(read, journal)
    if read.by:
        warn_of_alike_labels(read.layout.by or "", read.by[1], journal)
    for covariate in data.covariates:
        warn_of_alike_labels(covariate.name, covariate.labels or (), journal)


def _refuse_hidden_repeats(read: PredictionsAsRead) -> None:
    folds = read.data.folds
    if not folds or folds.ordered or folds.per_repeat or not read.data.response.loss.degree:
        return
    if size := hidden_repeat_size(folds, read.data.truth[0]):
        raise InputError(
            f"{read.fold_source}: folds {listed(folds.labels[size : 2 * size])} hold the same "
            f"targets as {listed(folds.labels[:size])}. That is a repeat, and holding one out "
            "leaks.",
            fix=f"Declare the repeats with {option('folds_per_repeat', size)}. If the rows really "
            f"differ, pass {option('folds_per_repeat', len(folds.labels))}.",
        )


def _warn_of_divided_group(read: PredictionsAsRead, journal: Journal) -> None:
    folds, groups = read.data.folds, read.data.groups
    if folds and groups is not None and (row := folds.row_of_divided_group(groups)) is not None:
        journal.warn(
            f"Group {read.group_labels[groups[row]]!r} has rows in several folds, so the members' "
            "predictions may leak, and with them any held-out loss."
        )
