"""A normal approximation to the posterior of hierarchical stacking.

It is the proposal of `--algorithm laplace`, and gives NUTS coordinates in which the posterior is
nearly round. Its errors cost time and never bias: both algorithms correct for them.
"""

from dataclasses import dataclass, replace

import numpy as np

from prospicio_cli.stats.arrays import Bools, Floats
from prospicio_cli.stats.hstack.likelihood import Likelihood
from prospicio_cli.stats.hstack.prior import Prior

_MOST_STEPS = 40
_CLOSE_ENOUGH = 1e-3  # In log density.
_GRID = np.linspace(-4, 4, 25)  # In standard deviations of a hyperparameter.
# Scores saturate, so a quadratic says nothing about priors much wider than this.
_WIDEST_DELTA = 20.0
_AMPLE_ROWS = 300  # To a coordinate. With more, the curvature at the mode is good enough.
_MOST_AVERAGED = 300  # Coordinates. With more, averaging the curvature is too dear.
_THINNING = 10  # The mode of one row in so many is a start that saves most steps.
_ROUNDS, _PAIRS = 4, 8  # Of averaging, and of mirrored points in each.
_ROUGH_PAIRS = 32
_TAILS = 3.0  # In standard deviations.
_DECISIVE = 10.0  # In log density.


@dataclass(frozen=True, kw_only=True, eq=False)
class Approximation:
    """The log likelihood is about `shift @ c - c @ information @ c / 2`, and v is normal."""

    information: Floats  # (n_coordinates, n_coordinates), with no negative eigenvalue.
    shift: Floats  # (n_coordinates,)
    v_mean: Floats  # (n_hyper,)
    v_sd: Floats  # (n_hyper,)

    def given(self, variance: Floats) -> tuple[Floats, Floats]:
        """The mean of c under these prior variances, and a triangular root of its covariance."""
        root = np.linalg.inv(np.linalg.cholesky(_precision(self.information, variance))).T
        return root @ (self.shift @ root), root

    def of_some(self, kept: Bools, variance: Floats) -> tuple[Floats, Floats]:
        """The information and shift of the coordinates kept, with the others integrated out."""
        precision = _precision(self.information, np.where(kept, np.inf, variance))
        across = precision[np.ix_(~kept, kept)]
        regression = np.linalg.solve(precision[np.ix_(~kept, ~kept)], across)
        information = precision[np.ix_(kept, kept)] - across.T @ regression
        return information, self.shift[kept] - self.shift[~kept] @ regression


Mode = tuple[Floats, Approximation]


@dataclass(frozen=True, kw_only=True, eq=False)
class Whitening:
    """Maps standard normal draws to nearly the posterior."""

    v_mean: Floats
    v_sd: Floats
    typical_variance: Floats
    c_mean: Floats
    c_root: Floats
    information: Floats  # (n_coordinates,): the precision that the data add to each.
    # Whether priors so wide are plausible that the weights jump between 0 and 1.
    saturates: bool

    def propose(self, prior: Prior, z: Floats, u: Floats) -> tuple[Floats, Floats, Floats]:
        """c, v and the prior's log density at each row of z and u, as in the Stan program."""
        v = self.v_mean + self.v_sd * u
        variance = prior.variance(v)
        ratio = (self.information + 1 / self.typical_variance) / (self.information + 1 / variance)
        c = ratio * self.c_mean + np.sqrt(ratio) * (z @ self.c_root.T)
        of_c = (c**2 / variance + np.log(variance / ratio)).sum(axis=1)
        return c, v, -(of_c + (v**2).sum(axis=1)) / 2


def approximate(prior: Prior, likelihood: Likelihood, *, as_proposal: bool) -> Whitening:
    """as_proposal: it is for importance sampling, which must cover the tails."""
    _, found = _at_mode(prior, likelihood)
    saturates = prior.log_n_over_rate is not None and _leaves_delta_free(found, prior, likelihood)
    if saturates:
        # No quadratic describes that, and the prior itself does better.
        found = _uninformed(prior, np.zeros(prior.n_hyper))
    elif prior.size <= _MOST_AVERAGED and likelihood.counts.sum() < _AMPLE_ROWS * prior.size:
        random = np.random.default_rng(0)
        found = _over_the_bulk(found, prior, likelihood, random)
        if as_proposal or prior.n_hyper:
            found = _widened(found, prior, likelihood, random)
    variance = prior.variance(found.v_mean)
    centre, root = found.given(variance)
    return Whitening(
        v_mean=found.v_mean,
        v_sd=found.v_sd,
        typical_variance=variance,
        c_mean=centre,
        c_root=root,
        information=(1 / np.square(root).sum(axis=1) - 1 / variance).clip(0),
        saturates=saturates,
    )


