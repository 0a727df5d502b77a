"""A hub's rows as the hubverse wants a submission."""

from contextlib import suppress

import pyarrow as pa
import pyarrow.compute as pc

from prospicio_cli.files.roles.hubs.columns import (
    HORIZON,
    NO_ID,
    OUTCOME_DATE_NAMES,
    OUTPUT_ID,
    ROUND_NAMES,
)
from prospicio_cli.files.roles.hubs.source import HubSource
from prospicio_cli.files.tables import arrow
from prospicio_cli.files.tables.arrow import Column
from prospicio_cli.files.tables.writer import Columns


def as_submission(columns: Columns, hub: HubSource, *, as_text: bool) -> Columns:
    """In the hub's order. In text a gap is NA; otherwise dates and horizons get their types."""
    order = {name: place for place, name in enumerate(hub.columns)}
    spelt = [
        (name, _in_text(column) if as_text else _typed(name, column))
        if name in (*hub.tasks, OUTPUT_ID)
        else (name, column)
        for name, column in columns
    ]
    return sorted(spelt, key=lambda column: order.get(column[0], len(order)))


def _in_text(column: Column) -> Column:
    codes, texts = arrow.encode(column)
    return arrow.take(arrow.from_texts([text or NO_ID for text in texts]), codes)


def _typed(name: str, column: Column) -> Column:
    if column.type != pa.string():
        return column
    is_gap = pc.is_in(column, value_set=arrow.from_texts(["", NO_ID]))
    column = pc.if_else(is_gap, pa.nulls(len(column), pa.string()), column)
    is_date = name in (*ROUND_NAMES, *OUTCOME_DATE_NAMES)
    with suppress(pa.ArrowInvalid):
        return column.cast(
            pa.date32() if is_date else pa.int32() if name == HORIZON else column.type
        )
    return column
