"""What the model of hstack sees of the predictions. An entry is one row of one response."""

from dataclasses import dataclass

import numpy as np

from prospicio_cli.errors import InputError
from prospicio_cli.settings.stan import Transform
from prospicio_cli.stats.arrays import Bools, Floats, Ints, any_along
from prospicio_cli.stats.base.covariates import take_covariates
from prospicio_cli.stats.base.densities import Predicted
from prospicio_cli.stats.base.losses import DENSITY_FLOOR, relative_densities
from prospicio_cli.stats.base.mixtures import weighted_sum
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
    density: str | None  # That the predictions were given.
    dispersions: tuple[float, ...]  # Of each response, if that density has one.

    def likelihoods(self) -> tuple[Likelihood, Likelihood]:
        """With the covariates, and without them."""
        densities = relative_densities(self.lpd)[0]
        np.maximum(densities, DENSITY_FLOOR, out=densities)
        varying = Likelihood.of(self.x, densities, self.counts, self.coding.dummies)
        return varying, Likelihood.of(self.x[:1], densities, self.counts)


def learn_coding_of(data: Predictions, admitted: Bools, transform: Transform) -> Coding:
    used, data = _chosen(any_along(admitted, 0)), data.without_exposure_weights()
    weights = None if data.row_weights is None else data.observations(admitted).max(axis=0)[used]
    covariates = take_covariates(data.covariates, used)
    return learn_coding(covariates, weights, transform, len(data.members))


def coded_entries(data: Predictions, admitted: Bools, coding: Coding) -> CodedEntries:
    log_density, counts = (
        data.response.log_density,
        data.without_exposure_weights().observations(admitted),
    )
    assert log_density is not None
    exposures, parts = np.ones(data.n_rows) if data.exposures is None else data.exposures, []
    for variable in np.flatnonzero(admitted.any(axis=1)).tolist():
        rows = _chosen(admitted[variable])
        known = Predicted(
            loss=data.response.loss,
            values=data.predicted(variable, rows),
            truth=data.truth[variable, rows],
            counts=counts[variable, rows],
            exposures=exposures[rows],
        )
        with np.errstate(invalid="ignore"):
            parts.append(log_density(known))
    lpd = parts[0].lpd if len(parts) == 1 else np.hstack([part.lpd for part in parts])
    if np.isnan(lpd).any():
        raise InputError(
            "The members' errors are too large to square.",
            fix="Rescale the target and predictions.",
        )
    x = coding.terms_at(take_covariates(data.covariates, np.nonzero(admitted)[1]))
    return CodedEntries(
        coding=coding,
        x=x,
        lpd=lpd,
        counts=counts[admitted],
        density=parts[0].name,
        dispersions=tuple(part.dispersion for part in parts if part.dispersion),
    )


def _chosen(mask: Bools) -> Ints | slice:
    """A slice where that spares a copy."""
    return slice(None) if mask.all() else np.flatnonzero(mask)


def mixture_totals(data: Predictions, admitted: Bools, weights: Floats) -> Floats:
    """As `totals_of` gives them. weights: (n_members, n_entries) or (n_members, 1)."""
    blend = np.zeros(admitted.shape)
    blend[admitted] = weighted_sum(data.values.swapaxes(0, 1)[:, admitted], weights)
    return np.stack([np.vecdot(own, data.weigh(admitted)) for own in (blend, data.truth)])
