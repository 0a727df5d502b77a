"""Reads dates, and puts labels in the order of time."""

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from datetime import datetime

import numpy as np

from prospicio_cli.errors import InputError, listed
from prospicio_cli.files.tables.spellings import NUMBER
from prospicio_cli.settings.naming import option
from prospicio_cli.stats.arrays import Floats
from prospicio_cli.stats.base.labels import natural_order

_DAYS = [
    mark.join(order)
    for mark in "-/. "
    for month in ("%m", "%b", "%B")
    for year in ("%Y", "%y")
    for order in (("%d", month, year), (month, "%d", year), (year, month, "%d"), (month, year))
    if order[0] != "%y" or month == "%m"
] + ["%Y-%m", "%Y/%m", "%Y.%m", "%Y-%b", "%b %d, %Y", "%B %d, %Y"]
_DATE_FORMATS = [day + time for day in _DAYS for time in ("", " %H:%M", " %H:%M:%S")]


_PACKED_FORMATS = ("%Y%m%d", "%d%m%Y", "%m%d%Y", "%Y%m", "%m%Y")
_LIKELY_YEARS = range(1900, 2100)  # For a number to be taken for a date as well.
_CYCLES = (12, 52, 53)  # Months and weeks.
_COUNTS_BACK = re.compile(r"(?i)^[a-z]-0$|lag|ago|minus|back|before|prev")


def parse_dates(
    labels: Sequence[str], date_format: str | None, place: str
) -> list[datetime] | None:
    """None if the labels are not dates. Day, month and year are never guessed."""
    readings = _readings(labels, date_format, place)
    if len(set(readings.values())) > 1:
        raise _unclear(place, labels, readings)
    return list(next(iter(readings.values()))) if readings else None


def _readings(
    labels: Sequence[str], date_format: str | None, place: str
) -> dict[str, tuple[datetime, ...]]:
    """The dates under each format that fits all the labels."""
    if date_format:
        try:
            return {date_format: tuple(datetime.strptime(one, date_format) for one in labels)}
        except (ValueError, re.error) as error:
            raise InputError(
                f"{place}: {error}.", fix=f"Correct {option('date_format')}."
            ) from None
    readings = {}
    with suppress(ValueError):
        dates = [datetime.fromisoformat(label) for label in labels]
        readings["ISO"] = tuple(d.replace(tzinfo=None) - (d.utcoffset() or d - d) for d in dates)
    are_digits = all(label.isdecimal() for label in labels)
    for pattern in _PACKED_FORMATS if are_digits else () if readings else _DATE_FORMATS:
        # As a number, such a date has lost any leading zero.
        padded = (label.zfill(len(pattern) + 2) if are_digits else label for label in labels)
        with suppress(ValueError):
            readings[pattern] = tuple(datetime.strptime(label, pattern) for label in padded)
    if all(map(NUMBER.fullmatch, labels)):
        return {p: own for p, own in readings.items() if all(d.year in _LIKELY_YEARS for d in own)}
    return readings


def _unclear(place: str, labels: Sequence[str], readings: Iterable[str]) -> InputError:
    return InputError(
        f"{place}: labels such as {listed(labels, 3)} could be {' or '.join(readings)}, which put "
        "them in different orders or periods.",
        fix=f"Say which with {option('date_format')}, or use ISO dates or number them from 1.",
    )


def in_time_order(labels: list[str], date_format: str | None, place: str) -> list[str]:
    """labels: in order of appearance. Every way to read them must give the same order."""
    orders = {
        pattern: [label for _, label in sorted(zip(dates, labels, strict=True))]
        for pattern, dates in _readings(labels, date_format, place).items()
    }
    if date_format is None and (_are_numbers(labels) or (_are_counted(labels) and not orders)):
        orders["numbers"] = sorted(labels, key=natural_order)
        _refuse_false_count(labels, orders["numbers"], place)
    if not orders:
        raise InputError(
            f"{place}: the order in time of {listed(sorted(labels), 4)} is not clear.",
            fix=f"Use numbers or ISO dates, or give {option('date_format')}.",
        )
    order, *others = orders.values()
    if any(other != order for other in others):
        raise _unclear(place, order, orders)
    return order


def describe_time_order(labels: Sequence[str]) -> str:
    shown = [*labels[:3], "...", *labels[-3:]] if len(labels) > 8 else labels
    return f"Time folds, first to last: {', '.join(shown)}."


def _are_numbers(labels: Sequence[str]) -> bool:
    return all(np.isfinite(natural_order(label)[0]) for label in labels)


def _are_counted(labels: Sequence[str]) -> bool:
    """As week3 is, or 2024-Q1, whose largest unit comes first."""
    alike = len({re.sub(r"\d+", "0", label) for label in labels}) == 1
    return alike and all(re.fullmatch(r"\D*(\d+|\d{4}\D+\d+)\D*", label) for label in labels)


def _refuse_false_count(labels: list[str], order: list[str], place: str) -> None:
    """Numbers that count back from now, or that start again each year, do not rise with time."""
    found = [re.fullmatch(r"([^\d-]*-?)(\d+)(\D*)", label) for label in order]
    if not (matches := [match for match in found if match]) or len(matches) < len(order):
        return
    before, after = matches[0][1], matches[0][3]
    numbers = [int(match[2]) for match in matches]
    if before == "-" or len(numbers) < 2:
        return
    steps = np.diff(numbers)
    wraps = numbers[0] <= 1 and numbers[-1] in _CYCLES and np.count_nonzero(steps > 1) == 1
    start = order.index(labels[0])
    is_turned = len(order) in _CYCLES and start and labels == order[start:] + order[:start]
    if _COUNTS_BACK.search(before + "0" + after):
        reason = "seem to count back in time"
    elif (wraps and steps.max() > numbers[-1] / 6) or is_turned:
        reason = "seem to start again with the year"
    else:
        return
    raise InputError(
        f"{place}: the time folds {listed([*order[:2], *order[2:][-2:]])} {reason}.",
        fix="Use dates, labels that start with the year, or numbers that rise with time.",
    )


def times_of(labels: Sequence[str], date_format: str | None, place: str) -> Floats:
    """Numbers that rise with time, and are equal for equal moments."""
    if (dates := parse_dates(labels, date_format, place)) is not None:
        return np.array([(date - datetime.min).total_seconds() for date in dates])
    if _are_numbers(labels):
        return np.array(labels, dtype=float)
    order = in_time_order(list(dict.fromkeys(labels)), date_format, place)
    position = {label: float(rank) for rank, label in enumerate(order)}
    return np.array([position[label] for label in labels])
