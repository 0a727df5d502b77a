"""The posterior of constant weights under a Dirichlet prior, for `stack --method bayes`."""

import numpy as np

from prospicio_cli.cmdstan.sampler import Sampler
from prospicio_cli.report.messages import progress
from prospicio_cli.settings.stan import Sampling
from prospicio_cli.stats.arrays import Floats
from prospicio_cli.workflows.convergence import Model, require_convergence, sample_with_retries


def dirichlet_draws(
    densities: Floats, row_weights: Floats | None, concentration: float, seed: int, jobs: int
) -> Floats:
    """Draws of the weights, (n_members, n_draws), from relative densities (n_members, n_rows)."""
    n_members, n_rows = densities.shape
    data = {
        "N": n_rows,
        "K": n_members,
        "densities": densities,
        "count": np.ones(n_rows) if row_weights is None else row_weights,
        "concentration": concentration,
    }
    model = Model(
        program="bayes", data=data, variables=["w"], watched=lambda d: d["w"], whitened=False
    )
    with Sampler(progress, jobs=jobs, offline=False) as sampler:
        chains = sample_with_retries(sampler, model, Sampling(), seed)
    fix = "Raise --concentration, or use --method stack."
    require_convergence(chains.diagnostics, allowed=False, fix=fix)
    draws = chains.draws["w"].reshape(n_members, -1)
    return np.asarray(draws / draws.sum(axis=0))  # CmdStan rounds them.
