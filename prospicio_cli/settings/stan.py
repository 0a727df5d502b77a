"""What the user asked of hierarchical stacking and of the sampler."""

from dataclasses import dataclass
from typing import Literal

Transform = Literal["standardize", "relu", "identity"]
Algorithm = Literal["nuts", "laplace"]

NO_REFERENCE = "none"


@dataclass(frozen=True, kw_only=True)
class Priors:
    """A scale of 0 removes its level."""

    reference: str | None = None  # A member, or NO_REFERENCE. Unset, the last member.
    alpha_loc: float = 0.0
    alpha_scale: float = 1.0
    beta_loc: float = 0.0
    beta_scale: float = 1.0
    partial_pooling: bool = False
    tau_mu_global: float = 1.0
    tau_mu_discrete: float = 1.0
    tau_mu_continuous: float = 1.0
    tau_sigma_discrete: float = 1.0
    tau_sigma_continuous: float = 1.0
    adaptive: float | None = None  # The rate of lambda's exponential prior.


@dataclass(frozen=True, kw_only=True)
class Sampling:
    algorithm: Algorithm = "nuts"
    chains: int = 4
    draws: int = 1000  # Per chain.
    tune: int | None = None  # Unset, a short warm-up is tried first.
    allow_unconverged: bool = False
    offline: bool = False
