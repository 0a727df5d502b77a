"""`prospicio hstack`."""

import logging
from dataclasses import replace
from pathlib import Path

import numpy as np

from prospicio_cli import __version__
from prospicio_cli.cmdstan.sampler import Sampler
from prospicio_cli.errors import InputError, counted, listed
from prospicio_cli.files.atomic import check_outputs
from prospicio_cli.files.fit import Fit, MemberFit, Result
from prospicio_cli.files.fit_file import check_fit_output, hash_inputs, save_fit
from prospicio_cli.files.hierarchy import INTERCEPT, Coefficient, Hierarchy, packed
from prospicio_cli.files.writer import output_format, write_table
from prospicio_cli.report.hstack import draws_columns, hstack_summary, hstack_text
from prospicio_cli.report.messages import collected_warnings, progress
from prospicio_cli.report.summary import print_json
from prospicio_cli.settings import Reading, Recipe, Run, Scoring
from prospicio_cli.settings.stan import NO_REFERENCE, Priors, Sampling, Transform
from prospicio_cli.stats.arrays import Floats
from prospicio_cli.stats.combiner import mixture_lpd
from prospicio_cli.stats.hierarchy_likelihood import Likelihood
from prospicio_cli.stats.hierarchy_prior import Prior, build_prior
from prospicio_cli.stats.hierarchy_weights import posterior_weights, thinned
from prospicio_cli.stats.losses import DENSITY_FLOOR, relative_densities
from prospicio_cli.workflows.convergence import faults, require_convergence
from prospicio_cli.workflows.hierarchy_posterior import HIGHEST_K, Posterior, draw_posterior
from prospicio_cli.workflows.hstack_data import StackingData, read_stacking_data
from prospicio_cli.workflows.resources import use_cpus
from prospicio_cli.workflows.results import optional
from prospicio_cli.workflows.training import TrainingFiles

log = logging.getLogger(__name__)

# Weighing a row takes time in proportion to the draws that the fit keeps.
KEPT_DRAWS = 1000
_QUANTILES = 201


def run_hstack(
    reading: Reading,
    priors: Priors,
    sampling: Sampling,
    run: Run,
    *,
    transform: Transform,
    save_draws: Path | None,
) -> Fit:
    jobs = use_cpus(run.jobs)
    files = TrainingFiles(reading, Scoring())
    check_fit_output(run.out, files.paths())
    check_outputs([run.out, save_draws], files.paths())
    output_format(save_draws)
    hashes = hash_inputs(files.sources if run.out else [])
    with (
        collected_warnings() as warnings,
        Sampler(progress, jobs=jobs, offline=sampling.offline) as sampler,
    ):
        if sampling.algorithm == "nuts":
            sampler.start()
        data = read_stacking_data(files, transform)
        fitting = _Fitting(data, priors, sampling, sampler, run.seed)
        hierarchy, result = fitting.hierarchy(), fitting.result()
    fit = Fit(
        prospicio_version=__version__,
        options=Recipe(),
        response=data.response,
        variables=data.variables,
        classes=data.classes,
        metric=None,
        layout=data.layout,
        reading=files.recorded(),
        inputs=hashes(),
        by_variable=False,
        overall=result,
        groups={},
        warnings=tuple(warnings),
        hierarchy=hierarchy,
    )
    if save_draws:
        draws = fitting.draws[fitting.free].reshape(len(hierarchy.coefficients), -1)
        write_table(save_draws, [draws_columns(hierarchy, draws, fitting.posterior.n_chains)])
    if run.out:
        save_fit(fit, run.out)
    if run.json:
        print_json(hstack_summary(fit, hierarchy))
    else:
        print(hstack_text(fit, hierarchy))
    return fit


