"""How a fit's weights moved over its time folds."""

import numpy as np

from prospicio_cli.ensemble.model.record import FitRecord
from prospicio_cli.files.tables.arrow import from_numpy, from_texts
from prospicio_cli.files.tables.writer import Columns
from prospicio_cli.report.shared import text
from prospicio_cli.report.shared.wording import weight_name
from prospicio_cli.report.terminal.weights import group_column

_MOST_FOLDS, _MOST_MEMBERS = 5, 10


def history_text(fit: FitRecord) -> list[str]:
    """A few folds of the heaviest members, if the fit has one set of weights."""
    history = fit.overall.history
    if history is None or len(history.folds) < 2:
        return []
    weights, n_folds = history.unpacked(), len(history.folds)
    folds = np.linspace(0, n_folds - 1, min(n_folds, _MOST_FOLDS)).round().astype(int).tolist()
    rows = [
        [history.members[member], *map(text.share, weights[folds, member].tolist())]
        for member in history.heaviest_first()[:_MOST_MEMBERS]
    ]
    heading = (
        f"{weight_name(fit).capitalize()}s over time, as the earlier folds chose them. "
        "weights --over-time lists every fold and member."
    )
    table = text.table(["member", *(history.folds[fold] for fold in folds)], rows)
    return [f"{text.wrapped(heading)}\n{table}"]


def history_columns(fit: FitRecord) -> Columns:
    lines = [
        (fold, member, weight, label)
        for label, result in fit.results.items()
        if result.history
        for fold, weights in zip(
            result.history.folds, result.history.unpacked().tolist(), strict=True
        )
        for member, weight in zip(result.history.members, weights, strict=True)
    ]
    folds, members, values, labels = zip(*lines, strict=True)
    return [
        ("time_fold", from_texts(folds)),
        ("member", from_texts(members)),
        ("weight", from_numpy(np.array(values))),
        *group_column(fit, labels),
    ]
