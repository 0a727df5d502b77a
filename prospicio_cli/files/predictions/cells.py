"""Reads the cell mask of `--cells` and the per-cell scores of `--scores`."""

from collections.abc import Sequence

import numpy as np

from prospicio_cli.errors import InputError, listed
from prospicio_cli.files.joins.ids import first_repeat
from prospicio_cli.files.roles.roles import USUAL_NAMES
from prospicio_cli.files.tables.frames import Frame, Request
from prospicio_cli.files.tables.names import find_name
from prospicio_cli.files.tables.source import Source
from prospicio_cli.settings.naming import option
from prospicio_cli.stats.arrays import Bools, Floats, Ints
from prospicio_cli.stats.base.labels import as_label
from prospicio_cli.stats.base.predictions import Predictions

_SPELLINGS = {"candidate": USUAL_NAMES["member"], "fold": ("fold", "time_fold")}


def read_cells(source: Source, data: Predictions) -> Bools:
    """Shape (n_variables, n_folds). A cell that the file does not list is not admitted."""
    frame, columns = _read(source, data, ["scorable"])
    flags = frame.as_numbers(columns["scorable"])
    if (bad := (flags != 0) & (flags != 1)).any():
        raise InputError(
            f"{frame.place(columns['scorable'], int(bad.argmax()))} is neither true nor false.",
            fix="Write TRUE or FALSE, or 1 or 0.",
        )
    return np.nan_to_num(_grid(frame, columns, _axes(data), flags)).astype(bool)


def read_scores(source: Source, data: Predictions) -> Floats:
    """Shape (n_variables, n_folds, n_members), NaN where there is no score."""
    frame, columns = _read(source, data, ["candidate", "score"])
    scores = frame.as_numbers(columns["score"])
    if "scorable" in columns:
        scores = np.where(frame.as_numbers(columns["scorable"]) == 0, np.nan, scores)
    grid = _grid(frame, columns, _axes(data) | {"candidate": data.members}, scores)
    if (unscored := np.isnan(grid).all(axis=(0, 1))).any():
        raise InputError(
            f"{source.name} has no score for {listed(np.array(data.members)[unscored])}.",
            fix=f"Score every member on the predictions' responses and folds, or {option('drop')} "
            "it.",
        )
    return grid


def _axes(data: Predictions) -> dict[str, Sequence[str]]:
    return {"variable": data.variables, "fold": data.folds.labels if data.folds else ("",)}


def _read(source: Source, data: Predictions, own: list[str]) -> tuple[Frame, dict[str, str]]:
    needed = own + [name for name, labels in _axes(data).items() if len(labels) > 1]
    columns = {}
    for name in dict.fromkeys([*own, "variable", "fold", "scorable"]):
        found = (find_name(one, source.columns) for one in _SPELLINGS.get(name, (name,)))
        if column := next(filter(None, found), None):
            columns[name] = column
        elif name in needed:
            raise InputError(
                f"{source.name} has no column {name!r}; its columns are {listed(source.columns)}.",
                fix=f"Give it the columns {', '.join(needed)}.",
            )
    if "fold" in columns and not data.folds:
        raise InputError(
            f"{source.name} lists folds, and the predictions have none.",
            fix=f"Give them with {option('folds')}.",
        )
    request = Request(source=source, raw=list(columns.values()), key=columns[own[0]])
    return request.read(), columns


def _grid(
    frame: Frame, columns: dict[str, str], axes: dict[str, Sequence[str]], values: Floats
) -> Floats:
    at = np.array([_positions(frame, columns.get(name), labels) for name, labels in axes.items()])
    lines = np.flatnonzero((at >= 0).all(axis=0))
    grid = np.full([len(labels) for labels in axes.values()], np.nan)
    flat = np.ravel_multi_index(tuple(at[:, lines]), grid.shape)
    if (repeat := first_repeat(np.asarray(flat), grid.size)) is not None:
        first, second = frame.rows[lines[list(repeat)]] + 1
        raise InputError(
            f"{frame.source.name}: data rows {first} and {second} are for the same cell.",
            fix="Keep one of them.",
        )
    grid.flat[flat] = values[lines]
    return grid


def _positions(frame: Frame, column: str | None, labels: Sequence[str]) -> Ints:
    if column is None:
        return np.zeros(len(frame), dtype=np.intp)
    codes, texts = frame.texts(column)
    if len(labels) == len(texts) == 1:  # The only response, whatever it is called here.
        return codes
    position = {label: index for index, label in enumerate(labels)}
    spelt = (text if text in position else find_name(as_label(text), labels) for text in texts)
    table = np.array([*(-1 if label is None else position[label] for label in spelt), -1])
    if table.max() < 0:
        raise InputError(
            f"{frame.source.name}: column {column!r} holds {listed(texts)}, and the predictions "
            f"have {listed(labels)}.",
            fix="Use the same names in both.",
        )
    positions: Ints = table[codes]
    return positions
