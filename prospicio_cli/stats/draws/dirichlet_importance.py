"""Draws constant weights under a Dirichlet prior by importance sampling.

The log likelihood is nearly quadratic in the weights themselves, and what is far from normal is
that they stop at 0. So each weight in turn is drawn from a normal that is cut off there, given the
earlier ones, and with the later ones' bounds approximated.
"""

import numpy as np

from prospicio_cli.stats.arrays import Floats
from prospicio_cli.stats.draws.dirichlet_approximation import approximate_log_weights
from prospicio_cli.stats.parallel import ordered_map, slices

_WIDER = 0.9  # Of the data's curvature, which falls away from the mode.


def importance_draws(
    densities: Floats,
    counts: Floats,
    concentration: float,
    n_draws: int,
    random: np.random.Generator,
) -> tuple[Floats, Floats]:
    """Weights (n_members, n_valid) and their log importance ratios (n_valid,).

    densities: (n_members, n_rows), some above 0 in each row.
    """
    mode = np.exp(approximate_log_weights(densities, counts, concentration)[0])
    order = np.argsort(mode, kind="stable")  # The heaviest takes what is left, so it comes last.
    mode /= mode.sum()
    shares = (densities[order[:-1]] - densities[order[-1]]) * (np.sqrt(counts) / (mode @ densities))
    drawn, log_proposal = _proposed(
        _WIDER * (shares @ shares.T), mode[order], concentration, n_draws, random
    )
    valid = (drawn > 0).all(axis=0)
    weights = drawn[np.argsort(order)][:, valid]
    log_prior = (concentration - 1) * np.log(weights).sum(axis=0)
    return weights, _log_likelihoods(densities, counts, weights, mode) + log_prior - log_proposal[
        valid
    ]


def _proposed(
    curvature: Floats, mode: Floats, concentration: float, n_draws: int, random: np.random.Generator
) -> tuple[Floats, Floats]:
    from scipy.special import log_ndtr, ndtri_exp

    # The mode is that of the log weights, so the bound at 0 acts as one more unit of concentration.
    pull, bound = concentration / mode**2, min(concentration, 1)
    precision = curvature + np.diag(pull[:-1] + 1e-10 * curvature.diagonal()) + pull[-1]
    root = np.linalg.inv(np.linalg.cholesky(precision[::-1, ::-1]))[::-1, ::-1].T
    weights, scores = np.empty((mode.size, n_draws)), np.zeros((mode.size - 1, n_draws))
    log_density = np.zeros(n_draws)
    for member, centre in enumerate(mode[:-1]):
        mean, variance = centre + root[member] @ scores, root[member, member] ** 2
        own = max(1 / variance - bound / centre**2, 1e-3 / variance)  # Without that stand-in.
        middle = (mean / variance - centre * (1 / variance - own) - bound / centre) / own
        log_mass = log_ndtr(middle * np.sqrt(own))
        z = -ndtri_exp(log_mass - random.standard_exponential(n_draws))
        weights[member] = middle + z / np.sqrt(own)
        scores[member] = (weights[member] - mean) / root[member, member]
        log_density -= z**2 / 2 + log_mass
    weights[-1] = 1 - weights[:-1].sum(axis=0)
    return weights, log_density


def _log_likelihoods(densities: Floats, counts: Floats, weights: Floats, mode: Floats) -> Floats:
    """Relative to the mode, where single precision errs far less than the sampling does."""
    single = weights.astype(np.float32)

    def of_block(rows: slice) -> Floats:
        relative = (densities[:, rows] / (mode @ densities[:, rows])).T.astype(np.float32)
        ratios = relative @ single
        with np.errstate(divide="ignore"):
            return np.asarray(counts[rows].astype(np.float32) @ np.log(ratios, out=ratios), float)

    return sum(ordered_map(of_block, slices(counts.size, 64)), np.zeros(weights.shape[1]))
