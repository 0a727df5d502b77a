"""Builds the outputs x members x rows array, and says where each value came from."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from prospicio_cli.files.alignment import Rows
from prospicio_cli.files.limits import MAX_VALUES, require_within
from prospicio_cli.files.pieces import Piece
from prospicio_cli.files.placement import Placement, Slot
from prospicio_cli.stats.arrays import Floats, Ints


@dataclass(frozen=True, kw_only=True, eq=False)
class Matrix:
    values: Floats  # (n_outputs, n_members, n_rows), NaN in the gaps.
    placement: Placement
    pieces: Sequence[Piece]
    rows: Rows

    @cached_property
    def extremes(self) -> tuple[Floats, Floats]:
        """Each series' lowest and highest value, ignoring gaps; (n_outputs, n_members) each."""
        return np.fmin.reduce(self.values, axis=-1), np.fmax.reduce(self.values, axis=-1)

    def slot(self, output: int, member: int) -> Slot | None:
        """The series for an output, else any of the member's."""
        names = self.placement.members[member], self.placement.outputs[output]
        slots = [slot for slot in self.placement.slots if slot.member == names[0]]
        return max(slots, key=lambda slot: slot.output == names[1], default=None)

    def origin(self, output: int, member: int, row: int | None = None) -> str:
        """The file, column and row of a value, for a message."""
        name, slot = self.placement.members[member], self.slot(output, member)
        if slot is None:
            return f"Member {name!r}"
        piece, wanted = self.pieces[slot.piece], self.placement.outputs[output]
        parts = [f"column {slot.series.column!r}"] if slot.output == wanted else []
        parts += [f"member {name!r}"] if name != slot.series.column else []
        parts += [f"output {wanted!r}"] if len(self.placement.outputs) > 1 else []
        if row is not None:
            among = None if piece.pairs is None else piece.pairs == slot.series.pair
            line = self.rows.pieces[slot.piece].line_of(row, among)
            if line is not None and slot.output == wanted:
                parts.append(f"data row {piece.frame.rows[line] + 1}")
            if self.rows.keys is not None:
                parts.append(self.rows.describe(row))
        return f"{piece.frame.source.name}: {', '.join(parts)}"


def fill_matrix(pieces: Sequence[Piece], placement: Placement, rows: Rows) -> Matrix:
    """Takes the numbers out of the pieces' frames, so that only one copy of them stays."""
    shape = len(placement.outputs), len(placement.members)
    require_within(shape[0] * shape[1] * rows.count, MAX_VALUES, "Predictions", "Use fewer.")
    output_of = {name: position for position, name in enumerate(placement.outputs)}
    member_of = {name: position for position, name in enumerate(placement.members)}
    cell = {id(s): output_of[s.output] * shape[1] + member_of[s.member] for s in placement.slots}
    values = _view(pieces, placement, rows, cell)
    if values is None:
        values = np.empty((*shape, rows.count))
        series = values.reshape(-1, rows.count)
        series[np.setdiff1d(np.arange(len(series)), list(cell.values()))] = np.nan
        for position, piece in enumerate(pieces):
            slots = [(slot, cell[id(slot)]) for slot in placement.slots if slot.piece == position]
            _copy(piece, slots, rows.pieces[position].rows, series)
            piece.frame.numbers = np.empty((0, len(piece.frame)))
    return Matrix(values=values, placement=placement, pieces=pieces, rows=rows)


def _view(
    pieces: Sequence[Piece], placement: Placement, rows: Rows, cell: dict[int, int]
) -> Floats | None:
    """One wide file whose columns run by member or by output needs no copy."""
    numbers = pieces[0].frame.numbers
    n_outputs, n_members = len(placement.outputs), len(placement.members)
    whole = len(numbers) == len(cell) == n_outputs * n_members
    if len(pieces) > 1 or not whole or not isinstance(rows.pieces[0].rows, slice):
        return None
    order = [slot.series.position for slot in sorted(placement.slots, key=lambda s: cell[id(s)])]
    positions = np.arange(len(numbers))
    if np.array_equal(order, positions):
        return numbers.reshape(n_outputs, n_members, -1)
    if np.array_equal(order, positions.reshape(n_members, n_outputs).T.ravel()):
        return numbers.reshape(n_members, n_outputs, -1).transpose(1, 0, 2)
    return None


def _copy(piece: Piece, slots: list[tuple[Slot, int]], at: Ints | slice, series: Floats) -> None:
    numbers = piece.frame.numbers
    if not isinstance(at, slice):
        for _, cell in slots:
            series[cell] = np.nan
    if piece.pairs is None:
        for slot, cell in slots:
            series[cell, at] = numbers[slot.series.position]
        return
    cells = np.full((len(numbers), int(piece.pairs.max()) + 1), -1)
    for slot, cell in slots:
        cells[slot.series.position, slot.series.pair] = cell
    for values, cell_of_pair in zip(numbers, cells, strict=True):
        flat = (cell_of_pair * series.shape[1])[piece.pairs]
        flat += at
        lines = slice(None) if cell_of_pair.min() >= 0 else flat >= 0
        series.reshape(-1)[flat[lines]] = values[lines]
