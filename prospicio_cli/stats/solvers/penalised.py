"""A regression with a normal prior on its coefficients, by Newton's method."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from prospicio_cli.stats.arrays import Bools, Floats

# From scores (width, n_rows) and the truth: minus the log likelihood, its slope and its curvature.
# With several classes, the last holds their probabilities.
Curve = Callable[[Floats, Floats], tuple[Floats, Floats, Floats]]

_MOST_STEPS = 50
_CLOSE_ENOUGH = 1e-2  # In log likelihood.
_ROWS_TO_A_COEFFICIENT = 200  # Enough to estimate the curvature.


@dataclass(frozen=True, eq=False)
class Terms:
    """The coefficients are one for each shared term, then one for each own term and class."""

    shared: Floats  # (n_shared, width, n_rows)
    own: Floats  # (n_own, n_rows)

    @property
    def size(self) -> int:
        return len(self.shared) + len(self.own) * int(self.shared.shape[1])

    def scores(self, coefficients: Floats) -> Floats:
        """(width, n_rows)"""
        n_shared, width, _ = self.shared.shape
        by_class = coefficients[n_shared:].reshape(-1, width).T @ self.own
        return np.asarray(np.tensordot(coefficients[:n_shared], self.shared, 1) + by_class)

    def gradient(self, slopes: Floats) -> Floats:
        return np.append(np.tensordot(self.shared, slopes, 2), self.own @ slopes.T)

    def hessian(self, curvature: Floats, weights: Floats) -> Floats:
        n_shared, width, n_rows = self.shared.shape
        if width == 1:
            scaled = np.vstack([self.shared[:, 0], self.own]) * np.sqrt(curvature * weights)
            return np.asarray(scaled @ scaled.T)
        # Each class's own products, less those of the means over the classes.
        hessian, roots = np.zeros((self.size, self.size)), np.sqrt(curvature * weights)
        for one, root in enumerate(roots):
            at = np.r_[:n_shared, n_shared + one : self.size : width]
            scaled = np.vstack([self.shared[:, one], self.own]) * root
            hessian[np.ix_(at, at)] += scaled @ scaled.T
        means = np.vstack(
            [
                np.einsum("swr,wr->sr", self.shared, curvature),
                (self.own[:, None] * curvature).reshape(-1, n_rows),
            ]
        )
        means *= np.sqrt(weights)
        return np.asarray(hessian - means @ means.T)

    def every(self, step: int) -> "Terms":
        return Terms(
            np.ascontiguousarray(self.shared[..., ::step]),
            np.ascontiguousarray(self.own[:, ::step]),
        )


@dataclass(frozen=True, eq=False)
class NormalPrior:
    mean: Floats
    precision: Floats  # A matrix.
    not_negative: Bools | None = None


def fit_penalised(
    terms: Terms,
    truth: Floats,
    weights: Floats,
    curve: Curve,
    prior: NormalPrior,
    start: Floats | None = None,
) -> Floats:
    """The most probable coefficients. The prior keeps them finite, whatever the rows are like."""

    def evaluate(coefficients: Floats) -> tuple[float, Floats, Floats]:
        height, slope, curvature = curve(terms.scores(coefficients), truth)
        away = coefficients - prior.mean
        return float((height @ weights).sum() + away @ prior.precision @ away / 2), slope, curvature

    coefficients = prior.mean if start is None else start
    loss, slope, curvature = evaluate(coefficients)
    step = max(truth.size // (_ROWS_TO_A_COEFFICIENT * terms.size), 1)
    sample = terms.every(step)
    for _ in range(_MOST_STEPS):
        gradient = terms.gradient(slope * weights) + prior.precision @ (coefficients - prior.mean)
        hessian = sample.hessian(curvature[:, ::step], step * weights[::step]) + prior.precision
        move = _newton_step(hessian, gradient, coefficients, prior.not_negative)
        if not -gradient @ move > _CLOSE_ENOUGH:
            break
        for share in 0.5 ** np.arange(30):
            if (trial := evaluate(coefficients + share * move))[0] < loss:
                break
        else:
            break  # Nothing is left to gain but rounding.
        coefficients, (loss, slope, curvature) = coefficients + share * move, trial
        if share < 1 and step > 1:  # The sample missed some rows that matter.
            step, sample = 1, terms
    return coefficients


def _newton_step(
    hessian: Floats, gradient: Floats, at: Floats, not_negative: Bools | None
) -> Floats:
    unit = 1 / np.sqrt(np.abs(hessian.diagonal()))
    # A little damping outweighs rounding error, where terms are nearly alike.
    scaled = hessian * unit * unit[:, None] + 1e-10 * np.eye(unit.size)
    if not_negative is None:
        return np.asarray(-unit * np.linalg.solve(scaled, unit * gradient))
    from scipy.optimize import lsq_linear

    root = np.linalg.cholesky(scaled)
    bounds = np.where(not_negative, -at / unit, -np.inf), np.inf
    found = lsq_linear(root.T, -np.linalg.solve(root, unit * gradient), bounds, method="bvls")
    return np.asarray(unit * found.x)
