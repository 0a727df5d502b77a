"""Reads a column of times as the periods that they fall in."""

import math
from contextlib import suppress
from dataclasses import replace
from functools import partial

import numpy as np
import pyarrow.compute as pc

from prospicio_cli.ensemble.model.gaps import refuse_gaps
from prospicio_cli.errors import InputError
from prospicio_cli.files.tables import arrow
from prospicio_cli.files.tables.frames import Frame, NotNumbersError
from prospicio_cli.files.values.dates import parse_dates
from prospicio_cli.files.values.labels import required_labels
from prospicio_cli.settings.checks import only_with
from prospicio_cli.stats.arrays import Floats
from prospicio_cli.stats.folds.periods import calendar_periods, is_calendar_period, number_periods

# One with an offset stays, since the offset can move its date.
_TIME_OF_DAY = r"[T ]([01]?\d|2[0-3]):[0-5]\d(:[0-5]\d(\.\d+)?)?(Z|\+00:?00)?$"


def read_periods(frame: Frame, column: str, period: str, date_format: str | None) -> Floats:
    """For each row, a number that rises with time and is the same throughout a period."""
    if is_calendar_period(period := period.strip().lower()):
        return _of_dates(frame, column, period, date_format)
    length = math.nan
    with suppress(ValueError):
        length = float(period)
    if not 0 < length < math.inf:
        raise InputError(
            f"--period {period!r} is unknown.",
            fix="Give a number above 0, days such as 7d, week, month, quarter or year.",
        )
    only_with("--date-format", date_format, "a --period of the calendar", False)
    try:
        times = frame.as_numbers(column)
    except NotNumbersError as error:
        error.fix = "For dates, give --period as days (7d), week, month, quarter or year."
        raise
    refuse_gaps(~np.isfinite(times), "time", partial(frame.place, column), None, could_drop=False)
    return number_periods(times, length)


def _of_dates(frame: Frame, column: str, period: str, date_format: str | None) -> Floats:
    if date_format is None:
        # Each distinct text is parsed on its own, and days are far fewer than moments.
        days = pc.replace_substring_regex(arrow.as_text(frame.raw[column]), _TIME_OF_DAY, "")
        frame = replace(frame, raw={column: days})
    codes, labels = required_labels(frame, column, "time")
    place = f"{frame.source.name}: column {column!r}"
    if (dates := parse_dates(labels, date_format, place)) is None:
        raise InputError(
            f"{place} does not hold dates throughout; its values run from {labels[0]!r} to "
            f"{labels[-1]!r}.",
            fix="Give their --date-format, or a number as --period if the times are numbers.",
        )
    return calendar_periods(dates, period)[codes]
