"""What the user asked of hstack and of the sampler."""

from dataclasses import dataclass
from typing import Annotated, Any, Literal

from prospicio_cli.errors import InputError, listed
from prospicio_cli.settings.checks import Range, check_ranges, only_with, refuse_if
from prospicio_cli.settings.naming import option
from prospicio_cli.settings.reading import Layout

Transform = Literal["standardize", "relu", "identity"]
Algorithm = Literal["nuts", "laplace"]

NO_REFERENCE = "none"
# Scores are log odds, so priors beyond this say nothing more, and their squares must stay finite.
_LARGEST, _SMALLEST = 1e6, 1e-30
_Location = Annotated[float, Range(-_LARGEST, _LARGEST)]
_Scale = Annotated[float, Range(0, _LARGEST)]


@dataclass(frozen=True, kw_only=True)
class Priors:
    """A scale of 0 removes its level."""

    reference: str | None = None  # A member, or NO_REFERENCE. Unset, the last member.
    alpha_loc: _Location = 0.0
    alpha_scale: _Scale = 1.0
    beta_loc: _Location = 0.0
    beta_scale: _Scale = 1.0
    partial_pooling: bool = False
    tau_mu_global: _Scale = 1.0
    tau_mu_discrete: _Scale = 1.0
    tau_mu_continuous: _Scale = 1.0
    tau_sigma_discrete: _Scale = 1.0
    tau_sigma_continuous: _Scale = 1.0
    # The rate of lambda's exponential prior.
    adaptive: Annotated[float | None, Range(0.01, _LARGEST)] = None

    def __post_init__(self) -> None:
        check_ranges(self)


@dataclass(frozen=True, kw_only=True)
class Sampling:
    algorithm: Algorithm = "nuts"
    chains: Annotated[int, Range(1, 256)] = 4
    draws: Annotated[int, Range(4, 1_000_000)] = 1000  # Per chain.
    tune: Annotated[int | None, Range(0, 1_000_000)] = None  # Unset, a short one is tried first.
    allow_unconverged: bool = False
    offline: bool = False

    def __post_init__(self) -> None:
        check_ranges(self)


@dataclass(frozen=True, kw_only=True)
class HstackOptions:
    priors: Priors = Priors()
    sampling: Sampling = Sampling()
    transform: Transform = "standardize"


def hstack_options(
    layout: Layout,
    priors: dict[str, Any],
    sampling: Sampling,
    transform: Transform | None,
) -> HstackOptions:
    """Refuses what would have no effect. priors: only the fields that were given."""
    _require_covariates(layout)
    only_with(option("transform"), transform, option("continuous"), bool(layout.continuous))
    checked = Priors(**priors)
    for name, value in priors.items():
        _check_prior(name, value, checked, layout)
    return HstackOptions(priors=checked, sampling=sampling, transform=transform or "standardize")


def _require_covariates(layout: Layout) -> None:
    continuous, discrete = option("continuous"), option("discrete")
    if layout.by is not None:
        raise InputError(
            f"hstack fits one model to all rows, so it has no {option('by')}.",
            fix=f"Use {discrete}.",
        )
    if not (layout.continuous or layout.discrete):
        raise InputError(
            "hstack needs a covariate for the weights to vary with.",
            fix=f"Name one with {continuous} or {discrete}. For constant weights, use `stack`.",
        )
    both = [name for name in layout.continuous if name in layout.discrete]
    refuse_if(bool(both), f"{listed(both)} cannot be both {continuous} and {discrete}.")


def _check_prior(name: str, value: Any, priors: Priors, layout: Layout) -> None:
    named, kind, pooling = option(name), name.rpartition("_")[2], option("partial_pooling")
    if name.startswith("tau_"):
        only_with(named, value, pooling, priors.partial_pooling)
        if kind != "global":
            only_with(named, value, option(kind), bool(getattr(layout, kind)))
    if name.startswith("beta_"):
        refuse_if(priors.partial_pooling, f"{named} has no effect with {pooling}.")
    if name in ("alpha_loc", "beta_loc", "tau_mu_global"):
        refuse_if(
            priors.reference == NO_REFERENCE and value != 0,
            f"{named} has no effect with {option('reference', NO_REFERENCE)}.",
        )
    if (name.startswith("tau_") or kind == "scale") and 0 < value < _SMALLEST:
        raise InputError(f"{option(name, value)} is too small to compute with.", fix="Use 0.")
