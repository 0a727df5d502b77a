"""Works out what kind of response a data file's targets are, and codes them."""

from collections.abc import Callable

import numpy as np

from prospicio_cli.errors import InputError, listed
from prospicio_cli.files.raw_data.feature_types import GAPS
from prospicio_cli.files.raw_data.rows import DataRows
from prospicio_cli.files.raw_data.table import Outcome
from prospicio_cli.files.tables.arrow import as_label
from prospicio_cli.files.tables.limits import MAX_CLASSES
from prospicio_cli.files.tables.names import find_name
from prospicio_cli.files.values.checks import check_truth
from prospicio_cli.files.values.classes import default_positive
from prospicio_cli.files.values.targets import Targets
from prospicio_cli.settings import Reading, only_with
from prospicio_cli.stats.arrays import Floats
from prospicio_cli.stats.base.responses import RESPONSES

_MOST_NUMBERED_CLASSES = 100


def read_targets(
    data: DataRows, reading: Reading, classifiers: Callable[[], bool]
) -> tuple[Outcome, Floats]:
    """The truth has shape (n_variables, n_rows), and NaN in its gaps.

    classifiers: whether the members predict classes, which is slow to find out.
    """
    columns = data.roles.columns(["target"])
    targets = Targets(data.rows, {column: [(data.attached, column)] for column in columns})
    labels = tuple(label for label in targets.labels if label not in GAPS)
    asked = reading.response or ("binary" if reading.positive else None)
    response = RESPONSES[asked or _inferred(targets, labels, classifiers)]
    only_with("--positive", reading.positive, "--response binary", response.name == "binary")
    classes: tuple[str, ...] = ()
    if response.name == "binary":
        classes = _negative_and_positive(targets, labels, reading.positive)
    elif response.name == "multiclass":
        classes = labels
        if len(columns) > 1 or len(labels) < 2:
            raise InputError(
                f"{targets.origin(0)}: a multiclass response is one target with 2 to "
                f"{MAX_CLASSES:,} classes.",
                fix="Give one --target, correct its values, or choose another --response.",
            )
    codes = {label: float(code) for code, label in enumerate(classes)}
    truth = targets.coded(codes) if classes else targets.numbers()
    check_truth(truth, response, targets)
    return Outcome(response=response.name, variables=tuple(columns), classes=classes), truth


def _inferred(targets: Targets, labels: tuple[str, ...], classifiers: Callable[[], bool]) -> str:
    if len(labels) == 2 and default_positive(labels):
        return "binary"
    if labels and 2 * sum(map(_is_number, labels)) <= len(labels):
        return "multiclass"
    numbers = targets.numbers()  # Refuses a word among numbers.
    few = 2 <= len(labels) <= _MOST_NUMBERED_CLASSES and len(targets.variables) == 1
    whole = few and not (numbers > np.floor(numbers)).any()
    return "multiclass" if whole and classifiers() else "continuous"


def _is_number(label: str) -> bool:
    return label[-1].isdigit() and not label.strip("+-0123456789.,eE")


def _negative_and_positive(
    targets: Targets, labels: tuple[str, ...], named: str | None
) -> tuple[str, str]:
    if len(labels) != 2:
        raise InputError(
            f"{targets.origin(0)}: a binary target has two values, and this has "
            f"{listed(labels) or 'many'}.",
            fix="Correct the target, or choose another --response.",
        )
    positive = default_positive(labels) if named is None else find_name(as_label(named), labels)
    if positive is None:
        raise InputError(
            f"{targets.origin(0)}: it is not clear which of {listed(labels)} is positive.",
            fix="Name one of them with --positive.",
        )
    return labels[1 - labels.index(positive)], positive
