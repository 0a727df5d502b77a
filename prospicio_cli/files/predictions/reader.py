"""The one reader: any layout of prediction files, as one table of members' predictions."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from prospicio_cli.ensemble.fitting.ensemble import Ensemble
from prospicio_cli.errors import counted, listed
from prospicio_cli.files.joins.finding_ids import find_shared_ids
from prospicio_cli.files.joins.ids import encode_ids
from prospicio_cli.files.joins.merging import merge, role_labels
from prospicio_cli.files.joins.rows import REPEAT, JoinedFile, Rows
from prospicio_cli.files.joins.side_files import (
    attach_covariates,
    read_side_file,
    require_one_order,
    side_roles,
)
from prospicio_cli.files.predictions.as_read import PredictionsAsRead
from prospicio_cli.files.predictions.checks.order import refuse_reordered_truth
from prospicio_cli.files.predictions.checks.training import check_training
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
from prospicio_cli.files.predictions.responses import observe, observe_lpd
from prospicio_cli.files.roles.hubs.columns import HUB_TARGET
from prospicio_cli.files.roles.inputs import Inputs
from prospicio_cli.files.roles.roles import FOLD_ROLES, ROLES, USUAL_NAMES, WEIGHT_ROLES, Roles
from prospicio_cli.files.tables.arrow import TOLERANCE, encode, take
from prospicio_cli.files.tables.frames import Request
from prospicio_cli.files.tables.memory import release_memory
from prospicio_cli.files.tables.names import KEPT
from prospicio_cli.files.tables.source import Source
from prospicio_cli.files.values.arrivals import Arrivals
from prospicio_cli.files.values.checks import check_row_weights
from prospicio_cli.files.values.covariates import read_covariates
from prospicio_cli.files.values.dates import describe_time_order
from prospicio_cli.files.values.exposure import as_rates
from prospicio_cli.files.values.fold_file import join_fold_file
from prospicio_cli.files.values.folds import (
    fold_column,
    fold_positions,
    read_folds,
)
from prospicio_cli.files.values.hub_outcomes import (
    read_hub_outcomes,
    require_outcome_for_each_target,
)
from prospicio_cli.files.values.responses import describe_response
from prospicio_cli.files.values.targets import Targets, targets_in_predictions, truth_responses
from prospicio_cli.journal import Journal
from prospicio_cli.settings.checks import only_with
from prospicio_cli.settings.naming import option
from prospicio_cli.settings.picker import MemberPicker
from prospicio_cli.settings.reading import InputOptions, Layout
from prospicio_cli.stats.arrays import Floats, Ints
from prospicio_cli.stats.base.predictions import Predictions
from prospicio_cli.stats.base.row_weights import combined_weights, times_exposure


def read_predictions(inputs: Inputs, fitted: Ensemble | None = None) -> PredictionsAsRead:
    """Predictions with their targets. fitted: an ensemble that they are to be scored under."""
    reading, journal = inputs.with_recorded(), inputs.journal
    find_shared_ids(inputs, [inputs.truth, inputs.folds, inputs.covariates])
    outcomes = read_hub_outcomes(inputs) if inputs.hub and inputs.truth else None
    truth_source = outcomes.latest if outcomes else inputs.truth
    truth_roles = side_roles(truth_source, reading) if truth_source else None
    files = _read_files(inputs, truth_roles)
    release_memory()
    rows = align(files, journal, _repeat_of(reading) if reading.folds_per_repeat else None)
    truth, targets, spare = _find_targets(inputs, truth_source, truth_roles, files, rows)
    repeats = join_fold_file(inputs, rows)
    if repeats[1:]:  # As in the table that `oof` writes from such folds.
        journal.note(f"{repeats[0].frame.source.name}: the first repeat gives the folds.")
    joined = [*rows.files, *truth, *repeats[:1], *attach_covariates(inputs, reading.layout, rows)]
    require_one_order(rows, joined)
    fold_files = [one for one in repeats[:1] or joined if fold_column(one)]
    folds = read_folds(rows, fold_files, reading.folds_per_repeat, reading.spelling.date_format)
    per_repeat = option("folds_per_repeat")
    only_with(per_repeat, reading.folds_per_repeat, "a fold column", folds is not None)
    observed = (
        observe(files, targets, reading, spare, journal) if targets else observe_lpd(files, rows)
    )
    matrix, groups = observed.matrix, role_labels(rows, joined, "group")
    report_roles(joined, matrix.placement.members, journal)
    journal.note(describe_response(observed.response, observed.classes, reading))
    if folds and folds.ordered:
        journal.note(describe_time_order(folds.labels))
    only_with(
        option("known_at"),
        reading.layout.known_at,
        option("time_fold"),
        bool(folds and folds.ordered),
    )
    revisions = None
    if folds and folds.ordered and (inputs.hub or reading.layout.known_at):
        arrivals = Arrivals(folds, rows, joined, inputs)
        if outcomes and targets:
            classes = observed.classes if observed.response.has_classes else ()
            revisions = arrivals.revisions(
                outcomes, *targets.columns[targets.variables[0]][0], classes
            )
        folds = arrivals.folds(revisions)
    roles, known_labels = [one.roles for one in joined], list(fitted.combiners if fitted else ())
    layout = layout_used(roles, reading.layout)
    weights, counts, exposures = (_weights(rows, joined, role) for role in WEIGHT_ROLES)
    data = Predictions(
        response=observed.response,
        members=matrix.placement.members,
        variables=observed.targets.variables if observed.targets else matrix.placement.outputs,
        outputs=matrix.placement.outputs,
        values=matrix.values,
        truth=as_rates(observed.truth, exposures, observed.response, observed.targets)
        if observed.targets
        else observed.truth,
        present=np.ones(observed.truth.shape, dtype=bool),
        row_weights=combined_weights(times_exposure(weights, exposures), counts),
        exposures=exposures,
        row_counts=counts,
        folds=folds,
        groups=groups[0] if groups else None,
        origins=_origins(rows, layout),
        revisions=revisions,
        covariates=read_covariates(rows, joined, reading.layout, fitted.coding if fitted else None),
    )
    read = PredictionsAsRead(
        data=data,
        classes=observed.classes,
        layout=layout,
        by=None if inputs.is_by_variable(roles) else role_labels(rows, joined, "by", known_labels),
        score_by=None
        if inputs.is_by_variable(roles, "score_by")
        else role_labels(rows, joined, "score_by"),
        matrix=matrix,
        targets=observed.targets,
        group_labels=groups[1] if groups else (),
        fold_source=fold_files[0].frame.source.name if fold_files else "",
    )
    vouched = {*reading.use, *(fitted.record.members if fitted else ())}
    if len(data.members) == 1 or inputs.hub:  # There is nothing else that they could be.
        vouched.update(data.members)
    if inputs.hub:
        reading = replace(reading, use=data.members)  # Their zeros are forecasts too.
        _warn_of_pooled_targets(read, journal)
    check_training(read, reading, vouched, journal)
    release_memory()
    return read


def _find_targets(
    inputs: Inputs,
    source: Source | None,
    truth_roles: Roles | None,
    files: Sequence[PredictionFile],
    rows: Rows,
) -> tuple[list[JoinedFile], Targets | None, list[str]]:
    """The truth file if there is one, the targets, and other responses that were not asked for."""
    if source is None or truth_roles is None:
        targets = None if inputs.reading.lpd else targets_in_predictions(rows)
        return [], targets, _spare_responses(files)
    if inputs.hub:
        require_outcome_for_each_target(rows, source)
    is_member = any(source.path.samefile(one.path) for one in inputs.predictions)
    roles = truth_responses(source, truth_roles, tails(files), is_member)
    truth = read_side_file(source, roles, inputs, rows)
    refuse_reordered_truth(truth, files[0], inputs.reading)
    targets = Targets(rows, {name: [(truth, c)] for name, c in roles.of("target").items()})
    return [truth], targets, [c for c in roles.free if c.casefold() not in USUAL_NAMES["value"]]


def _warn_of_pooled_targets(read: PredictionsAsRead, journal: Journal) -> None:
    keys = read.matrix.rows.keys
    if (
        keys is None
        or HUB_TARGET not in keys.parts
        or HUB_TARGET in (read.layout.by, read.layout.score_by)
    ):
        return
    known = np.flatnonzero(~np.isnan(read.data.truth[0]))
    if (targets := encode(take(keys.parts[HUB_TARGET], known))[1])[1:]:
        journal.warn(
            f"The targets {listed(targets)} are pooled, so the one in the largest numbers decides. "
            f"{option('by', HUB_TARGET)} keeps them apart."
        )


def _read_files(inputs: Inputs, truth_roles: Roles | None) -> list[PredictionFile]:
    reading = inputs.reading
    picker = MemberPicker(reading.use, reading.drop)
    plans = []
    for source, name in zip(inputs.predictions, inputs.names, strict=True):
        roles = prediction_roles(source, inputs, truth_roles)
        plans.append(plan_file(source, name, roles, reading, picker, alone=inputs.is_one_table))

    def request(plan: FilePlan) -> Request:
        raw = plan.roles.columns([role for role in ROLES if role != "value"])
        kept = (c for c in plan.source.columns if inputs.reads_kept and c.startswith(KEPT))
        return plan.request(reading, list(dict.fromkeys([*raw, *kept])))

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


def _weights(rows: Rows, joined: Sequence[JoinedFile], role: str) -> Floats | None:
    columns = [
        (one, column, check_row_weights(one.frame, column, role))
        for one in joined
        for column in one.roles.columns([role])
    ]
    what = role.replace("_", " ")
    return merge(rows, columns, what, "Make the files agree.", TOLERANCE) if columns else None


def _origins(rows: Rows, layout: Layout) -> Ints | None:
    """Row labels do not say which rows are repeats of one another."""
    if rows.keys is None or REPEAT not in rows.keys.parts or not layout.id:
        return None
    codes, distinct = encode_ids(rows.keys.only([n for n in rows.keys.parts if n != REPEAT]))
    return codes if distinct.size < rows.count else None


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
