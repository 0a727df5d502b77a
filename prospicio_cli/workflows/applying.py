"""What `predict` and `spread` share: reading new rows, and putting a formula to them."""

import logging
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from prospicio_cli.ensemble.model.combiner import Combiner
from prospicio_cli.ensemble.model.record import Fit
from prospicio_cli.errors import InputError, counted
from prospicio_cli.files.joins.ids import Keys
from prospicio_cli.files.predictions.new_rows import Expected, NewRowReader, NewRows
from prospicio_cli.files.roles.hubs import OUTPUT_TYPE
from prospicio_cli.files.roles.inputs import Inputs
from prospicio_cli.files.tables.atomic import check_output
from prospicio_cli.files.tables.writer import output_format
from prospicio_cli.report.terminal.summary import print_json
from prospicio_cli.settings import Reading, Run, only_with
from prospicio_cli.stats.arrays import Bools, Floats, Ints, any_along
from prospicio_cli.stats.base.responses import LPD, MULTICLASS, RESPONSES, Response
from prospicio_cli.stats.parallel import ordered_map, row_blocks, stream_map
from prospicio_cli.workflows.resources import use_cpus
from prospicio_cli.workflows.stored_weights import MustReadAllMembersError, Part, StoredWeights
from prospicio_cli.workflows.varying_weights import Weigher

log = logging.getLogger(__name__)

# Takes a combiner, predictions (width, n_members, n_rows), the response's position and which
# members are known. Gives (n_statistics, width, n_rows).
Formula = Callable[[Combiner, Floats, int, Bools | None], Floats]


@dataclass(frozen=True, eq=False)
class Applied:
    ids: Keys
    outputs: tuple[str, ...]
    values: Floats  # (n_statistics, n_outputs, n_rows)


