"""A hub's truth, as oracle output or as a time series, with one line for each outcome."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from prospicio_cli.errors import InputError, listed
from prospicio_cli.files.joins.ids import Ids, encode_ids
from prospicio_cli.files.joins.rows import Rows
from prospicio_cli.files.roles.hubs.columns import (
    AS_OF,
    HUB_TARGET,
    OUTCOME_DATE_NAMES,
    OUTPUT_ID,
    OUTPUT_TYPE,
    PMF_ROWS,
    first_of,
    tidied,
)
from prospicio_cli.files.roles.inputs import Inputs
from prospicio_cli.files.tables import arrow
from prospicio_cli.files.tables.arrow import Column
from prospicio_cli.files.tables.formats.in_memory import MemorySource
from prospicio_cli.files.tables.frames import Frame, Request, passing
from prospicio_cli.files.tables.names import find_name
from prospicio_cli.files.tables.source import Source
from prospicio_cli.files.values.dates import times_of
from prospicio_cli.files.values.labels import required_labels
from prospicio_cli.settings.naming import option
from prospicio_cli.stats.arrays import Bools, Floats, Ints

_NUMBER_TYPES = {"quantile", "mean", "median", "sample"}  # Their oracle is the number observed.


@dataclass(frozen=True, eq=False)
class HubOutcomes:
    latest: Source
    versions: Frame | None  # All the lines, if they have several values of `as_of`.
    outcome_of_line: Ints  # Of those lines: the data row of `latest`.


def read_hub_outcomes(inputs: Inputs) -> HubOutcomes:
    truth, hub, reading = inputs.truth, inputs.hub, inputs.reading
    assert truth is not None
    assert hub is not None
    where = [(name, values) for name, values in reading.where if not find_name(name, [OUTPUT_TYPE])]
    frame = Request(source=truth, raw=truth.columns, where=where, key=truth.columns[0]).read()
    frame = _of_output_type(frame, hub.output_types, reading.layout.target)
    ours, theirs = (first_of(OUTCOME_DATE_NAMES, own) for own in (reading.layout.id, truth.columns))
    if ours and theirs and ours not in frame.raw:
        frame.raw[ours] = frame.raw.pop(theirs)
    shared = [column for name in reading.layout.id if (column := find_name(name, frame.raw))]
    if not shared:
        raise InputError(
            f"{truth.name} has none of the forecasts' columns {listed(reading.layout.id)}; its "
            f"columns are {listed(truth.columns)}.",
            fix="Give it those that say what was observed, such as the place and the date.",
        )
    frame.raw |= {name: tidied(frame.raw[name])[0] for name in shared}
    keys = Ids({name: frame.raw[name] for name in shared})
    outcome, first = encode_ids(keys)
    version = _versions(frame, reading.spelling.date_format)
    order = np.lexsort((version, outcome))
    frame, outcome, version = frame.take(order), outcome[order], version[order]
    _require_agreement(
        frame,
        keys.take(order),
        (np.diff(outcome) == 0) & (np.diff(version) == 0),
        reading.layout.target,
    )
    last = np.searchsorted(outcome, np.arange(first.size), side="right") - 1
    columns = {
        n: c for n, c in frame.take(last).raw.items() if n not in (AS_OF, OUTPUT_TYPE, OUTPUT_ID)
    }
    return HubOutcomes(
        _Latest(frame.take(last), columns), frame if np.ptp(version) else None, outcome
    )


class _Latest(MemorySource):
    def __init__(self, lines: Frame, columns: dict[str, Column]) -> None:
        table = pa.Table.from_arrays(list(columns.values()), list(columns))
        super().__init__(lines.source.name, lines.source.path, table)
        self.decimal, self._rows = lines.source.decimal, lines.rows

    def row_name(self, row: int) -> str:
        return super().row_name(self._rows[row])


def _of_output_type(frame: Frame, kinds: Sequence[str], targets: Sequence[str]) -> Frame:
    """For classes, an oracle has a line for each, and 1 in that which was observed."""
    are_classes = PMF_ROWS in kinds
    if OUTPUT_TYPE in frame.raw:
        wanted = _NUMBER_TYPES if _NUMBER_TYPES.issuperset(kinds) else set(kinds)
        frame = frame.keep(passing(frame.raw, [(OUTPUT_TYPE, wanted)]))
    if are_classes and OUTPUT_ID in frame.raw and targets and targets[0] in frame.raw:
        frame = frame.keep(frame.as_numbers(targets[0]) == 1)
        frame.raw[targets[0]] = frame.raw[OUTPUT_ID]
    if not len(frame):
        raise InputError(
            f"{frame.source.name} has no outcome for rows of the output type {listed(kinds)}.",
            fix=f"Give the hub's oracle output, or choose another type with {option('where')}.",
        )
    return frame


def _versions(frame: Frame, date_format: str | None) -> Floats:
    if AS_OF not in frame.raw:
        return np.zeros(len(frame))
    codes, labels = required_labels(frame, AS_OF, "date of publication")
    return times_of(labels, date_format, f"{frame.source.name}: column {AS_OF!r}")[codes]


def _require_agreement(frame: Frame, keys: Ids, repeats: Bools, targets: Sequence[str]) -> None:
    """repeats: whether each line but the first is for the same outcome as the one before it."""
    if not repeats.any():
        return
    named = [column for name in targets if (column := find_name(name, frame.raw))]
    for column in named or frame.raw.keys() - {OUTPUT_TYPE, OUTPUT_ID}:
        if (clashes := repeats & (np.diff(frame.labels(column)[0]) != 0)).any():
            line = int(clashes.argmax())
            raise InputError(
                f"{frame.source.name} has two outcomes for {keys.describe(line)}, in "
                f"{frame.source.row_names(*sorted(frame.rows[line : line + 2].tolist()))}.",
                fix=f"Choose rows with {option('where')}, or date the versions in {AS_OF}.",
            )


def require_outcome_for_each_target(rows: Rows, truth: Source) -> None:
    """A time series that names no target would else be taken for the truth of them all."""
    if rows.keys is None or HUB_TARGET not in rows.keys.parts or HUB_TARGET in truth.columns:
        return
    others = [name for name in rows.keys.parts if name != HUB_TARGET]
    if not others or encode_ids(rows.keys.only(others))[1].size < rows.count:
        targets = listed(arrow.encode(rows.keys.parts[HUB_TARGET])[1])
        raise InputError(
            f"The forecasts have the targets {targets}, and {truth.name} names none.",
            fix=f"Say which it holds with {option('where', form='target=NAME')}.",
        )
