"""How raw covariates become the terms of hierarchical stacking. A fit stores this coding."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise

import numpy as np

from prospicio_cli.settings.stan import Transform
from prospicio_cli.stats.arrays import Floats, Ints
from prospicio_cli.stats.base.covariates import Covariates
from prospicio_cli.stats.base.labels import places_among


@dataclass(frozen=True, kw_only=True)
class Discrete:
    name: str
    levels: tuple[str, ...]  # The first has no dummy.
    commonest: str


@dataclass(frozen=True, kw_only=True)
class Continuous:
    name: str
    centre: float
    scale: float
    # Of the rows fitted, for pictures.
    low: float
    median: float
    high: float


@dataclass(frozen=True, kw_only=True)
class Coding:
    transform: Transform
    discrete: tuple[Discrete, ...]
    continuous: tuple[Continuous, ...]

    @property
    def n_dummies(self) -> int:
        return sum(len(one.levels) - 1 for one in self.discrete)

    @property
    def dummies(self) -> tuple[slice, ...]:
        """Each discrete covariate's rows in what `encode` gives."""
        edges = accumulate((len(one.levels) - 1 for one in self.discrete), initial=1)
        return tuple(slice(*pair) for pair in pairwise(edges))

    @property
    def terms(self) -> list[str]:
        """The coded covariates' names: dummies first."""
        parts = (":below", ":above") if self.transform == "relu" else ("",)
        dummies = [f"{one.name}={level}" for one in self.discrete for level in one.levels[1:]]
        return dummies + [one.name + part for one in self.continuous for part in parts]

    def levels_of(self, covariates: Covariates) -> list[Ints]:
        """For each discrete covariate, each row's position in its levels; -1 if unseen."""
        return [
            places_among(covariate.labels or (), discrete.levels)[covariate.values.astype(np.intp)]
            for discrete, covariate in zip(self.discrete, covariates, strict=False)
        ]

    def terms_at(self, covariates: Covariates, *, with_unseen: bool = False) -> Floats:
        """`encode` for covariates that have no gaps."""
        numbers = [covariate.values for covariate in covariates[len(self.discrete) :]]
        return self.encode(self.levels_of(covariates), numbers, with_unseen=with_unseen)

    def encode(
        self, levels: Sequence[Ints], numbers: Sequence[Floats], *, with_unseen: bool = False
    ) -> Floats:
        """(n_terms, n_rows): ones, then `terms`.

        levels: for each discrete covariate, each row's position in its levels; -1 if unseen.
        with_unseen: adds a last term for each discrete covariate, which marks an unseen level.
        """
        n_terms = 1 + len(self.terms) + with_unseen * len(levels)
        x = np.ones((n_terms, len([*levels, *numbers][0])))
        terms = iter(x[1:])
        for discrete, codes in zip(self.discrete, levels, strict=True):
            for level in range(1, len(discrete.levels)):
                next(terms)[:] = codes == level
        for continuous, values in zip(self.continuous, numbers, strict=True):
            scaled = (values - continuous.centre) / continuous.scale
            for part in (
                (scaled.clip(max=0), scaled.clip(0)) if self.transform == "relu" else [scaled]
            ):
                next(terms)[:] = part
        for term, codes in zip(terms, levels, strict=False):
            term[:] = codes < 0
        return x


def code_continuous(
    name: str, values: Floats, counts: Floats | None, transform: Transform
) -> Continuous:
    """A row with a count of 3 stands for three rows."""
    mean = float(np.average(values, weights=counts))
    sd = float(np.sqrt(np.average((values - mean) ** 2, weights=counts)))
    median = _median(values, counts)
    return Continuous(
        name=name,
        centre={"standardize": mean, "relu": median, "identity": 0.0}[transform],
        scale=1.0 if transform == "identity" else 2 * sd,
        low=float(values.min()),
        median=median,
        high=float(values.max()),
    )


def _median(values: Floats, counts: Floats | None) -> float:
    if counts is None:
        return float(np.median(values))
    order = np.argsort(values)
    below = np.cumsum(counts[order])
    middle = [
        np.searchsorted(below, below[-1] / 2, "left"),
        np.searchsorted(below, below[-1] / 2, "right"),
    ]
    return float(values[order[middle]].mean())
