"""The one reader: any layout of prediction files, as one table of members' predictions."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from prospicio_cli.errors import InputError, counted, listed
from prospicio_cli.files.joins.merging import merge, merge_labels
from prospicio_cli.files.joins.rows import Attached, Rows
from prospicio_cli.files.joins.side_files import attach_covariates, read_side_file
from prospicio_cli.files.predictions import checks
from prospicio_cli.files.predictions.file_roles import (
    fold_roles,
    layout_used,
    prediction_roles,
    side_roles,
)
from prospicio_cli.files.predictions.layouts.alignment import align
from prospicio_cli.files.predictions.layouts.plans import (
    Piece,
    Plan,
    plan_file,
    tails,
    with_distinct_members,
)
from prospicio_cli.files.predictions.layouts.whole_files import read_pieces
from prospicio_cli.files.predictions.matrix import Matrix, fill_matrix
from prospicio_cli.files.predictions.placement import place_variables
from prospicio_cli.files.predictions.responses import observe
from prospicio_cli.files.roles.inputs import Inputs
from prospicio_cli.files.roles.picker import Picker
from prospicio_cli.files.roles.roles import FOLD_ROLES, ROLES, USUAL_NAMES, Roles
from prospicio_cli.files.tables.arrow import TOLERANCE
from prospicio_cli.files.tables.frames import Request
from prospicio_cli.files.tables.memory import release_memory
from prospicio_cli.files.tables.names import file_names
from prospicio_cli.files.values.checks import check_row_weights, check_truth
from prospicio_cli.files.values.folds import fold_positions, hidden_repeat_size, read_folds
from prospicio_cli.files.values.targets import Targets, targets_in_predictions, truth_responses
from prospicio_cli.settings import Layout, Reading, only_with
from prospicio_cli.stats.arrays import Floats, Ints
from prospicio_cli.stats.base.predictions import Predictions
from prospicio_cli.stats.base.responses import LPD
from prospicio_cli.stats.folds.folds import Folds

log = logging.getLogger(__name__)


@dataclass(frozen=True, kw_only=True, eq=False)
class Labelled:
    """Predictions, with what a fit records about them."""

    data: Predictions
    classes: tuple[str, ...]
    layout: Layout
    by: tuple[Ints, list[str]] | None  # Each row's position in the labels of `--by`.


@dataclass(frozen=True, kw_only=True, eq=False)
class Dataset(Labelled):
    """Predictions as read: gaps are still NaN, and a row without a fold has -1."""

    matrix: Matrix
    targets: Targets | None
    files: Sequence[Attached]  # Every table that was joined, for its covariates.


def read_predictions(inputs: Inputs) -> Dataset:
    """Predictions with their targets, to fit on."""
    reading = inputs.with_recorded()
    truth_roles = side_roles(inputs.truth, reading) if inputs.truth else None
    pieces = _read_pieces(inputs, truth_roles)
    release_memory()
    rows = align(pieces, _repeat_of(reading) if reading.folds_per_repeat else None)
    files, spare = list(rows.pieces), _spare_responses(pieces)
    targets = None
    if inputs.truth and truth_roles:
        is_member = any(inputs.truth.path.samefile(source.path) for source in inputs.predictions)
        truth_roles = truth_responses(inputs.truth, truth_roles, tails(pieces), is_member)
        files.append(truth := read_side_file(inputs.truth, truth_roles, reading, rows))
        targets = Targets(
            rows, {name: [(truth, c)] for name, c in truth_roles.of("target").items()}
        )
        spare = [c for c in truth_roles.free if c.casefold() not in USUAL_NAMES["value"]]
    elif not reading.lpd:
        targets = targets_in_predictions(rows)
    fold_files = files
    if inputs.folds:
        fold_files = [
            read_side_file(inputs.folds, fold_roles(inputs.folds, reading), reading, rows)
        ]
        files += fold_files
    files += attach_covariates(inputs, reading.layout, rows)
    by_variable = inputs.is_by_variable([file.roles for file in files])
    folds = read_folds(rows, fold_files, reading.folds_per_repeat, reading.spelling.date_format)
    only_with("--folds-per-repeat", reading.folds_per_repeat, "a fold column", folds is not None)

    classes: tuple[str, ...]
    if targets is None:
        long = any(piece.plan.roles.of("variable") for piece in pieces)
        matrix = fill_matrix(
            pieces, place_variables(pieces, tails(pieces) if long else ["lpd"], ()), rows
        )
        response, classes, variables = LPD, (), matrix.placement.outputs
        observed_truth = np.zeros((len(variables), rows.count))
    else:
        observed = observe(pieces, targets, reading, spare)
        matrix, targets, observed_truth = observed.matrix, observed.targets, observed.truth
        response, classes, variables = observed.response, observed.classes, targets.variables
        check_truth(observed_truth, response, targets)
    _report(files, matrix, response.name, classes, reading)
    checks.refuse_strays(matrix, observed_truth, response, reading.use)
    checks.refuse_total_row(matrix)
    checks.check_predictions(matrix, response)
    if folds and response.loss.degree and not folds.per_repeat:
        _refuse_hidden_repeats(folds, observed_truth[0], fold_files)
    groups = merge_labels(rows, files, "group")
    if folds and groups and (row := folds.row_of_divided_group(groups[0])) is not None:
        log.warning(
            "Group %r has rows in several folds, so the members' predictions may leak, and with "
            "them any held-out loss.",
            groups[1][groups[0][row]],
        )
    data = Predictions(
        response=response,
        members=matrix.placement.members,
        variables=variables,
        outputs=matrix.placement.outputs,
        values=matrix.values,
        truth=observed_truth,
        present=np.ones(observed_truth.shape, dtype=bool),
        row_weights=_row_weights(rows, files),
        folds=folds,
        groups=None if groups is None else groups[0],
    )
    release_memory()
    return Dataset(
        data=data,
        matrix=matrix,
        targets=targets,
        classes=classes,
        files=files,
        layout=layout_used([file.roles for file in files], reading.layout),
        by=None if by_variable else merge_labels(rows, files, "by"),
    )


def _read_pieces(inputs: Inputs, truth_roles: Roles | None) -> list[Piece]:
    reading = inputs.reading
    picker = Picker(reading.use, reading.drop)
    plans = []
    for source, name in zip(inputs.predictions, file_names(reading.paths), strict=True):
        roles = prediction_roles(source, inputs, truth_roles)
        plans.append(plan_file(source, name, roles, reading, picker, alone=inputs.is_one_table))

    def request(plan: Plan) -> Request:
        return plan.request(reading, plan.roles.columns([r for r in ROLES if r != "value"]))

    repeated = bool(reading.folds_per_repeat)
    pieces = read_pieces(list(filter(None, plans)), request, picker, repeated=repeated)
    return with_distinct_members(pieces, picker)


def _spare_responses(pieces: Sequence[Piece]) -> list[str]:
    columns = {column for piece in pieces for column in piece.frame.source.columns}
    wide = [piece for piece in pieces if piece.plan.shape == "wide"]
    return [tail for tail in tails(wide) if tail in columns]


def _repeat_of(reading: Reading) -> Callable[[Piece], Ints]:
    def repeats(piece: Piece) -> Ints:
        columns = piece.plan.roles.columns(FOLD_ROLES)
        if not columns:
            return np.zeros(len(piece.frame), dtype=np.int64)
        positions, _ = fold_positions(piece.frame, columns[0], False, None)
        return np.nan_to_num(positions // (reading.folds_per_repeat or 1)).astype(np.int64)

    return repeats


def _row_weights(rows: Rows, files: Sequence[Attached]) -> Floats | None:
    columns = [
        (file, column, check_row_weights(file.frame, column))
        for file in files
        for column in file.roles.columns(["row_weight"])
    ]
    return (
        merge(rows, columns, "row weight", "Make the files agree.", TOLERANCE) if columns else None
    )


def _refuse_hidden_repeats(folds: Folds, truth: Floats, files: Sequence[Attached]) -> None:
    if not folds.ordered and (size := hidden_repeat_size(folds, truth)):
        name = next(file.frame.source.name for file in files if file.roles.of("fold"))
        raise InputError(
            f"{name}: folds {listed(folds.labels[size : 2 * size])} hold the same targets as "
            f"{listed(folds.labels[:size])}. That is a repeat, and holding one out leaks.",
            fix=f"Declare the repeats with --folds-per-repeat {size}. If the rows really differ, "
            f"pass --folds-per-repeat {len(folds.labels)}.",
        )


def _report(
    files: Sequence[Attached],
    matrix: Matrix,
    response: str,
    classes: Sequence[str],
    reading: Reading,
) -> None:
    report_roles(files, matrix.placement.members)
    detail = f", positive class {classes[-1]!r}" if response == "binary" else ""
    if response in ("multiclass", "quantile"):
        detail = f", with {listed(classes)}"
    how = "" if reading.response or reading.lpd else " (inferred; --response sets it)"
    log.info("Response: %s%s%s.", response, detail, how)


def report_roles(files: Sequence[Attached], members: Sequence[str], which: str = "") -> None:
    names_of: dict[str, list[str]] = {}
    for file in files:
        names_of.setdefault("; ".join(file.roles.describe()), []).append(file.frame.source.name)
    for roles, names in names_of.items():
        more = f" and {len(names) - 1} more" if len(names) > 1 else ""
        log.info("%s%s: %s.", names[0], more, roles or "predictions only")
    log.info("%s%s: %s.", counted(len(members), "member"), which, listed(members))
