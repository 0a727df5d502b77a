"""`prospicio folds`."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

from prospicio_cli.errors import InputError, counted
from prospicio_cli.files.joins.ids import Ids, id_order
from prospicio_cli.files.raw_data.blocks import read_blocks
from prospicio_cli.files.raw_data.folds import RowGroups
from prospicio_cli.files.raw_data.oof_output import id_columns
from prospicio_cli.files.raw_data.periods import read_periods
from prospicio_cli.files.raw_data.rows import DataRows, read_rows
from prospicio_cli.files.roles.roles import USUAL_NAMES, assign_roles, require_column
from prospicio_cli.files.tables import arrow
from prospicio_cli.files.tables.atomic import check_output
from prospicio_cli.files.tables.frames import Frame, NotNumbersError
from prospicio_cli.files.tables.opening import open_source
from prospicio_cli.files.tables.writer import Columns, output_format, write_table
from prospicio_cli.files.values.dates import describe_time_order
from prospicio_cli.files.values.folds import refuse_divided_group
from prospicio_cli.files.values.labels import required_labels, sorted_labels
from prospicio_cli.journal import Journal
from prospicio_cli.report.terminal.summary import print_json
from prospicio_cli.settings.checks import only_with
from prospicio_cli.settings.oof import DEFAULT_FOLDS, Folding
from prospicio_cli.settings.reading import Layout, Spelling
from prospicio_cli.settings.run import Run
from prospicio_cli.stats.arrays import Ints
from prospicio_cli.stats.folds.making import FoldDealer, dense, number_strata, numbered


def run_folds(
    path: str, ids: tuple[str, ...], folding: Folding, spelling: Spelling, run: Run
) -> None:
    run.require_room_for_table()
    journal = run.journal
    only_with("--date-format", spelling.date_format, "--time", bool(folding.time))
    source = open_source(path, spelling)
    output_format(run.out)
    check_output(run.out, source.paths())
    for name in ids:
        require_column(source, "--id", name)
    named = {
        flag: require_column(source, flag, name) for flag, name in folding.columns.items() if name
    }
    # Time may divide groups, and a column that is spread over the folds is none.
    seeks_group = not (folding.group or folding.no_group or folding.is_ordered)
    unsought = USUAL_NAMES.keys() - ({"id", "group"} if seeks_group else {"id"})
    stratified = [require_column(source, "--stratify", name) for name in folding.stratify]
    coordinates = [require_column(source, "--blocks", name) for name in folding.blocks]
    roles = assign_roles(
        source, Layout(id=ids), unsought=unsought, reserved=[*stratified, *coordinates]
    )
    if column := roles.one("group"):
        named["--group"] = column
    rows = read_rows(source, roles, only=[*named.values(), *stratified, *coordinates])
    keyed = "; ".join(roles.describe() + ([] if roles.of("id") else ["keyed by row number"]))
    journal.note(f"{source.name}: {counted(len(rows.keys), 'row')}; {keyed}.")
    groups = None
    if column := named.get("--group"):
        groups = RowGroups(*required_labels(rows.frame, column, "group"))
    if coordinates:
        groups = _blocks(rows.frame, coordinates, folding, groups, journal)
    if column := named.get("--per") or named.get("--time"):
        repeats = [_fixed_folds(rows.frame, column, folding, spelling, groups)]
        if folding.is_ordered:  # Each by one of its times.
            times = arrow.take(rows.frame.raw[column], np.unique(repeats[0], return_index=True)[1])
            journal.note(describe_time_order(arrow.as_text(times).to_pylist()))
    else:
        repeats = _dealt_folds(rows, stratified, folding, groups, run)
    write_table(run.out, _tables(rows.keys, repeats, groups, folding))
    sizes = np.concatenate([np.bincount(of_row) for of_row in repeats])
    n_folds = sizes.size // len(repeats)
    kind = "time fold" if folding.is_ordered else "fold"
    least = f"{sizes.min():,} to " if sizes.min() < sizes.max() else ""
    journal.note(f"{counted(n_folds, kind)} of {least}{counted(sizes.max(), 'row')}.")
    if run.json:
        summary = {"rows": len(rows.keys), "folds": n_folds, "repeats": len(repeats)}
        summary["ordered"] = folding.is_ordered
        print_json(summary | {"sizes": sizes.tolist(), "warnings": journal.warnings})


def _tables(
    keys: Ids, repeats: list[Ints], groups: RowGroups | None, folding: Folding
) -> Iterator[Columns]:
    for number, of_row in enumerate(repeats, 1):
        fold = arrow.from_numpy(of_row.astype(np.int64) + 1)
        columns = [*id_columns(keys), ("time_fold" if folding.is_ordered else "fold", fold)]
        if groups:
            columns.append(("group", arrow.take(arrow.from_texts(groups.labels), groups.of_row)))
        if folding.repeats:
            columns.append(("repeat", arrow.from_numpy(np.full(of_row.size, number, np.int64))))
        yield columns


def _blocks(
    frame: Frame,
    columns: Sequence[str],
    folding: Folding,
    groups: RowGroups | None,
    journal: Journal,
) -> RowGroups:
    size, k = folding.block_size or 0, folding.k or DEFAULT_FOLDS
    blocks = read_blocks(frame, columns, size)
    found = f"The rows lie in {counted(len(blocks.labels), 'block')} of side {size:g}"
    if len(blocks.labels) < k:
        raise InputError(
            f"{found}, which cannot fill {k} folds.",
            fix="Lower --block-size, which is in the unit of the coordinates.",
        )
    journal.note(f"{found}.")
    if len(blocks.labels) > 0.9 * len(frame):
        journal.warn(
            "Nearly every row has a block of its own, so neighbours are not kept together. Raise "
            "--block-size."
        )
    if groups:
        block_of = np.empty(len(groups.labels), dtype=np.intp)
        block_of[groups.of_row] = blocks.of_row
        if (divided := groups.of_row[block_of[groups.of_row] != blocks.of_row]).size:
            raise InputError(
                f"The group {groups.labels[divided[0]]!r} lies in several blocks, which could fall "
                "in different folds.",
                fix="Give each group one place, or do without the groups by --no-group.",
            )
    return blocks


def _dealt_folds(
    rows: DataRows, stratify: Sequence[str], folding: Folding, groups: RowGroups | None, run: Run
) -> list[Ints]:
    k = folding.k or DEFAULT_FOLDS
    columns = [_strata(rows.frame, column, k, run.journal) for column in stratify]
    # Few blocks hold a rare species, and counting rows would let its absences decide.
    by_shares = len(columns) > 1 or folding.blocks
    strata = None if not columns else np.stack(columns) if by_shares else columns[0]
    dealer = FoldDealer(
        id_order=partial(id_order, rows.keys),
        strata=strata,
        groups=groups.of_row if groups else None,
    )
    every = np.arange(len(rows.keys))
    return [
        dealer.deal(k, (run.seed, repeat), every).of_row for repeat in range(folding.repeats or 1)
    ]


def _strata(frame: Frame, column: str, k: int, journal: Journal) -> Ints:
    try:
        strata = number_strata(frame.as_numbers(column), k)
    except NotNumbersError:
        strata = sorted_labels(frame, column)[0] + 1
    if rare := int(np.isin(np.bincount(strata), range(1, k)).sum()):
        journal.warn(
            f"Column {column!r} has {counted(rare, 'value')} with fewer than {k} rows, so some "
            "folds lack them."
        )
    return strata


def _fixed_folds(
    frame: Frame, column: str, folding: Folding, spelling: Spelling, groups: RowGroups | None
) -> Ints:
    if folding.per:
        of_row = required_labels(frame, column, "value", natural=True)[0]
    else:
        of_row = dense(read_periods(frame, column, folding.period or "", spelling.date_format))
    place = f"{frame.source.name}: column {column!r}"
    if not of_row.any():
        raise InputError(
            f"{place} puts every row in one fold.",
            fix="Choose another column." if folding.per else "Choose a shorter --period.",
        )
    if groups:
        fix = f"Give {'--per' if folding.per else '--time'} a column with one value for each group."
        folds, named = numbered(of_row), bool(folding.group)
        refuse_divided_group(folds, groups.of_row, groups.labels, place, fix, named=named)
    return of_row
