"""Runs NUTS with more care until its draws can be trusted, and says so if they cannot."""

import logging
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from prospicio_cli.cmdstan.sampler import Nuts, Sampler
from prospicio_cli.errors import UntrustedError
from prospicio_cli.files.hierarchy import Diagnostics
from prospicio_cli.settings.stan import Sampling
from prospicio_cli.stats.arrays import Floats
from prospicio_cli.stats.mcmc import bulk_ess, rhat

log = logging.getLogger(__name__)

DOUBTFUL_RHAT, BAD_RHAT = 1.01, 1.05
LEAST_ESS = 100
MOST_DIVERGENT = 0.01
_SHORT_TUNE, _FULL_TUNE = 100, 1000
# A shorter warm-up estimates a worse metric than whitened coordinates start with.
_TUNE_FOR_METRIC = 500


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
    whitened: bool  # Whether its coordinates are near standard normal already.


def sample_with_retries(sampler: Sampler, model: Model, sampling: Sampling, seed: int) -> Chains:
    """The last attempt is returned whatever it is like: see `require_convergence`."""
    chains = None
    for nuts, must_be_clean in _attempts(sampling, model.whitened):
        if chains:
            log.info(
                "%s Sampling again, with %d warm-up iterations and adapt_delta %g.",
                " ".join(faults(chains.diagnostics) or doubts(chains.diagnostics)),
                nuts.tune,
                nuts.adapt_delta,
            )
        draws = sampler.sample(
            model.program, model.data, [*model.variables, "divergent__"], nuts, seed
        )
        chains = _diagnosed(draws, model.watched(draws), nuts)
        if not (faults(chains.diagnostics) or (must_be_clean and doubts(chains.diagnostics))):
            break
    assert chains
    return chains


def _attempts(sampling: Sampling, whitened: bool) -> Iterator[tuple[Nuts, bool]]:
    def nuts(tune: int, adapt_delta: float) -> Nuts:
        return Nuts(
            chains=sampling.chains,
            draws=sampling.draws,
            tune=tune,
            metric="unit_e" if whitened and tune < _TUNE_FOR_METRIC else "diag_e",
            adapt_delta=adapt_delta,
        )

    if sampling.tune is not None:
        yield nuts(sampling.tune, 0.85), False
    else:
        if whitened:
            yield nuts(_SHORT_TUNE, 0.8), True
        yield nuts(_FULL_TUNE, 0.9), False
    yield nuts(max(sampling.tune or 0, _FULL_TUNE), 0.99), False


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
    )
    return Chains(draws=draws, rhat=rhats, ess_bulk=sizes, diagnostics=diagnostics)


def _complaints(found: Diagnostics, most_rhat: float, most_divergent: float) -> list[str]:
    said = []
    if found.max_rhat is not None and found.max_rhat > most_rhat:
        said.append(f"The chains disagree: R-hat is {found.max_rhat:.3f}, above {most_rhat}.")
    if found.min_ess_bulk is not None and found.min_ess_bulk < LEAST_ESS:
        said.append(
            f"The draws are worth only {found.min_ess_bulk:.0f} independent ones (bulk ESS), "
            f"under {LEAST_ESS}."
        )
    if found.divergences > most_divergent * found.draws:
        said.append(
            f"{found.divergences:,} of {found.draws:,} draws were divergent, so part of the "
            "posterior may have been missed."
        )
    return said


def faults(found: Diagnostics) -> list[str]:
    """Why the draws cannot be trusted."""
    return _complaints(found, BAD_RHAT, MOST_DIVERGENT)


def doubts(found: Diagnostics) -> list[str]:
    """What deserves a warning."""
    return _complaints(found, DOUBTFUL_RHAT, 0)


def require_convergence(found: Diagnostics, *, allowed: bool, fix: str) -> None:
    if faults(found) and not allowed:
        reasons = " ".join(faults(found))
        raise UntrustedError(
            f"The sampler did not converge, even on a more careful retry. {reasons}", fix=fix
        )
    if faults(found):
        log.warning("The sampler did not converge, so this fit cannot be trusted.")
    for doubt in doubts(found):
        log.warning("%s", doubt)
