"""Every cut of a binary prediction at once, and the rules that choose one.

Presence is `p >= cut`. Arrays are (n_members, n_rows) unless they say otherwise.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from prospicio_cli.stats.arrays import Bools, Floats, Ints

MPA_SHARE = 0.9


class Ranking:
    """Each member's rows from its highest prediction down. One sort serves many sweeps."""

    def __init__(self, predicted: Floats) -> None:
        self.order: Ints = np.argsort(-predicted, axis=1)
        self.cuts: Floats = np.take_along_axis(predicted, self.order, axis=1)
        # Tied rows are decided together, so only the last of a run is a possible cut.
        self.is_cut: Bools = np.ones(predicted.shape, dtype=bool)
        np.not_equal(self.cuts[:, 1:], self.cuts[:, :-1], out=self.is_cut[:, :-1])

    def sweep(self, truth: Floats, weights: Floats) -> "Sweep":
        """Rows of weight zero are as if absent."""
        # One complex running sum costs the same as one real one.
        both = (weights * truth + 1j * (weights * (1 - truth))).take(self.order)
        np.cumsum(both, axis=1, out=both)
        smallest = float(weights.min(where=weights > 0, initial=np.inf))
        return Sweep(self, both.real, both.imag, min(smallest, 1.0))


@dataclass(frozen=True, eq=False)
class Table:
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
class Sweep:
    """Needs both classes to have weight."""

    ranking: Ranking
    hits: Floats  # Weight of the presences at or above each row.
    false_alarms: Floats
    one_row: float  # The weight that counts as one observation.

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
        if not self.ranking.is_cut.all():
            running = np.maximum.accumulate(running * self.ranking.is_cut, axis=1)
        return np.diff(running, axis=1, prepend=0)

    def table_at(self, cut: Floats) -> Table:
        """The table at one cut per member, shape (n_members,)."""
        last = (self.ranking.cuts >= cut[:, None]).sum(axis=1) - 1
        table = self._table(
            _pick(self.hits, last)[:, None], _pick(self.false_alarms, last)[:, None]
        )
        return Table(*(cell[:, 0] for cell in vars(table).values()))

    def cut(self, rule: str, share: float = MPA_SHARE) -> Floats:
        """The cut that a rule chooses for each member, shape (n_members,)."""
        if rule == "youden":
            return self._best(self.hits * self.absences - self.false_alarms * self.presences)
        if rule == "kappa":
            return self._best(self._table(self.hits, self.false_alarms).kappa)
        if rule == "mpa":
            return self._first(self.hits >= self.presences * share * (1 - 1e-12))
        # The linearly interpolated quantile at one minus the prevalence, counted from the top.
        total = self.presences + self.absences
        position = (total / self.one_row - 1) * self.presences / total
        rank = np.floor(position + 1e-9)
        upper = self._first(self.called > (rank + 1e-9) * self.one_row)
        lower = self._first(
            self.called > np.minimum((rank + 1 + 1e-9) * self.one_row, total * (1 - 1e-12))
        )
        cut: Floats = upper + (lower - upper) * (position - rank).clip(min=0)[:, 0]
        return cut

    def _table(self, hits: Floats, false_alarms: Floats) -> Table:
        return Table(hits, false_alarms, self.presences - hits, self.absences - false_alarms)

    def _first(self, reached: Bools) -> Floats:
        return _pick(self.ranking.cuts, reached.argmax(axis=1))

    def _best(self, merit: Floats) -> Floats:
        """The highest of the cuts with the most merit."""
        merit[~(self.ranking.is_cut & (self.called > 0))] = -np.inf
        return _pick(self.ranking.cuts, merit.argmax(axis=1))


def _pick(values: Floats, position: Ints) -> Floats:
    picked: Floats = values[np.arange(len(values)), position]
    return picked


def has_both_classes(truth: Floats, weights: Floats) -> bool:
    return bool(weights @ truth > 0 and weights @ (1 - truth) > 0)
