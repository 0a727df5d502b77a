"""Samples hierarchical stacking, and sums its posterior up as a fit stores it."""

from dataclasses import dataclass, replace

import numpy as np

from prospicio_cli.cmdstan.convergence import faults, require_convergence
from prospicio_cli.ensemble.methods.hstack.mixture import VaryingMixture
from prospicio_cli.ensemble.methods.hstack.posterior import Posterior, draw_posterior
from prospicio_cli.ensemble.model.assessment import Assessment, Tally
from prospicio_cli.ensemble.model.context import FitContext
from prospicio_cli.ensemble.model.hierarchy import INTERCEPT, Coefficient, Hierarchy, packed
from prospicio_cli.ensemble.model.method import Fitted, Problem
from prospicio_cli.ensemble.model.record import optional
from prospicio_cli.errors import InputError, counted, listed
from prospicio_cli.journal import Journal
from prospicio_cli.settings.naming import option
from prospicio_cli.settings.stan import NO_REFERENCE, HstackOptions, Sampling, Transform
from prospicio_cli.stats.arrays import Bools, Floats, Ints, any_along
from prospicio_cli.stats.base.covariates import take_covariates
from prospicio_cli.stats.base.losses import DENSITY_FLOOR, relative_densities
from prospicio_cli.stats.base.mixtures import mixture_lpd
from prospicio_cli.stats.base.predictions import Predictions
from prospicio_cli.stats.draws.loo import standard_error_of_sum
from prospicio_cli.stats.draws.psis import HIGHEST_K
from prospicio_cli.stats.hstack.coding import Coding
from prospicio_cli.stats.hstack.learning import learn_coding
from prospicio_cli.stats.hstack.likelihood import Likelihood
from prospicio_cli.stats.hstack.prior import Prior, build_prior
from prospicio_cli.stats.hstack.weights import posterior_weights, thinned
from prospicio_cli.stats.scores.cells import FittingRows

# Weighing a row takes time in proportion to the draws that the fit keeps.
_KEPT_DRAWS = 1000


@dataclass(frozen=True, kw_only=True, eq=False)
class _Entries:
    """What the model sees. An entry is one row of one response."""

    members: tuple[str, ...]
    coding: Coding
    x: Floats  # (n_terms, n_entries)
    lpd: Floats  # (n_members, n_entries)
    counts: Floats  # (n_entries,)


def fit_hierarchy(problem: Problem, side: FittingRows, settings: HstackOptions) -> Fitted:
    priors, sampling, context = settings.priors, settings.sampling, problem.context
    data = _entries(problem.data, side.admitted, settings.transform)
    reference = _reference(priors.reference, data.members)
    n_terms, n_dummies = len(data.coding.terms), data.coding.n_dummies
    if priors.partial_pooling and n_terms < 3:
        context.journal.warn(
            f"{option('partial_pooling')} has only {counted(n_terms, 'coded covariate')} to pool, "
            "and needs three to learn how they vary."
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
    posterior = draw_posterior(prior, likelihood, sampling, context, "these weights")
    require_convergence(
        posterior.diagnostics,
        context.journal,
        allowed=sampling.allow_unconverged,
        fix=f"Raise {option('draws')}, narrow the priors, or use fewer members or covariates. "
        f"{option('allow_unconverged')} keeps the fit anyway.",
    )
    draws = prior.coefficients(posterior.c)
    kept = thinned(draws, _KEPT_DRAWS)
    varying, varying_k = likelihood.leave_one_out(kept)
    constant, constant_k = _constant_leave_one_out(
        prior_over(0, 0), Likelihood.of(data.x[:1], densities, data.counts), context
    )
    _warn_of_high_k(np.maximum(varying_k, constant_k), context.journal)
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
        draws=packed(np.hstack([kept, *_unseen_levels(prior, posterior, n_pooled, context.seed)])),
    )
    by_chain = draws[free].reshape(len(hierarchy.coefficients), posterior.n_chains, -1)
    weights = posterior_weights(kept, data.x, counts=data.counts)
    shares = data.counts / data.counts.sum()
    loss = -mixture_lpd(data.lpd, weights.mean) @ shares
    return Fitted(
        combiner=VaryingMixture(problem.named(weights.mean @ shares), hierarchy, by_chain),
        draws=weights.average,
        assessment=Assessment(
            member_loss=-(data.lpd @ shares), in_sample=Tally(np.array([loss, np.nan]), 1.0)
        ),
    )


def _entries(data: Predictions, admitted: Bools, transform: Transform) -> _Entries:
    log_density, counts = data.response.log_density, data.weigh(admitted)
    assert log_density is not None
    used = _chosen(any_along(admitted, 0))
    weights = None if data.row_weights is None else data.row_weights[used]
    covariates = take_covariates(data.covariates, used)
    coding = learn_coding(covariates, weights, transform, len(data.members))
    parts = []
    for variable in np.flatnonzero(admitted.any(axis=1)).tolist():
        rows = _chosen(admitted[variable])
        known = data.predicted(variable, rows), data.truth[variable, rows], counts[variable, rows]
        with np.errstate(invalid="ignore"):
            parts.append(log_density(data.response.loss, *known))
    lpd = parts[0] if len(parts) == 1 else np.hstack(parts)
    if np.isnan(lpd).any():
        raise InputError(
            "The members' errors are too large to square.",
            fix="Rescale the target and predictions.",
        )
    x = coding.terms_at(take_covariates(data.covariates, np.nonzero(admitted)[1]))
    return _Entries(members=data.members, coding=coding, x=x, lpd=lpd, counts=counts[admitted])


def _chosen(mask: Bools) -> Ints | slice:
    """A slice where that spares a copy."""
    return slice(None) if mask.all() else np.flatnonzero(mask)


def _reference(name: str | None, members: tuple[str, ...]) -> int | None:
    if name is None:
        return len(members) - 1
    if name == NO_REFERENCE:
        return None
    if name not in members:
        raise InputError(
            f"{option('reference')} {name!r} is not a member; they are {listed(members)}.",
            fix=f"Name one of them, or pass {option('reference', NO_REFERENCE)}.",
        )
    return members.index(name)


def _constant_leave_one_out(
    prior: Prior, likelihood: Likelihood, context: FitContext
) -> tuple[Floats, Floats]:
    """A model without covariates is small enough for importance sampling."""
    sampling = Sampling(algorithm="laplace", draws=_KEPT_DRAWS // 2)
    posterior = draw_posterior(
        prior, likelihood, sampling, context, "the constant weights to compare"
    )
    if faults(posterior.diagnostics):
        context.journal.warn(
            "The gain from covariates is rough: the constant weights did not converge."
        )
    return likelihood.leave_one_out(thinned(prior.coefficients(posterior.c), _KEPT_DRAWS))


def _warn_of_high_k(pareto_k: Floats, journal: Journal) -> None:
    if doubtful := int((pareto_k > HIGHEST_K).sum()):
        journal.warn(
            f"The gain from covariates is rough: Pareto k is above {HIGHEST_K:g} in "
            f"{counted(doubtful, 'row')}."
        )


def _unseen_levels(prior: Prior, posterior: Posterior, count: int, seed: int) -> list[Floats]:
    """Independent slopes, each (n_members, 1, n_kept_draws)."""
    random = np.random.default_rng([seed, 1])
    slopes = (prior.new_level(posterior.c, posterior.v, random) for _ in range(count))
    return [thinned(slope[:, None], _KEPT_DRAWS) for slope in slopes]


def _coefficients(
    data: _Entries, members: list[int], draws: Floats, posterior: Posterior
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
