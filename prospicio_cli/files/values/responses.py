"""The kind of response that was asked for, and the coding of targets that are classes."""

from collections.abc import Sequence

import numpy as np

from prospicio_cli.errors import InputError, listed
from prospicio_cli.files.tables.names import find_name
from prospicio_cli.files.values.classes import default_positive
from prospicio_cli.files.values.targets import Targets
from prospicio_cli.settings.checks import only_with
from prospicio_cli.settings.naming import option
from prospicio_cli.settings.reading import InputOptions
from prospicio_cli.stats.arrays import Floats
from prospicio_cli.stats.base.labels import as_label
from prospicio_cli.stats.base.responses import BINARY, CONTINUOUS, RESPONSES, TWEEDIE, Response


def asked_response(reading: InputOptions) -> Response | None:
    """None if it is to be inferred. A positive class implies a binary response."""
    asked = RESPONSES[reading.response] if reading.response else None
    asked = asked or (TWEEDIE if reading.power else None)
    if reading.layout.exposure:
        asked = asked or CONTINUOUS
        is_amount = asked.form == "amount" and not asked.has_levels
        only_with(option("exposure"), reading.layout.exposure, "counts or amounts", is_amount)
    if reading.positive is None:
        return asked
    holds = asked is None or asked.is_binary
    only_with(option("positive"), reading.positive, option("response", "binary"), holds)
    return asked or BINARY


def binary_classes(targets: Targets, labels: Sequence[str], named: str | None) -> tuple[str, ...]:
    """The negative class, unless there is only one label, and then the positive."""
    if not 0 < len(labels) <= 2:
        raise not_binary(targets, labels)
    positive = default_positive(labels) if named is None else find_name(as_label(named), labels)
    if positive is not None:
        return (*(label for label in labels if label != positive), positive)
    if named is not None:
        raise InputError(
            f"{targets.origin(0)}: {option('positive')} {named!r} is not one of {listed(labels)}.",
            fix="Name the class whose probability the members predict.",
        )
    raise InputError(
        f"{targets.origin(0)}: it is not clear which of {listed(labels)} the members give the "
        "probability of.",
        fix=f"Name it with {option('positive')}, or pass {option('response', 'continuous')} if "
        "these are amounts.",
    )


def not_binary(targets: Targets, labels: Sequence[str]) -> InputError:
    return InputError(
        f"{targets.origin(0)}: a binary target has two values, and this has "
        f"{listed(labels) or 'many'}.",
        fix=f"Correct the target, or choose another {option('response')}.",
    )


def coded_truth(targets: Targets, response: Response, classes: Sequence[str]) -> Floats:
    """(n_variables, n_rows): 1 for the positive class, a class's position, or else the number."""
    if response.is_binary:
        return targets.coded({label: float(label == classes[-1]) for label in classes})
    if response.is_multiclass:
        return targets.coded({label: float(code) for code, label in enumerate(classes)})
    return targets.numbers()


def describe_response(response: Response, classes: Sequence[str], reading: InputOptions) -> str:
    detail = f", with {listed(classes)}" if classes else ""
    if response.is_binary:
        detail = f", positive class {classes[-1]!r}"
    if reading.power:
        detail = f", with the power {reading.power:g}"
    if reading.layout.exposure:
        detail += f", per unit of {reading.layout.exposure!r}"
    how = (
        ""
        if reading.response or reading.lpd or reading.power
        else f" (inferred; {option('response')} sets it)"
    )
    return f"Response: {response.name}{detail}{how}."


def two_whole_values(truth: Floats) -> tuple[float, float] | None:
    low, high = np.fmin.reduce(truth, axis=None), np.fmax.reduce(truth, axis=None)
    are_whole = low < high and low.is_integer() and high.is_integer()
    return (low, high) if are_whole and not ((truth > low) & (truth < high)).any() else None
