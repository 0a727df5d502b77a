"""Which columns a member sees if it names none, and the refusal of one that leaks the target."""

import numpy as np
import pyarrow as pa

from prospicio_cli.errors import InputError
from prospicio_cli.files.raw_data.folds import RowGroups
from prospicio_cli.files.raw_data.rows import DataRows
from prospicio_cli.files.raw_data.table import TrainingData
from prospicio_cli.files.roles.roles import FOLD_ROLES
from prospicio_cli.files.tables import arrow
from prospicio_cli.files.tables.arrow import Column
from prospicio_cli.stats.base.labels import as_label, places_among


def default_features(rows: DataRows, groups: RowGroups | None) -> list[str]:
    free = {*rows.roles.free, *rows.roles.columns(["no_group"])}
    # A fold column that an option passed over is still no feature.
    columns = [c for c in rows.frame.raw if c in free and c.casefold() not in FOLD_ROLES]
    if groups is None:
        return columns

    def names_the_groups(column: Column) -> bool:
        first = as_label(arrow.as_text(column[:1])[0].as_py())
        if first != groups.labels[groups.of_row[0]]:
            return False
        codes, texts = arrow.encode(column)
        return np.array_equal(places_among(texts, groups.labels)[codes], groups.of_row)

    return [column for column in columns if not names_the_groups(rows.frame.raw[column])]


def refuse_copies_of_target(rows: DataRows, data: TrainingData) -> None:
    for target, truth in zip(data.outcome.variables, data.truth, strict=True):
        for name in data.default_features:
            column = data.table.features[name]
            numeric = column.type in (pa.float64(), pa.int64(), pa.bool_())
            if rows.frame.raw[name].equals(rows.frame.raw[target]) or (
                numeric and np.array_equal(arrow.as_numbers(column), truth)
            ):
                raise InputError(
                    f"{rows.frame.source.name}: column {name!r} equals the target on every row, "
                    "so it would leak it to the members.",
                    fix="Remove the column, or list each member's features in the models file.",
                )
