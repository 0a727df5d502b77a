"""Samples hierarchical stacking, and sums its posterior up as a fit stores it."""

from dataclasses import replace
from functools import partial

import numpy as np

from prospicio_cli.cmdstan.convergence import faults, require_convergence
from prospicio_cli.ensemble.methods.hstack.entries import (
    coded_entries,
    learn_coding_of,
    mixture_totals,
)
from prospicio_cli.ensemble.methods.hstack.held_out import hold_out_varying
from prospicio_cli.ensemble.methods.hstack.mixture import VaryingMixture
from prospicio_cli.ensemble.methods.hstack.posterior import Posterior, draw_posterior
from prospicio_cli.ensemble.model.assessment import Assessment, Tally
from prospicio_cli.ensemble.model.balance import balanced, has_balance
from prospicio_cli.ensemble.model.combiner import Combiner
from prospicio_cli.ensemble.model.context import FitContext
from prospicio_cli.ensemble.model.hierarchy import INTERCEPT, Coefficient, Hierarchy
from prospicio_cli.ensemble.model.method import Fitted, Problem
from prospicio_cli.ensemble.model.record import optional
from prospicio_cli.errors import InputError, counted, listed
from prospicio_cli.journal import Journal
from prospicio_cli.settings.naming import option
from prospicio_cli.settings.stan import NO_REFERENCE, HstackOptions, Sampling
from prospicio_cli.stats.arrays import Bools, Floats, packed
from prospicio_cli.stats.base.mixtures import mixture_lpd
from prospicio_cli.stats.base.predictions import Predictions
from prospicio_cli.stats.comparison.dependence import Dependence
from prospicio_cli.stats.draws.psis import HIGHEST_K
from prospicio_cli.stats.hstack.coding import Coding
from prospicio_cli.stats.hstack.likelihood import Likelihood
from prospicio_cli.stats.hstack.prior import Prior, build_prior
from prospicio_cli.stats.hstack.weights import posterior_weights, thinned
from prospicio_cli.stats.scores.cells import FittingRows

# Weighing a row takes time in proportion to the draws that the fit keeps.
_KEPT_DRAWS = 1000


def fit_hierarchy(problem: Problem, side: FittingRows, settings: HstackOptions) -> Fitted:
    priors, sampling, context = settings.priors, settings.sampling, problem.context
    members, coding = (
        problem.data.members,
        learn_coding_of(problem.data, side.admitted, settings.transform),
    )
    data, reference = (
        coded_entries(problem.data, side.admitted, coding),
        _reference(priors.reference, members),
    )
    n_terms, n_dummies = len(coding.terms), coding.n_dummies
    if priors.partial_pooling and n_terms < 3:
        context.journal.warn(
            f"{option('partial_pooling')} has only {counted(n_terms, 'coded covariate')} to pool, "
            "and needs three to learn how they vary."
        )

    def priors_for(n_rows: float) -> tuple[Prior, Prior]:
        """With the covariates, and without them."""
        build = partial(
            build_prior, priors, n_members=len(members), reference=reference, n_rows=n_rows
        )
        varying = build(n_discrete=n_dummies, n_continuous=n_terms - n_dummies)
        return varying, build(n_discrete=0, n_continuous=0)

    prior, constant_prior = priors_for(float(data.counts.sum()))
    likelihood, constant_likelihood = data.likelihoods()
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
    held_out, lpd = hold_out_varying(problem, side.admitted, data, priors_for)
    if np.isnan(lpd).all() or (problem.data.folds is None and problem.data.groups is None):
        varying, varying_k = likelihood.leave_one_out(kept)
        constant, constant_k = _constant_leave_one_out(constant_prior, constant_likelihood, context)
        _warn_of_high_k(np.maximum(varying_k, constant_k), context.journal)
        lpd = np.stack([varying, constant]) + data.lpd.max(axis=0)
    elpd, gain, gain_se = _elpd(problem.data, side.admitted, data.counts, lpd)
    free = [member for member in range(len(members)) if member != reference]
    n_pooled = len(coding.discrete) if priors.partial_pooling else 0
    hierarchy = Hierarchy(
        coding=coding,
        priors=priors,
        sampling=replace(sampling, offline=False),  # It does not shape the fit.
        diagnostics=posterior.diagnostics,
        coefficients=_coefficients(members, coding, free, draws, posterior),
        elpd=elpd,
        elpd_gain=gain,
        elpd_gain_se=gain_se,
        density=data.density,
        dispersions=data.dispersions,
        n_draws=kept.shape[2],
        draws=packed(np.hstack([kept, *_unseen_levels(prior, posterior, n_pooled, context.seed)])),
    )
    by_chain = draws[free].reshape(len(hierarchy.coefficients), posterior.n_chains, -1)
    weights = posterior_weights(kept, data.x, counts=data.counts)
    shares = data.counts / data.counts.sum()
    loss = -mixture_lpd(data.lpd, weights.mean) @ shares
    combiner: Combiner = VaryingMixture(problem.named(weights.mean @ shares), hierarchy, by_chain)
    totals = None
    if problem.options.balance or has_balance(problem.data.response, problem.data.truth):
        totals = mixture_totals(problem.data, side.admitted, weights.mean)
        if problem.options.balance:
            combiner, totals = balanced(combiner, problem.data, totals), totals[[1, 1]]
    return Fitted(
        combiner=combiner,
        draws=weights.average,
        assessment=Assessment(
            member_loss=-(data.lpd @ shares),
            in_sample=Tally(np.array([loss, np.nan]), 1.0),
            held_out=held_out,
            totals=None if totals is None else totals.sum(axis=1),
        ),
    )


