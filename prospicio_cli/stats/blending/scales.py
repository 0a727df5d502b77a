"""The scale on which each kind of prediction is regressed. On each, a change of 1 is sizeable."""

from dataclasses import dataclass

import numpy as np

from prospicio_cli.stats.arrays import Floats
from prospicio_cli.stats.base import links
from prospicio_cli.stats.base.responses import Response

# Added inside a logarithm, since trees and neighbours give exact zeros.
_FLOOR = 1e-3


@dataclass(frozen=True)
class Scale:
    """This one suits amounts with errors of either sign, in units of a typical error."""

    centre: float = 0.0
    unit: float = 1.0
    power: float = 1.0  # Of the deviance, for log means. Only fitting needs it.

    intercept_precision = 1.0
    own_precision = 1.0  # A factor on that of every term that a class has to itself.
    plain_factor = 0.0  # If above 0, the members also enter untransformed, times this.

    @classmethod
    def fitted(cls, blend: Floats, truth: Floats, weights: Floats) -> "Scale":
        errors = blend[0] - truth
        largest = float(np.abs(errors).max()) or 1.0
        unit = largest * np.sqrt(np.average(np.square(errors / largest), weights=weights))
        least = 1e-9 * (float(np.abs(truth).max()) or 1.0)
        return cls(float(np.average(truth, weights=weights)), max(float(unit), least))

    def forward(self, values: Floats) -> Floats:
        return (values - self.centre) / self.unit

    def inverse(self, scores: Floats) -> Floats:
        return scores * self.unit + self.centre

    def position(self, values: Floats) -> Floats:
        """Where distances between rows are measured."""
        return self.forward(values)

    def curve(self, scores: Floats, truth: Floats) -> tuple[Floats, Floats, Floats]:
        """The pseudo-Huber loss, so that a few wild errors do not decide the coefficients."""
        errors = scores - self.forward(truth)
        size = np.sqrt(1 + errors * errors)
        return 1.2 * size, 1.2 * errors / size, 1.2 / size**2

    def dispersion(self, blend: Floats, truth: Floats, weights: Floats) -> float:
        return 1.0

    def bias(self, scores: Floats, truth: Floats, weights: Floats) -> float:
        """What the intercept must lose for the predictions to be means again."""
        return float(np.average(scores[0] - self.forward(truth), weights=weights))


class _Exact(Scale):
    """Its curve is the response's own loss."""

    def bias(self, scores: Floats, truth: Floats, weights: Floats) -> float:
        return 0.0


class _LogMeans(_Exact):
    @classmethod
    def fitted(cls, blend: Floats, truth: Floats, weights: Floats) -> Scale:
        return cls(unit=float(np.average(truth, weights=weights)) or 1.0)

    def forward(self, values: Floats) -> Floats:
        return np.log(values / self.unit + _FLOOR)

    def inverse(self, scores: Floats) -> Floats:
        return self.unit * links.log_link(self.power).inverse(scores)

    def position(self, values: Floats) -> Floats:
        return np.sqrt(values / self.unit)

    def curve(self, scores: Floats, truth: Floats) -> tuple[Floats, Floats, Floats]:
        return links.log_link(self.power).curve(scores, truth / self.unit)

    def dispersion(self, blend: Floats, truth: Floats, weights: Floats) -> float:
        """Twice Pearson's, since the curve is a deviance."""
        squares = (
            np.square((blend[0] - truth) / self.unit) / (blend[0] / self.unit + 0.1) ** self.power
        )
        return max(2 * float(np.average(squares, weights=weights)), 1e-9)


class _LogProbabilities(_Exact):
    intercept_precision, plain_factor = 30.0, 4.0

    @classmethod
    def fitted(cls, blend: Floats, truth: Floats, weights: Floats) -> Scale:
        return cls()

    def forward(self, values: Floats) -> Floats:
        return np.log(values + _FLOOR)

    def inverse(self, scores: Floats) -> Floats:
        return links.SOFTMAX.inverse(scores)

    def position(self, values: Floats) -> Floats:
        return np.sqrt(values)

    def curve(self, scores: Floats, truth: Floats) -> tuple[Floats, Floats, Floats]:
        return links.SOFTMAX.curve(scores, truth)


class _Logits(_LogProbabilities):
    """Two classes, as the difference of their scores."""

    own_precision, plain_factor = 0.5, 8.0

    def forward(self, values: Floats) -> Floats:
        return np.log((values + _FLOOR) / (1 + _FLOOR - values))

    def inverse(self, scores: Floats) -> Floats:
        return links.LOGIT.inverse(scores)

    def position(self, values: Floats) -> Floats:
        return np.asarray(np.sqrt(np.concatenate([values, 1 - values])))

    def curve(self, scores: Floats, truth: Floats) -> tuple[Floats, Floats, Floats]:
        return links.LOGIT.curve(scores, truth)


def scale_of(response: Response) -> type[Scale]:
    assert response.link is not None
    by_link = {
        links.IDENTITY: Scale,
        links.LOGIT: _Logits,
        links.SOFTMAX: _LogProbabilities,
    }
    return _LogMeans if response.power else by_link[response.link]
