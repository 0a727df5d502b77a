"""Names the columns of the argument `predictions` as a wide file would."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np
import pyarrow.compute as pc

from prospicio_cli.api.columns import Given, given, given_columns
from prospicio_cli.api.keywords import Keywords, label_text, several
from prospicio_cli.ensemble.model.record import FitRecord
from prospicio_cli.errors import InputError, counted, listed
from prospicio_cli.files.tables import arrow
from prospicio_cli.files.tables.arrow import Column
from prospicio_cli.files.tables.spellings import NUMBER, gaps_among
from prospicio_cli.settings.checks import refuse_if
from prospicio_cli.stats.arrays import Floats
from prospicio_cli.stats.base.labels import as_label, natural_order


def given_members(
    predictions: Any,
    name_members: Callable[[int], Sequence[str]],
    name_outputs: Callable[[], Sequence[str]],
) -> list[Given]:
    """name_members: gives the members of an array with so many columns.
    name_outputs: gives the classes, levels or responses of a member's unnamed columns.
    """
    if isinstance(predictions, Mapping) and predictions:
        return [_member(str(name), own, name_outputs) for name, own in predictions.items()]
    (table,) = given_columns(predictions, "`predictions`")
    if table.names:
        return [table]
    return [replace(table, names=list(name_members(len(table.columns))))]


def _member(name: str, values: Any, name_outputs: Callable[[], Sequence[str]]) -> Given:
    own = given(values, f"`predictions`[{name!r}]")
    if len(own.columns) == 1:
        return replace(own, names=[name])
    outputs = own.names or list(name_outputs())
    if len(outputs) != len(own.columns):
        expected = f", for {listed(outputs)}" if outputs else ", and nothing says what they are"
        raise InputError(
            f"{own.what} has {len(own.columns)} columns{expected}.",
            fix="Name its columns, in their order, with `classes` or `levels`.",
        )
    return replace(own, names=[f"{name}:{output}" for output in outputs])


def numbered_names(count: int) -> list[str]:
    return [str(position) for position in range(count)]


def named_outputs(keywords: Keywords) -> list[str]:
    """The classes or levels that the keywords list, if any."""
    classes, levels = keywords.get("classes"), keywords.get("levels")
    refuse_if(
        classes is not None and levels is not None, "`classes` and `levels` exclude each other."
    )
    if levels is not None:
        numbers = several(levels)
        if not all(isinstance(n, Real) for n in numbers) or numbers != sorted(set(numbers)):
            raise InputError(
                "`levels` are not numbers that rise.", fix="Sort them, and the columns with them."
            )
        return list(map(str, numbers))
    listing = classes is not None and not isinstance(classes, Mapping)
    return list(map(label_text, several(classes))) if listing else []


def classes_of(target: Column) -> list[str]:
    """In the order of scikit-learn's `classes_`, and so of the columns of `predict_proba`."""
    distinct = pc.drop_null(arrow.plain(target).unique())
    texts = arrow.as_text(distinct.take(pc.sort_indices(distinct))).to_pylist()
    return [as_label(text) for text in texts if text not in gaps_among(texts)]


def fitted_outputs(record: FitRecord) -> list[str]:
    """What the columns of a member's array stand for, when predicting with this fit."""
    if len(record.variables) > 1:
        return list(record.variables)
    if given_order := [as_label(label) for label, _ in record.layout.classes]:
        return given_order if set(given_order) == set(record.classes) else list(record.classes)
    are_numbers = all(NUMBER.fullmatch(label) for label in record.classes)
    return sorted(record.classes, key=natural_order if are_numbers else None)


def fitted_members(record: FitRecord, count: int) -> list[str]:
    """What the columns of an array stand for, when predicting with this fit."""
    members, reading = record.members, record.reading
    if count == len(members):
        return members
    some_removed = record.lacks_members or reading.use or reading.drop
    if some_removed and set(members) <= set(numbered_names(count)):
        return numbered_names(count)
    raise InputError(
        f"`predictions` has {counted(count, 'column')} without names, and the fit has "
        f"{counted(len(members), 'member')}: {listed(members)}.",
        fix="Give a column for each, in that order, or a mapping from their names. One row is "
        "an array of shape (1, members).",
    )


def plain_rows(predictions: Any, members: tuple[str, ...]) -> Floats | None:
    """An array of floats, or a short data frame of just these members as one. Else None."""
    if hasattr(predictions, "iloc") and predictions.ndim == 2 and len(predictions) < 100:
        names = predictions.columns.tolist()
        if len(names) == len(members) and set(names) == set(members):
            predictions = predictions.to_numpy()[:, list(map(names.index, members))]
    return predictions if type(predictions) is np.ndarray and predictions.dtype == float else None
