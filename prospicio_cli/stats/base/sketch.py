"""A small sample of hashed rows, by which a fit knows its own rows again in any file."""

import base64
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from prospicio_cli.stats.arrays import Bools
from prospicio_cli.stats.base.predictions import Predictions
from prospicio_cli.stats.parallel import ordered_map, row_blocks

Hashes = NDArray[np.uint64]

_ODD = np.uint64(0x9E3779B97F4A7C15)
_KEPT, _MOST_MEMBERS = 256, 4


def mixed(hashes: Hashes, words: Hashes) -> Hashes:
    product = (hashes ^ words) * _ODD
    return np.asarray(product ^ (product >> np.uint64(29)))


@dataclass(frozen=True, kw_only=True)
class RowSketch:
    """The lowest hashes of some members' predictions. A row whose hash is as low can be checked."""

    members: tuple[str, ...]
    output: str
    hashes: str  # Base64 of little-endian uint64, rising. The last is the highest that is covered.
    chance: float  # That another row has the hash of one of these.

    @classmethod
    def of(cls, data: Predictions, rows: Bools, heaviest_first: Sequence[str]) -> "RowSketch":
        members = tuple(heaviest_first[:_MOST_MEMBERS])
        hashes, chance = lowest_hashes(row_hashes(data, members, 0)[rows])
        return cls(members=members, output=data.outputs[0], hashes=hashes, chance=chance)

    def is_among(self, data: Predictions, rows: Bools) -> bool | None:
        """Whether more of these rows are its own than chance explains; None if it cannot tell."""
        is_known = len(data.outputs) == 1 or self.output in data.outputs
        if not is_known or not set(self.members) <= set(data.members):
            return None
        output = data.outputs.index(self.output) if self.output in data.outputs else 0
        return are_among(self.hashes, self.chance, row_hashes(data, self.members, output)[rows])


def lowest_hashes(hashes: Hashes) -> tuple[str, float]:
    """A sketch's `hashes` and `chance`. It reorders what it is given."""
    limit = np.iinfo(np.uint64).max
    if hashes.size > _KEPT:
        hashes.partition(_KEPT - 1)
        limit = int(hashes[_KEPT - 1])
    kept, times = np.unique(hashes[hashes <= limit], return_counts=True)
    packed = np.append(kept, np.uint64(limit)).astype("<u8").tobytes()
    chance = (times[times > 1].sum() + 1) / (times.sum() + 2)  # After Good and Turing.
    return base64.b64encode(packed).decode(), float(chance)


def are_among(lowest: str, chance: float, hashes: Hashes) -> bool | None:
    kept = np.frombuffer(base64.b64decode(lowest), "<u8")
    checked = np.unique(hashes[hashes <= kept[-1]])
    expected = checked.size * chance
    by_chance = expected + 3 * np.sqrt(expected * (1 - chance))
    if chance > 0.5 or checked.size <= by_chance:
        return None
    return bool(np.isin(checked, kept[:-1]).sum() > by_chance)


def row_hashes(data: Predictions, members: Sequence[str], output: int) -> Hashes:
    """The more members, the fewer digits of each count, so that most rounded copies still match."""
    dropped_bits = 23 - int(np.clip(32 // max(len(members), 1), 10, 23))
    series = [data.values[output, data.members.index(member)] for member in members]

    def of_block(rows: slice) -> Hashes:
        hashes = np.zeros(rows.stop - rows.start, dtype=np.uint64)
        for values in series:
            with np.errstate(over="ignore"):
                single = values[rows].astype(np.float32) + 0.0  # Adding zero turns -0 into 0.
            single[np.isnan(single)] = 0
            hashes = mixed(hashes, (single.view(np.uint32) >> dropped_bits) + _ODD)
        return mixed(hashes, hashes >> np.uint64(32))

    return np.concatenate(list(ordered_map(of_block, row_blocks(data.n_rows, 1))))
