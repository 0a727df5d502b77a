"""The posterior of constant weights under a Dirichlet prior."""

import numpy as np

from prospicio_cli.cmdstan.convergence import Model, require_convergence, sample_with_retries
from prospicio_cli.ensemble.methods.by_density import DensityMethod
from prospicio_cli.ensemble.model.method import Problem
from prospicio_cli.settings.naming import option
from prospicio_cli.settings.stan import Sampling
from prospicio_cli.stats.arrays import Floats
from prospicio_cli.stats.base.losses import relative_densities
from prospicio_cli.stats.draws.dirichlet_approximation import approximate_log_weights
from prospicio_cli.stats.draws.dirichlet_importance import importance_draws
from prospicio_cli.stats.draws.psis import HIGHEST_K, resample

_DRAWS = 4000
_FEWEST_ROWS = 200  # With fewer, the likelihood is far from quadratic.
_ROWS_FOR_NUTS = 1000  # Up to here it is quick, so the fit whose intervals are shown uses it.


class Bayes(DensityMethod):
    name = "bayes"
    options = frozenset({"concentration", "discount"})

    def weigh(self, problem: Problem, lpd: Floats, counts: Floats) -> Floats:
        n_members, n_rows = lpd.shape
        if n_members == 1:
            return np.ones(1)
        densities, context = relative_densities(lpd)[0], problem.context
        concentration = problem.options.concentration or 1.0
        is_whole = n_rows == np.count_nonzero(problem.scorer.cells.whole.admitted)
        if n_rows > (_ROWS_FOR_NUTS if is_whole else _FEWEST_ROWS):
            random = np.random.default_rng(context.seed)
            proposed, log_ratios = importance_draws(
                densities, counts, concentration, _DRAWS, random
            )
            if log_ratios.size > _DRAWS // 4:
                chosen, pareto_k, ess = resample(log_ratios, _DRAWS, random)
                # Weights that are all but equal have no tail for Pareto k to describe.
                if ess > _DRAWS * (0.25 if pareto_k <= HIGHEST_K else 0.9):
                    return proposed[:, chosen]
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
        chains = sample_with_retries(context.sampler, model, Sampling(), context.seed)
        fix = f"Raise {option('concentration')}, or use {option('method', 'stack')}."
        require_convergence(chains.diagnostics, context.journal, allowed=False, fix=fix)
        draws = np.exp(chains.draws["log_w"].reshape(n_members, -1))
        return np.asarray(draws / draws.sum(axis=0))  # CmdStan rounds them.
