"""The prior of hierarchical stacking, rewritten as independent normal coordinates.

    coefficients = origin + basis @ c        c[d] ~ Normal(0, variance[d])

Under pooling, one member's slopes in one group become their mean and orthonormal contrasts. That
integrates mu[m,g] out, and a level whose scale is 0 simply has no coordinate. The variances depend
on hyperparameters v, one for each sigma[m,g] and then one for lambda, each the standard normal
score of its prior. stan/hstack.stan uses the same coordinates.
"""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr, ndtri

from prospicio_cli.settings.stan import Priors
from prospicio_cli.stats.arrays import Floats


@dataclass(frozen=True, kw_only=True, eq=False)
class Prior:
    """Terms are the intercept, then the dummies, then the continuous covariates."""

    origin: Floats  # (n_members, n_terms)
    basis: Floats  # (n_members, n_terms, n_coordinates)
    fixed_variance: Floats  # (n_coordinates,)
    sigma_share: Floats  # (n_coordinates, n_sigmas): what each (sigma / tau)^2 adds.
    log_n_over_rate: float | None  # For adaptive priors.
    # Under pooling: a member, the coordinate of its mean over the dummies, and their terms.
    dummy_means: tuple[tuple[int, int | None, slice], ...]

    @property
    def size(self) -> int:
        return len(self.fixed_variance)

    @property
    def n_sigmas(self) -> int:
        return int(self.sigma_share.shape[1])

    @property
    def n_hyper(self) -> int:
        return self.n_sigmas + (self.log_n_over_rate is not None)

    def sigma(self, v: Floats) -> Floats:
        """Each sigma over its tau, (..., n_sigmas), from v (..., n_hyper)."""
        return np.asarray(-ndtri(_upper_tail(v[..., : self.n_sigmas]) / 2))

    def delta(self, v: Floats) -> Floats:
        """(..., 1)"""
        if self.log_n_over_rate is None:
            return np.ones((*v.shape[:-1], 1))
        return np.exp(np.minimum(-self.log_n_over_rate * np.log(_upper_tail(v[..., -1:])), 200))

    def score_of_delta(self, delta: float) -> float:
        """The last v at which adaptive priors are this much wider."""
        tail = math.exp(-math.log(delta) / max(self.log_n_over_rate or 0, 1e-9))
        return -float(ndtri(min(max(tail, 1e-300), 1 - 1e-9)))

    def variance(self, v: Floats) -> Floats:
        """(..., n_coordinates)"""
        return self.delta(v) ** 2 * (self.fixed_variance + self.sigma(v) ** 2 @ self.sigma_share.T)

    def relative_basis(self) -> Floats:
        """Of the coefficients less the last member's: (n_coefficients, n_coordinates)."""
        return np.reshape(self.basis[:-1] - self.basis[-1], (-1, self.size))

    def coefficients(self, c: Floats) -> Floats:
        """(n_members, n_terms, n_draws), from c (n_draws, n_coordinates)."""
        return self.origin[..., None] + self.basis @ c.T

    def new_level(self, c: Floats, v: Floats, random: np.random.Generator) -> Floats:
        """The slope of a level never seen, from Normal(mu, delta sigma): (n_members, n_draws)."""
        slopes = np.zeros((len(self.origin), len(c)))
        variance, delta = self.variance(v), self.delta(v)[:, 0]
        for member, coordinate, terms in self.dummy_means:
            slopes[member] = (self.basis[member, terms].mean(axis=0)) @ c.T
            if coordinate is None:
                continue
            # The seen slopes' mean is mu plus an error, and that error is normal given their mean.
            of_mu = delta**2 * self.fixed_variance[coordinate]
            of_error = (variance[:, coordinate] - of_mu).clip(0)
            share = of_error / variance[:, coordinate]
            spread = np.sqrt(of_mu * share + of_error * (terms.stop - terms.start))
            slopes[member] += spread * random.standard_normal(len(c)) - share * c[:, coordinate]
        return slopes


def _upper_tail(v: Floats) -> Floats:
    """Held inside the range where it is neither 0 nor 1."""
    return np.asarray(ndtr(-v.clip(-7.5, 37)))


def build_prior(
    priors: Priors,
    *,
    n_members: int,
    reference: int | None,
    n_discrete: int,
    n_continuous: int,
    n_rows: float,
) -> Prior:
    shape = (n_members, 1 + n_discrete + n_continuous)
    free = [member for member in range(n_members) if member != reference]
    origin = np.zeros(shape)
    origin[free, 0] = priors.alpha_loc
    directions, variances, shares = [], [], []
    dummy_means, n_sigmas = [], 0

    def add(
        members: int | list[int],
        terms: int | slice,
        scale: float,
        pattern: Floats | float = 1.0,
        share: float = 0.0,
    ) -> None:
        if scale > 0 or share > 0:
            directions.append(np.zeros(shape))
            directions[-1][members, terms] = pattern
            variances.append(scale**2)
            shares.append((n_sigmas - 1, share))

    for member in free:
        add(member, 0, priors.alpha_scale)
    if not priors.partial_pooling:
        origin[free, 1:] = priors.beta_loc
        for member in free:
            for term in range(1, shape[1]):
                add(member, term, priors.beta_scale)
    elif shape[1] > 1:
        add(free, slice(1, None), priors.tau_mu_global)
        groups = (
            ("discrete", 1, n_discrete, priors.tau_mu_discrete, priors.tau_sigma_discrete),
            (
                "continuous",
                1 + n_discrete,
                n_continuous,
                priors.tau_mu_continuous,
                priors.tau_sigma_continuous,
            ),
        )
        for member in free:
            for group, start, size, tau_mu, tau_sigma in (g for g in groups if g[2]):
                n_sigmas += tau_sigma > 0
                terms = slice(start, start + size)
                if group == "discrete":
                    coordinate = len(directions) if tau_mu or tau_sigma else None
                    dummy_means.append((member, coordinate, terms))
                add(member, terms, tau_mu, share=tau_sigma**2 / size)
                for contrast in _contrasts(size):
                    add(member, terms, 0.0, contrast, tau_sigma**2)
    sigma_share = np.zeros((len(directions), n_sigmas))
    for coordinate, (sigma, share) in enumerate(shares):
        if share:
            sigma_share[coordinate, sigma] = share
    rate = priors.adaptive if directions else None
    return Prior(
        origin=origin,
        basis=np.moveaxis(np.reshape(directions, (len(directions), *shape)), 0, -1),
        fixed_variance=np.array(variances, dtype=np.float64),
        sigma_share=sigma_share,
        log_n_over_rate=None if rate is None else math.log(max(n_rows, 1)) / rate,
        dummy_means=tuple(dummy_means),
    )


def _contrasts(size: int) -> Floats:
    """(size - 1, size), orthonormal, each summing to 0.

    Halves are compared, then the halves of each half, so that most entries are 0.
    """
    rows, spans = np.zeros((size - 1, size)), [(0, size)]
    for row in rows:
        start, stop = spans.pop()
        middle = (start + stop) // 2
        row[start:middle], row[middle:stop] = stop - middle, start - middle
        spans += [(low, high) for low, high in ((start, middle), (middle, stop)) if high - low > 1]
    return np.asarray(rows / np.linalg.norm(rows, axis=1, keepdims=True))
