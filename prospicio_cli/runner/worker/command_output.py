"""Reads the predictions that a member's command wrote."""

from pathlib import Path

import numpy as np

from prospicio_cli.errors import InputError, counted, listed
from prospicio_cli.files.joins.ids import (
    Ids,
    find_ids,
    read_ids,
    require_unique,
)
from prospicio_cli.files.raw_data.rows import read_filled
from prospicio_cli.files.raw_data.table import Outcome, TrainingData
from prospicio_cli.files.roles.roles import USUAL_NAMES, assign_roles
from prospicio_cli.files.tables.frames import Frame
from prospicio_cli.files.tables.names import find_name
from prospicio_cli.files.tables.opening import open_source
from prospicio_cli.files.values.classes import match_classes
from prospicio_cli.settings.reading import Layout, Spelling
from prospicio_cli.stats.arrays import Floats, Ints


def read_member_output(path: Path, train: TrainingData, wanted: Ids) -> Floats:
    """Shape (n_outputs, n_wanted_rows), in the order of `wanted`."""
    source = open_source(str(path), Spelling())
    source.name = "{out}"
    names = tuple(wanted.parts)
    layout = Layout(id=names if all(find_name(n, source.columns) for n in names) else ())
    roles = assign_roles(source, layout, unsought=USUAL_NAMES.keys() - {"id"})
    frame, _ = read_filled(source)
    keys = read_ids(frame, roles.of("id"))
    if keys is None or len(keys.parts) != len(names):
        raise InputError(f"{{out}} lacks the id {listed(names)}; it has {listed(source.columns)}.")
    frame = frame.take(_lines(frame, keys, wanted))
    outcome, free = train.outcome, roles.free
    if outcome.is_categorical and len(outcome.variables) == 1:
        probabilities = _class_columns(frame, free, train)
        if probabilities is not None:
            return probabilities
    if len(outcome.variables) > 1:
        columns = match_classes(free, outcome.variables, Layout())
        if columns is not None:
            return np.stack([frame.as_numbers(columns[name]) for name in outcome.variables])
    else:
        usual = (find_name(name, free) for name in ("prediction", *outcome.variables))
        if column := free[0] if len(free) == 1 else next(filter(None, usual), None):
            if outcome.response == "multiclass":
                return _chosen_classes(frame, column, outcome)
            return frame.as_numbers(column)[None]
    expected = listed(outcome.outputs) if len(outcome.outputs) > 1 else "'prediction'"
    raise InputError(
        f"{{out}} has the columns {listed(source.columns)}, and a {outcome.response} response "
        f"needs {expected}; --response sets its kind."
    )


def _lines(frame: Frame, offered: Ids, wanted: Ids) -> Ints:
    if (extra := find_ids(offered, wanted) < 0).any():
        raise InputError(
            f"{{out}} has {offered.describe(int(extra.argmax()))}, which {{test}} does not."
        )
    require_unique(frame, offered)
    if (lines := find_ids(wanted, offered)).min() < 0:
        raise InputError(
            f"{{out}} has {counted(len(offered), 'row')} for the {len(wanted):,} of {{test}}, and "
            f"lacks {wanted.describe(int(lines.argmin()))}."
        )
    return lines


def _class_columns(frame: Frame, free: tuple[str, ...], train: TrainingData) -> Floats | None:
    """A class that the training rows lack needs no column."""
    outcome = train.outcome
    binary = outcome.response == "binary"
    if binary and len(free) < 2:
        return None
    present = np.unique(train.truth).astype(int)
    for labels in [("0", "1")] * binary + [outcome.classes]:
        seen = labels if binary else [labels[code] for code in present]
        if found := match_classes(free, seen, Layout()):
            zeros = np.zeros(len(frame))
            values = [frame.as_numbers(found[c]) if c in found else zeros for c in labels]
            return np.stack(values[1:] if binary else values)
    return None


def _chosen_classes(frame: Frame, column: str, outcome: Outcome) -> Floats:
    codes, labels = frame.labels(column, outcome.classes)
    labels += [""] * bool((codes < 0).any())
    if unknown := [label for label in labels if label not in outcome.classes]:
        raise InputError(
            f"{{out}}: column {column!r} holds {listed(unknown, 3)}; it needs one of the classes "
            f"{listed(outcome.classes)}, or a column of probabilities for each."
        )
    chosen = np.array([outcome.classes.index(label) for label in labels])[codes]
    return np.eye(len(outcome.classes)).take(chosen, axis=1)
