"""Samples hierarchical stacking, and sums its posterior up as a fit stores it."""

import logging
from dataclasses import dataclass, replace

import numpy as np

from prospicio_cli.cmdstan.convergence import faults, require_convergence
from prospicio_cli.cmdstan.sampler import Sampler
from prospicio_cli.ensemble.fitting.results import optional
from prospicio_cli.ensemble.model.combiner import mixture_lpd
from prospicio_cli.ensemble.model.hierarchy import INTERCEPT, Coefficient, Hierarchy, packed
from prospicio_cli.ensemble.model.record import MemberFit, Result
from prospicio_cli.errors import InputError, counted, listed
from prospicio_cli.settings.stan import NO_REFERENCE, Priors, Sampling
from prospicio_cli.stats.arrays import Floats
from prospicio_cli.stats.base.losses import DENSITY_FLOOR, relative_densities
from prospicio_cli.stats.draws.loo import standard_error_of_sum
from prospicio_cli.stats.draws.mcmc import quantile_grid
from prospicio_cli.stats.draws.psis import HIGHEST_K
from prospicio_cli.stats.hstack.likelihood import Likelihood
from prospicio_cli.stats.hstack.prior import Prior, build_prior
from prospicio_cli.stats.hstack.weights import posterior_weights, thinned
from prospicio_cli.workflows.hierarchy_posterior import Posterior, draw_posterior
from prospicio_cli.workflows.hstack_data import StackingData

log = logging.getLogger(__name__)

# Weighing a row takes time in proportion to the draws that the fit keeps.
_KEPT_DRAWS = 1000


@dataclass(frozen=True, kw_only=True, eq=False)
class HierarchyFit:
    hierarchy: Hierarchy
    result: Result
    draws: Floats  # Of `hierarchy.coefficients`, (n_coefficients, n_chains, n_draws).


def fit_hierarchy(
    data: StackingData, priors: Priors, sampling: Sampling, sampler: Sampler, seed: int
) -> HierarchyFit:
    reference = _reference(priors.reference, data.members)
    n_terms, n_dummies = len(data.coding.terms), data.coding.n_dummies
    if priors.partial_pooling and n_terms < 3:
        log.warning(
            "--partial-pooling has only %s to pool, and needs three to learn how they vary.",
            counted(n_terms, "coded covariate"),
        )

    def prior_over(n_discrete: int, n_continuous: int) -> Prior:
        return build_prior(
            priors,
            n_members=len(data.members),
            reference=reference,
            n_discrete=n_discrete,
            n_continuous=n_continuous,
            n_rows=float(data.counts.sum()),
        )

    densities, highest = relative_densities(data.lpd)
    np.maximum(densities, DENSITY_FLOOR, out=densities)
    prior = prior_over(n_dummies, n_terms - n_dummies)
    likelihood = Likelihood.of(data.x, densities, data.counts, data.coding.dummies)
    posterior = draw_posterior(prior, likelihood, sampling, sampler, seed, "these weights")
    require_convergence(
        posterior.diagnostics,
        allowed=sampling.allow_unconverged,
        fix="Raise --draws, narrow the priors, or use fewer members or covariates. "
        "--allow-unconverged keeps the fit anyway.",
    )
    draws = prior.coefficients(posterior.c)
    kept = thinned(draws, _KEPT_DRAWS)

    varying, varying_k = likelihood.leave_one_out(kept)
    constant, constant_k = _constant_leave_one_out(
        prior_over(0, 0), Likelihood.of(data.x[:1], densities, data.counts), sampler, seed
    )
    _warn_of_high_k(np.maximum(varying_k, constant_k))

    free = [member for member in range(len(data.members)) if member != reference]
    n_pooled = len(data.coding.discrete) if priors.partial_pooling else 0
    hierarchy = Hierarchy(
        coding=data.coding,
        priors=priors,
        sampling=replace(sampling, offline=False),  # It does not shape the fit.
        diagnostics=posterior.diagnostics,
        coefficients=_coefficients(data, free, draws, posterior),
        elpd=float((varying + highest) @ data.counts),
        elpd_gain=float((varying - constant) @ data.counts),
        elpd_gain_se=standard_error_of_sum(varying - constant, data.counts),
        n_draws=kept.shape[2],
        draws=packed(np.hstack([kept, *_unseen_levels(prior, posterior, n_pooled, seed)])),
    )
    by_chain = draws[free].reshape(len(hierarchy.coefficients), posterior.n_chains, -1)
    return HierarchyFit(hierarchy=hierarchy, result=_average_weights(data, kept), draws=by_chain)


def _reference(name: str | None, members: tuple[str, ...]) -> int | None:
    if name is None:
        return len(members) - 1
    if name == NO_REFERENCE:
        return None
    if name not in members:
        raise InputError(
            f"--reference {name!r} is not a member; they are {listed(members)}.",
            fix=f"Name one of them, or pass --reference {NO_REFERENCE}.",
        )
    return members.index(name)


def _constant_leave_one_out(
    prior: Prior, likelihood: Likelihood, sampler: Sampler, seed: int
) -> tuple[Floats, Floats]:
    """A model without covariates is small enough for importance sampling."""
    sampling = Sampling(algorithm="laplace", draws=_KEPT_DRAWS // 2)
    posterior = draw_posterior(
        prior, likelihood, sampling, sampler, seed, "the constant weights to compare"
    )
    if faults(posterior.diagnostics):
        log.warning("The gain from covariates is rough: the constant weights did not converge.")
    return likelihood.leave_one_out(thinned(prior.coefficients(posterior.c), _KEPT_DRAWS))


def _warn_of_high_k(pareto_k: Floats) -> None:
    if doubtful := int((pareto_k > HIGHEST_K).sum()):
        log.warning(
            "The gain from covariates is rough: Pareto k is above %g in %s.",
            HIGHEST_K,
            counted(doubtful, "row"),
        )


def _unseen_levels(prior: Prior, posterior: Posterior, count: int, seed: int) -> list[Floats]:
    """Independent slopes, each (n_members, 1, n_kept_draws)."""
    random = np.random.default_rng([seed, 1])
    slopes = (prior.new_level(posterior.c, posterior.v, random) for _ in range(count))
    return [thinned(slope[:, None], _KEPT_DRAWS) for slope in slopes]


def _coefficients(
    data: StackingData, members: list[int], draws: Floats, posterior: Posterior
) -> tuple[Coefficient, ...]:
    checks = posterior.by_coefficient
    rhat, ess = np.full((2, *draws.shape[:2]), np.nan) if checks is None else checks
    return tuple(
        Coefficient(
            member=data.members[member],
            term=name,
            mean=float(draws[member, term].mean()),
            sd=float(draws[member, term].std(ddof=1)),
            rhat=optional(rhat[member, term]),
            ess_bulk=optional(ess[member, term]),
        )
        for member in members
        for term, name in enumerate([INTERCEPT, *data.coding.terms])
    )


def _average_weights(data: StackingData, draws: Floats) -> Result:
    shares = data.counts / data.counts.sum()
    weights = posterior_weights(draws, data.x, counts=data.counts)
    quantiles = quantile_grid(weights.average)
    members = tuple(
        MemberFit(
            name=name,
            weight=float(weights.mean[member] @ shares),
            loss=float(-data.lpd[member] @ shares),
            quantiles=tuple(quantiles[member].tolist()),
        )
        for member, name in enumerate(data.members)
    )
    loss = float(-mixture_lpd(data.lpd, weights.mean) @ shares)
    return Result(
        rows_used=data.rows_used, loss=loss, optimality_gap=None, held_out=None, members=members
    )
