"""Runs NUTS with more care until its draws can be trusted, and says so if they cannot."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from prospicio_cli.cmdstan.sampler import Nuts, Sampler
from prospicio_cli.errors import UntrustedError
from prospicio_cli.journal import Journal
from prospicio_cli.settings.stan import Algorithm, Sampling
from prospicio_cli.stats.arrays import Floats
from prospicio_cli.stats.draws.mcmc import BAD_RHAT, DOUBTFUL_RHAT, bulk_ess, rhat, tail_ess
from prospicio_cli.stats.draws.psis import LEAST_ESS

_MOST_DIVERGENT = 0.01
_SHORT_TUNE, _FULL_TUNE = 100, 1000
# A shorter warm-up estimates a worse metric than whitened coordinates start with.
_TUNE_FOR_METRIC = 500
# A draw takes up to 2^depth steps. Near a standard normal it needs 7 to 31.
_QUICK_DEPTH, _FULL_DEPTH = 6, 10


@dataclass(frozen=True, kw_only=True)
class Diagnostics:
    """None where a figure does not apply to the algorithm, or nothing was left to sample."""

    algorithm: Algorithm  # The one whose draws were kept.
    max_rhat: float | None
    min_ess_bulk: float | None  # For laplace, the effective size of the importance sample.
    divergences: int
    draws: int  # Of all chains together.
    tune: int | None = None
    pareto_k: float | None = None
    min_ess_tail: float | None = None
    chains: int = 1


@dataclass(frozen=True, kw_only=True, eq=False)
class Chains:
    draws: dict[str, Floats]  # (size, n_chains, n_draws) for each variable.
    rhat: Floats  # Of each watched quantity; NaN for one that the prior fixes.
    ess_bulk: Floats
    diagnostics: Diagnostics


@dataclass(frozen=True, kw_only=True, eq=False)
class Model:
    program: str
    data: Mapping[str, Any]
    variables: Sequence[str]
    # From the draws, the quantities to judge, (n, n_chains, n_draws).
    watched: Callable[[dict[str, Floats]], Floats]
    # Whether the density has steps, which no step size resolves. The coordinates of any other
    # model are near standard normal.
    stepped: bool = False


def sample_with_retries(sampler: Sampler, model: Model, sampling: Sampling, seed: int) -> Chains:
    """The last attempt is returned whatever it is like: see `require_convergence`."""
    chains = None
    for nuts, must_be_clean in _attempts(sampling, model.stepped):
        if chains:
            sampler.journal.note(
                f"{' '.join(faults(chains.diagnostics) or doubts(chains.diagnostics))} Sampling "
                f"again, with {nuts.tune} warm-up iterations and adapt_delta {nuts.adapt_delta:g}."
            )
        draws = sampler.sample(
            model.program, model.data, [*model.variables, "divergent__"], nuts, seed
        )
        chains = _diagnosed(draws, model.watched(draws), nuts)
        if not (faults(chains.diagnostics) or (must_be_clean and doubts(chains.diagnostics))):
            break
    assert chains
    return chains


def _attempts(sampling: Sampling, stepped: bool) -> Iterator[tuple[Nuts, bool]]:
    """Each with whether to go on after mere doubts."""

    def careful(tune: int, adapt_delta: float) -> Nuts:
        return Nuts(
            chains=sampling.chains,
            draws=sampling.draws,
            tune=tune,
            metric="unit_e" if tune < _TUNE_FOR_METRIC else "diag_e",
            adapt_delta=adapt_delta,
            max_depth=_FULL_DEPTH,
        )

    def quick(tune: int, adapt_delta: float) -> Nuts:
        return replace(careful(tune, adapt_delta), metric="unit_e", max_depth=_QUICK_DEPTH)

    tune = _FULL_TUNE if sampling.tune is None else sampling.tune
    if stepped:
        # Aiming higher shrinks the steps several times over, and gains few effective draws.
        yield quick(tune, 0.7), False
    elif sampling.tune is None:
        yield quick(_SHORT_TUNE, 0.8), True
    yield careful(tune, 0.9 if sampling.tune is None else 0.85), False
    yield careful(max(tune, _FULL_TUNE), 0.99), False


def _diagnosed(draws: dict[str, Floats], watched: Floats, nuts: Nuts) -> Chains:
    rhats, sizes = rhat(watched), bulk_ess(watched)
    moved = ~np.isnan(sizes)
    diagnostics = Diagnostics(
        algorithm="nuts",
        # If nothing moved at all, the chains are stuck.
        max_rhat=float(np.nanmax(rhats[moved])) if moved.any() else np.inf,
        min_ess_bulk=float(sizes[moved].min()) if moved.any() else 0.0,
        divergences=int(draws["divergent__"].sum()),
        draws=nuts.chains * nuts.draws,
        tune=nuts.tune,
        min_ess_tail=float(np.fmin.reduce(tail_ess(watched), initial=np.inf))
        if moved.any()
        else 0.0,
        chains=nuts.chains,
    )
    return Chains(draws=draws, rhat=rhats, ess_bulk=sizes, diagnostics=diagnostics)


def _complaints(
    found: Diagnostics, most_rhat: float, least_ess: int, most_divergent: float
) -> list[str]:
    said = []
    if found.max_rhat is not None and found.max_rhat > most_rhat:
        said.append(f"The chains disagree: R-hat is {found.max_rhat:.3f}, above {most_rhat}.")
    for part, size in (("bulk", found.min_ess_bulk), ("tail", found.min_ess_tail)):
        if size is not None and size < least_ess:
            said.append(
                f"The draws are worth only {size:.0f} independent ones ({part} ESS), "
                f"under {least_ess}."
            )
    if found.divergences > most_divergent * found.draws:
        said.append(
            f"{found.divergences:,} of {found.draws:,} draws were divergent, so part of the "
            "posterior may have been missed."
        )
    return said


def faults(found: Diagnostics) -> list[str]:
    """Why the draws cannot be trusted."""
    return _complaints(found, BAD_RHAT, LEAST_ESS, _MOST_DIVERGENT)


def doubts(found: Diagnostics) -> list[str]:
    """What deserves a warning."""
    return _complaints(found, DOUBTFUL_RHAT, LEAST_ESS * found.chains, 0)


def require_convergence(found: Diagnostics, journal: Journal, *, allowed: bool, fix: str) -> None:
    if faults(found) and not allowed:
        reasons = " ".join(faults(found))
        raise UntrustedError(
            f"The sampler did not converge, even on a more careful retry. {reasons}", fix=fix
        )
    if faults(found):
        journal.warn("The sampler did not converge, so this fit cannot be trusted.")
    for doubt in doubts(found):
        journal.warn(doubt)
