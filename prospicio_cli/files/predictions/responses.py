"""Works out what kind of response the files hold, and codes its targets."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from prospicio_cli.errors import InputError, listed
from prospicio_cli.files.joins.rows import Rows
from prospicio_cli.files.predictions.checks.partial import with_whole_forecasts
from prospicio_cli.files.predictions.layouts.plans import PredictionFile, tails
from prospicio_cli.files.predictions.matrix import Matrix, fill_matrix
from prospicio_cli.files.predictions.placement import (
    Placement,
    place_classes,
    place_variables,
    positive_only,
    refuse_other_class,
)
from prospicio_cli.files.predictions.quantiles import place_levels, uncross, warn_of_crossing
from prospicio_cli.files.tables.frames import NotNumbersError
from prospicio_cli.files.values.classes import default_positive
from prospicio_cli.files.values.responses import (
    asked_response,
    binary_classes,
    coded_truth,
    two_whole_values,
)
from prospicio_cli.files.values.targets import Targets
from prospicio_cli.journal import Journal
from prospicio_cli.settings.naming import option
from prospicio_cli.settings.reading import InputOptions
from prospicio_cli.stats.arrays import Floats
from prospicio_cli.stats.base.responses import (
    BINARY,
    CONTINUOUS,
    LPD,
    MULTICLASS,
    QUANTILE,
    Response,
    with_levels,
    with_settings,
)


@dataclass(frozen=True, kw_only=True, eq=False)
class Observed:
    response: Response
    matrix: Matrix
    targets: Targets | None  # None for log densities.
    truth: Floats  # (n_variables, n_rows), NaN in the gaps.
    classes: tuple[str, ...] = ()  # For a binary response, the negative and the positive.


def observe(
    files: Sequence[PredictionFile],
    targets: Targets,
    reading: InputOptions,
    spare: Sequence[str],
    journal: Journal,
) -> Observed:
    """spare: responses that the files hold, and that were not asked for."""
    found = _observe(files, targets, reading, spare)
    matrix, response = found.matrix, found.response
    if reading.missing == "rescale":
        matrix = with_whole_forecasts(matrix, response, journal)
    if response.is_quantile:
        warn_of_crossing(uncross(matrix), journal)
        found = _coded(
            with_levels(matrix.placement.outputs), matrix, targets, matrix.placement.outputs
        )
    return replace(
        found, matrix=matrix, response=with_settings(found.response, reading.loss, reading.power)
    )


def _observe(
    files: Sequence[PredictionFile], targets: Targets, reading: InputOptions, spare: Sequence[str]
) -> Observed:
    asked, layout = asked_response(reading), reading.layout
    if asked and asked.is_quantile:
        return _observe_quantiles(files, targets)
    may_be_classes = len(targets.variables) == 1 and (asked is None or asked.has_classes)
    if may_be_classes and (classes := place_classes(files, lambda: targets.labels, layout)):
        return _observe_classes(files, targets, asked, reading.positive, classes)
    if (asked and asked.is_multiclass) or layout.classes or layout.class_prefix is not None:
        raise InputError(
            f"{files[0].frame.source.name}: no columns name each of the target's labels "
            f"({listed(targets.labels)}); there are {listed(files[0].plan.values)}.",
            fix=f"Give each class its column with {option('classes', form='LABEL=COLUMN')}, or "
            "name them MEMBER:LABEL.",
        )
    if targets.are_long and len(named := tails(files)) > 1:
        targets = targets.by_variable(named)
    matrix = fill_matrix(files, place_variables(files, targets.variables, spare), targets.rows)
    observed = _observe_single(matrix, targets, asked, reading)
    if observed.response.is_binary and layout.value is None:
        refuse_other_class(files, matrix.placement, observed.classes)
    return observed


def observe_lpd(files: Sequence[PredictionFile], rows: Rows) -> Observed:
    long = any(file.plan.roles.of("variable") for file in files)
    matrix = fill_matrix(files, place_variables(files, tails(files) if long else ["lpd"], ()), rows)
    truth = np.zeros((len(matrix.values), rows.count))
    return Observed(response=LPD, matrix=matrix, targets=None, truth=truth)


def _observe_single(
    matrix: Matrix, targets: Targets, asked: Response | None, reading: InputOptions
) -> Observed:
    """Each member has one number for each response."""
    if reading.positive is None and (truth := _numbers(targets, asked)) is not None:
        response = asked or _inferred(truth, matrix)
        if not response.is_binary or ((truth == 0) | (truth == 1) | np.isnan(truth)).all():
            pair = ("0", "1") if response.is_binary else ()
            return Observed(
                response=response, matrix=matrix, targets=targets, truth=truth, classes=pair
            )
    return _coded(
        BINARY, matrix, targets, binary_classes(targets, targets.labels, reading.positive)
    )


def _coded(
    response: Response, matrix: Matrix, targets: Targets, classes: tuple[str, ...]
) -> Observed:
    truth = coded_truth(targets, response, classes)
    return Observed(response=response, matrix=matrix, targets=targets, truth=truth, classes=classes)


def _observe_classes(
    files: Sequence[PredictionFile],
    targets: Targets,
    asked: Response | None,
    positive: str | None,
    placement: Placement,
) -> Observed:
    labels, response = placement.outputs, MULTICLASS
    single = any(not slot.output for slot in placement.slots)
    if single or (asked.is_binary if asked else default_positive(labels)):
        response, labels = BINARY, binary_classes(targets, labels, positive)
        placement = positive_only(placement, labels[-1], targets.variables[0])
    return _coded(response, fill_matrix(files, placement, targets.rows), targets, labels)


def _numbers(targets: Targets, asked: Response | None) -> Floats | None:
    """None for two words, which may be a binary response's classes."""
    try:
        return targets.numbers()
    except NotNumbersError as error:
        if (asked is None or asked.is_binary) and len(targets.labels) == 2:
            return None
        error.fix = "Correct the value. If these are classes, give each member a column for each."
        raise


def _observe_quantiles(files: Sequence[PredictionFile], targets: Targets) -> Observed:
    if len(targets.variables) > 1:
        raise InputError(
            f"Quantile forecasts take one {option('target')}.",
            fix=f"Use a compound {option('id')} instead.",
        )
    return _coded(QUANTILE, fill_matrix(files, place_levels(files), targets.rows), targets, ())


def _inferred(truth: Floats, matrix: Matrix) -> Response:
    """`require_one_kind` refuses what this cannot be sure of."""
    lowest, highest = matrix.extremes
    are_probabilities = not ((lowest < 0) | (highest > 1)).any()
    return BINARY if two_whole_values(truth) and are_probabilities else CONTINUOUS
