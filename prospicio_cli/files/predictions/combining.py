"""Feeds new rows through an ensemble, batch by batch, reading only the members that it needs."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from prospicio_cli.ensemble.fitting.familiarity import Remark
from prospicio_cli.ensemble.fitting.outputs import Output
from prospicio_cli.ensemble.fitting.predictor import MustReadAllMembersError, Predictor
from prospicio_cli.ensemble.model.gaps import report_left_out
from prospicio_cli.ensemble.model.record import FitRecord
from prospicio_cli.errors import InputError
from prospicio_cli.files.joins.ids import Ids
from prospicio_cli.files.predictions.new_rows import Expected, NewRowReader, NewRows
from prospicio_cli.files.roles.hubs.columns import OUTPUT_TYPE
from prospicio_cli.files.roles.inputs import Inputs
from prospicio_cli.files.tables.source import EMPTY_ROWS, Source
from prospicio_cli.journal import Journal
from prospicio_cli.settings.checks import only_with
from prospicio_cli.settings.naming import option
from prospicio_cli.settings.picker import MemberPicker
from prospicio_cli.settings.reading import InputOptions
from prospicio_cli.stats.arrays import Bools, Floats
from prospicio_cli.stats.parallel import stream_map


@dataclass(frozen=True, eq=False)
class CombinedRows:
    """One batch."""

    ids: Ids
    outputs: tuple[str, ...]
    values: Floats  # (n_statistics, n_outputs, n_rows)
    kept: Bools  # False for a row that was left out, whose values are NaN.

    def without_left_out(self) -> "CombinedRows":
        if self.kept.all():
            return self
        rows = np.flatnonzero(self.kept)
        return CombinedRows(
            self.ids.take(rows), self.outputs, self.values[..., rows], self.kept[rows]
        )


def new_inputs(
    record: FitRecord,
    reading: InputOptions,
    journal: Journal,
    held: Mapping[str, Source] | None = None,
) -> Inputs:
    """Of a hub's files, the same kind of rows is read as when fitting."""
    output_types = dict(record.reading.where).get(OUTPUT_TYPE, ())
    if record.reading.missing == "rescale" and not (reading.missing or record.is_regression):
        reading = replace(reading, missing="rescale")
    return Inputs(
        reading, journal, fitted_members=record.members, output_types=output_types, held=held
    )


class Combining:
    def __init__(self, output: Output, inputs: Inputs, *, carry: bool = False) -> None:
        """carry: add to the ids those other columns of a long file that the id determines."""
        ensemble, reading = output.ensemble, inputs.reading
        record, self._output, self._inputs = ensemble.record, output, inputs
        # Unless it was asked for, a fit that cannot rescale is only refused where there are gaps.
        missing = reading.missing if ensemble.has_shares else inputs.missing_asked
        self._predictor = Predictor(ensemble, missing, inputs.journal)
        self._rescales = missing == "rescale"
        self._coding = ensemble.coding
        only_with(option("by"), reading.layout.by, "a fit made with it", bool(record.groups))
        needed = "the weights of an hstack fit"
        only_with(option("covariates"), reading.covariates, needed, bool(self._coding))
        self.response = ensemble.response_for(reading.response, lpd=reading.lpd)
        expected = Expected(
            members=record.members,
            response=self.response,
            variables=record.variables,
            classes=record.classes,
            layout=record.layout,
            by_labels=() if record.by_variable else tuple(record.groups),
            coding=self._coding,
            picker=MemberPicker(record.reading.use, record.reading.drop),
            some_removed=record.lacks_members,
            takes_any_member=ensemble.method.learns is None,
            takes_newcomers=self._rescales and not record.lacks_members,
        )
        self.reader = NewRowReader(expected, inputs, carry=carry)
        self._keeps_empty_rows = any(map(inputs.recorded, EMPTY_ROWS))
        self.n_kept = self.n_left_out = 0

    def into(self, sink: Callable[[Iterator[CombinedRows]], None]) -> None:
        """The sink may be stopped and called again, so it must keep nothing until the end."""
        every = self._output.ensemble.record.members
        is_one_stream = self.reader.batching.streams and len(self.reader.plans) == 1
        needs_all = self._rescales or self._keeps_empty_rows or not is_one_stream
        members = every if needs_all else self._output.ensemble.used
        try:
            self.reader.batching.feed(lambda: sink(self._batches(members)))
        except MustReadAllMembersError:
            sink(self._batches(every))

    def _batches(self, members: Sequence[str]) -> Iterator[CombinedRows]:
        if self._inputs.reading.missing == "drop-members":
            self._predictor.drop_members_with_gaps(self.reader.batches(members))
        self.n_kept = self.n_left_out = 0
        counts, remarks = Counter[str](), Counter[Remark]()
        # Weighing rows, or a table read whole, keeps every thread busy within a batch.
        each = stream_map if self.reader.batching.streams and not self._coding else map
        for batch, own, noticed in each(self._combined, self.reader.batches(members)):
            self.n_kept += (n_kept := int(batch.kept.sum()))
            self.n_left_out += batch.kept.size - n_kept
            counts.update(own)
            remarks.update(noticed)
            yield batch
        if not self.n_kept:
            raise InputError("No row has the predictions it needs.", fix="Check the input.")
        lacking = "predictions or covariates" if self._coding else "predictions"
        report_left_out(self.n_left_out, lacking, self._inputs.journal)
        self._predictor.conclude(remarks, assumes_lpd=self._output.assumes_lpd)
        self._output.conclude(counts, self._inputs.journal)

    def _combined(self, new: NewRows) -> tuple[CombinedRows, Counter[str], Counter[Remark]]:
        output = self._output
        values, kept, remarks = self._predictor.apply(new, output.formula, len(output.statistics))
        batch = CombinedRows(new.ids, new.data.outputs, values, kept)
        counts = output.tally(batch.without_left_out().values, batch.outputs)
        if self._keeps_empty_rows:
            batch = replace(batch, kept=kept | new.are_empty())
        return batch, counts, remarks
