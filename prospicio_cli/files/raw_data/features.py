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
from prospicio_cli.stats.arrays import Floats
from prospicio_cli.stats.base.labels import as_label, places_among
from prospicio_cli.stats.folds.making import dense

_GLANCE = 64
_LEAST_SURPRISE = 12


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


def refuse_copies_of_target(rows: DataRows, data: TrainingData, totals: Floats) -> None:
    """totals: the targets as given."""
    for target, *forms in zip(data.outcome.variables, data.truth, totals, strict=True):
        for name in data.default_features:
            column = data.table.features[name]
            is_copy = rows.frame.raw[name].equals(rows.frame.raw[target])
            if column.type in (pa.float64(), pa.int64(), pa.bool_()):
                is_copy |= any(_are_close(arrow.as_numbers(column), own) for own in forms)
            if is_copy or _renames(column, forms[1]):
                how = "equals the target" if is_copy else "is the target in other words"
                raise InputError(
                    f"{rows.frame.source.name}: column {name!r} {how} on every row, "
                    "so it would leak it to the members.",
                    fix="Remove the column, or list each member's features in the models file.",
                )


def _are_close(values: Floats, truth: Floats) -> bool:
    return all(
        np.allclose(values[rows], truth[rows], arrow.TOLERANCE, 0)
        for rows in (slice(_GLANCE), slice(None))
    )


def _renames(column: Column, truth: Floats) -> bool:
    """Whether each of its values goes with one target and no other, in too many rows for chance."""
    for rows in (slice(_GLANCE), slice(None)):
        ours, theirs = arrow.encode(column[rows])[0], dense(truth[rows])
        n_values = int(theirs.max()) + 1
        if (
            ours.max() + 1 != n_values
            or np.unique(ours * np.int64(n_values) + theirs).size > n_values
        ):
            return False
    # Were the two unrelated, they would agree so with a chance of e to the minus this.
    counts = np.bincount(theirs)
    surprise = -(counts - 1) @ np.log(counts / truth.size)
    return bool(truth.size >= 3 * n_values and surprise > _LEAST_SURPRISE)
