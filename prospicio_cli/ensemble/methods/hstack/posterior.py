"""Draws from the posterior of hierarchical stacking, by NUTS or by importance sampling."""

from dataclasses import dataclass

import numpy as np

from prospicio_cli.cmdstan.convergence import Diagnostics, Model, sample_with_retries
from prospicio_cli.cmdstan.hstack_input import stan_data
from prospicio_cli.ensemble.model.context import FitContext
from prospicio_cli.settings.stan import Sampling
from prospicio_cli.stats.arrays import Floats
from prospicio_cli.stats.draws.psis import HIGHEST_K
from prospicio_cli.stats.hstack.importance_sampling import importance_sample
from prospicio_cli.stats.hstack.likelihood import Likelihood
from prospicio_cli.stats.hstack.normal_approximation import approximate
from prospicio_cli.stats.hstack.prior import Prior


@dataclass(frozen=True, kw_only=True, eq=False)
class Posterior:
    """Draws are in order of chain."""

    c: Floats  # (n_draws, n_coordinates)
    v: Floats  # (n_draws, n_hyper)
    n_chains: int
    diagnostics: Diagnostics
    by_coefficient: Floats | None = None  # From NUTS: R-hat and ESS, (2, n_members, n_terms).


def draw_posterior(
    prior: Prior, likelihood: Likelihood, sampling: Sampling, context: FitContext, what: str
) -> Posterior:
    """what: names the model in messages."""
    n_draws, journal, seed = sampling.chains * sampling.draws, context.journal, context.seed

    def without_chains(ess: float | None, pareto_k: float | None) -> Diagnostics:
        return Diagnostics(
            algorithm="laplace" if prior.size else sampling.algorithm,
            max_rhat=None,
            min_ess_bulk=ess,
            divergences=0,
            draws=n_draws,
            pareto_k=pareto_k,
        )

    if not prior.size:  # Every scale is 0, so the prior fixes the weights.
        none = np.zeros((n_draws, 0))
        return Posterior(c=none, v=none, n_chains=1, diagnostics=without_chains(None, None))
    whitening = approximate(prior, likelihood, as_proposal=sampling.algorithm == "laplace")
    if sampling.algorithm == "laplace":
        with journal.progress(f"Importance sampling for {what}") as advance:
            found = importance_sample(prior, likelihood, whitening, n_draws, seed, advance)
        if found.is_reliable:
            diagnostics = without_chains(found.ess, found.pareto_k)
            return Posterior(c=found.c, v=found.v, n_chains=1, diagnostics=diagnostics)
        journal.warn(
            f"A normal approximation is too poor for {what} (Pareto k {found.pareto_k:.2f}, "
            f"{found.ess:.0f} effective draws; it needs at most {HIGHEST_K:g} and at least "
            f"{found.least_ess}), so NUTS is used."
        )

    def coefficients(draws: dict[str, Floats]) -> Floats:
        values = prior.coefficients(_by_draw(draws["c"]))
        return values.reshape(-1, sampling.chains, sampling.draws)

    data = stan_data(prior, likelihood, whitening)
    model = Model(
        program="hstack",
        data=data,
        variables=["c", "v"],
        watched=coefficients,
        stepped=whitening.saturates,
    )
    chains = sample_with_retries(context.sampler, model, sampling, seed)
    return Posterior(
        c=_by_draw(chains.draws["c"]),
        v=_by_draw(chains.draws["v"]),
        n_chains=sampling.chains,
        diagnostics=chains.diagnostics,
        by_coefficient=np.reshape([chains.rhat, chains.ess_bulk], (2, *prior.origin.shape)),
    )


def _by_draw(draws: Floats) -> Floats:
    size, n_chains, n_draws = draws.shape
    return draws.reshape(size, n_chains * n_draws).T
