"""Standard errors of metrics that move in steps, such as those read at a chosen cut."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from prospicio_cli.stats.arrays import Floats, Ints
from prospicio_cli.stats.comparison.entries import ScoredEntries
from prospicio_cli.stats.folds.making import dense

_MOST_DRAWS, _FEWEST_DRAWS = 1000, 200
_ENTRIES_IN_ALL_DRAWS = 2_000_000
_UNITS_OF_A_CLASS = 5000


@dataclass(frozen=True, eq=False)
class Resampler:
    """Draws whole units: see `Dependence.units`.

    Of very many units of a class only some are kept, each standing for those left out, as in the
    bag of little bootstraps (Kleiner et al. 2014). Then the time hardly grows with the rows.
    """

    kept: Ints  # The entries.
    _units: Ints  # Of each of those, numbered from 0.
    _weights: Floats  # Of each of those, for one draw of its unit.
    _stands_for: Floats  # (n_kept_units,)
    _seed: int

    @classmethod
    def of(cls, entries: ScoredEntries, seed: int) -> "Resampler":
        units, n_entries = entries.dependence.units, entries.truth.size
        codes = np.arange(n_entries) if units.codes is None else units.codes
        counts = np.ones(units.shares.size) if units.counts is None else units.counts
        chance = np.ones(counts.size)
        if entries.response.is_binary:
            chance[:] = 0
            for variable in entries.of_each_response:
                for is_class in (entries.truth[variable] == 0, entries.truth[variable] == 1):
                    own = np.flatnonzero(np.bincount(codes[variable][is_class]))
                    chance[own] = np.maximum(chance[own], _UNITS_OF_A_CLASS / max(own.size, 1))
            heaviness = units.shares / units.shares.mean()
            chance = (chance * heaviness.clip(1)).clip(max=1)
        is_kept = np.random.default_rng([seed, 0]).random(counts.size) < chance
        kept = np.flatnonzero(is_kept[codes])
        weights = entries.weights[kept] / counts[codes[kept]]
        return cls(kept, dense(codes[kept]), weights, (counts / chance)[is_kept], seed)

    def draws(self) -> Iterator[Floats]:
        """The kept entries' weights in each draw. Every call gives the same draws."""
        random, total = np.random.default_rng([self._seed, 1]), self._stands_for.sum()
        n_draws = np.clip(_ENTRIES_IN_ALL_DRAWS // self.kept.size, _FEWEST_DRAWS, _MOST_DRAWS)
        for _ in range(n_draws):
            times = random.multinomial(round(total), self._stands_for / total)
            yield self._weights * times[self._units]
