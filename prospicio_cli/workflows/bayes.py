"""The posterior of constant weights under a Dirichlet prior, for `stack --method bayes`."""

import numpy as np

from prospicio_cli.cmdstan.convergence import Model, require_convergence, sample_with_retries
from prospicio_cli.cmdstan.sampler import Sampler
from prospicio_cli.report.shared.messages import progress
from prospicio_cli.settings.stan import Sampling
from prospicio_cli.stats.arrays import Floats
from prospicio_cli.stats.draws.dirichlet_approximation import approximate_log_weights


def dirichlet_draws(
    densities: Floats, row_weights: Floats | None, concentration: float, seed: int, jobs: int
) -> Floats:
    """Draws of the weights, (n_members, n_draws), from relative densities (n_members, n_rows)."""
    n_members, n_rows = densities.shape
    counts = np.ones(n_rows) if row_weights is None else row_weights
    centre, root = approximate_log_weights(densities, counts, concentration)
    data = {
        "N": n_rows,
        "K": n_members,
        "densities": densities,
        "count": counts,
        "concentration": concentration,
        "centre": centre,
        "root": root,
    }
    model = Model(
        program="bayes", data=data, variables=["log_w"], watched=lambda draws: draws["log_w"]
    )
    with Sampler(progress, jobs=jobs, offline=False) as sampler:
        chains = sample_with_retries(sampler, model, Sampling(), seed)
    fix = "Raise --concentration, or use --method stack."
    require_convergence(chains.diagnostics, allowed=False, fix=fix)
    draws = np.exp(chains.draws["log_w"].reshape(n_members, -1))
    return np.asarray(draws / draws.sum(axis=0))  # CmdStan rounds them.
