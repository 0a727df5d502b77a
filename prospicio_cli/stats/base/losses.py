"""The losses that stacking minimises and reports.

`predicted` is (width, n_members, n_rows), where width is the number of classes or levels, or 1.
`truth` is (n_rows,).
"""

from abc import ABC, abstractmethod

import numpy as np

from prospicio_cli.stats.arrays import Floats

PROBABILITY_CLIP = 1e-7
MEAN_FLOOR = float(np.finfo(np.float64).eps)
# Relative to a row's best member. Far too small to move a weight; its inverse square is finite.
DENSITY_FLOOR = 1e-100


class Loss(ABC):
    name: str
    # The power of the target's unit that the loss is measured in; 0 for the log losses.
    degree: float = 0
    is_convex = True  # In the weights. Only then can an optimum be proven.

    @abstractmethod
    def pointwise(self, predicted: Floats, truth: Floats) -> Floats:
        """The loss of each member at each row, shape (n_members, n_rows)."""

    @abstractmethod
    def regrets(self, predicted: Floats, truth: Floats, shares: Floats) -> Floats:
        """How fast the loss of the blend falls as it moves toward each member.

        shares, and the result: (n_members, n_rows).
        """

    def constant(self, truth: Floats, weights: Floats, width: int) -> Floats | None:
        """The best prediction that ignores the row, shape (width,), if there is such a thing."""
        return np.array([truth @ weights / weights.sum()])


class Pinball(Loss):
    name = "pinball loss"
    degree = 1
    factor = 1.0

    def __init__(self, *levels: float) -> None:
        self.levels: Floats = np.array(levels)

    def pointwise(self, predicted: Floats, truth: Floats) -> Floats:
        excess = truth - predicted
        losses: Floats = (excess * (self.levels[:, None, None] - (excess < 0))).mean(axis=0)
        return np.multiply(losses, self.factor, out=losses)

    def regrets(self, predicted: Floats, truth: Floats, shares: Floats) -> Floats:
        blend = (predicted * shares).sum(axis=1, keepdims=True)
        slopes = (truth < blend) - self.levels[:, None, None]
        return np.asarray(self.factor * (slopes * (blend - predicted)).mean(axis=0))

    def constant(self, truth: Floats, weights: Floats, width: int) -> Floats:
        return np.quantile(truth, self.levels, weights=weights, method="inverted_cdf")


class AbsoluteError(Pinball):
    name = "mean absolute error"
    factor = 2.0

    def __init__(self) -> None:
        super().__init__(0.5)


class SmoothLoss(Loss):
    """To the solver, the mean of a curve of `weights @ design`."""

    # Whether the curve rises without bound as the blend nears zero.
    has_barrier = True

    @abstractmethod
    def design(self, predicted: Floats, truth: Floats) -> Floats:
        """A new (n_members, n_rows) matrix. Members are clipped here, so the blend never is."""

    @abstractmethod
    def curve(self, blend: Floats, truth: Floats, counts: Floats) -> tuple[Floats, Floats]:
        """The curve's total height for each row of `blend`, and each entry's downward slope.

        Both are weighted by `counts`. May overwrite `blend`.
        """

    @abstractmethod
    def root_curvature(self, blend: Floats, truth: Floats) -> Floats:
        """The square root of the curve's second derivative, or if not convex of its mean."""

    def curvature(self, blend: Floats, truth: Floats) -> Floats:
        return np.square(self.root_curvature(blend, truth))

    def regrets(self, predicted: Floats, truth: Floats, shares: Floats) -> Floats:
        design = self.design(predicted, truth)
        blend = (design * shares).sum(axis=0)
        _, fall = self.curve(blend.copy(), truth, np.ones_like(blend))
        return np.asarray(fall * (design - blend))


class SquaredError(SmoothLoss):
    name = "mean squared error"
    degree = 2
    has_barrier = False

    def pointwise(self, predicted: Floats, truth: Floats) -> Floats:
        with np.errstate(over="ignore"):
            return np.square(self.design(predicted, truth))

    def design(self, predicted: Floats, truth: Floats) -> Floats:
        # Weights sum to 1, so residuals blend as predictions do, and large targets lose no digits.
        residuals: Floats = predicted[0] - truth
        return residuals

    def curve(self, blend: Floats, truth: Floats, counts: Floats) -> tuple[Floats, Floats]:
        weighted = counts * blend
        return np.vecdot(weighted, blend), np.multiply(weighted, -2, out=weighted)

    def root_curvature(self, blend: Floats, truth: Floats) -> Floats:
        return np.full_like(blend, np.sqrt(2))