class _Fitting:
    """Samples when it is made, and then summarises."""

    def __init__(
        self, data: StackingData, priors: Priors, sampling: Sampling, sampler: Sampler, seed: int
    ) -> None:
        self.data, self.priors, self.sampling = data, priors, sampling
        self.sampler, self.seed = sampler, seed
        self.reference = _reference(priors.reference, data.members)
        self.free = [m for m in range(len(data.members)) if m != self.reference]
        n_terms, n_dummies = len(data.coding.terms), data.coding.n_dummies
        if priors.partial_pooling and n_terms < 3:
            log.warning(
                "--partial-pooling has only %s to pool, and needs three to learn how they vary.",
                counted(n_terms, "coded covariate"),
            )
        self.densities, self.highest = relative_densities(data.lpd)
        np.maximum(self.densities, DENSITY_FLOOR, out=self.densities)
        self.prior = self._prior(n_dummies, n_terms - n_dummies)
        self.likelihood = Likelihood.of(data.x, self.densities, data.counts)
        self.posterior = draw_posterior(
            self.prior, self.likelihood, sampling, sampler, seed, "these weights"
        )
        require_convergence(
            self.posterior.diagnostics,
            allowed=sampling.allow_unconverged,
            fix="Raise --draws, narrow the priors, or use fewer members or covariates. "
            "--allow-unconverged keeps the fit anyway.",
        )
        self.draws = self.prior.coefficients(self.posterior.c)
        self.kept = thinned(self.draws, KEPT_DRAWS)

    def _prior(self, n_discrete: int, n_continuous: int) -> Prior:
        return build_prior(
            self.priors,
            n_members=len(self.data.members),
            reference=self.reference,
            n_discrete=n_discrete,
            n_continuous=n_continuous,
            n_rows=float(self.data.counts.sum()),
        )

    def result(self) -> Result:
        data, shares = self.data, self.data.counts / self.data.counts.sum()
        weights = posterior_weights(self.kept, data.x, counts=data.counts)
        quantiles = np.quantile(weights.average, np.linspace(0, 1, _QUANTILES), axis=1)
        members = tuple(
            MemberFit(
                name=name,
                weight=float(weights.mean[member] @ shares),
                loss=float(-data.lpd[member] @ shares),
                quantiles=tuple(quantiles[:, member].tolist()),
            )
            for member, name in enumerate(data.members)
        )
        loss = float(-mixture_lpd(data.lpd, weights.mean) @ shares)
        return Result(
            rows_used=data.rows_used, loss=loss, optimality_gap=None, held_out=None, members=members
        )

    def hierarchy(self) -> Hierarchy:
        counts, posterior = self.data.counts, self.posterior
        varying, pareto_k = self.likelihood.leave_one_out(self.kept)
        constant, constant_k = self._constant_leave_one_out()
        if doubtful := int((np.maximum(pareto_k, constant_k) > HIGHEST_K).sum()):
            log.warning(
                "The gain from covariates is rough: Pareto k is above %g in %s.",
                HIGHEST_K,
                counted(doubtful, "row"),
            )
        gains = varying - constant
        variance = np.square(gains - np.average(gains, weights=counts)) @ counts
        stored = [self.kept]
        if self.priors.partial_pooling:
            random = np.random.default_rng([self.seed, 1])
            for _ in self.data.coding.discrete:
                slopes = self.prior.new_level(posterior.c, posterior.v, random)
                stored.append(thinned(slopes[:, None], KEPT_DRAWS))
        return Hierarchy(
            coding=self.data.coding,
            priors=self.priors,
            sampling=replace(self.sampling, offline=False),  # It does not shape the fit.
            diagnostics=posterior.diagnostics,
            coefficients=self._coefficients(posterior),
            elpd=float((varying + self.highest) @ counts),
            elpd_gain=float(gains @ counts),
            elpd_gain_se=float(np.sqrt(variance)),
            n_draws=self.kept.shape[2],
            draws=packed(np.hstack(stored)),
        )

    def _constant_leave_one_out(self) -> tuple[Floats, Floats]:
        """Of the same model with no covariates, which is small enough for importance sampling."""
        prior = self._prior(0, 0)
        likelihood = Likelihood.of(self.data.x[:1], self.densities, self.data.counts)
        sampling = Sampling(algorithm="laplace", draws=KEPT_DRAWS // 2)
        posterior = draw_posterior(
            prior, likelihood, sampling, self.sampler, self.seed, "the constant weights to compare"
        )
        if faults(posterior.diagnostics):
            log.warning("The gain from covariates is rough: the constant weights did not converge.")
        return likelihood.leave_one_out(thinned(prior.coefficients(posterior.c), KEPT_DRAWS))

    def _coefficients(self, posterior: Posterior) -> tuple[Coefficient, ...]:
        checks = posterior.by_coefficient
        rhat, ess = np.full((2, *self.draws.shape[:2]), np.nan) if checks is None else checks
        return tuple(
            Coefficient(
                member=self.data.members[member],
                term=name,
                mean=float(self.draws[member, term].mean()),
                sd=float(self.draws[member, term].std(ddof=1)),
                rhat=optional(rhat[member, term]),
                ess_bulk=optional(ess[member, term]),
            )
            for member in self.free
            for term, name in enumerate([INTERCEPT, *self.data.coding.terms])
        )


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
