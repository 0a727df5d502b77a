"""The one reader: any layout of prediction files, as one table of members' predictions."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from prospicio_cli.ensemble.fitting.ensemble import Ensemble
from prospicio_cli.ensemble.model.training import LabelledPredictions
from prospicio_cli.errors import InputError, counted, listed
from prospicio_cli.files.joins.merging import merge, role_labels
from prospicio_cli.files.joins.rows import JoinedFile, Rows
from prospicio_cli.files.joins.side_files import attach_covariates, read_side_file, side_roles
from prospicio_cli.files.predictions import checks
from prospicio_cli.files.predictions.file_roles import layout_used, prediction_roles
from prospicio_cli.files.predictions.layouts.alignment import align
from prospicio_cli.files.predictions.layouts.plans import (
    FilePlan,
    PredictionFile,
    plan_file,
    tails,
    with_distinct_members,
)
from prospicio_cli.files.predictions.layouts.whole_files import read_whole_files
from prospicio_cli.files.predictions.matrix import Matrix, fill_matrix
from prospicio_cli.files.predictions.placement import place_variables
from prospicio_cli.files.predictions.responses import observe
from prospicio_cli.files.roles.inputs import Inputs
from prospicio_cli.files.roles.picker import MemberPicker
from prospicio_cli.files.roles.roles import FOLD_ROLES, ROLES, USUAL_NAMES, Roles
from prospicio_cli.files.tables.arrow import TOLERANCE
from prospicio_cli.files.tables.frames import Request
from prospicio_cli.files.tables.memory import release_memory
from prospicio_cli.files.tables.names import file_names
from prospicio_cli.files.values.checks import check_row_weights, check_truth
from prospicio_cli.files.values.covariates import read_covariates
from prospicio_cli.files.values.fold_file import join_fold_file
from prospicio_cli.files.values.folds import fold_positions, hidden_repeat_size, read_folds
from prospicio_cli.files.values.responses import describe_response
from prospicio_cli.files.values.targets import Targets, targets_in_predictions, truth_responses
from prospicio_cli.journal import Journal
from prospicio_cli.settings.checks import only_with
from prospicio_cli.settings.naming import option
from prospicio_cli.settings.reading import InputOptions
from prospicio_cli.stats.arrays import Floats, Ints
from prospicio_cli.stats.base.predictions import Predictions
from prospicio_cli.stats.base.responses import LPD
from prospicio_cli.stats.folds.folds import Folds


@dataclass(frozen=True, kw_only=True, eq=False)
class PredictionsAsRead(LabelledPredictions):
    """Predictions as read: gaps are still NaN, and a row without a fold has -1."""

    matrix: Matrix
    targets: Targets | None


def read_predictions(inputs: Inputs, fitted: Ensemble | None = None) -> PredictionsAsRead:
    """Predictions with their targets. fitted: an ensemble that they are to be scored under."""
    reading, journal = inputs.with_recorded(), inputs.journal
    truth_roles = side_roles(inputs.truth, reading) if inputs.truth else None
    files = _read_files(inputs, truth_roles)
    release_memory()
    rows = align(files, journal, _repeat_of(reading) if reading.folds_per_repeat else None)
    joined, spare = list(rows.files), _spare_responses(files)
    targets = None
    if inputs.truth and truth_roles:
        is_member = any(inputs.truth.path.samefile(source.path) for source in inputs.predictions)
        truth_roles = truth_responses(inputs.truth, truth_roles, tails(files), is_member)
        joined.append(truth := read_side_file(inputs.truth, truth_roles, inputs, rows))
        targets = Targets(
            rows, {name: [(truth, c)] for name, c in truth_roles.of("target").items()}
        )
        spare = [c for c in truth_roles.free if c.casefold() not in USUAL_NAMES["value"]]
    elif not reading.lpd:
        targets = targets_in_predictions(rows)
    repeats = join_fold_file(inputs, rows)
    if repeats[1:]:  # As in the table that `oof` writes from such folds.
        journal.note(f"{repeats[0].frame.source.name}: the first repeat gives the folds.")
    joined += repeats[:1]
    fold_files = repeats[:1] or joined
    joined += attach_covariates(inputs, reading.layout, rows)
    by_variable = inputs.is_by_variable([one.roles for one in joined])
    folds = read_folds(rows, fold_files, reading.folds_per_repeat, reading.spelling.date_format)
    only_with(
        option("folds_per_repeat"), reading.folds_per_repeat, "a fold column", folds is not None
    )

    classes: tuple[str, ...]
    if targets is None:
        long = any(file.plan.roles.of("variable") for file in files)
        matrix = fill_matrix(
            files, place_variables(files, tails(files) if long else ["lpd"], ()), rows
        )
        response, classes, variables = LPD, (), matrix.placement.outputs
        observed_truth = np.zeros((len(variables), rows.count))
    else:
        observed = observe(files, targets, reading, spare, journal)
        matrix, targets, observed_truth = observed.matrix, observed.targets, observed.truth
        response, classes, variables = observed.response, observed.classes, targets.variables
        check_truth(observed_truth, response, targets)
    report_roles(joined, matrix.placement.members, journal)
    journal.note(describe_response(response, classes, reading))
    checks.refuse_strays(matrix, observed_truth, response, reading.use)
    checks.refuse_total_row(matrix)
    checks.check_predictions(matrix, response)
    if folds and response.loss.degree and not folds.per_repeat:
        _refuse_hidden_repeats(folds, observed_truth[0], fold_files)
    groups = role_labels(rows, joined, "group")
    if folds and groups and (row := folds.row_of_divided_group(groups[0])) is not None:
        journal.warn(
            f"Group {groups[1][groups[0][row]]!r} has rows in several folds, so the members' "
            "predictions may leak, and with them any held-out loss."
        )
    data = Predictions(
        response=response,
        members=matrix.placement.members,
        variables=variables,
        outputs=matrix.placement.outputs,
        values=matrix.values,
        truth=observed_truth,
        present=np.ones(observed_truth.shape, dtype=bool),
        row_weights=_row_weights(rows, joined),
        folds=folds,
        groups=None if groups is None else groups[0],
        covariates=read_covariates(rows, joined, reading.layout, fitted.coding if fitted else None),
    )
    release_memory()
    return PredictionsAsRead(
        data=data,
        matrix=matrix,
        targets=targets,
        classes=classes,
        layout=layout_used([one.roles for one in joined], reading.layout),
        by=None
        if by_variable
        else role_labels(rows, joined, "by", list(fitted.combiners if fitted else ())),
    )


def _read_files(inputs: Inputs, truth_roles: Roles | None) -> list[PredictionFile]:
    reading = inputs.reading
    picker = MemberPicker(reading.use, reading.drop)
    plans = []
    for source, name in zip(inputs.predictions, file_names(reading.paths), strict=True):
        roles = prediction_roles(source, inputs, truth_roles)
        plans.append(plan_file(source, name, roles, reading, picker, alone=inputs.is_one_table))

    def request(plan: FilePlan) -> Request:
        return plan.request(reading, plan.roles.columns([r for r in ROLES if r != "value"]))

    repeated = bool(reading.folds_per_repeat)
    files = read_whole_files(list(filter(None, plans)), request, picker, repeated=repeated)
    return with_distinct_members(files, picker)


def _spare_responses(files: Sequence[PredictionFile]) -> list[str]:
    columns = {column for file in files for column in file.frame.source.columns}
    wide = [file for file in files if file.plan.shape == "wide"]
    return [tail for tail in tails(wide) if tail in columns]


def _repeat_of(reading: InputOptions) -> Callable[[PredictionFile], Ints]:
    def repeats(file: PredictionFile) -> Ints:
        columns = file.plan.roles.columns(FOLD_ROLES)
        if not columns:
            return np.zeros(len(file.frame), dtype=np.int64)
        positions, _ = fold_positions(file.frame, columns[0], False, None)
        return np.nan_to_num(positions // (reading.folds_per_repeat or 1)).astype(np.int64)

    return repeats


def _row_weights(rows: Rows, joined: Sequence[JoinedFile]) -> Floats | None:
    columns = [
        (one, column, check_row_weights(one.frame, column))
        for one in joined
        for column in one.roles.columns(["row_weight"])
    ]
    return (
        merge(rows, columns, "row weight", "Make the files agree.", TOLERANCE) if columns else None
    )


def _refuse_hidden_repeats(folds: Folds, truth: Floats, joined: Sequence[JoinedFile]) -> None:
    if not folds.ordered and (size := hidden_repeat_size(folds, truth)):
        name = next(one.frame.source.name for one in joined if one.roles.of("fold"))
        raise InputError(
            f"{name}: folds {listed(folds.labels[size : 2 * size])} hold the same targets as "
            f"{listed(folds.labels[:size])}. That is a repeat, and holding one out leaks.",
            fix=f"Declare the repeats with {option('folds_per_repeat', size)}. If the rows really "
            "differ, "
            f"pass {option('folds_per_repeat', len(folds.labels))}.",
        )


def report_roles(
    joined: Sequence[JoinedFile], members: Sequence[str], journal: Journal, which: str = ""
) -> None:
    names_of: dict[str, list[str]] = {}
    for one in joined:
        names_of.setdefault("; ".join(one.roles.describe()), []).append(one.frame.source.name)
    for roles, names in names_of.items():
        more = f" and {len(names) - 1} more" if len(names) > 1 else ""
        journal.note(f"{names[0]}{more}: {roles or 'predictions only'}.")
    journal.note(f"{counted(len(members), 'member')}{which}: {listed(members)}.")
