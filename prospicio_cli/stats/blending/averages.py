"""The candidates for log densities and for quantiles, which no regression suits."""

from dataclasses import dataclass
from typing import ClassVar, Self, cast

import numpy as np

from prospicio_cli.stats.arrays import Bools, Floats
from prospicio_cli.stats.base.losses import Pinball
from prospicio_cli.stats.base.mixtures import mixture_lpd
from prospicio_cli.stats.base.responses import Response
from prospicio_cli.stats.blending.candidates import Examples


@dataclass(frozen=True, kw_only=True, eq=False)
class DensityMixtures:
    """Only a mixture of densities is known to be a density."""

    words: ClassVar[tuple[str, ...]] = ("a mixture of the members", "an equal mixture")
    n_plain: ClassVar[int] = 1

    mixture: Floats

    @classmethod
    def fit(cls, examples: Examples, mixture: Floats, wanted: Bools) -> Self:
        return cls(mixture=mixture)

    def predict(self, response: Response, values: Floats, wanted: Bools) -> Floats:
        return np.array(
            [[mixture_lpd(values[0], own[:, None]) for own in self._mixtures()[wanted]]]
        )

    def shares(self, examples: Examples, wanted: Bools) -> Floats:
        return self._mixtures()[wanted]

    def _mixtures(self) -> Floats:
        return np.stack([self.mixture, np.full_like(self.mixture, 1 / self.mixture.size)])


@dataclass(frozen=True, kw_only=True, eq=False)
class QuantileAverages:
    words: ClassVar[tuple[str, ...]] = (
        "a weighted mean of the members",
        "a weighted mean with each level recalibrated",
        "the members' median",
    )
    n_plain: ClassVar[int] = 1

    mixture: Floats
    least_width: float
    may_be_negative: bool
    shifts: Floats  # Of each level, in widths of the forecast.

    @classmethod
    def fit(cls, examples: Examples, mixture: Floats, wanted: Bools) -> Self:
        blend = mixture @ examples.values
        errors, spread = examples.truth - blend, blend[-1] - blend[0]
        least = 0.01 * float(np.median(spread) or np.abs(errors).mean() or 1.0)
        # Weighing by the width makes each shift the one of least pinball loss.
        weights = examples.weights * (widths := spread + least)
        shifts = [
            np.quantile(own / widths, level, weights=weights, method="inverted_cdf")
            for own, level in zip(errors, cast(Pinball, examples.response.loss).levels, strict=True)
        ]
        return cls(
            mixture=mixture,
            least_width=least,
            may_be_negative=bool(examples.truth.min() < 0),
            shifts=np.array(shifts),
        )

    def predict(self, response: Response, values: Floats, wanted: Bools) -> Floats:
        blend = self.mixture @ values
        shifted = blend + self.shifts[:, None] * (blend[-1] - blend[0] + self.least_width)
        shifted = np.sort(
            shifted if self.may_be_negative else shifted.clip(blend.clip(max=0)), axis=0
        )
        return np.stack([blend, shifted, np.median(values, axis=1)], axis=1)[:, wanted]

    def shares(self, examples: Examples, wanted: Bools) -> Floats:
        equal = np.full_like(self.mixture, 1 / self.mixture.size)
        return np.stack([self.mixture, self.mixture, equal])[wanted]
