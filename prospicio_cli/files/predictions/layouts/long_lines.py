"""The lines of a long file that hold a prediction, each marked with the series it belongs to."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from prospicio_cli.errors import InputError, counted, require_within
from prospicio_cli.files.joins.rows import POSITION
from prospicio_cli.files.predictions.layouts.plans import FilePlan
from prospicio_cli.files.tables import arrow
from prospicio_cli.files.tables.frames import Frame, Request
from prospicio_cli.files.tables.limits import MAX_COLUMNS
from prospicio_cli.settings.naming import option
from prospicio_cli.settings.picker import MemberPicker
from prospicio_cli.stats.arrays import Ints, any_along
from prospicio_cli.stats.folds.folds import order_by_code
from prospicio_cli.stats.parallel import stream_map

# A column that is added to the lines. No file has such a name: a header is stripped of spaces.
PAIR = " pair"

Pair = tuple[str, str | None]  # A member, and a variable if the file has them.


class LongLines:
    def __init__(self, plan: FilePlan, request: Request, picker: MemberPicker) -> None:
        self._plan, self._request, self._picker = plan, request, picker
        self.pairs: list[Pair] = []  # The picked ones, in order of appearance.
        self._code_of: dict[Pair, int] = {}  # -1 for one that is not picked.
        self._lengths = np.zeros(0, dtype=np.int64)
        self.n_empty = 0  # Lines of picked members that have no value.
        # The codes replace these columns, unless they have some other role as well.
        roles = plan.roles
        others = roles.found.keys() - {"member", "variable"}
        if roles.one("by") == roles.one("variable"):
            others -= {"by"}
        self._replaced = set(roles.columns(["member", "variable"])) - set(roles.columns(others))

    def __iter__(self) -> Iterator[Frame]:
        for frame, codes, pairs, empty in stream_map(self._paired, self._request.frames()):
            self.n_empty += sum(n for member, n in empty.items() if self._picks(member))
            codes = np.array([self._code(pair) for pair in pairs], dtype=np.int32)[codes]
            raw = {name: column for name, column in frame.raw.items() if name not in self._replaced}
            frame = replace(frame, raw=raw | {PAIR: arrow.from_numpy(codes)}).keep(codes >= 0)
            if not self._plan.roles.of("id"):
                frame.raw[POSITION] = arrow.from_numpy(self._positions(codes[codes >= 0]))
            yield frame
        if not self._code_of:
            name = self._plan.source.name
            raise InputError(f"{name} has no row with a value.", fix=f"Check {option('value')}.")
        self._require_equal_lengths()

    def _paired(self, frame: Frame) -> tuple[Frame, Ints, list[Pair], dict[str, int]]:
        """The lines with a value, each one's position in their distinct pairs, and the rest."""
        roles, empty = self._plan.roles, {}
        if (value := roles.one("value")) in frame.faults:
            raise frame.faults[value]
        # Without ids, a line with no value still holds its place.
        if roles.of("id") and not (filled := any_along(~np.isnan(frame.numbers), 0)).all():
            frame, empty = frame.keep(filled), self._lines_by_member(frame.keep(~filled))
        codes: Ints = np.zeros(len(frame), dtype=np.int32)
        members = [self._plan.name] * bool(len(frame))
        if (column := roles.one("member")) is not None:
            codes, members = _required_labels(frame, column)
        if (column := roles.one("variable")) is None:
            return frame, codes, [(member, None) for member in members], empty
        of_line, variables = _required_labels(frame, column)
        both = arrow.from_numpy(codes.astype(np.int64) * len(variables) + of_line)
        encoded = both.dictionary_encode()
        distinct = (divmod(code, len(variables)) for code in encoded.dictionary.to_pylist())
        pairs: list[Pair] = [(members[member], variables[one]) for member, one in distinct]
        return frame, arrow.to_numpy(encoded.indices, np.int32), pairs, empty

    def _lines_by_member(self, frame: Frame) -> dict[str, int]:
        if (column := self._plan.roles.one("member")) is None:
            return {self._plan.name: len(frame)}
        codes, members = frame.texts(column)
        counts = np.bincount(codes[codes >= 0], minlength=len(members))
        return dict(zip(members, counts.tolist(), strict=True))

    def _picks(self, member: str) -> bool:
        return self._picker.picks(member, f"{self._plan.name}:{member}")

    def _code(self, pair: Pair) -> int:
        if pair not in self._code_of:
            what, fix = (
                f"{self._plan.source.name}: series",
                f"Check {option('member')} and {option('variable')}.",
            )
            require_within(len(self._code_of) + 1, MAX_COLUMNS, what, fix)
            picked = self._picker.picks_from(self._plan.name, pair[0])
            self._code_of[pair] = len(self.pairs) if picked else -1
            self.pairs += [pair] * picked
        return self._code_of[pair]

    def _positions(self, codes: Ints) -> Ints:
        before = np.pad(self._lengths, (0, len(self.pairs) - self._lengths.size))
        counts = np.bincount(codes, minlength=before.size)
        self._lengths = before + counts
        ranks = np.empty(codes.size, dtype=np.int64)
        ranks[order_by_code(codes)] = np.arange(codes.size)
        positions: Ints = ranks + (before - (np.cumsum(counts) - counts))[codes]
        return positions

    def _require_equal_lengths(self) -> None:
        if self._lengths.size and np.ptp(self._lengths):
            short, long = int(self._lengths.argmin()), int(self._lengths.argmax())
            raise InputError(
                f"{self._plan.source.name}: member {self.pairs[short][0]!r} has "
                f"{counted(int(self._lengths[short]), 'row')}, against {self._lengths[long]:,} "
                f"of {self.pairs[long][0]!r}, and there are no ids to join them by.",
                fix=f"Give the file an id column, or name it with {option('id')}.",
            )


def _required_labels(frame: Frame, column: str) -> tuple[Ints, list[str]]:
    codes, labels = frame.texts(column)
    if codes.min(initial=0) < 0:
        raise InputError(
            f"{frame.place(column, int(codes.argmin()))}: a prediction has no name here.",
            fix="Fill it in, or remove the row.",
        )
    return codes, labels
