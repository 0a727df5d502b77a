"""Reads dates, and puts labels in the order of time."""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime

import numpy as np

from prospicio_cli.errors import InputError, listed
from prospicio_cli.settings.naming import option
from prospicio_cli.stats.base.labels import natural_order

_DAYS = [
    mark.join(order)
    for mark in "-/. "
    for month in ("%m", "%b", "%B")
    for year in ("%Y", "%y")
    for order in (("%d", month, year), (month, "%d", year), (year, month, "%d"), (month, year))
    if order[0] != "%y"
] + ["%Y-%m", "%Y/%m", "%Y-%b", "%b %d, %Y", "%B %d, %Y"]
_DATE_FORMATS = [day + time for day in _DAYS for time in ("", " %H:%M", " %H:%M:%S")]


def parse_dates(
    labels: Sequence[str], date_format: str | None, place: str
) -> list[datetime] | None:
    """None if the labels are not dates. Day and month are never guessed."""
    if date_format is None:
        with suppress(ValueError):
            dates = [datetime.fromisoformat(label) for label in labels]
            return [date.replace(tzinfo=None) - (date.utcoffset() or date - date) for date in dates]
    readings = {}
    for pattern in [date_format] if date_format else _DATE_FORMATS:
        try:
            readings[tuple(datetime.strptime(label, pattern) for label in labels)] = pattern
        except (ValueError, re.error) as error:
            if date_format:
                raise InputError(
                    f"{place}: {error}.", fix=f"Correct {option('date_format')}."
                ) from None
    if len(readings) > 1:
        raise InputError(
            f"{place}: dates such as {labels[0]!r} could be {' or '.join(readings.values())}.",
            fix=f"Say which with {option('date_format')}.",
        )
    return list(next(iter(readings))) if readings else None


def in_time_order(labels: list[str], date_format: str | None, place: str) -> list[str]:
    # Numbers, and labels such as week3 or 2024-Q1 whose largest unit comes first.
    numbers = all(np.isfinite(natural_order(label)[0]) for label in labels)
    counted = len({re.sub(r"\d+", "0", label) for label in labels}) == 1 and all(
        re.fullmatch(r"\D*(\d+|\d{4}\D+\d+)\D*", label) for label in labels
    )
    if (numbers or counted) and date_format is None:
        return sorted(labels, key=natural_order)
    if (dates := parse_dates(labels, date_format, place)) is None:
        raise InputError(
            f"{place}: the order in time of {listed(labels, 4)} is not clear.",
            fix=f"Use numbers or ISO dates, or give {option('date_format')}.",
        )
    return [label for _, label in sorted(zip(dates, labels, strict=True))]