def _elpd(
    data: Predictions, admitted: Bools, counts: Floats, lpd: Floats
) -> tuple[float, float, float]:
    """The total with covariates, its gain over that without, and the gain's standard error.

    lpd: (2, n_entries), NaN for an entry that was never left out.
    """
    known = ~np.isnan(lpd[0])
    lpd, counts, rows = lpd[:, known], counts[known], np.nonzero(admitted)[1][known]
    gains = (lpd[0] - lpd[1]) * counts
    (error,) = Dependence.of(data, rows, counts).errors(gains[None])
    return float(lpd[0] @ counts), float(gains.sum()), float(error)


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
        context.journal.warn("elpd_gain is rough: the constant weights did not converge.")
    return likelihood.leave_one_out(thinned(prior.coefficients(posterior.c), _KEPT_DRAWS))


def _warn_of_high_k(pareto_k: Floats, journal: Journal) -> None:
    if doubtful := int((pareto_k > HIGHEST_K).sum()):
        journal.warn(
            f"elpd_gain is rough: Pareto k is above {HIGHEST_K:g} in {counted(doubtful, 'row')}."
        )


def _unseen_levels(prior: Prior, posterior: Posterior, count: int, seed: int) -> list[Floats]:
    """Independent slopes, each (n_members, 1, n_kept_draws)."""
    random = np.random.default_rng([seed, 1])
    slopes = (prior.new_level(posterior.c, posterior.v, random) for _ in range(count))
    return [thinned(slope[:, None], _KEPT_DRAWS) for slope in slopes]


def _coefficients(
    names: tuple[str, ...], coding: Coding, members: list[int], draws: Floats, posterior: Posterior
) -> tuple[Coefficient, ...]:
    checks = posterior.by_coefficient
    rhat, ess = np.full((2, *draws.shape[:2]), np.nan) if checks is None else checks
    return tuple(
        Coefficient(
            member=names[member],
            term=name,
            mean=float(draws[member, term].mean()),
            sd=float(draws[member, term].std(ddof=1)),
            rhat=optional(rhat[member, term]),
            ess_bulk=optional(ess[member, term]),
        )
        for member in members
        for term, name in enumerate([INTERCEPT, *coding.terms])
    )
