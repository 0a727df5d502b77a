"""The data block of stan/hstack.stan."""

from typing import Any

import numpy as np

from prospicio_cli.stats.arrays import Floats, Ints
from prospicio_cli.stats.hstack.likelihood import Likelihood
from prospicio_cli.stats.hstack.normal_approximation import Whitening
from prospicio_cli.stats.hstack.prior import Prior

# From this many dummies, looking a level up is quicker than multiplying by them all.
_MANY_DUMMIES = 8


def stan_data(prior: Prior, likelihood: Likelihood, whitening: Whitening) -> dict[str, Any]:
    covariates, levels, recode = _terms(likelihood)
    n_members, n_terms = prior.origin.shape
    basis = recode @ prior.relative_basis().reshape(n_members - 1, n_terms, prior.size)
    return {
        "N": likelihood.counts.size,
        "K": n_members,
        "U": covariates.shape[1],
        "J": len(recode),
        "P": len(covariates),
        "F": len(levels),
        "covariates": covariates,
        "level": levels,
        "cell_start": likelihood.starts + 1,
        "densities": likelihood.densities,
        "count": likelihood.counts,
        "D": prior.size,
        "G": prior.n_sigmas,
        "adaptive": prior.n_hyper - prior.n_sigmas,
        "origin": ((prior.origin[:-1] - prior.origin[-1]) @ recode.T).ravel(),
        "basis": basis.reshape(-1, prior.size),
        "fixed_variance": prior.fixed_variance,
        "sigma_share": prior.sigma_share,
        "log_n_over_rate": prior.log_n_over_rate or 0.0,
        "v_mean": whitening.v_mean,
        "v_sd": whitening.v_sd,
        "typical_variance": whitening.typical_variance,
        "c_mean": whitening.c_mean,
        "c_root": whitening.c_root,
        "information": whitening.information,
    }


def _terms(likelihood: Likelihood) -> tuple[Floats, list[Ints], Floats]:
    """The program's `covariates` and `level`, and the matrix that takes our terms to its own."""
    x, identity = likelihood.x, np.eye(len(likelihood.x))
    looked_up = [own for own in likelihood.dummies if own.stop - own.start >= _MANY_DUMMIES]
    multiplied = np.ones(len(x), dtype=bool)
    for own in looked_up:
        multiplied[own] = False
    # Covariates go in centred and within [-1, 1], which keeps the program's bound on scores tight.
    covariates = x[multiplied]
    covariates -= (centre := np.r_[0, covariates[1:].mean(axis=1)])[:, None]
    reach = np.abs(covariates).max(axis=1)
    reach[reach == 0] = 1
    covariates /= reach[:, None]
    recode = reach[:, None] * identity[multiplied]
    recode[0, multiplied] += centre
    levels: list[Ints] = []
    for own in looked_up:
        position = np.arange(1, own.stop - own.start + 1) @ x[own]
        levels.append(len(recode) + 1 + position.astype(np.intp))
        recode = np.vstack([recode, np.zeros(len(x)), identity[own]])  # The first level adds 0.
    return covariates, levels, recode
