"""The folds and groups of a data file's rows: read from it or from a fold file, or dealt."""

import logging
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from prospicio_cli.errors import InputError, counted, listed
from prospicio_cli.files.joins.ids import Keys
from prospicio_cli.files.joins.rows import Attached
from prospicio_cli.files.joins.side_files import attach
from prospicio_cli.files.raw_data.rows import DataRows, id_order, read_filled, required_labels
from prospicio_cli.files.roles.roles import FOLD_ROLES, assign_roles, is_row_label
from prospicio_cli.files.tables.names import find_name
from prospicio_cli.files.tables.source import Source
from prospicio_cli.files.values.folds import fold_positions
from prospicio_cli.settings import Layout, Reading
from prospicio_cli.stats.arrays import Ints
from prospicio_cli.stats.folds.folds import Folds
from prospicio_cli.stats.folds.making import deal_groups, deal_rows, dense

log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Groups:
    of_row: Ints  # Positions in `labels`, which are sorted.
    labels: list[str]


@dataclass(frozen=True, kw_only=True, eq=False)
class Dealer:
    """Makes folds of any subset of the rows."""

    keys: Keys
    strata: Ints | None = None
    groups: Ints | None = None

    @cached_property
    def _by_id(self) -> Ints:
        return id_order(self.keys)

    def deal(self, k: int, seed: tuple[int, ...], rows: Ints | None = None) -> Folds:
        """The result covers `rows`, in their order."""
        rows = np.arange(len(self.keys)) if rows is None else rows
        strata = np.zeros(rows.size, dtype=np.intp) if self.strata is None else self.strata[rows]
        rng = np.random.default_rng(seed)
        if self.groups is not None:
            groups = dense(self.groups[rows])
            _require_enough(int(groups.max(initial=-1)) + 1, "group", k, ", or check the groups")
            return deal_groups(groups, strata, k, rng)
        _require_enough(rows.size, "row", k)
        place = np.full(len(self.keys), -1)
        place[rows] = np.arange(rows.size)
        by_id = place[self._by_id]
        return deal_rows(by_id[by_id >= 0], strata, k, rng)


def _require_enough(count: int, unit: str, k: int, other_fix: str = "") -> None:
    if count < k:
        raise InputError(
            f"{counted(count, unit)} cannot fill {k} folds.", fix=f"Ask for fewer folds{other_fix}."
        )


def read_data_folds(
    data: DataRows, source: Source | None, reading: Reading
) -> tuple[list[Folds], Groups | None]:
    """One Folds for each repeat, with -1 for a row that has none. source: the fold file."""
    file, repeat_of = _attach_folds(data, source, reading) if source else (data.attached, None)
    repeats = []
    if columns := file.roles.columns(FOLD_ROLES):
        ordered = bool(file.roles.of("time_fold"))
        date_format = reading.spelling.date_format
        positions, labels = fold_positions(file.frame, columns[0], ordered, date_format)
        codes: Ints = np.nan_to_num(positions, nan=-1).astype(np.intp)
        repeat_of = np.zeros(codes.size, dtype=np.intp) if repeat_of is None else repeat_of
        for repeat in range(int(repeat_of.max()) + 1):
            of_row = _by_row(data, file, np.where(repeat_of == repeat, codes, -1))
            repeats.append(Folds(labels=tuple(labels), of_row=of_row, ordered=ordered))
    named = bool(reading.layout.group and data.roles.of("group"))
    holder = file if file.roles.of("group") and not named else data.attached
    if (column := holder.roles.one("group")) is None:
        return repeats, None
    codes, labels = required_labels(holder.frame, column, "group")
    groups = Groups(_by_row(data, holder, codes), labels)
    for folds in repeats:
        if (row := folds.row_of_divided_group(groups.of_row)) is not None:
            problem = (
                f"{holder.frame.source.name}: column {column!r}: the group "
                f"{labels[groups.of_row[row]]!r} has rows in more than one fold"
            )
            if named or holder.frame is not data.frame:
                raise InputError(f"{problem}.", fix="Make the folds with prospicio folds --group.")
            log.warning("%s, so that column is taken for an ordinary feature.", problem)
            return repeats, None
    return repeats, groups


def _by_row(data: DataRows, file: Attached, per_line: Ints) -> Ints:
    """-1 for a row that no line gives a code."""
    of_row = np.full(len(data.frame), -1)
    np.maximum.at(of_row, np.arange(of_row.size)[file.rows], per_line[file.lines])
    return of_row


def _attach_folds(data: DataRows, source: Source, reading: Reading) -> tuple[Attached, Ints | None]:
    layout = reading.layout
    own = Layout(id=layout.id, fold=layout.fold, time_fold=layout.time_fold, group=layout.group)
    unsought = ("target", "member")
    roles = assign_roles(source, own, unsought=unsought)
    if len(layout.id) < 2 and all(map(is_row_label, roles.columns(["id"]))):
        # `folds` calls any single id "id".
        roles = assign_roles(source, replace(own, id=()), unsought=unsought)
    repeat = find_name("repeat", roles.free)
    free = [column for column in roles.free if column != repeat]
    if not roles.columns(FOLD_ROLES) and len(free) == 1:
        roles = roles.claim("time_fold" if layout.time_fold else "fold", {free[0]: free[0]})
    if not roles.columns(FOLD_ROLES):
        raise InputError(
            f"{source.name} has no fold column; its columns are {listed(source.columns)}.",
            fix="Name it with --fold or --time-fold.",
        )
    if len(layout.id) > 1 and not roles.of("id"):
        raise InputError(
            f"{source.name} has none of the id columns {listed(layout.id)}.",
            fix="Give prospicio folds the same --id.",
        )
    frame, _ = read_filled(source)
    repeat_of = required_labels(frame, repeat, "repeat", natural=True)[0] if repeat else None
    return attach(data.rows, frame, roles, repeat_of), repeat_of
