"""An hstack fit's weights at each row of a table of covariates, at flat memory."""

from collections.abc import Iterator
from dataclasses import replace

from prospicio_cli.ensemble.fitting.applying import require_covariates
from prospicio_cli.ensemble.fitting.ensemble import Ensemble
from prospicio_cli.ensemble.methods.hstack.mixture import VaryingMixture
from prospicio_cli.ensemble.model.balance import unbalanced
from prospicio_cli.errors import InputError
from prospicio_cli.files.joins.ids import Ids, read_ids
from prospicio_cli.files.joins.rows import JoinedFile, Rows, written_ids
from prospicio_cli.files.roles.roles import (
    COVARIATE_ROLES,
    USUAL_NAMES,
    assign_roles,
    require_column,
)
from prospicio_cli.files.tables.frames import Request
from prospicio_cli.files.tables.source import Source
from prospicio_cli.files.values.covariates import read_covariates
from prospicio_cli.journal import Journal
from prospicio_cli.settings.checks import BETWEEN_0_AND_1
from prospicio_cli.settings.naming import option
from prospicio_cli.settings.reading import Layout
from prospicio_cli.stats.arrays import Floats


def weights_at(
    ensemble: Ensemble,
    source: Source,
    id_columns: tuple[str, ...],
    interval: float | None,
    journal: Journal,
) -> Iterator[tuple[Ids, dict[str, Floats]]]:
    """Batches of ids, with a column for each member and then for any bounds."""
    BETWEEN_0_AND_1.require("interval", interval)
    mixture, layout = unbalanced(next(iter(ensemble.combiners.values()))), ensemble.record.layout
    if not isinstance(mixture, VaryingMixture):
        raise InputError(
            f"The weights of a fit by {ensemble.method.name} do not vary with covariates.",
            fix="Fit with `hstack`.",
        )
    for rows in _covariate_batches(source, layout, id_columns):
        covariates = read_covariates(rows, rows.files, layout, mixture.coding)
        require_covariates(mixture, covariates, journal)
        weights = mixture.weights_at(covariates, interval)
        columns = {
            member + suffix: own
            for suffix, values in zip(("", ":lower", ":upper"), weights, strict=False)
            for member, own in zip(mixture.used, values, strict=True)
        }
        yield written_ids(rows), columns


def _covariate_batches(
    source: Source, fitted: Layout, id_columns: tuple[str, ...]
) -> Iterator[Rows]:
    """Rows stand alone and are joined to nothing, so an id may repeat."""
    asked = Layout(id=id_columns, continuous=fitted.continuous, discrete=fitted.discrete)
    remembered = replace(asked, id=fitted.id)
    roles = assign_roles(source, asked, remembered=remembered, unsought=USUAL_NAMES.keys() - {"id"})
    for name in id_columns:
        require_column(source, option("id"), name)
    raw = roles.columns(["id", *COVARIATE_ROLES])
    for frame in Request(source=source, raw=raw, key=roles.one("id")).frames():
        whole = JoinedFile(frame, roles, slice(None), slice(None))
        yield Rows(count=len(frame), keys=read_ids(frame, roles.of("id")), files=[whole])
