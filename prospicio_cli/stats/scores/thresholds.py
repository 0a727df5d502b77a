"""Every cut of a binary prediction at once, and the rules that choose one.

Presence is `p >= cut`. Arrays are (n_members, n_rows) unless they say otherwise.
"""

from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from prospicio_cli.stats.arrays import Bools, Floats, Ints

MPA_SHARE = 0.9

_argsort = partial(np.argsort, kind="stable")


class Ranking:
    """Each member's rows from its highest prediction down. One sort serves many sweeps."""

    def __init__(self, predicted: Floats) -> None:
        # Two radix passes sort probabilities to 32 bits, on some processors three times as fast as
        # `argsort`. Where that leaves any out of order, a merge sort of what is nearly sorted.
        starts = np.arange(0, predicted.size, predicted.shape[1])[:, None]
        bits = ~np.multiply(predicted, 2**32 - 2, order="C").astype(np.uint32)
        flat = _argsort(bits.astype(np.uint16)) + starts
        flat = flat.take(_argsort((bits >> 16).astype(np.uint16).take(flat)) + starts)
        self.cuts: Floats = predicted.take(flat)
        for member in np.flatnonzero((self.cuts[:, 1:] > self.cuts[:, :-1]).any(axis=1)):
            exact = _argsort(-self.cuts[member])
            flat[member], self.cuts[member] = flat[member, exact], self.cuts[member, exact]
        self.order: Ints = flat - starts
        # Tied rows are decided together, so only the last of a run is a possible cut.
        self.is_cut: Bools = np.ones(predicted.shape, dtype=bool)
        np.not_equal(self.cuts[:, 1:], self.cuts[:, :-1], out=self.is_cut[:, :-1])
        self.has_ties = not self.is_cut.all()

    def sweep(self, truth: Floats, weights: Floats) -> "Sweep":
        """Rows of weight zero are as if absent."""
        return Sweep(self, RowClasses.of(truth, weights))


@dataclass(frozen=True, eq=False)
class Confusion:
    """The two-by-two table of decisions against outcomes."""

    hits: Floats
    false_alarms: Floats
    misses: Floats
    rejections: Floats

    @property
    def total(self) -> Floats:
        return self.hits + self.false_alarms + self.misses + self.rejections

    @property
    def skill(self) -> Floats:
        """The determinant: the numerator of TSS, kappa, ORSS and ETS. Exact for whole counts."""
        return self.hits * self.rejections - self.misses * self.false_alarms

    @property
    def kappa(self) -> Floats:
        called, not_called = self.hits + self.false_alarms, self.misses + self.rejections
        present, absent = self.hits + self.misses, self.false_alarms + self.rejections
        return 2 * self.skill / (called * absent + not_called * present)


@dataclass(frozen=True, eq=False)
class RowClasses:
    """Arrays of (n_rows,), which any ranking of the rows can use."""

    present: Floats | Ints  # Each row's weight if it is a presence, else 0.
    absent: Floats | Ints

    @classmethod
    def of(cls, truth: Floats, weights: Floats) -> "RowClasses":
        both = np.stack([weights * truth, weights * (1 - truth)])
        # Running sums of integers are several times faster than those of floats.
        whole = both.sum() < 2**26 and not (both > np.floor(both)).any()
        return cls(*(both.astype(np.int64) if whole else both))

    @cached_property
    def youden_steps(self) -> Floats | Ints:
        return np.asarray(self.present * self.absent.sum() - self.absent * self.present.sum())


