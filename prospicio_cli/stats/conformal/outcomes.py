"""One response's outcomes beside the ensemble's predictions of them."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np

from prospicio_cli.stats.arrays import Bools, Floats, Ints
from prospicio_cli.stats.base.responses import Response
from prospicio_cli.stats.comparison.entries import ScoredEntries
from prospicio_cli.stats.folds.making import dense

_FEWEST_RECENT = 100  # Rows' worth, however fast the errors change.
_HALF_LIVES = (1 / 4, 1 / 8, 1 / 16, 1 / 32, 1 / 64)  # As shares of all the periods.


@dataclass(frozen=True, kw_only=True, eq=False)
class Outcomes:
    """The last axis is the rows."""

    response: Response
    rows: Ints  # Of the data.
    blend: Floats  # (width, n_rows)
    disagreement: Floats
    truth: Floats
    weights: Floats
    counts: Floats  # How many independent rows each is worth.
    periods: Ints | None

    @classmethod
    def of(
        cls, entries: ScoredEntries, variable: int, members: Sequence[str], most: int | None
    ) -> "Outcomes":
        """members: whose disagreement counts. most: rows to keep, of each of two classes."""
        data, rows = entries.data, np.flatnonzero(entries.counted[variable])
        assert entries.blend is not None
        parts = [rows]
        if most and data.response.is_binary and rows.size > most:
            is_positive = data.truth[variable, rows] == 1
            parts = [own for own in (rows[is_positive], rows[~is_positive]) if own.size]
        random = np.random.default_rng(0)
        kept = [
            random.choice(own, most, replace=False) if most and own.size > most else own
            for own in parts
        ]
        stands_for = np.repeat(
            [all_.size / own.size for all_, own in zip(parts, kept, strict=True)],
            list(map(len, kept)),
        )
        rows = np.concatenate(kept)
        blend = entries.blend[data.outputs_of(variable)].take(rows, axis=1)
        places = [data.members.index(member) for member in members if member in data.members]
        values = data.values[variable * data.width][np.ix_(np.array(places, np.intp), rows)]
        counts = np.ones(rows.size) if data.row_counts is None else data.row_counts[rows]
        return cls(
            response=data.response,
            rows=rows,
            blend=blend,
            disagreement=disagreement(data.response, blend, values),
            truth=data.truth[variable, rows],
            weights=stands_for * data.weigh(entries.counted[variable, rows], rows),
            counts=counts / data.n_repeats(rows),
            periods=data.folds.of_row[rows] if data.folds and data.folds.ordered else None,
        )

    def take(self, rows: Bools) -> "Outcomes":
        own = {one.name: getattr(self, one.name) for one in fields(self)}
        taken: Any = {k: v[..., rows] for k, v in own.items() if isinstance(v, np.ndarray)}
        return replace(self, **taken)

    def favouring_recent(self, sizes: Floats) -> Floats:
        """The weights, halving with age at the rate that best foretells each period's errors.

        sizes: of each row's error.
        """
        if (
            self.periods is None
            or (n_periods := int((periods := dense(self.periods)).max()) + 1) < 2
        ):
            return self.weights
        totals, amounts = (
            np.bincount(periods, own) for own in (self.weights * sizes, self.weights)
        )
        decays = 0.5 ** (1 / np.multiply(_HALF_LIVES, n_periods))
        least = 1e-3 * totals.sum() / amounts.sum() + 1e-300
        total, amount, surprise = np.zeros((3, decays.size))
        for period in range(1, n_periods):
            total, amount = (
                total * decays + totals[period - 1],
                amount * decays + amounts[period - 1],
            )
            expected = total / amount + least
            surprise += amounts[period] * np.log(expected) + totals[period] / expected
        for decay in (
            *decays[np.argsort(surprise, kind="stable")],
            *decays[0] ** (0.5 ** np.arange(1, 4)),
        ):
            weights = self.weights * decay ** (n_periods - 1 - periods)
            if effective_rows(weights, self.counts) >= _FEWEST_RECENT:
                break
        return np.asarray(weights)


def effective_rows(weights: Floats, counts: Floats) -> float:
    shares = weights / weights.sum()
    return 1 / float(shares @ (shares / counts))


def disagreement(response: Response, blend: Floats, values: Floats) -> Floats:
    """The spread of the members, (n_members, n_rows), or of a forecast's own quantiles."""
    if response.is_quantile and len(blend) > 1:
        return np.asarray(blend[-1] - blend[0])
    known = ~np.isnan(values)
    count = known.sum(axis=0).clip(1)
    apart = np.where(known, values - np.where(known, values, 0).sum(axis=0) / count, 0)
    return np.asarray(np.hypot.reduce(apart, axis=0) / np.sqrt(count))
