"""The table that lists the members of an average, perhaps with weights and for some rows only."""

from collections.abc import Collection, Sequence

import numpy as np

from prospicio_cli.errors import InputError, listed
from prospicio_cli.files.joins.ids import Ids, encode_ids, find_ids, require_unique
from prospicio_cli.files.roles.hubs.columns import first_of, tidied
from prospicio_cli.files.roles.roles import USUAL_NAMES, is_row_label
from prospicio_cli.files.tables.frames import Frame, Request
from prospicio_cli.files.tables.names import find_name
from prospicio_cli.files.tables.source import Source
from prospicio_cli.stats.arrays import Bools, Floats

_FLAGS = ("designated_model", "designated")
# What `weights` writes beside the weights.
_REMARKS = {"loss", "loss_without", "score", "near_duplicate", "lower", "upper"}


class MemberList:
    def __init__(self, source: Source, id_columns: Collection[str]) -> None:
        """id_columns: those of the predictions. A line may hold for only some of their rows."""
        self.name = source.name
        member = first_of(USUAL_NAMES["member"], source.columns)
        if member is None:
            raise InputError(
                f"{source.name} has no column of members; its columns are "
                f"{listed(source.columns)}.",
                fix=f"Call it {' or '.join(USUAL_NAMES['member'])}.",
            )
        weight, flag = find_name("weight", source.columns), first_of(_FLAGS, source.columns)
        rest = [
            c
            for c in source.columns
            if c not in {member, weight, flag, *_REMARKS} and not is_row_label(c)
        ]
        if unknown := [column for column in rest if not find_name(column, id_columns)]:
            raise InputError(
                f"{source.name}: it is not clear what {listed(unknown)} should do to the members.",
                fix=f"Keep only {member}, weight, {_FLAGS[0]} and columns of the predictions' id.",
            )
        frame = Request(source=source, raw=source.columns, key=member).read()
        of_line, self._members = frame.texts(member)
        _refuse(frame, member, of_line < 0, "names no member")
        parts = {find_name(c, id_columns) or c: tidied(frame.raw[c])[0] for c in rest}
        case, first = (
            encode_ids(Ids(parts))
            if parts
            else (np.zeros(len(frame), np.intp), np.zeros(1, np.intp))
        )
        self._cases = Ids(parts).take(first) if parts else None
        everything = Ids({member: frame.raw[member]} | parts)
        require_unique(frame, everything, fix="List each member once.")
        # The last column is for rows that no line is about.
        self._weights = np.full((len(self._members) + 1, first.size + 1), np.nan)
        self._weights[of_line, case] = _weights(frame, weight, flag)

    @property
    def members(self) -> list[str]:
        """Those that count somewhere."""
        counts = ~np.isnan(self._weights[:-1]).all(axis=1)
        return [name for name, own in zip(self._members, counts, strict=True) if own]

    def weights(self, members: Sequence[str], ids: Ids) -> Floats:
        """(n_members, n_rows) or (n_members, 1), NaN for one that is no member there."""
        places = {name: place for place, name in enumerate(self._members)}
        own = self._weights[[places.get(member, -1) for member in members]]
        if self._cases is None:
            return own[:, :1]
        return own[:, find_ids(ids.only(list(self._cases.parts)), self._cases)]


def _weights(frame: Frame, weight: str | None, flag: str | None) -> Floats:
    weights, counts = np.ones(len(frame)), np.ones(len(frame), dtype=bool)
    if flag:
        flags = frame.as_numbers(flag)
        _refuse(frame, flag, ~np.isin(flags, (0, 1)), "is neither true nor false")
        counts = flags == 1
    if weight:
        weights = frame.as_numbers(weight)
        is_valid = np.isfinite(weights) & (weights >= 0)
        _refuse(frame, weight, counts & ~is_valid, "is not a number from 0 up")
    if not (weights[counts] > 0).any():
        raise InputError(f"{frame.source.name} gives no member any weight.", fix="Correct it.")
    return np.where(counts, weights / weights[counts].max(), np.nan)


def _refuse(frame: Frame, column: str, bad: Bools, fault: str) -> None:
    if bad.any():
        raise InputError(f"{frame.place(column, int(bad.argmax()))} {fault}.", fix="Correct it.")
