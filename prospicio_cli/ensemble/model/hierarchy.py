"""What an `hstack` fit holds beyond any other fit. These classes are the stored format."""

from dataclasses import dataclass

from prospicio_cli.cmdstan.convergence import Diagnostics
from prospicio_cli.settings.stan import Priors, Sampling
from prospicio_cli.stats.arrays import Floats, unpacked
from prospicio_cli.stats.hstack.coding import Coding

INTERCEPT = "(intercept)"


@dataclass(frozen=True, kw_only=True)
class Coefficient:
    """Summarised over all draws."""

    member: str
    term: str  # INTERCEPT for alpha.
    mean: float
    sd: float
    rhat: float | None
    ess_bulk: float | None


@dataclass(frozen=True, kw_only=True)
class Hierarchy:
    coding: Coding
    priors: Priors
    sampling: Sampling
    diagnostics: Diagnostics
    coefficients: tuple[Coefficient, ...]  # Without the reference member's.
    elpd: float  # Summed over the rows, each left out with its fold or group, or else alone.
    elpd_gain: float  # Over the same model without covariates.
    elpd_gain_se: float
    n_draws: int
    draws: str  # Packed, (n_members, n_terms, n_draws).
    density: str | None = None  # That point predictions were given.
    dispersions: tuple[float, ...] = ()  # Shared by the members; one for each response.

    @property
    def pools_levels(self) -> bool:
        """If so the draws end with a term for each discrete covariate: an unseen level's slope."""
        return self.priors.partial_pooling and bool(self.coding.discrete)

    def unpacked(self) -> Floats:
        """(n_members, n_terms, n_draws), for `coding.encode(..., with_unseen=pools_levels)`."""
        n_terms = 1 + len(self.coding.terms) + self.pools_levels * len(self.coding.discrete)
        return unpacked(self.draws).reshape(-1, n_terms, self.n_draws)
