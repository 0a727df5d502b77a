"""Averages the members' predictions batch by batch, for the command and for Python alike."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

import numpy as np

from prospicio_cli.ensemble.methods.averages import (
    average,
    output_types_for,
    require_distributions,
    whole_numbers,
)
from prospicio_cli.ensemble.model.gaps import report_left_out
from prospicio_cli.errors import InputError, counted, listed
from prospicio_cli.files.averaging.hub_kinds import hub_kinds
from prospicio_cli.files.averaging.member_list import MemberList
from prospicio_cli.files.averaging.reader import MemberReader
from prospicio_cli.files.joins.ids import Ids
from prospicio_cli.files.joins.rows import written_ids
from prospicio_cli.files.predictions.checks.partial import with_whole_forecasts
from prospicio_cli.files.predictions.checks.values import check_predictions
from prospicio_cli.files.predictions.matrix import Matrix
from prospicio_cli.files.predictions.quantiles import uncross, warn_of_crossing
from prospicio_cli.files.roles.hubs.columns import HUB_TARGET, OUTPUT_TYPES
from prospicio_cli.files.roles.inputs import Inputs
from prospicio_cli.files.roles.roles import WEIGHT_ROLES
from prospicio_cli.files.tables import arrow
from prospicio_cli.files.tables.source import Source
from prospicio_cli.journal import Journal
from prospicio_cli.settings.checks import only_with
from prospicio_cli.settings.combining import AverageOptions
from prospicio_cli.settings.naming import option
from prospicio_cli.settings.reading import InputOptions
from prospicio_cli.stats.arrays import Bools, Floats, Ints, any_along
from prospicio_cli.stats.base.predictions import take_rows
from prospicio_cli.stats.base.responses import LPD, RESPONSES, Response, with_levels


@dataclass(frozen=True, eq=False)
class AveragedRows:
    ids: Ids
    outputs: tuple[str, ...]
    values: Floats  # (n_outputs, n_rows)
    response: Response
    kept: Bools  # False for a row that was left out, whose values are NaN.

    def without_left_out(self) -> "AveragedRows":
        rows = np.flatnonzero(self.kept)
        return replace(
            self, ids=self.ids.take(rows), values=self.values[:, rows], kept=self.kept[rows]
        )

    def rounded(self) -> "AveragedRows":
        levels = np.array(self.response.parameters) if self.response.is_quantile else None
        return replace(self, values=whole_numbers(self.values, levels))


class AveragingInputs(Inputs):
    has_targets = False

    def __init__(
        self,
        reading: InputOptions,
        options: AverageOptions,
        journal: Journal,
        held: Mapping[str, Source] | None = None,
    ) -> None:
        for role in ("by", *WEIGHT_ROLES):
            only_with(option(role), getattr(reading.layout, role), "a fit", False)
        kinds = output_types_for(options.method, OUTPUT_TYPES)
        super().__init__(reading, journal, output_types=kinds, held=held)


class Averaging:
    def __init__(self, inputs: Inputs, options: AverageOptions) -> None:
        self._inputs, self._options, self._journal = inputs, options, inputs.journal
        self.reader = MemberReader(inputs)
        self._list = (
            MemberList(inputs.open(options.weights), self.reader.id_columns)
            if options.weights
            else None
        )
        self.members: dict[str, None] = {}  # Those that were used.
        self.n_kept = self.n_left_out = 0
        self._offered: set[str] = set()
        self._gappy: set[str] = set()

    def batches(self) -> Iterator[AveragedRows]:
        if self._inputs.reading.missing == "drop-members":
            self._find_gappy()
        self.n_kept = self.n_left_out = 0
        found: Iterator[AveragedRows] = (self._averaged(*part) for part in self._parts())
        if self._options.round:
            found = (
                self._rounded_amounts(list(found))
                if self._inputs.hub
                else map(AveragedRows.rounded, found)
            )
        for batch in found:
            self.n_kept += (n_kept := int(batch.kept.sum()))
            self.n_left_out += batch.kept.size - n_kept
            yield batch
        self._conclude()

    def _parts(self) -> Iterator[tuple[Matrix, Response, Floats, Ints]]:
        """Rows of one kind, with the members' weights. Non-members are NaN in the matrix."""
        for matrix in self.reader.matrices():
            members, weights = matrix.placement.members, np.ones((len(matrix.placement.members), 1))
            self._offered.update(members)
            if self._list:
                weights = self._list.weights(members, written_ids(matrix.rows))
            weights = np.where(np.isin(members, list(self._gappy))[:, None], np.nan, weights)
            kinds = (
                hub_kinds(matrix, self._options.method) if self._inputs.hub else self._whole(matrix)
            )
            for own, response, rows in kinds:
                np.copyto(own.values, np.nan, where=np.isnan(weights))
                yield *self._checked(own, response), weights, rows

    def _whole(self, matrix: Matrix) -> list[tuple[Matrix, Response, Ints]]:
        reading = self._inputs.reading
        response = LPD if reading.lpd else RESPONSES[reading.response or "continuous"]
        require_distributions(self._options.method, response)
        is_share = response.has_classes or response.is_log_density
        only_with(
            option("round"), self._options.round or None, "amounts or quantiles", not is_share
        )
        return [(matrix, response, np.arange(matrix.rows.count))]

    def _checked(self, matrix: Matrix, response: Response) -> tuple[Matrix, Response]:
        if self._inputs.reading.missing == "rescale":
            matrix = with_whole_forecasts(matrix, response, self._journal)
        check_predictions(matrix, response)
        if response.is_quantile:
            warn_of_crossing(uncross(matrix), self._journal)
            response = with_levels(matrix.placement.outputs)
        return matrix, response

    def _averaged(
        self, matrix: Matrix, response: Response, weights: Floats, rows: Ints
    ) -> AveragedRows:
        members, values = matrix.placement.members, take_rows(matrix.values, rows)
        weights = np.broadcast_to(weights, matrix.values.shape[1:])[:, rows]
        gaps, missing = np.isnan(values).any(axis=0) & (weights > 0), self._inputs.reading.missing
        if missing is None and gaps.any():
            raise InputError(
                f"{matrix.first_gap(gaps[None])}: no prediction.",
                fix=f"Predict it, or pass {option('missing', 'rescale')}, drop-rows or "
                "drop-members.",
            )
        # Responses are apart from one another, unlike classes and levels.
        parts = [values] if response.is_quantile or response.is_multiclass else values[:, None]
        method, weights = self._options.method, np.nan_to_num(weights)
        blend = np.concatenate([average(method, response, own, weights) for own in parts])
        kept = any_along(~np.isnan(blend), 0) & ~(gaps.any(axis=0) & (missing == "drop-rows"))
        blend[:, ~kept] = np.nan
        used = (~np.isnan(values) & (weights > 0)).any(axis=(0, 2))
        self.members |= dict.fromkeys(np.array(members)[used].tolist())
        return AveragedRows(
            written_ids(matrix.rows).take(rows), matrix.placement.outputs, blend, response, kept
        )

    def _find_gappy(self) -> None:
        gappy = set[str]()
        for matrix, _, weights, rows in self._parts():
            gaps = (np.isnan(matrix.values).any(axis=0) & (weights > 0))[:, rows]
            gappy.update(np.array(matrix.placement.members)[gaps.any(axis=1)].tolist())
        if gappy:
            self._journal.warn(f"Left out for their gaps: {listed(sorted(gappy))}.")
        self._gappy = gappy

    def _rounded_amounts(self, batches: list[AveragedRows]) -> Iterator[AveragedRows]:
        """A hub's probabilities stay as they are, and so does a target of proportions."""

        def target_of(batch: AveragedRows) -> str:
            targets = batch.ids.parts.get(HUB_TARGET)
            return "" if targets is None else arrow.as_text(targets[:1])[0].as_py()

        amounts = [batch for batch in batches if not batch.response.is_multiclass]
        large = {target_of(batch) for batch in amounts if (np.abs(batch.values) > 1).any()}
        if shares := sorted(set(map(target_of, amounts)) - large):
            named = f" of {listed(shares)}" * any(shares)
            self._journal.warn(
                f"No value{named} is above 1, so they are taken for proportions and not rounded."
            )
        return (b.rounded() if b in amounts and target_of(b) in large else b for b in batches)

    def _conclude(self) -> None:
        journal = self._journal
        if self._list:
            absent = [name for name in self._list.members if name not in self._offered]
            if absent and (self._inputs.reading.missing is None or not self.members):
                raise InputError(
                    f"{self._list.name} lists {listed(absent)}, and the predictions have "
                    f"{listed(sorted(self._offered))}.",
                    fix=f"Name them alike. {option('missing', 'rescale')} does without a few.",
                )
            if absent:
                journal.warn(
                    f"{self._list.name} lists members that predict nothing: {listed(absent)}."
                )
            if others := sorted(self._offered.difference(self._list.members)):
                journal.note(
                    f"Left out, as they are no members in {self._list.name}: {listed(others)}."
                )
        if not self.n_kept:
            raise InputError("No row has the predictions it needs.", fix="Check the input.")
        report_left_out(self.n_left_out, "the members' predictions", journal)
        journal.note(
            f"Combined {counted(self.n_kept, 'row')} of {counted(len(self.members), 'member')}."
        )
