"""Builds the outputs x members x rows array, and says where each value came from."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from prospicio_cli.errors import require_within
from prospicio_cli.files.joins.rows import Rows
from prospicio_cli.files.predictions.layouts.plans import PredictionFile
from prospicio_cli.files.predictions.placement import PlacedSeries, Placement
from prospicio_cli.files.tables.limits import MAX_VALUES
from prospicio_cli.stats.arrays import Bools, Floats
from prospicio_cli.stats.base.predictions import find_extremes


@dataclass(frozen=True, kw_only=True, eq=False)
class Matrix:
    values: Floats  # (n_outputs, n_members, n_rows), NaN in the gaps.
    placement: Placement
    files: Sequence[PredictionFile]
    rows: Rows

    @cached_property
    def extremes(self) -> tuple[Floats, Floats]:
        return find_extremes(self.values)

    def slot(self, output: int, member: int) -> PlacedSeries | None:
        """The series for an output, else any of the member's."""
        names = self.placement.members[member], self.placement.outputs[output]
        slots = [slot for slot in self.placement.slots if slot.member == names[0]]
        return max(slots, key=lambda slot: slot.output == names[1], default=None)

    def place(self, row: int) -> str:
        return f"{self.files[0].frame.source.name}: {self.rows.describe(row)}"

    def first_gap(self, gaps: Bools) -> str:
        """The origin of one of the gaps, (n_variables, n_members, n_rows)."""
        variable, member, row = map(int, np.unravel_index(gaps.argmax(), gaps.shape))
        width = len(self.values) // len(gaps)
        own = self.values[variable * width : (variable + 1) * width, member, row]
        return self.origin(variable * width + int(np.isnan(own).argmax()), member, row)

    def origin(self, output: int, member: int, row: int | None = None) -> str:
        """The file, column and row of a value, for a message."""
        name, slot = self.placement.members[member], self.slot(output, member)
        if slot is None:
            return f"Member {name!r}"
        file, wanted = self.files[slot.file], self.placement.outputs[output]
        parts = [f"column {slot.series.column!r}"] if slot.output == wanted else []
        parts += [f"member {name!r}"] if name != slot.series.column else []
        parts += [f"output {wanted!r}"] if len(self.placement.outputs) > 1 else []
        if row is not None:
            line = self.rows.files[slot.file].line_of(row)
            if line is not None and slot.output == wanted:
                data_row = file.locate(slot.series, file.frame, line)
                parts += [] if data_row is None else [file.frame.source.row_name(data_row)]
            if self.rows.keys is not None:
                parts.append(self.rows.describe(row))
        return f"{file.frame.source.name}: {', '.join(parts)}"


def fill_matrix(files: Sequence[PredictionFile], placement: Placement, rows: Rows) -> Matrix:
    """Takes the numbers out of the files' frames, so that only one copy of them stays."""
    shape = len(placement.outputs), len(placement.members)
    require_within(shape[0] * shape[1] * rows.count, MAX_VALUES, "Predictions", "Use fewer.")
    output_of = {name: position for position, name in enumerate(placement.outputs)}
    member_of = {name: position for position, name in enumerate(placement.members)}
    cell = {id(s): output_of[s.output] * shape[1] + member_of[s.member] for s in placement.slots}
    n_cells, first = shape[0] * shape[1], files[0].frame
    # One file that fills every cell is rearranged where it lies.
    if len(files) == 1 and len(cell) == n_cells and isinstance(rows.files[0].rows, slice):
        series = first.numbers
        _rearrange(series, {cell[id(slot)]: slot.series.position for slot in placement.slots})
    else:
        series = np.empty((n_cells, rows.count))
        series[np.setdiff1d(np.arange(n_cells), list(cell.values()))] = np.nan
        for position, (file, joined) in enumerate(zip(files, rows.files, strict=True)):
            for slot in placement.slots:
                if slot.file == position:
                    if not isinstance(joined.rows, slice):
                        series[cell[id(slot)]] = np.nan
                    series[cell[id(slot)], joined.rows] = file.frame.numbers[slot.series.position]
            file.frame.numbers = np.empty((0, len(file.frame)))
    values = series[:n_cells].reshape(*shape, rows.count)
    return Matrix(values=values, placement=placement, files=files, rows=rows)


def _rearrange(series: Floats, origins: dict[int, int]) -> None:
    """Makes each series[place] what series[origins[place]] was, by swaps."""
    held = list(range(len(series)))  # The series that each place holds now.
    place_of = held.copy()
    for place, origin in origins.items():
        if (other := place_of[origin]) != place:
            series[[place, other]] = series[[other, place]]
            held[place], held[other] = origin, held[place]
            place_of[origin], place_of[held[other]] = place, other