@dataclass(frozen=True, eq=False)
class Sweep:
    """Needs both classes to have weight."""

    ranking: Ranking
    rows: RowClasses

    def _running(self, per_row: Floats | Ints) -> Floats | Ints:
        """The total of `per_row` at or above each place in each member's ranking."""
        ranked = per_row.take(self.ranking.order)
        return np.cumsum(ranked, axis=1, out=ranked)

    @cached_property
    def hits(self) -> Floats:
        return self._running(self.rows.present).astype(np.float64, copy=False)

    @cached_property
    def false_alarms(self) -> Floats:
        return self._running(self.rows.absent).astype(np.float64, copy=False)

    @property
    def presences(self) -> Floats:
        return self.hits[:, -1:]

    @property
    def absences(self) -> Floats:
        return self.false_alarms[:, -1:]

    @cached_property
    def called(self) -> Floats:
        return self.hits + self.false_alarms

    def gained(self, running: Floats) -> Floats:
        """What each cut adds to a running total; zero inside a run of ties."""
        if self.ranking.has_ties:
            running = np.maximum.accumulate(running * self.ranking.is_cut, axis=1)
        return np.diff(running, axis=1, prepend=0)

    @cached_property
    def is_presence(self) -> Bools:
        return (self.rows.present > 0).take(self.ranking.order)

    def at_own_cut(self, values: Floats) -> Floats:
        """For each place, the value at the last place of its run of ties."""
        if not self.ranking.has_ties:
            return values
        places = np.where(self.ranking.is_cut, np.arange(values.shape[1]), values.shape[1])
        ends = np.minimum.accumulate(places[:, ::-1], axis=1)[:, ::-1]
        return np.take_along_axis(values, ends, axis=1)

    def table_at(self, cut: Floats) -> Confusion:
        """The table at one cut per member, shape (n_members,)."""
        last = (self.ranking.cuts >= cut[:, None]).sum(axis=1) - 1
        table = self._table(
            _pick(self.hits, last)[:, None], _pick(self.false_alarms, last)[:, None]
        )
        return Confusion(*(cell[:, 0] for cell in vars(table).values()))

    def cut(self, rule: str, share: float = MPA_SHARE) -> Floats:
        """The cut that a rule chooses for each member, shape (n_members,)."""
        if rule == "youden":
            return self._best(self._running(self.rows.youden_steps))
        if rule == "kappa":
            return self._best(self._table(self.hits, self.false_alarms).kappa)
        if rule == "mpa":
            return self._first(self.hits >= self.presences * share * (1 - 1e-12))
        # The linearly interpolated quantile at one minus the prevalence, counted from the top.
        total, weights = self.presences + self.absences, self.rows.present + self.rows.absent
        one_row = float(weights.min(where=weights > 0, initial=1))  # The weight of one observation.
        position = (total / one_row - 1) * self.presences / total
        rank = np.floor(position + 1e-9)
        upper = self._first(self.called > (rank + 1e-9) * one_row)
        lower = self._first(
            self.called > np.minimum((rank + 1 + 1e-9) * one_row, total * (1 - 1e-12))
        )
        cut: Floats = upper + (lower - upper) * (position - rank).clip(min=0)[:, 0]
        return cut

    def _table(self, hits: Floats, false_alarms: Floats) -> Confusion:
        return Confusion(hits, false_alarms, self.presences - hits, self.absences - false_alarms)

    def _first(self, reached: Bools) -> Floats:
        return _pick(self.ranking.cuts, reached.argmax(axis=1))

    def _best(self, merit: Floats | Ints) -> Floats:
        """The highest of the cuts with the most merit."""
        if self.ranking.has_ties:
            merit = np.where(self.ranking.is_cut, merit, -np.inf)
        best = merit.argmax(axis=1)
        # Calling no row at all also has no merit, but is no cut.
        if (merit[np.arange(len(merit)), best] <= 0).any():
            best = np.where(self.called > 0, merit, -np.inf).argmax(axis=1)
        return _pick(self.ranking.cuts, best)


def _pick(values: Floats, position: Ints) -> Floats:
    picked: Floats = values[np.arange(len(values)), position]
    return picked


def has_both_classes(truth: Floats, weights: Floats) -> bool:
    return bool(weights @ truth > 0 and weights @ (1 - truth) > 0)
