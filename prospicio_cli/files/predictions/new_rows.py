"""Reads predictions for a fit to combine. One table is read in batches, at flat memory."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from prospicio_cli.ensemble.fitting.predictor import NewPredictions
from prospicio_cli.errors import InputError, listed
from prospicio_cli.files.joins.finding_ids import find_shared_ids
from prospicio_cli.files.joins.ids import Ids
from prospicio_cli.files.joins.merging import role_labels
from prospicio_cli.files.joins.rows import Rows, written_ids
from prospicio_cli.files.joins.side_files import attach_covariates
from prospicio_cli.files.predictions.checks.partial import with_whole_forecasts
from prospicio_cli.files.predictions.checks.values import check_predictions
from prospicio_cli.files.predictions.layouts.batching import Batching
from prospicio_cli.files.predictions.layouts.plans import (
    FilePlan,
    PredictionFile,
    Series,
    plan_file,
    tails,
)
from prospicio_cli.files.predictions.long_output import carried_columns
from prospicio_cli.files.predictions.matrix import Matrix, fill_matrix
from prospicio_cli.files.predictions.placement import (
    Placement,
    place_classes,
    place_variables,
    positive_only,
    refuse_other_class,
)
from prospicio_cli.files.predictions.quantiles import place_levels, uncross, warn_of_crossing
from prospicio_cli.files.predictions.reader import report_roles
from prospicio_cli.files.roles.inputs import Inputs
from prospicio_cli.files.roles.roles import (
    COVARIATE_ROLES,
    ID_NAME,
    USUAL_NAMES,
    Roles,
    assign_roles,
)
from prospicio_cli.files.tables.frames import Request
from prospicio_cli.files.tables.names import find_name, head_and_tail
from prospicio_cli.files.tables.source import Source
from prospicio_cli.files.values.covariates import read_covariates
from prospicio_cli.settings.naming import option
from prospicio_cli.settings.picker import MemberPicker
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


def _absent(members: Collection[str], source: Source, offered: Collection[str] = ()) -> InputError:
    has = f"the members {listed(offered)}" if offered else f"the columns {listed(source.columns)}"
    return InputError(
        f"The fit needs {listed(members)}, which the predictions lack; {source.name} has {has}.",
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
    # Which other names would have been members of the fit, had they been there.
    picker: MemberPicker = field(default_factory=lambda: MemberPicker((), ()))
    some_removed: bool = False  # By their scores or gaps, so that their names are not known.
    takes_any_member: bool = False  # As a mean would, which learns nothing of its members.
    takes_newcomers: bool = False  # Whether members of a long table that it lacks are read too.


class NewRowReader:
    def __init__(self, fit: Expected, inputs: Inputs, carry: bool = False) -> None:
        """carry: add to the ids those other columns of a long file that the id determines."""
        self._carry = carry
        self.fit, self.inputs, self.response, self.members = fit, inputs, fit.response, fit.members
        reading = inputs.reading
        self._picker = MemberPicker(reading.use, reading.drop)
        find_shared_ids(inputs, [inputs.covariates], fit.layout, fit.members)
        self._known = set(self.members)
        self._spelling = {member.casefold(): member for member in self.members}
        self.plans = list(filter(None, map(self._plan, inputs.predictions, inputs.names)))
        if self.fit.by_labels and not any(plan.roles.of("by") for plan in self.plans):
            raise InputError(
                f"{inputs.predictions[0].name} has no column {fit.layout.by!r}, and the fit has "
                "weights for each of its values.",
                fix=f"Add that column, or name it with {option('by')}.",
            )
        is_joined = inputs.covariates is not None
        self.batching = Batching(self.plans, self._picker, inputs.journal, whole=is_joined)
        self._reported = False
        self._crossed: set[str] = set()

    def _plan(self, source: Source, name: str) -> FilePlan | None:
        fit, reading = self.fit, self.inputs.reading
        heads = {self._member(p) for c in source.columns for p in (c, head_and_tail(c)[0])}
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
        if plan and plan.shape == "one member" and name not in self.members:
            self._report_unknown([name])
            return None
        return plan

    def _member(self, name: str) -> str:
        """The fit's spelling of a member's name, which may come in another letter case."""
        exact = name in self._known or len(self._spelling) < len(self.members)
        return name if exact else self._spelling.get(name.casefold(), name)

    def _report_unknown(self, names: Iterable[str]) -> None:
        if new := sorted(
            name for name in set(names) if self.fit.picker.picks(name) and not self.fit.some_removed
        ):
            self.inputs.journal.warn(f"Left out, as the fit has no such member: {listed(new)}.")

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
        for files, rows in self.batching.batches(plans, self._request, self.members):
            yield self._assemble(files, rows, members)

    def _narrowed(self, plan: FilePlan, members: Collection[str]) -> FilePlan:
        if plan.shape != "wide":
            return plan
        wanted = set(members)
        if self.fit.takes_any_member:  # In other fits, further columns are likelier to be features.
            parts = ([c, head_and_tail(c)[0]] for c in plan.values if not ID_NAME.search(c))
            self._report_unknown(
                own[1] for own in parts if self._known.isdisjoint(map(self._member, own))
            )
        values = (
            c for c in plan.values if self._member(c) in wanted or self._is_output_of(c, wanted)
        )
        return replace(plan, values=tuple(values))

    def _is_output_of(self, column: str, members: Collection[str]) -> bool:
        head, tail = head_and_tail(column)
        if self._member(head) not in members or tail is None or column in self.members:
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

    def _assemble(
        self, files: list[PredictionFile], rows: Rows, members: Collection[str]
    ) -> NewRows:
        ours = [replace(file, series=self._known_series(file)) for file in files]
        if not any(file.series for file in ours):
            offered = dict.fromkeys(s.member for f in files if f.plan.is_long for s in f.series)
            raise _absent(members, files[0].frame.source, offered)
        if self.fit.takes_newcomers:
            ours = [
                replace(own, series=[*own.series, *self._new_series(file)])
                for own, file in zip(ours, files, strict=True)
            ]
            in_long = (
                series.member for file in ours if file.plan.is_long for series in file.series
            )
            members = tuple(dict.fromkeys([*members, *in_long]))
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
        if self.inputs.reading.missing == "rescale":
            matrix = with_whole_forecasts(matrix, self.response, self.inputs.journal)
        check_predictions(matrix, self.response)
        if self.response.is_quantile:
            crossed = [name for name in uncross(matrix) if name not in self._crossed]
            self._crossed.update(crossed)
            warn_of_crossing(crossed, self.inputs.journal)
        return self._new_rows(matrix)

    def _known_series(self, file: PredictionFile) -> list[Series]:
        is_wide = file.plan.shape == "wide"
        respelt = [
            replace(one, member=self._member(one.member), whole_name=self._member(one.column))
            for one in file.series
        ]
        known = [
            s
            for s in respelt
            if s.member in self._known or (is_wide and s.whole_name in self._known)
        ]
        if file.plan.is_long:
            unknown = {one.member for one in respelt} - self._known
            self._report_unknown(unknown - {one.member for one in self._new_series(file)})
        return known

    def _new_series(self, file: PredictionFile) -> list[Series]:
        if not (self.fit.takes_newcomers and file.plan.is_long):
            return []
        unknown = (one for one in file.series if self._member(one.member) not in self._known)
        return [one for one in unknown if self.fit.picker.picks(one.member)]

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
            placement = place_variables(files, fit.variables, spare)
            if self.response.is_binary and not (
                asked.value or fit.layout.value in {s.series.column for s in placement.slots}
            ):
                refuse_other_class(files, placement, fit.classes)
            return placement
        if classes is None or set(classes.outputs) != set(fit.classes):
            raise InputError(
                f"{files[0].frame.source.name}: the members need one column for each of the "
                f"fit's classes, {listed(fit.classes)}; there are {listed(files[0].plan.values)}.",
                fix=f"Name them as when fitting, or with {option('classes', form='LABEL=COLUMN')}.",
            )
        return replace(classes, outputs=fit.classes)
