"""Turns the bounds, sets and labels of `Decisions` into the columns that users get."""

from collections.abc import Sequence

import numpy as np

from prospicio_cli.ensemble.fitting.decisions import LABEL, LABEL_SET
from prospicio_cli.files.tables.arrow import Column, from_numpy, from_texts, take
from prospicio_cli.stats.arrays import Bools, Floats
from prospicio_cli.stats.base.responses import Response


def decision_columns(
    statistics: Sequence[str],
    outputs: Sequence[str],
    values: Floats,
    response: Response,
    classes: Sequence[str],
) -> dict[str, list[Column]]:
    """For each statistic after the prediction, a column for each response.

    values: (n_statistics, n_outputs, n_rows). classes: a binary response's two.
    """
    labels = list(outputs if response.is_multiclass else classes or ("0", "1"))
    is_wide = response.is_multiclass or response.is_quantile
    found = {}
    for name, own in zip(statistics[1:], values[1:], strict=True):
        by_response = own[None] if is_wide else own[:, None]
        if name in (LABEL, LABEL_SET):
            found[name] = [
                _spelt(_members(one), labels, quoted=name == LABEL_SET) for one in by_response
            ]
        else:
            found[name] = [from_numpy(one[0]) for one in by_response]
    return found


def named_columns(
    found: dict[str, list[Column]], outputs: Sequence[str]
) -> list[tuple[str, Column]]:
    return [
        (name if len(columns) == 1 else f"{output}:{name}", column)
        for name, columns in found.items()
        for output, column in zip(outputs, columns, strict=False)
    ]


def _members(coded: Floats) -> Bools:
    """(n_classes, n_rows)"""
    return coded == 1 if len(coded) > 1 else np.vstack([(coded == 0) | (coded == 2), coded >= 1])


def _spelt(members: Bools, labels: Sequence[str], *, quoted: bool) -> Column:
    """Labels with a semicolon between them. One that holds that or a quote is quoted, as in CSV."""
    texts = [
        '"' + one.replace('"', '""') + '"' if quoted and {";", '"'} & set(one) else one
        for one in labels
    ]
    rows = np.ascontiguousarray(np.packbits(members, axis=0).T)
    _, first, which = np.unique(rows.view(f"V{rows.shape[1]}")[:, 0], True, True)
    sets = [";".join(texts[one] for one in np.flatnonzero(members[:, row])) for row in first]
    return take(from_texts(sets), which)
