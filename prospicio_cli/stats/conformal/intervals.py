"""Prediction intervals for amounts: held-out errors, scaled by how large each was likely to be."""

from dataclasses import dataclass, replace

import numpy as np

from prospicio_cli.stats.arrays import Floats, Ints
from prospicio_cli.stats.conformal.distribution import Distribution
from prospicio_cli.stats.conformal.outcomes import Outcomes, effective_rows
from prospicio_cli.stats.solvers.penalised import NormalPrior, Terms, fit_penalised

_KNOTS = 11
_PRECISION = 10.0  # Of the scale's slopes. It keeps widths equal where the errors show no pattern.


@dataclass(frozen=True, kw_only=True)
class ErrorScale:
    """Its logarithm is linear in those of disagreement and level, and curved in the rank."""

    knots: tuple[float, ...]  # Evenly spaced quantiles of the predictions.
    usual_disagreement: float
    coefficients: tuple[float, ...] = ()

    @classmethod
    def fit(cls, centre: Floats, outcomes: Outcomes) -> "ErrorScale":
        weights, sizes = outcomes.weights, _tamed(np.abs(outcomes.truth - centre))
        apart = _tamed(outcomes.disagreement)
        scale = cls(
            knots=tuple(np.quantile(centre, np.linspace(0, 1, _KNOTS)).tolist()),
            usual_disagreement=float(np.average(apart, weights=weights)),
        )
        terms = scale._terms(centre, apart)
        usual = np.average(sizes, weights=weights)
        if not 0 < usual < np.inf:
            return replace(scale, coefficients=(0.0,) * len(terms))
        weights = weights * effective_rows(weights, outcomes.counts) / weights.sum()
        prior = NormalPrior(np.zeros(len(terms)), np.diag([1e-6, *[_PRECISION] * (len(terms) - 1)]))
        for used in (terms, terms * (np.arange(len(terms)) != 1)[:, None]):
            found = fit_penalised(
                Terms(used[:, None], terms[:0]), sizes / usual, weights, _laplace, prior
            )
            if found[1] >= 0:  # More disagreement never makes an interval narrower.
                break
        return replace(scale, coefficients=tuple(found.tolist()))

    def at(self, centre: Floats, disagreement: Floats) -> Floats:
        return np.asarray(np.exp(np.array(self.coefficients) @ self._terms(centre, disagreement)))

    def rank(self, centre: Floats) -> Floats:
        """From -1 to 1. Tied knots share their mean."""
        knots, which = np.unique(self.knots, return_inverse=True)
        ranks = np.bincount(which, np.linspace(-1, 1, len(self.knots))) / np.bincount(which)
        return np.interp(centre, knots, ranks)

    def _terms(self, centre: Floats, disagreement: Floats) -> Floats:
        rank, usual = self.rank(centre), self.usual_disagreement
        apart = np.log((2 * disagreement / usual + 1) / 3) if usual else np.zeros_like(rank)
        # Unlike the rank, this goes on beyond the levels that were seen. It needs a positive scale.
        middle, level = self.knots[len(self.knots) // 2], np.zeros_like(rank)
        if self.knots[1] > 0:
            level = np.log(centre.clip(0) / middle + 0.1)
        return np.stack([np.ones_like(rank), apart, level, rank, rank * rank])


def _tamed(sizes: Floats) -> Floats:
    """One wild value must not decide the scale."""
    return np.minimum(sizes, 10 * float(np.quantile(sizes, 0.99, method="lower")) or np.inf)


def _laplace(scores: Floats, sizes: Floats) -> tuple[Floats, Floats, Floats]:
    ratios = sizes * np.exp(-scores.clip(-50))
    return scores + ratios, 1 - ratios, ratios


@dataclass(frozen=True, kw_only=True)
class Intervals:
    centre: tuple[float, ...]  # Weighs the outputs into one prediction: of quantiles, the median.
    are_levels: bool  # If so, bounds are whole numbers.
    scale: ErrorScale
    errors: Distribution
    lowest: float
    highest: float
    # Between each two knots, the share of outcomes that are exactly 0, if none is below.
    zeros: tuple[float, ...] | None

    @classmethod
    def fit(cls, outcomes: Outcomes) -> "Intervals":
        response, truth = outcomes.response, outcomes.truth
        levels = response.parameters if response.is_quantile else (0.5,)
        shares = tuple(float(np.interp(0.5, levels, one)) for one in np.eye(len(levels)))
        scale = ErrorScale.fit(centre := np.array(shares) @ outcomes.blend, outcomes)
        errors = (truth - centre) / scale.at(centre, outcomes.disagreement)
        lowest, highest = (truth.min(), truth.max()) if response.has_levels else response.support
        zeros = None
        if truth.min() == 0 and np.count_nonzero(truth == 0) > 1:
            bands = _bands(scale, centre)
            counts = [
                np.bincount(bands, outcomes.weights * own, _KNOTS - 1) for own in (truth == 0, 1)
            ]
            zeros, lowest = tuple((counts[0] / counts[1].clip(1e-300)).tolist()), 0.0
        return cls(
            centre=shares,
            are_levels=response.has_levels,
            scale=scale,
            errors=Distribution.of(
                errors, outcomes.favouring_recent(np.abs(errors)), outcomes.counts
            ),
            lowest=float(lowest),
            highest=float(highest),
            zeros=zeros,
        )

    @property
    def highest_level(self) -> float:
        return 1 - 2 * self.errors.least_tail

    def bounds(self, blend: Floats, disagreement: Floats, level: float) -> Floats:
        """(2, n_rows). Each tail has half of the misses, and the prediction lies between them."""
        centre, tail = np.array(self.centre) @ blend, (1 - level) / 2
        ends = min(self.errors.quantile(tail), 0), max(self.errors.quantile(1 - tail), 0)
        bounds = centre + np.outer(ends, self.scale.at(centre, disagreement))
        if self.zeros is not None:
            # Else the rows that missed would all be zeros, wherever the prediction is highest.
            is_common = np.array(self.zeros)[_bands(self.scale, centre)] > tail
            bounds[0, is_common & ~np.isnan(centre)] = 0
        return np.asarray(
            (bounds.round() if self.are_levels else bounds).clip(self.lowest, self.highest)
        )

    def check(self, outcomes: Outcomes, level: float) -> Floats:
        """Whether each is covered, and the interval's width: (2, n_rows)."""
        lower, upper = self.bounds(outcomes.blend, outcomes.disagreement, level)
        return np.stack([(lower <= outcomes.truth) & (outcomes.truth <= upper), upper - lower])


def _bands(scale: ErrorScale, centre: Floats) -> Ints:
    return np.searchsorted(scale.knots[1:-1], centre)
