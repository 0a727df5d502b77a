"""Tables with one line for each row and output."""

from collections.abc import Iterator, Sequence

import numpy as np

from prospicio_cli.files.joins.ids import Ids
from prospicio_cli.files.joins.rows import POSITION, Rows
from prospicio_cli.files.predictions.layouts.plans import FilePlan
from prospicio_cli.files.roles.roles import is_row_label
from prospicio_cli.files.tables.arrow import Column, concatenate, from_numpy, from_texts, take
from prospicio_cli.files.tables.writer import Columns
from prospicio_cli.settings.reading import Layout
from prospicio_cli.stats.arrays import Floats
from prospicio_cli.stats.parallel import slices

_BATCH_LINES = 1 << 16


def long_batches(
    ids: Ids, variable: str, outputs: Sequence[str], values: dict[str, Floats]
) -> Iterator[Columns]:
    """The id, a column `variable` that names the output, and `values`, each (n_outputs, n_rows)."""
    for some in slices(len(ids), max(_BATCH_LINES // len(outputs), 1)):
        rows = np.arange(some.start, some.stop)
        names = take(from_texts(outputs), np.tile(np.arange(len(outputs)), rows.size))
        yield [
            *ids.take(np.repeat(rows, len(outputs))).parts.items(),
            (variable, names),
            *((name, from_numpy(v[:, some].T.ravel())) for name, v in values.items()),
        ]


def carried_columns(rows: Rows) -> dict[str, Column]:
    """The other columns of long files that have one value for each id, such as a hub's."""
    files = rows.files
    if not all(file.roles.is_long for file in files):
        return {}
    at = np.concatenate([np.arange(rows.count)[file.rows] for file in files])
    some_line = np.zeros(rows.count, dtype=np.intp)
    some_line[at] = np.arange(at.size)
    carried = {}
    for name in files[0].frame.raw:
        taken = any(name in file.roles.columns(["id", "member", "variable"]) for file in files)
        agreed = all(name in file.frame.raw.keys() - file.frame.clashes for file in files)
        if agreed and not taken and not is_row_label(name) and name != POSITION:
            column = concatenate([file.frame.raw[name] for file in files])
            if take(per_row := take(column, some_line), at).equals(column):
                carried[name] = per_row
    return carried


def as_input_layout(
    ids: Ids,
    outputs: Sequence[str],
    values: Floats,
    plan: FilePlan | None,
    stored: Layout,
    added: dict[str, list[Column]],
) -> Iterator[Columns]:
    """Combined predictions as one more member of a long file, under that file's column names.

    added: further columns, each as one for every output or as one for them all.
    """
    start = 0
    member, variable, value = (
        (plan.roles.one(role) if plan else getattr(stored, role))
        for role in ("member", "variable", "value")
    )
    order = {name: position for position, name in enumerate(plan.source.columns if plan else ())}
    named = variable is not None or len(outputs) > 1
    variable = variable or "variable"
    for batch in long_batches(ids, variable, outputs, {value or "value": values}):
        ensemble = take(from_texts(["ensemble"]), np.zeros(len(batch[0][1]), dtype=np.int8))
        columns = [*(batch if named else [*batch[:-2], batch[-1]])]
        if member or not plan:
            columns.insert(0, (member or "member", ensemble))
        lines = np.arange(start, start := start + len(ensemble))
        for name, parts in added.items():
            at = lines % len(outputs) % len(parts) * len(ids) + lines // len(outputs)
            columns.append((name, take(concatenate(parts), at)))
        yield sorted(columns, key=lambda column: order.get(column[0], len(order)))
