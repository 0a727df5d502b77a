"""Cuts time into periods. Each function gives numbers that rise with time, one for each period."""

import re
from collections.abc import Sequence
from datetime import datetime

import numpy as np

from prospicio_cli.stats.arrays import Floats

_MONTHS = {"month": 1, "quarter": 3, "year": 12}
_DAYS = re.compile(r"([1-9]\d{0,5})d")


def is_calendar_period(period: str) -> bool:
    return period == "week" or period in _MONTHS or bool(_DAYS.fullmatch(period))


def calendar_periods(dates: Sequence[datetime], period: str) -> Floats:
    """Weeks start on Monday, and runs of days on the first date."""
    if period in _MONTHS:
        months: Floats = np.array([12 * date.year + date.month - 1 for date in dates], dtype=float)
        return np.floor(months / _MONTHS[period])
    days: Floats = np.array([date.toordinal() for date in dates], dtype=float)
    if period == "week":
        return np.floor((days - 1) / 7)  # Day 1 of the calendar is a Monday.
    return number_periods(days, int(period.removesuffix("d")))


def number_periods(times: Floats, length: float) -> Floats:
    """Periods start at the earliest time."""
    # Without the allowance, 0.3 would fall short of the third step of 0.1.
    periods: Floats = np.floor((times - times.min()) / length + 1e-9)
    return periods
