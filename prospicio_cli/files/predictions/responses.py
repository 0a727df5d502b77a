"""Works out what kind of response the files hold, and codes its targets."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from prospicio_cli.errors import InputError, listed
from prospicio_cli.files.predictions.layouts.plans import Piece, tails
from prospicio_cli.files.predictions.matrix import Matrix, fill_matrix
from prospicio_cli.files.predictions.placement import (
    Placement,
    place_classes,
    place_variables,
    positive_only,
)
from prospicio_cli.files.predictions.quantiles import place_levels, uncross, warn_of_crossing
from prospicio_cli.files.tables.arrow import as_label
from prospicio_cli.files.tables.frames import NotNumbersError
from prospicio_cli.files.tables.names import find_name
from prospicio_cli.files.values.classes import default_positive
from prospicio_cli.files.values.targets import Targets
from prospicio_cli.settings import Reading, only_with
from prospicio_cli.stats.arrays import Floats
from prospicio_cli.stats.base.responses import (
    BINARY,
    CONTINUOUS,
    MULTICLASS,
    QUANTILE,
    RESPONSES,
    Response,
    with_levels,
)

log = logging.getLogger(__name__)


@dataclass(frozen=True, kw_only=True, eq=False)
class Observed:
    response: Response
    matrix: Matrix
    targets: Targets
    truth: Floats  # (n_variables, n_rows), NaN in the gaps.
    classes: tuple[str, ...] = ()  # For a binary response, the negative and the positive.


def observe(
    pieces: Sequence[Piece], targets: Targets, reading: Reading, spare: Sequence[str]
) -> Observed:
    """spare: responses that the files hold, and that were not asked for."""
    asked = RESPONSES[reading.response] if reading.response else None
    if asked is QUANTILE:
        return _observe_quantiles(pieces, targets, reading)
    layout, classes = reading.layout, None
    if len(targets.variables) == 1 and asked in (None, BINARY, MULTICLASS):
        classes = place_classes(pieces, lambda: targets.labels, layout)
    if classes is not None:
        return _observe_classes(pieces, targets, reading, classes)
    if asked is MULTICLASS or layout.classes or layout.class_prefix is not None:
        raise InputError(
            f"{pieces[0].frame.source.name}: no columns name each of the target's labels "
            f"({listed(targets.labels)}); there are {listed(pieces[0].plan.values)}.",
            fix="Give each class its column with --class LABEL=COLUMN, or name them MEMBER:LABEL.",
        )
    if targets.are_long and len(named := tails(pieces)) > 1:
        targets = targets.by_variable(named)
    matrix = fill_matrix(pieces, place_variables(pieces, targets.variables, spare), targets.rows)
    only_with("--positive", reading.positive, "--response binary", asked in (None, BINARY))
    if reading.positive is None:
        truth = _numbers(targets, asked)
        zero_one = ((truth == 0) | (truth == 1) | np.isnan(truth)).all()
        response = asked or _inferred(truth, matrix)
        if response is not BINARY or zero_one:
            pair = ("0", "1") if response is BINARY else ()
            return Observed(
                response=response, matrix=matrix, targets=targets, truth=truth, classes=pair
            )
    return _observe_binary(matrix, targets, reading, targets.labels)


def _observe_quantiles(pieces: Sequence[Piece], targets: Targets, reading: Reading) -> Observed:
    only_with("--positive", reading.positive, "--response binary", False)
    if len(targets.variables) > 1:
        raise InputError(
            "Quantile forecasts take one --target.", fix="Use a compound --id instead."
        )
    matrix = fill_matrix(pieces, place_levels(pieces), targets.rows)
    warn_of_crossing(uncross(matrix))
    levels = matrix.placement.outputs
    return Observed(
        response=with_levels(levels),
        matrix=matrix,
        targets=targets,
        truth=targets.numbers(),
        classes=levels,
    )


def _numbers(targets: Targets, asked: Response | None) -> Floats:
    try:
        return targets.numbers()
    except NotNumbersError as error:
        if asked in (None, BINARY) and len(targets.labels) == 2:
            raise _which_is_positive(targets, targets.labels) from None
        error.fix = "Correct the value. If these are classes, give each member a column for each."
        raise


def _inferred(truth: Floats, matrix: Matrix) -> Response:
    low, high = np.fmin.reduce(truth, axis=None), np.fmax.reduce(truth, axis=None)
    if (
        not low < high
        or not (low.is_integer() and high.is_integer())
        or ((truth > low) & (truth < high)).any()
    ):
        return CONTINUOUS
    lowest, highest = matrix.extremes
    outside = np.argwhere((lowest < 0) | (highest > 1))
    if outside.size and (low, high) == (0, 1):
        log.warning(
            "%s lies outside [0, 1], so the 0/1 target is stacked as continuous, by squared error.",
            matrix.origin(*outside[0]),
        )
    return CONTINUOUS if outside.size else BINARY


def _observe_classes(
    pieces: Sequence[Piece], targets: Targets, reading: Reading, placement: Placement
) -> Observed:
    labels = placement.outputs
    named = reading.positive is not None or reading.response in ("binary", "presence_absence")
    single = any(not slot.output for slot in placement.slots)
    if named or single or (reading.response is None and default_positive(labels)):
        only_with(
            "--positive", reading.positive, "--response binary", reading.response != "multiclass"
        )
        positive = _positive(targets, reading, labels)
        placement = positive_only(placement, positive, targets.variables[0])
        return _observe_binary(
            fill_matrix(pieces, placement, targets.rows), targets, reading, labels
        )
    return Observed(
        response=MULTICLASS,
        matrix=fill_matrix(pieces, placement, targets.rows),
        targets=targets,
        truth=targets.coded({label: float(position) for position, label in enumerate(labels)}),
        classes=labels,
    )


def _observe_binary(
    matrix: Matrix, targets: Targets, reading: Reading, labels: Sequence[str]
) -> Observed:
    positive = _positive(targets, reading, labels)
    return Observed(
        response=BINARY,
        matrix=matrix,
        targets=targets,
        truth=targets.coded({label: float(label == positive) for label in labels}),
        classes=(*(label for label in labels if label != positive), positive),
    )


def _positive(targets: Targets, reading: Reading, labels: Sequence[str]) -> str:
    if not 0 < len(labels) <= 2:
        raise InputError(
            f"{targets.origin(0)}: a binary target has two values, and this has "
            f"{listed(labels) or 'many'}.",
            fix="Correct the target, or choose another --response.",
        )
    if reading.positive is None:
        positive = default_positive(labels)
    elif (positive := find_name(as_label(reading.positive), labels)) is None:
        raise InputError(
            f"{targets.origin(0)}: --positive {reading.positive!r} is not one of {listed(labels)}.",
            fix="Name the class whose probability the members predict.",
        )
    if positive is None:
        raise _which_is_positive(targets, labels)
    return positive


def _which_is_positive(targets: Targets, labels: Sequence[str]) -> InputError:
    return InputError(
        f"{targets.origin(0)}: it is not clear which of {listed(labels)} the members give the "
        "probability of.",
        fix="Name it with --positive, or pass --response continuous if these are amounts.",
    )
