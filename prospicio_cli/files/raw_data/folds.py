"""The folds and groups of a data file's rows: read from it or from a fold file."""

from dataclasses import dataclass

import numpy as np

from prospicio_cli.files.raw_data.rows import DataRows
from prospicio_cli.files.roles.inputs import Inputs
from prospicio_cli.files.values.dates import describe_time_order
from prospicio_cli.files.values.fold_file import join_fold_file
from prospicio_cli.files.values.folds import read_folds, refuse_divided_group
from prospicio_cli.files.values.labels import required_labels
from prospicio_cli.stats.arrays import Ints
from prospicio_cli.stats.folds.folds import Folds


@dataclass(frozen=True, eq=False)
class RowGroups:
    of_row: Ints  # Positions in `labels`, which are sorted.
    labels: list[str]


def read_data_folds(data: DataRows, inputs: Inputs) -> tuple[list[Folds], RowGroups | None]:
    """One Folds for each repeat, with -1 for a row that has none."""
    reading, files = inputs.reading, join_fold_file(inputs, data.rows) or [data.attached]
    read = (read_folds(data.rows, [file], None, reading.spelling.date_format) for file in files)
    repeats = list(filter(None, read))
    if repeats and repeats[0].ordered:
        inputs.journal.note(describe_time_order(repeats[0].labels))
    named = bool(reading.layout.group and data.roles.of("group"))
    holder = files[0] if files[0].roles.of("group") and not named else data.attached
    if (column := holder.roles.one("group")) is None:
        return repeats, None
    codes, labels = required_labels(holder.frame, column, "group")
    of_row = np.full(len(data.frame), -1)
    of_row[holder.rows] = codes[holder.lines]
    where, fix = (
        f"{holder.frame.source.name}: column {column!r}",
        "Make the folds with prospicio folds --group.",
    )
    for folds in repeats:
        refuse_divided_group(folds, of_row, labels, where, fix, named=named)
    return repeats, RowGroups(of_row, labels)
