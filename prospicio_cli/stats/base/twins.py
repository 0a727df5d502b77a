"""Members that are identical, or nearly so."""

import hashlib
from collections import defaultdict
from collections.abc import Iterable

import numpy as np

from prospicio_cli.stats.arrays import Bools, Floats, Ints
from prospicio_cli.stats.base.losses import MEAN_FLOOR
from prospicio_cli.stats.base.predictions import Predictions
from prospicio_cli.stats.parallel import row_blocks

# Two members are near-duplicates if they differ by this share of a nat, or else both of their
# errors and of their own spread. Where noise dwarfs the signal, all errors are alike.
_NEAR = 0.05
_NEAR_NATS = 0.01
_NEAR_RATIO = 0.02  # And tariffs, by no more than this.
_FEWEST_SHARED = 20
_SAMPLE_ENTRIES = 4096
_SAMPLE_VALUES = 1_000_000


def twin_sets(data: Predictions, admitted: Bools, members: Iterable[int]) -> list[list[int]]:
    """The members, in sets that agree on every admitted entry. Sets are sorted by name."""

    def split(candidates: list[int], rows: slice) -> list[list[int]]:
        if len(candidates) == 1:
            return [candidates]
        counts = np.repeat(admitted[:, rows], data.width, axis=0)
        sets = defaultdict(list)
        for member in candidates:
            values = data.values[:, member, rows][counts] + 0.0  # Adding zero turns -0 into 0.
            sets[hashlib.sha256(values.data).digest()].append(member)
        return list(sets.values())

    by_name = sorted(members, key=data.members.__getitem__)
    # A glance at a few rows tells almost all members apart.
    alike = split(by_name, slice(None, None, data.n_rows // 64 + 1))
    sets = [twins for candidates in alike for twins in split(candidates, slice(None))]
    return sorted(sets, key=lambda twins: data.members[twins[0]])


def nearest_duplicates(data: Predictions, admitted: Bools, members: Ints) -> dict[int, int]:
    """For each member that has near-duplicates, the nearest, judged on an even sample of rows."""
    parts, centred, given = [], [], []
    entries = min(_SAMPLE_ENTRIES, _SAMPLE_VALUES // (members.size * data.width) + 100)
    for variable, counts in enumerate(admitted):
        rows = np.flatnonzero(counts)
        rows = rows[:: rows.size * len(admitted) // entries + 1]
        predicted, truth = data.predicted(variable, rows)[:, members], data.truth[variable, rows]
        if data.response.is_log_density:
            predicted = predicted.clip(min=-1e4)
            truth = np.median(predicted[0], axis=0)
        if data.are_tariffs:  # They are judged by their ratios.
            predicted = np.log(predicted.clip(MEAN_FLOOR))
            truth = np.full_like(truth, np.median(predicted) if rows.size else 0)
        parts += list(predicted - data.response.observed(truth, data.width))
        if data.absent is not None:
            given += [~data.absent[variable][np.ix_(members, rows)]] * data.width
        centred += list(predicted - predicted.mean(axis=2, keepdims=True)) if rows.size else []
    errors = np.concatenate(parts, axis=1)
    unit = float(np.abs(errors).max()) or 1.0
    errors /= unit
    size = np.vecdot(errors, errors) / errors.shape[1]
    nearest, least = np.empty(size.size, dtype=np.intp), np.empty(size.size)
    for block in row_blocks(size.size, size.size):
        distance = size[block, None] + size - errors[block] @ errors.T * (2 / errors.shape[1])
        if given:
            distance = _on_shared_entries(errors, 1.0 * np.concatenate(given, axis=1), block)
        np.fill_diagonal(distance[:, block], np.inf)
        nearest[block], least[block] = distance.argmin(axis=1), distance.min(axis=1)
    if data.response.is_log_density:
        limit = np.square(_NEAR_NATS / unit)
    else:
        with np.errstate(over="ignore"):
            spread = np.square(np.concatenate(centred, axis=1) / unit).mean(axis=1)
        limit = _NEAR**2 * np.minimum(size, spread).clip(
            max=(_NEAR_RATIO / _NEAR / unit) ** 2 if data.are_tariffs else None
        )
    close = np.flatnonzero(least <= limit)
    return {int(members[one]): int(members[nearest[one]]) for one in close}


def _on_shared_entries(errors: Floats, given: Floats, block: slice) -> Floats:
    """Mean squared differences of the block's members from all, where both were given."""
    errors, shared = errors * given, given[block] @ given.T
    squares = errors[block] ** 2 @ given.T + given[block] @ errors.T**2
    totals = squares - 2 * errors[block] @ errors.T
    return np.divide(
        totals, shared, out=np.full_like(totals, np.inf), where=shared >= _FEWEST_SHARED
    )
