"""One model's leave-one-out log densities and what is said of them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from prospicio_cli.stats.arrays import Floats, Ints
from prospicio_cli.stats.draws.mcmc import relative_efficiency
from prospicio_cli.stats.draws.psis import k_threshold, log_sum_exp, psis_loo


@dataclass(frozen=True, kw_only=True, eq=False)
class LeaveOneOut:
    """Each array is (n_rows,)."""

    elpd: Floats
    pareto_k: Floats
    p_loo: Floats  # What the row gains by being in the fit.
    r_eff: Floats
    n_draws: int
    n_chains: int | None

    @property
    def unreliable(self) -> Ints:
        """The rows whose k is too high, worst first."""
        rows = np.flatnonzero(self.pareto_k > k_threshold(self.n_draws))
        return rows[np.argsort(-self.pareto_k[rows], kind="stable")]


def pointwise(log_lik: Floats, chain_lengths: Sequence[int] | None, r_eff: float | None) -> Floats:
    """elpd, Pareto k, p_loo and r_eff, (4, n_rows), from log_lik (n_rows, n_draws).

    The draws are chain after chain. Unless r_eff is given, it comes from the chains, else is 1.
    """
    if r_eff is not None or chain_lengths is None:
        efficiency = np.full(len(log_lik), r_eff or 1.0)
    else:
        starts, shortest = np.cumsum([0, *chain_lengths[:-1]]), min(chain_lengths)
        chains = np.stack([log_lik[:, start : start + shortest] for start in starts], axis=1)
        efficiency = relative_efficiency(chains)
    elpd, pareto_k = psis_loo(log_lik, efficiency)
    in_sample = log_sum_exp(log_lik) - np.log(log_lik.shape[1])
    return np.stack([elpd, pareto_k, in_sample - elpd, efficiency])


def standard_error_of_sum(values: Floats) -> float:
    return float(np.sqrt(values.size * values.var(ddof=1))) if values.size > 1 else np.nan
