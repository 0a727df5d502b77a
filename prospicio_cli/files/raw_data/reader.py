"""Reads the data that members are fitted on, and new data for them to predict."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np
import pyarrow as pa

from prospicio_cli.ensemble.model.gaps import refuse_gaps, report_left_out
from prospicio_cli.errors import InputError, counted, listed
from prospicio_cli.files.joins.finding_ids import find_id_of_data
from prospicio_cli.files.joins.ids import id_order
from prospicio_cli.files.raw_data.feature_types import read_feature
from prospicio_cli.files.raw_data.features import default_features, refuse_copies_of_target
from prospicio_cli.files.raw_data.folds import RowGroups, read_data_folds
from prospicio_cli.files.raw_data.rows import DataRows, read_rows
from prospicio_cli.files.raw_data.table import FeatureTable, TrainingData
from prospicio_cli.files.raw_data.targets import read_targets
from prospicio_cli.files.roles.inputs import Inputs
from prospicio_cli.files.roles.roles import (
    FOLD_ROLES,
    WEIGHT_ROLES,
    Roles,
    assign_roles,
)
from prospicio_cli.files.tables.names import find_column, head_and_tail
from prospicio_cli.files.tables.source import Source
from prospicio_cli.files.values.checks import check_row_weights
from prospicio_cli.files.values.responses import describe_response
from prospicio_cli.journal import Journal
from prospicio_cli.settings.reading import InputOptions
from prospicio_cli.stats.arrays import Bools, Floats, Ints
from prospicio_cli.stats.base.responses import RESPONSES
from prospicio_cli.stats.folds.folds import Folds
from prospicio_cli.stats.folds.making import FoldDealer, number_strata
from prospicio_cli.stats.parallel import ordered_map


@dataclass(frozen=True, kw_only=True, eq=False)
class DataFile:
    data: TrainingData
    targets: Floats  # As they were given, where the data has rates.
    power: float | None
    rows: DataRows
    repeats: list[Folds]  # One for each repeat; none if no file gives folds.
    groups: RowGroups | None

    @cached_property
    def _dealer(self) -> FoldDealer:
        truth, outcome = self.data.truth, self.data.outcome
        # Of several binary responses, the rarest is the one that a fold is likeliest to lack.
        target = truth[int(truth.sum(axis=1).argmin())]
        return FoldDealer(
            id_order=partial(id_order, self.rows.keys),
            strata=number_strata(target, 1) if outcome.is_categorical else None,
            groups=self.groups.of_row if self.groups else None,
        )

    def make_folds(self, k: int, seed: tuple[int, ...], rows: Ints | None = None) -> Folds:
        """Folds of `rows`, in their order, that keep groups whole and spread the classes.

        Data with time folds keeps those, whatever `k` is.
        """
        rows = np.arange(len(self.data.table)) if rows is None else rows
        if self.repeats and self.repeats[0].ordered:
            return self.repeats[0].take(rows)
        return self._dealer.deal(k, seed, rows)


def read_data(
    inputs: Inputs,
    features_of_members: Sequence[Sequence[str] | None],
    classifiers: Callable[[], bool],
) -> DataFile:
    """features_of_members: the columns that each names; None for one that takes the defaults.
    classifiers: whether the members predict classes; asked only if the target leaves a doubt.
    """
    reading, source = inputs.with_recorded(), inputs.predictions[0]
    find_id_of_data(inputs)
    rows = read_rows(source, _roles(source, reading), reading.where)
    weights = {
        role: check_row_weights(rows.frame, column, role)
        for role in WEIGHT_ROLES
        for column in rows.roles.columns([role])
    }
    outcome, totals, truth = read_targets(rows, reading, classifiers, weights.get("exposure"))
    repeats, groups = read_data_folds(rows, inputs)
    gaps = {f"target {name!r}": np.isnan(truth[i]) for i, name in enumerate(outcome.variables)}
    gaps |= {role.replace("_", " "): np.isnan(values) for role, values in weights.items()}
    if repeats:
        where = f" in {inputs.folds.name}" if inputs.folds else ""
        gaps[f"fold{where}"] = np.any([folds.of_row < 0 for folds in repeats], axis=0)
    if not (kept := _complete(rows, gaps, inputs)).all():
        rows, totals, truth = rows.keep(kept), totals[:, kept], truth[:, kept]
        weights = {role: values[kept] for role, values in weights.items()}
        repeats = [folds.take(np.flatnonzero(kept)) for folds in repeats]
        groups = groups and replace(groups, of_row=groups.of_row[kept])

    defaults = default_features(rows, groups)
    named = {find_column(name, source.columns) for own in features_of_members for name in own or ()}
    wanted = named.union(defaults if None in features_of_members else ())
    barred = rows.roles.columns(["target", "exposure", *FOLD_ROLES])
    columns = [column for column in source.columns if column in wanted and column not in barred]
    features = dict(
        zip(columns, ordered_map(partial(read_feature, rows.frame), columns), strict=True)
    )
    data = TrainingData(
        table=FeatureTable(keys=rows.keys, features=features),
        outcome=outcome,
        truth=truth,
        row_weights=weights.get("row_weight"),
        row_counts=weights.get("row_count"),
        exposures=weights.get("exposure"),
        exposure_name=rows.roles.one("exposure") or TrainingData.exposure_name,
        weight_name=rows.roles.one("row_weight") or TrainingData.weight_name,
        count_name=rows.roles.one("row_count") or TrainingData.count_name,
        reserved=frozenset(features).difference(defaults),
        order=tuple(source.columns),
    )
    if None in features_of_members:
        refuse_copies_of_target(rows, data, totals)
    _report(rows, data, inputs.journal)
    inputs.journal.note(describe_response(RESPONSES[outcome.response], outcome.classes, reading))
    return DataFile(
        data=data, targets=totals, power=reading.power, rows=rows, repeats=repeats, groups=groups
    )


def _roles(source: Source, reading: InputOptions) -> Roles:
    layout = reading.layout
    roles = assign_roles(source, layout, unsought=["member"])
    # As in the predictions that `oof` writes, a column that others' tails name is a response.
    tails = {head_and_tail(column)[1] for column in roles.free}
    responses = [column for column in source.columns if column in tails]
    if responses and not layout.target and roles.one("target") in (None, *responses):
        roles = roles.claim("target", {column: column for column in responses})
    if not roles.of("target"):
        raise InputError(
            f"{source.name} has no target column; its columns are {listed(source.columns, 12)}.",
            fix="Name it with --target.",
        )
    others = roles.columns(["id", "group", *WEIGHT_ROLES, *FOLD_ROLES])
    if shared := [column for column in roles.columns(["target"]) if column in others]:
        raise InputError(
            f"{source.name}: the target {shared[0]!r} has a second role, which would leak it.",
            fix="Give that role to another column.",
        )
    return roles


def _complete(rows: DataRows, gaps: dict[str, Bools], inputs: Inputs) -> Bools:
    def place(row: int) -> str:
        line = f"data row {rows.frame.rows[row] + 1}"
        return f"{rows.frame.source.name}: {line}, {rows.keys.describe(row)}"

    kept: Bools = ~np.any(list(gaps.values()), axis=0)
    for what, gap in gaps.items():
        refuse_gaps(gap, what, place, inputs.reading.missing if kept.any() else None)
        report_left_out(int(gap.sum()), f"a {what}", inputs.journal)
    return kept


def _report(rows: DataRows, data: TrainingData, journal: Journal) -> None:
    roles = rows.roles.describe() + ([] if rows.roles.of("id") else ["keyed by row number"])
    journal.note(f"{rows.frame.source.name}: {counted(len(rows.keys), 'row')}; {'; '.join(roles)}.")
    features = data.table.features
    texts = [name for name, column in features.items() if column.type == pa.string()]
    as_text = f"; as text: {listed(texts)}" if texts else ""
    journal.note(f"{counted(len(features), 'feature')}: {listed(features)}{as_text}.")