def rough_coefficients(
    prior: Prior, likelihood: Likelihood, start: Mode | None
) -> tuple[Floats, Mode | None]:
    """A few draws from the approximation at the mode, (n_members, n_terms, n_draws); and that mode.

    start: the mode for other rows. It saves most steps, and leaves no trace once they converge.
    """
    if not prior.size:
        return prior.origin[..., None], None
    mode, found = _at_mode(prior, likelihood, start)
    root = found.given(prior.variance(found.v_mean))[1]
    z = _mirrored(_ROUGH_PAIRS, prior.size, np.random.default_rng(0))
    return prior.coefficients(mode + z @ root.T), (mode, found)


def _uninformed(prior: Prior, v_mean: Floats) -> Approximation:
    none = np.zeros(prior.size)
    return Approximation(
        information=np.diag(none), shift=none, v_mean=v_mean, v_sd=np.ones(prior.n_hyper)
    )


def _start(prior: Prior, likelihood: Likelihood) -> Mode:
    if likelihood.counts.size > _THINNING * _AMPLE_ROWS * prior.size:
        return _at_mode(prior, likelihood.thinned(_THINNING))
    v_mean = np.zeros(prior.n_hyper)
    if prior.log_n_over_rate is not None:
        v_mean[-1] = min(prior.score_of_delta(2), 0)
    return np.zeros(prior.size), _uninformed(prior, v_mean)


def _at_mode(prior: Prior, likelihood: Likelihood, near: Mode | None = None) -> Mode:
    """The mode of c and the approximation there: Newton steps in c, in turn with updates of v."""
    c, found = near or _start(prior, likelihood)

    def log_density(c: Floats, variance: Floats) -> float:
        return float(likelihood.totals(prior.coefficients(c[None]))[0] - c @ (c / variance) / 2)

    for _ in range(_MOST_STEPS):
        found = _expanded(found, c[None], prior, likelihood)
        variance = prior.variance(found.v_mean)
        step, start = found.given(variance)[0] - c, log_density(c, variance)
        while (gain := log_density(c + step, variance) - start) < -_CLOSE_ENOUGH:
            step /= 2
        # A far outlier in a covariate keeps Newton's steps tiny until its weights have saturated.
        while (further := log_density(c + 2 * step, variance) - start) > gain:
            step, gain = 2 * step, further
        c, before = c + step, found.v_mean
        if gain < 1:  # Far from the mode the quadratic would mislead v.
            found = _with_hyperparameters_refitted(found, prior)
        settled = (np.abs(found.v_mean - before) < found.v_sd / 4).all()
        if settled and gain < _CLOSE_ENOUGH * prior.size:
            break
    return c, found


def _leaves_delta_free(found: Approximation, prior: Prior, likelihood: Likelihood) -> bool:
    """Whether weights of 0 and 1 do nearly as well as the mode, so that vast priors also fit."""
    variance = prior.variance(found.v_mean)
    mode, root = found.given(variance)
    at_mode, hardened = likelihood.totals(prior.coefficients(np.outer([1, 100], mode)))
    alone = max(np.log(member) @ likelihood.counts for member in likelihood.densities)
    narrowing = np.log(variance).sum() / 2 - np.log(root.diagonal()).sum()
    evidence = at_mode - mode @ (mode / variance) / 2 - narrowing
    return bool(evidence < max(hardened, alone) + _DECISIVE)


def _over_the_bulk(
    found: Approximation, prior: Prior, likelihood: Likelihood, random: np.random.Generator
) -> Approximation:
    """Averages the derivatives over the approximation, as variational inference does.

    A skewed posterior's mean lies away from its mode, and this finds it.
    """
    probes = _mirrored(4 * _PAIRS, prior.size, random)

    def evidence_bound(one: Approximation, variance: Floats) -> float:
        centre, root = one.given(variance)
        c = centre + probes @ root.T
        heights = likelihood.totals(prior.coefficients(c)) - (c**2 / variance).sum(axis=1) / 2
        return float(heights.mean() + np.log(root.diagonal()).sum())

    for _ in range(_ROUNDS):
        variance = prior.variance(found.v_mean)
        centre, root = found.given(variance)
        points = centre + _mirrored(_PAIRS, prior.size, random) @ root.T
        new = _expanded(found, points, prior, likelihood)
        information, shift = new.information + found.information, new.shift + found.shift
        halfway = replace(found, information=information / 2, shift=shift / 2)
        if evidence_bound(halfway, variance) > evidence_bound(found, variance) - 0.5:
            found = _with_hyperparameters_refitted(halfway, prior)
    return found


