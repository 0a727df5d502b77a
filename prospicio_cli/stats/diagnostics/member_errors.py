"""The members against their ensemble, and against each other, on given rows."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from prospicio_cli.stats.arrays import Bools, Floats, Ints
from prospicio_cli.stats.base.responses import Response
from prospicio_cli.stats.diagnostics.clustered_mean import clustered_mean
from prospicio_cli.stats.parallel import ordered_map, row_blocks


@dataclass(frozen=True, kw_only=True, eq=False)
class ScoredEntries:
    """One entry is one row of one response."""

    response: Response
    members: tuple[str, ...]
    predicted: Sequence[Floats]  # Each member's (width, n_entries); NaN where a group lacks it.
    ensemble: Floats  # (width, n_entries)
    truth: Floats
    weights: Floats  # Above zero.
    clusters: Ints | None  # Codes from 0. Entries that share one are not independent.

    def mean(
        self, values: Floats, among: Ints | Bools | slice = slice(None)
    ) -> tuple[float, float]:
        """The weighted mean of one value for each entry, and its standard error."""
        weights = self.weights[among]
        clusters = None if self.clusters is None else self.clusters[among]
        mean = clustered_mean(values[among] * weights, weights, clusters)
        return mean.value, mean.se


@dataclass(frozen=True, kw_only=True, eq=False)
class Standing:
    loss: float  # The ensemble's.
    # Each member's loss less the ensemble's, on the entries that the member predicts.
    excess: Floats
    standard_error: Floats


def compare(entries: ScoredEntries) -> Standing:
    def losses(predicted: Floats) -> Floats:
        return entries.response.loss.pointwise(predicted[:, None], entries.truth)[0, :]

    def mean_excess(predicted: Floats) -> tuple[float, float]:
        theirs, lacking = losses(predicted), np.isnan(predicted[0])
        # Two infinite losses are a tie.
        excess = np.subtract(theirs, own, out=np.zeros(own.size), where=theirs != own)
        return entries.mean(excess, ~lacking if lacking.any() else slice(None))

    own = losses(entries.ensemble)
    excess, standard_error = np.array(list(ordered_map(mean_excess, entries.predicted))).T
    return Standing(loss=entries.mean(own)[0], excess=excess, standard_error=standard_error)


def error_correlations(entries: ScoredEntries, members: list[int]) -> Floats:
    """Of prediction less outcome, or of log densities, over the entries that both members have."""
    sums = np.zeros((4, len(members), len(members)))
    centre = None
    for rows in row_blocks(entries.truth.size, len(members) * len(entries.ensemble)):
        predicted = np.stack([entries.predicted[member][:, rows] for member in members], axis=1)
        truth = entries.response.observed(entries.truth[rows], len(predicted))
        errors = np.hstack(
            list(predicted if entries.response.is_log_density else predicted - truth)
        )
        known = np.isfinite(errors)
        counts = (known * np.tile(entries.weights[rows], len(predicted))).T
        # A constant has no correlation, nor has a member whose squared errors overflow.
        with np.errstate(over="ignore", invalid="ignore"):
            if centre is None:  # Any value near the mean keeps the sums from cancelling.
                centre = np.where(known, errors, 0).sum(axis=1) / known.sum(axis=1).clip(1)
            errors = np.where(known, errors - centre[:, None], 0)
            products = errors @ (errors.T * counts)
            sums += [known @ counts, errors @ counts, errors**2 @ counts, products]
    with np.errstate(all="ignore"):
        mean, square, product = sums[1:] / sums[0]
        spread = np.sqrt(np.where(square - mean**2 > 1e-12 * square, square - mean**2, np.nan))
        return np.asarray(((product - mean * mean.T) / spread / spread.T).clip(-1, 1))