def unit_deviance(mean: Floats, truth: Floats, power: float = 1.0) -> Floats:
    """Of the Tweedie family, from Poisson at the power 1 to gamma at 2. 0 log 0 is 0."""
    if power == 1:
        ratio = np.divide(truth, mean, out=np.ones_like(mean), where=truth > 0)
        return 2 * (truth * np.log(ratio) - (truth - mean))
    with np.errstate(divide="ignore", invalid="ignore"):
        ratio = truth / mean
        logs = np.log(np.where(truth > 0, ratio, 1))
        if power == 2:  # A truth of 0 is one that does not count, and must only stay finite.
            return np.asarray(2 * (ratio - 1 - logs))
        # This form keeps its digits as the power nears 1 or 2.
        rise = ratio * np.expm1((1 - power) * logs) / (1 - power)
        fall = np.where(truth > 0, np.expm1((2 - power) * logs), -1) / (2 - power)
        return np.asarray(2 * mean ** (2 - power) * np.where(truth > 0, rise - fall, -fall))


class Deviance(SmoothLoss):
    """For amounts whose variance is in proportion to a power of their mean."""

    def __init__(self, power: float) -> None:
        self.power, self.degree, self.is_convex = power, 2 - power, power == 1
        self.name = {1.0: "Poisson", 2.0: "gamma"}.get(power, f"Tweedie({power:g})") + " deviance"

    def pointwise(self, predicted: Floats, truth: Floats) -> Floats:
        return unit_deviance(self.design(predicted, truth), truth, self.power)

    def design(self, predicted: Floats, truth: Floats) -> Floats:
        return np.maximum(predicted[0, :], MEAN_FLOOR)

    def curve(self, blend: Floats, truth: Floats, counts: Floats) -> tuple[Floats, Floats]:
        height = np.vecdot(unit_deviance(blend, truth, self.power), counts)
        return height, 2 * counts * (truth - blend) / blend**self.power

    def root_curvature(self, blend: Floats, truth: Floats) -> Floats:
        return np.sqrt(2 * truth) / blend if self.is_convex else np.sqrt(2 / blend**self.power)

    def curvature(self, blend: Floats, truth: Floats) -> Floats:
        return np.asarray(2 * (self.power * truth / blend + 1 - self.power) / blend**self.power)


class _LikelihoodLoss(SmoothLoss):
    """Minus the log of what the members' mixture gave to the outcome."""

    name = "log loss"

    def pointwise(self, predicted: Floats, truth: Floats) -> Floats:
        loss = self.design(predicted, truth)
        return np.negative(np.log(loss, out=loss), out=loss)

    def curve(self, blend: Floats, truth: Floats, counts: Floats) -> tuple[Floats, Floats]:
        fall = counts / blend
        return -np.vecdot(np.log(blend, out=blend), counts), fall

    def root_curvature(self, blend: Floats, truth: Floats) -> Floats:
        return 1 / blend


def _clipped(likelihood: Floats) -> Floats:
    return likelihood.clip(PROBABILITY_CLIP, 1 - PROBABILITY_CLIP, out=likelihood)


class BinaryLogLoss(_LikelihoodLoss):
    def design(self, predicted: Floats, truth: Floats) -> Floats:
        likelihood = predicted[0] - (1 - truth)
        return _clipped(np.abs(likelihood, out=likelihood))


class ClassLogLoss(_LikelihoodLoss):
    """`truth` holds the position of each row's class."""

    def design(self, predicted: Floats, truth: Floats) -> Floats:
        observed = truth.astype(np.intp)[None, None, :]
        return _clipped(np.take_along_axis(predicted, observed, axis=0)[0])

    def constant(self, truth: Floats, weights: Floats, width: int) -> Floats:
        shares: Floats = np.bincount(truth.astype(np.intp), weights, width) / weights.sum()
        return shares


def relative_densities(lpd: Floats) -> tuple[Floats, Floats]:
    """Densities as shares of each row's highest, (n_members, n_rows), and that log density."""
    highest = lpd.max(axis=0)
    with np.errstate(over="ignore"):
        shares = lpd - np.where(np.isneginf(highest), 0, highest)
    return np.exp(shares, out=shares), highest


class LogScore(_LikelihoodLoss):
    """`predicted` holds log densities of the outcome, so there is no truth to read."""

    name = "negative log score"

    def pointwise(self, predicted: Floats, truth: Floats) -> Floats:
        return np.negative(predicted[0, :])

    def design(self, predicted: Floats, truth: Floats) -> Floats:
        shares, _ = relative_densities(predicted[0])
        return np.maximum(shares, DENSITY_FLOOR, out=shares)

    def constant(self, truth: Floats, weights: Floats, width: int) -> None:
        return None
