"""Works out what kind of response a data file's targets are, and codes them."""

from collections.abc import Callable

import numpy as np

from prospicio_cli.errors import InputError
from prospicio_cli.files.raw_data.rows import DataRows
from prospicio_cli.files.raw_data.table import Outcome
from prospicio_cli.files.tables.limits import MAX_CLASSES
from prospicio_cli.files.tables.spellings import NUMBER
from prospicio_cli.files.values.checks import check_truth
from prospicio_cli.files.values.classes import default_positive
from prospicio_cli.files.values.exposure import as_rates
from prospicio_cli.files.values.responses import (
    asked_response,
    binary_classes,
    coded_truth,
    not_binary,
)
from prospicio_cli.files.values.targets import Targets
from prospicio_cli.settings.reading import InputOptions
from prospicio_cli.stats.arrays import Floats
from prospicio_cli.stats.base.responses import (
    BINARY,
    CONTINUOUS,
    MULTICLASS,
    Response,
    with_settings,
)

_MOST_NUMBERED_CLASSES = 100


def read_targets(
    data: DataRows, reading: InputOptions, classifiers: Callable[[], bool], exposures: Floats | None
) -> tuple[Outcome, Floats, Floats]:
    """With the targets as given and as rates: (n_variables, n_rows), with NaN in their gaps.

    classifiers: whether the members predict classes, which is slow to find out.
    """
    columns = data.roles.columns(["target"])
    targets = Targets(data.rows, {column: [(data.attached, column)] for column in columns})
    labels = targets.labels
    response = asked_response(reading) or _inferred(targets, labels, classifiers)
    classes: tuple[str, ...] = ()
    if response.is_binary:
        if len(labels) != 2:  # A member cannot be fitted to one class.
            raise not_binary(targets, labels)
        classes = binary_classes(targets, labels, reading.positive)
    elif response.is_multiclass:
        classes = labels
        if len(columns) > 1 or len(labels) < 2:
            raise InputError(
                f"{targets.origin(0)}: a multiclass response is one target with 2 to "
                f"{MAX_CLASSES:,} classes.",
                fix="Give one --target, correct its values, or choose another --response.",
            )
    truth = coded_truth(targets, response, classes)
    check_truth(truth, with_settings(response, None, reading.power), targets, exposures)
    outcome = Outcome(response=response.name, variables=tuple(columns), classes=classes)
    return outcome, truth, as_rates(truth, exposures, response, targets)


def _inferred(
    targets: Targets, labels: tuple[str, ...], classifiers: Callable[[], bool]
) -> Response:
    if len(labels) == 2 and default_positive(labels):
        return BINARY
    if labels and 2 * sum(bool(NUMBER.fullmatch(label)) for label in labels) <= len(labels):
        return MULTICLASS
    numbers = targets.numbers()  # Refuses a word among numbers.
    few = 2 <= len(labels) <= _MOST_NUMBERED_CLASSES and len(targets.variables) == 1
    whole = few and not (numbers > np.floor(numbers)).any()
    return MULTICLASS if whole and classifiers() else CONTINUOUS
