"""What the model of hstack sees of the predictions. An entry is one row of one response."""

from dataclasses import dataclass

import numpy as np

from prospicio_cli.errors import InputError
from prospicio_cli.settings.stan import Transform
from prospicio_cli.stats.arrays import Bools, Floats, Ints, any_along
from prospicio_cli.stats.base.covariates import take_covariates
from prospicio_cli.stats.base.losses import DENSITY_FLOOR, relative_densities
from prospicio_cli.stats.base.predictions import Predictions
from prospicio_cli.stats.hstack.coding import Coding
from prospicio_cli.stats.hstack.learning import learn_coding
from prospicio_cli.stats.hstack.likelihood import Likelihood


@dataclass(frozen=True, kw_only=True, eq=False)
class CodedEntries:
    coding: Coding
    x: Floats  # (n_terms, n_entries)
    lpd: Floats  # (n_members, n_entries)
    counts: Floats  # (n_entries,): how many observations each is.

    def likelihoods(self) -> tuple[Likelihood, Likelihood]:
        """With the covariates, and without them."""
        densities = relative_densities(self.lpd)[0]
        np.maximum(densities, DENSITY_FLOOR, out=densities)
        varying = Likelihood.of(self.x, densities, self.counts, self.coding.dummies)
        return varying, Likelihood.of(self.x[:1], densities, self.counts)


def learn_coding_of(data: Predictions, admitted: Bools, transform: Transform) -> Coding:
    used = _chosen(any_along(admitted, 0))
    weights = None if data.row_weights is None else data.observations(admitted).max(axis=0)[used]
    covariates = take_covariates(data.covariates, used)
    return learn_coding(covariates, weights, transform, len(data.members))


def coded_entries(data: Predictions, admitted: Bools, coding: Coding) -> CodedEntries:
    log_density, counts = data.response.log_density, data.observations(admitted)
    assert log_density is not None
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
    return CodedEntries(coding=coding, x=x, lpd=lpd, counts=counts[admitted])


def _chosen(mask: Bools) -> Ints | slice:
    """A slice where that spares a copy."""
    return slice(None) if mask.all() else np.flatnonzero(mask)
