"""The columns that `oof` writes, named so that every command reads them with no options."""

from collections.abc import Collection, Sequence

import numpy as np
import pyarrow as pa

from prospicio_cli.files.joins.ids import Ids
from prospicio_cli.files.raw_data.feature_types import read_feature
from prospicio_cli.files.raw_data.reader import DataFile
from prospicio_cli.files.raw_data.rows import DataRows
from prospicio_cli.files.raw_data.table import Outcome
from prospicio_cli.files.roles.roles import KEPT, require_column
from prospicio_cli.files.tables import arrow
from prospicio_cli.files.tables.arrow import Column
from prospicio_cli.stats.arrays import Floats

Named = list[tuple[str, Column]]


def id_columns(keys: Ids) -> Named:
    """The parts of a compound id are marked as carried, lest one be taken for a member."""
    if len(keys.parts) == 1:
        return [("id", part) for part in keys.parts.values()]
    return [(KEPT + name.removeprefix(KEPT), part) for name, part in keys.parts.items()]


def known_columns(file: DataFile) -> Named:
    """The targets, the fold (of the first repeat) and the group of every row."""
    outcome, folds = file.data.outcome, file.repeats[0]
    columns = []
    for name, truth in zip(outcome.variables, file.data.truth, strict=True):
        column = arrow.from_numpy(truth)
        if outcome.is_categorical:
            column = arrow.take(_labels(outcome.classes), truth.astype(np.intp))
        columns.append((name if len(outcome.variables) > 1 else "target", column))
    fold = arrow.take(_labels(folds.labels), folds.of_row)
    columns.append(("time_fold" if folds.ordered else "fold", fold))
    if file.groups:
        columns.append(("group", arrow.take(_labels(file.groups.labels), file.groups.of_row)))
    return columns


def _labels(labels: Sequence[str]) -> Column:
    """As integers, if that changes no label's spelling."""
    if all(text.isdecimal() and len(text) < 18 and str(int(text)) == text for text in labels):
        return arrow.from_numpy(np.array([int(text) for text in labels], dtype=np.int64))
    return arrow.from_texts(labels)


def kept_columns(rows: DataRows, names: Collection[str]) -> dict[str, Column]:
    """Covariates to carry along, under the names that no command takes for members."""
    frame, kept = rows.frame, {}
    for name in names:
        column = require_column(frame.source, "--keep", name)
        values = frame.raw[column]
        if values.type == pa.string():
            # Text stays as it is spelt, but for decimal commas, which our output does not use.
            comma = frame.source.decimal == ","
            values = read_feature(frame, column) if comma else arrow.as_text(values)
        kept[KEPT + column.removeprefix(KEPT)] = values
    return kept


def member_columns(names: Sequence[str], outcome: Outcome, values: Floats) -> Named:
    """values: (n_outputs, n_members, n_rows)."""
    tails = [f":{output}" for output in outcome.outputs] if len(outcome.outputs) > 1 else [""]
    return [
        (name + tail, arrow.from_numpy(values[output, member]))
        for member, name in enumerate(names)
        for output, tail in enumerate(tails)
    ]


def recorded(file: DataFile) -> dict[str, str]:
    """What a Parquet output notes for the next command."""
    outcome = file.data.outcome
    metadata = {"prospicio.response": outcome.response}
    if outcome.response == "binary":
        metadata["prospicio.positive"] = outcome.classes[-1]
    if column := file.rows.roles.one("row_weight"):
        metadata["prospicio.row_weight"] = KEPT + column.removeprefix(KEPT)
    return metadata
