"""Lines up the rows of the arguments: by their pandas indexes if those differ, else by position."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from prospicio_cli.api.columns import Given, only_counts, vector
from prospicio_cli.errors import InputError, counted
from prospicio_cli.files.tables import arrow
from prospicio_cli.files.tables.arrow import Column, loosely


def aligned(arguments: Sequence[Given]) -> list[Given]:
    """In the order of the first."""
    first = next((one for one in arguments if one.index is not None), arguments[0])
    differing = [
        one for one in arguments if one.index is not None and not one.index.equals(first.index)
    ]
    for one in arguments:
        if one not in differing and len(one) != len(first):
            raise InputError(
                f"{one.what} has {counted(len(one), 'row')}, and {first.what} has {len(first):,}.",
                fix="Give every argument the same rows.",
            )
        if differing and one.index is None:
            raise _unclear(first, differing[0], f"{one.what} has none to say which it follows")
    return [_reordered(one, first) if one in differing else one for one in arguments]


def require_index_like_column(one: Given, columns: Mapping[str, Column]) -> None:
    """A table without an index may still have, as a column, what another has as its index."""
    if one.index is None or (column := columns.get(one.index.name)) is None:
        return
    if not loosely(column).equals(loosely(vector(one.index.to_numpy(), one.what).columns[0])):
        raise InputError(
            f"The index of {one.what} differs from the column {one.index.name!r} of the "
            "predictions.",
            fix="Put their rows in one order, with `.loc` or `.reindex`.",
        )


def _reordered(one: Given, first: Given) -> Given:
    if not (first.index.is_unique and one.index.is_unique):
        raise _unclear(first, one, "labels repeat in them")
    if only_counts(first.index) or only_counts(one.index):
        raise _unclear(first, one, "one of them may only count the rows")
    if (lines := one.index.get_indexer(first.index)).min() < 0:
        raise _unclear(first, one, f"the second lacks the label {first.index[lines.argmin()]!r}")
    return replace(
        one, index=first.index, columns=[arrow.take(column, lines) for column in one.columns]
    )


def _unclear(first: Given, other: Given, reason: str) -> InputError:
    return InputError(
        f"The indexes of {first.what} and {other.what} differ, and {reason}.",
        fix="If their rows are in one order, pass them with `.to_numpy()` or give them one index. "
        "Otherwise put them in one order, with `.loc` or `.reindex`.",
    )