def _widened(
    found: Approximation, prior: Prior, likelihood: Likelihood, random: np.random.Generator
) -> Approximation:
    """Weights saturate, so the tails are heavier than the bulk's curvature says.

    Sampling suffers more from a direction that is too narrow than from one too wide.
    """
    centre, root = found.given(variance := prior.variance(found.v_mean))
    points = centre + _TAILS * _mirrored(2 * _PAIRS, prior.size, random) @ root.T
    change = _expanded(found, points, prior, likelihood).information - found.information
    values, vectors = np.linalg.eigh(root.T @ change @ root)
    lost = np.linalg.solve(root.T, vectors) * np.sqrt(-values.clip(-0.75, 0))  # At most doubles sd.
    information = _concave(found.information - lost @ lost.T, variance)
    return replace(found, information=information, shift=_precision(information, variance) @ centre)


def _mirrored(n_pairs: int, size: int, random: np.random.Generator) -> Floats:
    z = random.standard_normal((n_pairs, size))
    return np.vstack([z, -z])


def _expanded(
    found: Approximation, points: Floats, prior: Prior, likelihood: Likelihood
) -> Approximation:
    """With the likelihood's mean slope and curvature at points (n_points, n_coordinates)."""
    basis = prior.relative_basis()
    gradient, curvature = np.zeros(len(basis)), np.zeros((len(basis), len(basis)))
    for coefficients in np.moveaxis(prior.coefficients(points), 2, 0):
        slope, bend = likelihood.derivatives(coefficients)
        gradient += slope / len(points)
        curvature += bend / len(points)
    information = _concave(basis.T @ curvature @ basis, prior.variance(found.v_mean))
    shift = gradient @ basis + information @ points.mean(axis=0)
    return replace(found, information=information, shift=shift)


def _concave(curvature: Floats, variance: Floats) -> Floats:
    """Drops negative curvature: the log score is not concave in the coefficients."""
    scale = np.sqrt(np.abs(curvature.diagonal()) + 1 / variance)  # Covariates may differ in size.
    values, vectors = np.linalg.eigh(curvature / np.outer(scale, scale))
    root = scale[:, None] * vectors * np.sqrt(values.clip(0))
    return np.asarray(root @ root.T)


def _precision(information: Floats, variance: Floats) -> Floats:
    """A little more than rounding error is added, so that a vast prior leaves it invertible."""
    return information + np.diag(1 / variance + 1e-10 * information.diagonal())


def _with_hyperparameters_refitted(found: Approximation, prior: Prior) -> Approximation:
    """Moves each v in turn to its mean and sd given the others, with c integrated out."""
    v_mean, v_sd = found.v_mean.copy(), found.v_sd.copy()
    for position in range(prior.n_hyper):
        values = v_mean[position] + _GRID * v_sd[position]
        if is_delta := position == prior.n_sigmas:
            values = values[values <= max(prior.score_of_delta(_WIDEST_DELTA), values[0])]
        grid = np.tile(v_mean, (values.size, 1))
        grid[:, position] = values
        variances = prior.variance(grid)
        # Only these coordinates' priors change, so only their marginal normal matters.
        moved = np.full(prior.size, True) if is_delta else prior.sigma_share[:, position] > 0
        information, shift = found.of_some(moved, prior.variance(v_mean))
        heights = -(values**2) / 2
        for point, tried in enumerate(variances[:, moved]):
            total = _precision(information, tried)
            volume = np.linalg.slogdet(total)[1] + np.log(tried).sum()
            heights[point] += (shift @ np.linalg.solve(total, shift) - volume) / 2
        shares = np.exp(heights - heights.max())
        v_mean[position] = mean = np.average(values, weights=shares)
        sd = np.sqrt(np.average((values - mean) ** 2, weights=shares))
        v_sd[position] = np.clip(sd, max(v_sd[position] / 3, 1e-3), 1.5)
    return replace(found, v_mean=v_mean, v_sd=v_sd)