class Application:
    def __init__(
        self,
        fit: Fit,
        reading: Reading,
        run: Run,
        formats: Sequence[str],
        *,
        equal: bool = False,
        long: bool = False,
    ) -> None:
        run.require_room_for_table()
        use_cpus(run.jobs)
        self.run, self.missing = run, reading.missing
        self.fit = fit
        inputs = Inputs(reading, dict(fit.reading.where).get(OUTPUT_TYPE, ("quantile",)))
        check_output(run.out, inputs.paths())
        self.format = output_format(run.out, formats)
        self.weights = StoredWeights(fit, equal=equal)
        if self.weights.is_regression and self.missing in ("rescale", "drop-members"):
            raise InputError(
                f"--missing {self.missing} needs weights that sum to 1, unlike a linear fit's.",
                fix="Use --missing drop-rows, or fill the gaps.",
            )
        only_with("--by", reading.layout.by, "a fit made with it", bool(fit.groups))
        varies = fit.hierarchy is not None and not equal
        only_with("--covariates", reading.covariates, "the weights of an hstack fit", varies)
        self._weigher = Weigher(fit) if varies else None
        self.response = response_of_files(fit, reading)
        self.reader = NewRowReader(Expected.by(fit, self.response), inputs, carry=long)
        self.rows_written = self._left_out = 0

    def write(self, formula: Formula, sink: Callable[[Iterator[Applied]], None]) -> None:
        needed = self.weights.needed() if self.reader.streams else self.fit.members
        try:
            self._write(formula, sink, needed)
        except MustReadAllMembersError:
            self._write(formula, sink, self.fit.members)
        if self._left_out:
            lacking = "predictions or covariates" if self._weigher else "predictions"
            log.warning("Left out %s without %s.", counted(self._left_out, "row"), lacking)

    def finish(self, warnings: list[str]) -> None:
        if self.run.json:
            summary = {"rows": self.rows_written, "rows_left_out": self._left_out}
            print_json({**summary, "response": self.response.name, "warnings": warnings})

    def _write(
        self, formula: Formula, sink: Callable[[Iterator[Applied]], None], members: list[str]
    ) -> None:
        if self.missing == "drop-members":
            self.weights.drop_members_with_gaps(self.reader.batches(members))
        combiners = {label: self.weights.combiner(label, members) for label in self.fit.results}

        def apply(batch: NewRows) -> tuple[Applied, int]:
            return self._apply(batch, combiners, formula)

        def batches() -> Iterator[Applied]:
            self.rows_written = self._left_out = 0
            read = self.reader.batches(members)
            # Weighing rows, or a table read whole, keeps every thread busy within a batch.
            each = stream_map if self.reader.streams and not self._weigher else map
            for applied, left_out in each(apply, read):
                self.rows_written += len(applied.ids)
                self._left_out += left_out
                yield applied
            if not self.rows_written:
                raise InputError("No row has the predictions it needs.", fix="Check the input.")

        sink(batches())

    def _apply(
        self, batch: NewRows, combiners: dict[str, Combiner], formula: Formula
    ) -> tuple[Applied, int]:
        values = batch.matrix.values
        kept, known = np.ones(values.shape[-1], dtype=bool), None
        if (found := self.weights.gaps(batch)) is not None:
            gaps, predicted = found
            kept, known = any_along(predicted, 0), ~gaps & predicted[:, None]
            if self.missing == "drop-rows":
                kept &= ~gaps.any(axis=(0, 1))
            elif gaps.any() and self.missing != "rescale":
                self._refuse_gap(batch, gaps)
        width = len(values) // len(self.fit.variables)
        by_row = None
        if self._weigher:
            may_drop = self.missing == "drop-rows"
            (by_row,) = self._weigher(batch.matrix.rows, batch.files, kept, may_drop=may_drop)
            kept = kept & ~np.isnan(by_row[0])
            by_row = self.weights.of_members(by_row, batch.matrix.placement.members)

        def compute(work: tuple[Part, Ints | slice]) -> tuple[slice, Ints | slice, Floats]:
            part, rows = work
            outputs = slice(part.variable * width, (part.variable + 1) * width)
            here = None if known is None else known[part.variable][:, rows]
            combiner = combiners[part.label]
            if by_row is not None:
                combiner = replace(combiner, weights=by_row[:, rows])
            result = formula(combiner, values[outputs][..., rows], part.variable, here)
            return outputs, rows, result

        work = [
            (part, block if isinstance(part.rows, slice) else part.rows[block])
            for part in self.weights.parts(batch)
            for block in row_blocks(kept[part.rows].size, values.shape[1] * width)
        ]
        results = None
        for outputs, rows, result in ordered_map(compute, work):
            if results is None:
                results = np.full((len(result), len(values), kept.size), np.nan)
            results[:, outputs][..., rows] = result
        assert results is not None
        names = batch.matrix.placement.outputs
        if kept.all():
            return Applied(batch.ids, names, results), 0
        rows = np.flatnonzero(kept)
        return Applied(batch.ids.take(rows), names, results[..., rows]), kept.size - rows.size

    def _refuse_gap(self, batch: NewRows, gaps: Bools) -> None:
        matrix, width = batch.matrix, len(batch.matrix.values) // len(gaps)
        variable, member, row = map(int, np.unravel_index(gaps.argmax(), gaps.shape))
        if matrix.slot(0, member) is None:
            lacking = np.flatnonzero(gaps.any(axis=(0, 2))).tolist()
            names = matrix.placement.members
            raise self.reader.absent([names[m] for m in lacking if matrix.slot(0, m) is None])
        output = variable * width
        output += int(np.isnan(matrix.values[output : output + width, member, row]).argmax())
        raise InputError(
            f"{matrix.origin(output, member, row)}: no prediction, and the member has weight.",
            fix="Predict it, or pass --missing rescale, drop-rows or drop-members.",
        )


def response_of_files(fit: Fit, reading: Reading) -> Response:
    """Weights fitted on log densities may also combine the same members' predictions."""
    fitted = RESPONSES[fit.response]
    asked = LPD if reading.lpd else RESPONSES[reading.response] if reading.response else fitted
    if asked is not fitted and (fitted is not LPD or asked is MULTICLASS):
        raise InputError(
            f"The fit combines predictions of kind {fitted.name}, not {asked.name}.",
            fix="Leave --response and --lpd out.",
        )
    return asked
