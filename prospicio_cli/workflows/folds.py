"""`prospicio folds`."""

import logging
import math
from contextlib import suppress

import numpy as np

from prospicio_cli.errors import InputError, counted
from prospicio_cli.files import columns as arrow
from prospicio_cli.files.atomic import check_output
from prospicio_cli.files.data_folds import Dealer
from prospicio_cli.files.data_rows import (
    DataRows,
    id_ranks,
    read_rows,
    require_column,
    require_filled,
    required_labels,
    sorted_labels,
)
from prospicio_cli.files.fold_labels import parse_dates
from prospicio_cli.files.frames import Frame, NotNumbersError
from prospicio_cli.files.names import find_name
from prospicio_cli.files.oof_table import id_columns
from prospicio_cli.files.roles import USUAL_NAMES, assign_roles
from prospicio_cli.files.sources import open_source
from prospicio_cli.files.writer import output_format, write_table
from prospicio_cli.report.messages import collected_warnings
from prospicio_cli.report.summary import print_json
from prospicio_cli.settings import Layout, Run, Spelling, only_with
from prospicio_cli.settings.oof import DEFAULT_FOLDS, Folding
from prospicio_cli.stats.arrays import Floats, Ints
from prospicio_cli.stats.fold_making import dense, number_strata, numbered
from prospicio_cli.stats.periods import calendar_periods, is_calendar_period, number_periods
from prospicio_cli.workflows.resources import use_cpus

log = logging.getLogger(__name__)


def run_folds(
    path: str, ids: tuple[str, ...], folding: Folding, spelling: Spelling, run: Run
) -> None:
    use_cpus(run.jobs)
    only_with("--json", run.json or None, "-o", run.out is not None)
    only_with("--date-format", spelling.date_format, "--time", bool(folding.time))
    source = open_source(path, spelling)
    output_format(run.out)
    check_output(run.out, [source.path])
    for name in ids:
        require_column(source, "--id", name)
    roles = assign_roles(source, Layout(id=ids), unsought=USUAL_NAMES.keys() - {"id"})
    with collected_warnings() as warnings:
        rows = read_rows(source, roles)
        keyed = "; ".join(roles.describe()) or "keyed by row number"
        log.info("%s: %s; %s.", source.name, counted(len(rows.keys), "row"), keyed)
        group = folding.group and require_column(source, "--group", folding.group)
        groups, labels = required_labels(rows.frame, group, "group") if group else (None, [])
        if folding.per or folding.time:
            repeats = [_fixed_folds(rows.frame, folding, spelling, groups, labels)]
        else:
            repeats = _dealt_folds(rows, folding, groups, run.seed)
    ordered = bool(folding.time) and not folding.unordered
    again = np.tile(np.arange(len(rows.keys)), len(repeats))
    columns = id_columns(rows.keys.take(again))
    numbers = np.concatenate(repeats).astype(np.int64) + 1
    columns.append(("time_fold" if ordered else "fold", arrow.from_numpy(numbers)))
    if groups is not None:
        columns.append(("group", arrow.take(arrow.from_texts(labels), groups[again])))
    if folding.repeats:
        repeat = np.repeat(np.arange(len(repeats), dtype=np.int64) + 1, len(rows.keys))
        columns.append(("repeat", arrow.from_numpy(repeat)))
    write_table(run.out, [columns])
    sizes = np.concatenate([np.bincount(of_row) for of_row in repeats])
    n_folds = sizes.size // len(repeats)
    kind = "time fold" if ordered else "fold"
    least = f"{sizes.min():,} to " * int(sizes.min() < sizes.max())
    log.info("%s of %s%s.", counted(n_folds, kind), least, counted(sizes.max(), "row"))
    if run.json:
        summary = {"rows": len(rows.keys), "folds": n_folds, "repeats": len(repeats)}
        print_json(summary | {"ordered": ordered, "sizes": sizes.tolist(), "warnings": warnings})


def _dealt_folds(rows: DataRows, folding: Folding, groups: Ints | None, seed: int) -> list[Ints]:
    frame, k = rows.frame, folding.k or DEFAULT_FOLDS
    strata = None
    if folding.stratify:
        strata = _strata(frame, require_column(frame.source, "--stratify", folding.stratify), k)
    if groups is None and (column := find_name("group", frame.raw)) and column != folding.stratify:
        log.warning("The folds ignore column %r. Pass --group to keep its groups whole.", column)
    dealer = Dealer(rank=id_ranks(rows.keys), strata=strata, groups=groups)
    return [dealer.deal(k, (seed, repeat)).of_row for repeat in range(folding.repeats or 1)]


def _strata(frame: Frame, column: str, k: int) -> Ints:
    try:
        strata = number_strata(frame.as_numbers(column), k)
    except NotNumbersError:
        strata = dense(sorted_labels(frame, column)[0])
    if rare := int(np.isin(np.bincount(strata), range(1, k)).sum()):
        log.warning(
            "Column %r has %s with fewer than %s rows, so some folds lack them.",
            column,
            counted(rare, "value"),
            k,
        )
    return strata


def _fixed_folds(
    frame: Frame, folding: Folding, spelling: Spelling, groups: Ints | None, labels: list[str]
) -> Ints:
    flag = "--per" if folding.per else "--time"
    column = require_column(frame.source, flag, folding.per or folding.time or "")
    if folding.per:
        of_row = required_labels(frame, column, "value")[0]
    else:
        of_row = dense(_periods(frame, column, folding.period or "", spelling.date_format))
    place = f"{frame.source.name}: column {column!r}"
    if not of_row.any():
        raise InputError(
            f"{place} puts every row in one fold.",
            fix="Choose another column." if folding.per else "Choose a shorter --period.",
        )
    if groups is not None and (row := numbered(of_row).row_of_divided_group(groups)) is not None:
        raise InputError(
            f"{place} puts the group {labels[groups[row]]!r} in more than one fold.",
            fix=f"Remove --group, or give {flag} a column with one value for each group.",
        )
    return of_row


def _periods(frame: Frame, column: str, period: str, date_format: str | None) -> Floats:
    place = f"{frame.source.name}: column {column!r}"
    if is_calendar_period(period := period.strip().lower()):
        codes, labels = required_labels(frame, column, "time")
        if (dates := parse_dates(labels, date_format, place)) is None:
            raise InputError(
                f"{place} does not hold dates throughout; its values run from {labels[0]!r} to "
                f"{labels[-1]!r}.",
                fix="Give their --date-format, or a number as --period if the times are numbers.",
            )
        return calendar_periods(dates, period)[codes]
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
    require_filled(frame, column, ~np.isfinite(times), "time")
    return number_periods(times, length)
