"""The columns that `oof` writes, named so that every command reads them with no options."""

from collections.abc import Collection, Sequence
from urllib.parse import urlencode

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from prospicio_cli.files.joins.ids import Ids
from prospicio_cli.files.raw_data.feature_types import read_feature
from prospicio_cli.files.raw_data.reader import DataFile
from prospicio_cli.files.raw_data.rows import DataRows
from prospicio_cli.files.raw_data.table import Outcome, TrainingData
from prospicio_cli.files.roles.roles import WEIGHT_ROLES, require_column
from prospicio_cli.files.tables import arrow
from prospicio_cli.files.tables.arrow import Column
from prospicio_cli.files.tables.frames import Frame
from prospicio_cli.files.tables.names import KEPT, find_column
from prospicio_cli.files.tables.source import NOTES
from prospicio_cli.files.values.classes import default_positive
from prospicio_cli.stats.arrays import Floats

Named = list[tuple[str, Column]]


def id_columns(keys: Ids) -> Named:
    return list(zip(id_names(list(keys.parts)), keys.parts.values(), strict=True))


def id_names(parts: Sequence[str]) -> list[str]:
    """The parts of a compound id are marked as carried, lest one be taken for a member."""
    return [KEPT + name.removeprefix(KEPT) for name in parts] if len(parts) > 1 else ["id"]


def known_columns(file: DataFile) -> Named:
    """The targets, the fold (of the first repeat) and the group of every row."""
    outcome, folds = file.data.outcome, file.repeats[0]
    columns = []
    for name, truth in zip(target_names(outcome.variables), file.targets, strict=True):
        column = arrow.from_numpy(truth)
        if outcome.is_categorical:
            column = arrow.take(_labels(outcome.classes), truth.astype(np.intp))
        columns.append((name, column))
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


def kept_columns(rows: DataRows, names: Collection[str], *, typed: bool) -> dict[str, Column]:
    """Covariates to carry along, under the names that no command takes for members.

    typed: the output has types, so numbers that came as text are to be numbers.
    """
    frame, kept = rows.frame, {}
    for name in names:
        column = require_column(frame.source, "--keep", name)
        if not typed:
            frame.require_plain(column)
        values = frame.raw[column]
        if values.type == pa.string():
            values = arrow.as_text(values)
            # In CSV a number stays as it is spelt, but for a decimal comma. Codes stay anywhere.
            if (typed or frame.source.decimal == ",") and _are_numbers(frame, column):
                values = read_feature(frame, column)
        kept[KEPT + column.removeprefix(KEPT)] = values
    return kept


def _are_numbers(frame: Frame, column: str) -> bool:
    """As opposed to words, and to codes such as 007 or those too long for a float."""
    codes = pc.match_substring_regex(frame.raw[column], r"^\s*(0\d|\d{16,}\s*$)")
    try:
        arrow.as_numbers(frame.raw[column], frame.source.decimal)
    except arrow.NotANumberError:
        return False
    return not pc.any(codes).as_py()


def member_columns(names: Sequence[str], outcome: Outcome, values: Floats) -> Named:
    """values: (n_outputs, n_members, n_rows)."""
    series = (arrow.from_numpy(one) for own in values.swapaxes(0, 1) for one in own)
    return list(zip(member_column_names(names, outcome), series, strict=True))


def member_column_names(names: Sequence[str], outcome: Outcome) -> list[str]:
    tails = [f":{output}" for output in outcome.outputs] if len(outcome.outputs) > 1 else [""]
    return [name + tail for name in names for tail in tails]


def recorded(file: DataFile, gap: int | None) -> dict[str, str]:
    """What the next command needs to know of the table, beyond its columns."""
    outcome, ids = file.data.outcome, list(file.rows.keys.parts)
    notes = {"response": outcome.response}
    if outcome.response == "binary":
        notes["positive"] = outcome.classes[-1]
    for role in WEIGHT_ROLES:
        if column := file.rows.roles.one(role):
            notes[role] = KEPT + column.removeprefix(KEPT)
    if file.power:
        notes["power"] = repr(file.power)
    if gap:
        notes["gap"] = str(gap)
    if len(ids) > 1:
        notes["id"] = "\n".join(name.removeprefix(KEPT) for name in ids)
    return notes


def notes_column(notes: dict[str, str], data: TrainingData, values: Floats) -> Named:
    """For CSV, which has no other place for them. Left out where the values tell it all."""
    outcome, truth = data.outcome, data.truth
    is_plain = {
        "binary": default_positive(outcome.classes) == notes.get("positive"),
        "multiclass": default_positive(outcome.classes) is None,
        # Two values could be classes, and so could whole numbers that are all that is predicted.
        "continuous": ((truth > truth.min()) & (truth < truth.max())).any()
        and ((truth % 1).any() or (values % 1).any()),
    }.get(outcome.response)
    if is_plain and notes.keys() <= {"response", "positive"}:
        return []
    # Ones and not gaps, lest a script drop every row for them.
    return [(NOTES + urlencode(notes), arrow.from_numpy(np.ones(values.shape[-1], np.int8)))]


def known_of_new_rows(rows: DataRows, file: DataFile, *, typed: bool) -> Named:
    """The targets and the group, if the new rows have what it takes to score them."""
    columns, variables = rows.frame.source.columns, file.data.outcome.variables
    if not all(
        find_column(name, columns) for name in (*variables, *file.rows.roles.columns(["exposure"]))
    ):
        return []
    names = dict(zip(target_names(variables), variables, strict=True))
    if (group := file.rows.roles.one("group")) and find_column(group, columns):
        names["group"] = group
    return [
        (name, column)
        for name, own in names.items()
        for column in kept_columns(rows, [own], typed=typed).values()
    ]


def target_names(variables: Sequence[str]) -> Sequence[str]:
    return variables if len(variables) > 1 else ["target"]
