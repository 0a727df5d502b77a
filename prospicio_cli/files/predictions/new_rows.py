"""Reads predictions for a fit to combine. One table is read in batches, at flat memory."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from prospicio_cli.ensemble.fitting.predictor import NewPredictions
from prospicio_cli.errors import InputError, listed
from prospicio_cli.files.joins.ids import Hashes, Ids, read_ids
from prospicio_cli.files.joins.merging import role_labels
from prospicio_cli.files.joins.repeat_watch import RepeatWatch
from prospicio_cli.files.joins.rows import written_ids
from prospicio_cli.files.joins.side_files import attach_covariates
from prospicio_cli.files.predictions.checks import check_predictions
from prospicio_cli.files.predictions.layouts.alignment import align
from prospicio_cli.files.predictions.layouts.pivot import Pivot
from prospicio_cli.files.predictions.layouts.plans import (
    FilePlan,
    PredictionFile,
    plan_file,
    tails,
    wide_file,
    with_distinct_members,
)
from prospicio_cli.files.predictions.layouts.whole_files import read_whole_files
from prospicio_cli.files.predictions.long_output import carried_columns
from prospicio_cli.files.predictions.matrix import Matrix, fill_matrix
from prospicio_cli.files.predictions.placement import (
    Placement,
    place_classes,
    place_variables,
    positive_only,
)
from prospicio_cli.files.predictions.quantiles import place_levels, uncross, warn_of_crossing
from prospicio_cli.files.predictions.reader import report_roles
from prospicio_cli.files.roles.inputs import Inputs
from prospicio_cli.files.roles.picker import MemberPicker
from prospicio_cli.files.roles.roles import COVARIATE_ROLES, USUAL_NAMES, Roles, assign_roles
from prospicio_cli.files.tables.frames import Request, join_frames
from prospicio_cli.files.tables.names import find_name, head_and_tail, names_in_fit
from prospicio_cli.files.tables.source import Source
from prospicio_cli.files.values.covariates import read_covariates
from prospicio_cli.settings.naming import option
from prospicio_cli.settings.reading import Layout
from prospicio_cli.stats.arrays import Bools
from prospicio_cli.stats.base.covariates import Covariates
from prospicio_cli.stats.base.predictions import Predictions
from prospicio_cli.stats.base.responses import Response
from prospicio_cli.stats.hstack.coding import Coding


@dataclass(frozen=True, kw_only=True, eq=False)
class NewRows(NewPredictions):
    """Its members are the ones asked for, in that order, even if absent."""

    matrix: Matrix
    ids: Ids  # Under the names to write them with.

    def place(self, row: int) -> str:
        return self.matrix.place(row)

    def gap_error(self, gaps: Bools) -> InputError:
        matrix, lacking = self.matrix, np.flatnonzero(gaps.any(axis=(0, 2))).tolist()
        if absent := [self.data.members[m] for m in lacking if matrix.slot(0, m) is None]:
            return _absent(absent, matrix.files[0].frame.source)
        return InputError(
            f"{matrix.first_gap(gaps)}: no prediction, and the member has weight.",
            fix=f"Predict it, or pass {option('missing', 'rescale')}, drop-rows or drop-members.",
        )


def _absent(members: Collection[str], source: Source) -> InputError:
    return InputError(
        f"The fit needs {listed(members)}, which the predictions lack; {source.name} has the "
        f"columns {listed(source.columns)}.",
        fix="Give each as a column, or a file as NAME=PATH. "
        f"{option('missing', 'rescale')} does without them.",
    )


@dataclass(frozen=True, kw_only=True)
class Expected:
    """What the predictions that a combiner was fitted on say of new ones."""

    members: Sequence[str]
    response: Response
    variables: Sequence[str]
    classes: tuple[str, ...]
    layout: Layout
    by_labels: Sequence[str] = ()  # If `layout.by` is a column that the rows need, its values.
    coding: Coding | None = None  # If they need covariates.


class NewRowReader:
    def __init__(self, fit: Expected, inputs: Inputs, carry: bool = False) -> None:
        """carry: add to the ids those other columns of a long file that the id determines."""
        self._carry = carry
        self.fit, self.inputs, self.response, self.members = fit, inputs, fit.response, fit.members
        reading = inputs.reading
        self._picker = MemberPicker(reading.use, reading.drop)
        plans = map(self._plan, inputs.predictions, names_in_fit(reading.paths, self.members))
        self.plans = [plan for plan in plans if plan]
        if self.fit.by_labels and not any(plan.roles.of("by") for plan in self.plans):
            raise InputError(
                f"{inputs.predictions[0].name} has no column {fit.layout.by!r}, and the fit has "
                "weights for each of its values.",
                fix=f"Add that column, or name it with {option('by')}.",
            )
        self.streams = len(self.plans) == 1 and inputs.covariates is None
        self._pivot: Pivot | None = None
        self._reported = False
        self._crossed: set[str] = set()

    def _plan(self, source: Source, name: str) -> FilePlan | None:
        fit, reading = self.fit, self.inputs.reading
        heads = {part for column in source.columns for part in (column, head_and_tail(column)[0])}
        by_column = not heads.isdisjoint(self.members)
        by_name = name in self.members and (len(reading.paths) > 1 or not by_column)
        remembered = replace(fit.layout, target=(), value=None if by_column else fit.layout.value)
        roles = assign_roles(
            source,
            reading.layout,
            remembered=remembered,
            unsought=["target"],
            reserved=self.members,
        )
        found = {role: columns for role, columns in roles.found.items() if role != "target"}
        roles = Roles(found=found, free=self._without_targets(roles))
        plan = plan_file(source, name, roles, reading, self._picker, alone=not by_name)
        return plan if plan and (plan.shape != "one member" or name in self.members) else None

    def _without_targets(self, roles: Roles) -> tuple[str, ...]:
        """In a member's own file, a column named as the one response may be its predictions."""
        if len(self.fit.variables) > 1:
            return roles.free
        targets = [*self.fit.layout.target, *USUAL_NAMES["target"]]
        others = tuple(c for c in roles.free if c in self.members or not find_name(c, targets))
        return others or roles.free

    def batches(self, members: Collection[str]) -> Iterator[NewRows]:
        """Reads only `members` from a wide table. Each call reads the files again."""
        plans = [self._narrowed(plan, members) for plan in self.plans]
        plans = [plan for plan in plans if plan.values]
        if not plans:
            raise _absent(members, self.inputs.predictions[0])
        if not self.streams:
            yield self._assemble(read_whole_files(plans, self._request, self._picker), members)
        elif plans[0].is_long:
            plan = plans[0]
            self._pivot = self._pivot or Pivot(plan, self._request(plan), self._picker)
            self._picker.require_some_picked(bool(self._pivot.series))
            yield from (self._assemble([file], members) for file in self._pivot.files())
        else:
            yield from self._wide_batches(plans[0], members)

    def _wide_batches(self, plan: FilePlan, members: Collection[str]) -> Iterator[NewRows]:
        watch = RepeatWatch() if plan.roles.of("id") else None
        for frame in self._request(plan).frames():
            rows = self._assemble([wide_file(plan, frame)], members)
            if watch:
                watch.add(rows.ids)
            yield rows
        if watch and (suspects := watch.suspects()).size:
            self._name_repeated_id(plan, suspects)

    def _narrowed(self, plan: FilePlan, members: Collection[str]) -> FilePlan:
        if plan.shape != "wide":
            return plan
        wanted = set(members)
        values = (c for c in plan.values if c in wanted or self._is_output_of(c, wanted))
        return replace(plan, values=tuple(values))

    def _is_output_of(self, column: str, members: Collection[str]) -> bool:
        head, tail = head_and_tail(column)
        if head not in members or tail is None or column in self.members:
            return False
        return bool(self.fit.classes or find_name(tail, self.fit.variables))

    def _request(self, plan: FilePlan) -> Request:
        roles = [
            "id",
            "member",
            "variable",
            *COVARIATE_ROLES,
            *(["by"] if self.fit.by_labels else []),
        ]
        raw = plan.roles.columns(roles)
        if self._carry and plan.is_long:
            raw = [column for column in plan.source.columns if column != plan.roles.one("value")]
        return plan.request(self.inputs.reading, raw)

    def _assemble(self, files: list[PredictionFile], members: Collection[str]) -> NewRows:
        files = with_distinct_members(files, self._picker, self.members)
        rows = align(files, self.inputs.journal, whole=not self.streams)
        known = set(self.members)
        ours = [
            replace(file, series=[s for s in file.series if {s.member, s.column} & known])
            for file in files
        ]
        placement = self._place(ours)
        slots = [
            s for s in placement.slots if s.member in members and s.output in placement.outputs
        ]
        matrix = fill_matrix(ours, replace(placement, members=tuple(members), slots=slots), rows)
        if not self._reported:
            self._reported = True
            only_weighted = len(placement.members) == len(members) < len(self.members)
            report_roles(
                rows.files, placement.members, self.inputs.journal, " with weight" * only_weighted
            )
        check_predictions(matrix, self.response)
        if self.response.is_quantile:
            crossed = [name for name in uncross(matrix) if name not in self._crossed]
            self._crossed.update(crossed)
            warn_of_crossing(crossed, self.inputs.journal)
        return self._new_rows(matrix)

    def _new_rows(self, matrix: Matrix) -> NewRows:
        fit, rows = self.fit, matrix.rows
        covariates: Covariates = ()
        if fit.coding:
            joined = [*rows.files, *attach_covariates(self.inputs, fit.layout, rows)]
            covariates = read_covariates(rows, joined, fit.layout, fit.coding)
        data = Predictions.without_truth(
            self.response,
            matrix.placement.members,
            tuple(fit.variables),
            matrix.placement.outputs,
            matrix.values,
        )
        return NewRows(
            data=replace(data, covariates=covariates),
            classes=fit.classes,
            layout=fit.layout,
            by=role_labels(rows, rows.files, "by", fit.by_labels) if fit.by_labels else None,
            matrix=matrix,
            ids=Ids(written_ids(rows).parts | (carried_columns(rows) if self._carry else {})),
        )

    def _place(self, files: list[PredictionFile]) -> Placement:
        fit, asked = self.fit, self.inputs.reading.layout
        layout = asked if asked.classes or asked.class_prefix is not None else fit.layout
        if self.response.is_quantile:
            return place_levels(files)  # Weights do not depend on the level, so any will do.
        classes = None
        if len(fit.variables) == 1:
            classes = place_classes(files, lambda: fit.classes, layout)
        if classes is not None and self.response.is_binary:
            return positive_only(classes, fit.classes[-1], fit.variables[0])
        if not self.response.is_multiclass:
            spare = tails(files) if len(fit.variables) > 1 else []
            return place_variables(files, fit.variables, spare)
        if classes is None or set(classes.outputs) != set(fit.classes):
            raise InputError(
                f"{files[0].frame.source.name}: the members need one column for each of the "
                f"fit's classes, {listed(fit.classes)}; there are {listed(files[0].plan.values)}.",
                fix=f"Name them as when fitting, or with {option('classes', form='LABEL=COLUMN')}.",
            )
        return replace(classes, outputs=fit.classes)

    def _name_repeated_id(self, plan: FilePlan, suspects: Hashes) -> None:
        """Reads the ids that share a hash again, as a whole table, which refuses true repeats."""
        kept = []
        for frame in self._request(plan).frames():
            keys = read_ids(frame, plan.roles.of("id"))
            kept.append(frame.keep(np.isin(keys.hashes(), suspects)) if keys else frame)
        align([wide_file(plan, join_frames(kept))], self.inputs.journal)
