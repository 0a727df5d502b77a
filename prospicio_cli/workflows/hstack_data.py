"""Reads what hierarchical stacking is fitted on: log densities and coded covariates."""

import logging
from dataclasses import dataclass

import numpy as np

from prospicio_cli.errors import InputError, counted
from prospicio_cli.files.predictions.gaps import complete_groups
from prospicio_cli.files.predictions.reader import read_predictions
from prospicio_cli.files.values.covariates import (
    coded_values,
    complete_rows,
    learn_coding,
    read_covariates,
)
from prospicio_cli.settings import Layout
from prospicio_cli.settings.stan import Transform
from prospicio_cli.stats.arrays import Floats
from prospicio_cli.stats.hstack.coding import Coding
from prospicio_cli.stats.hstack.densities import log_densities
from prospicio_cli.workflows.training import TrainingFiles

log = logging.getLogger(__name__)


@dataclass(frozen=True, kw_only=True, eq=False)
class StackingData:
    """An entry is one row of one response. It holds none of the tables, to free their memory."""

    members: tuple[str, ...]
    response: str
    variables: tuple[str, ...]
    classes: tuple[str, ...]
    layout: Layout
    rows_used: int
    coding: Coding
    x: Floats  # (n_terms, n_entries)
    lpd: Floats  # (n_members, n_entries)
    counts: Floats  # (n_entries,)


def read_stacking_data(files: TrainingFiles, transform: Transform) -> StackingData:
    dataset = read_predictions(files)
    if dataset.data.response.is_quantile:
        raise InputError(
            "hstack needs densities, and quantiles do not give them.",
            fix="Use `prospicio stack`, with --by for weights that differ between groups.",
        )
    (group,) = complete_groups(dataset, files.reading.missing, None)
    data, used, rows = group.data, group.rows, dataset.matrix.rows
    covariates = read_covariates(rows, dataset.files, files.reading.layout)
    fix = "Fill it in, or leave such rows out with --missing drop-rows."
    may_drop = files.reading.missing == "drop-rows"
    complete = complete_rows(rows, covariates, used, fix=None if may_drop else fix)
    if not complete.any():
        raise InputError("No row has every covariate.", fix="Check that the files share ids.")
    if not complete.all():
        log.info("Left out %s without a covariate.", counted(int((~complete).sum()), "row"))
        data, used = data.take(np.flatnonzero(complete)), used[complete]
    coding = learn_coding(covariates, used, data.row_weights, transform, len(data.members))
    log.info("%s of %s rows used.", f"{used.size:,}", f"{rows.count:,}")
    with np.errstate(invalid="ignore"):
        lpd, entries = log_densities(data)
    if np.isnan(lpd).any():
        raise InputError(
            "The members' errors are too large to square.",
            fix="Rescale the target and predictions.",
        )
    return StackingData(
        members=data.members,
        response=data.response.name,
        variables=data.variables,
        classes=dataset.classes,
        layout=dataset.layout,
        rows_used=used.size,
        coding=coding,
        x=coding.encode(*coded_values(coding, covariates, used[entries])),
        lpd=lpd,
        counts=np.ones(entries.size) if data.row_weights is None else data.row_weights[entries],
    )
