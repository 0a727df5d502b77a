"""The one rule for rows that lack something: they are refused, or left out and counted."""

from collections.abc import Callable

from prospicio_cli.errors import InputError, counted
from prospicio_cli.journal import Journal
from prospicio_cli.settings.naming import option
from prospicio_cli.settings.reading import Missing
from prospicio_cli.stats.arrays import Bools


def refuse_gaps(
    lacking: Bools,
    what: str,
    place: Callable[[int], str],
    missing: Missing | None,
    *,
    is_label: bool = False,
    could_drop: bool = True,
) -> None:
    """lacking: (n_rows,). place: names a row. Under drop-rows, the caller leaves them out.

    could_drop: whether the user could have asked for that.
    """
    if missing != "drop-rows" and lacking.any():
        how = f" with {option('missing', 'drop-rows')}" * could_drop
        hint = " A label that is spelt like a gap, such as NA, needs another name." * is_label
        raise InputError(
            f"{place(int(lacking.argmax()))} has no {what} "
            f"({counted(int(lacking.sum()), 'such row')}).",
            fix=f"Fill it in, or leave such rows out{how}.{hint}",
        )


def report_left_out(count: int, what: str, journal: Journal, where: str = "") -> None:
    if count:
        journal.warn(f"Left out {counted(count, 'row')} without {what}{where}.")
