"""What a report shows, beyond the fit itself."""

import math
from dataclasses import dataclass

from prospicio_cli.ensemble.model.record import FitRecord
from prospicio_cli.report.shared.wording import learns_from_rows
from prospicio_cli.stats.arrays import Floats
from prospicio_cli.stats.diagnostics.calibration import Calibration
from prospicio_cli.stats.hstack.curves import WeightCurve

# More than this cannot be told apart in a picture. The table lists every member.
MOST_BARS = 20
MOST_COLUMNS = 12


@dataclass(frozen=True, kw_only=True, eq=False)
class Evidence:
    """The fit on the given prediction files."""

    files: tuple[str, ...]
    n_rows: int
    n_variables: int
    were_fitted: bool  # These rows chose the weights.
    loss_name: str
    loss: float
    excess: dict[str, tuple[float, float]]  # Over the ensemble's loss, and its standard error.
    clustered_by: str | None
    best: str
    correlated: tuple[str, ...]
    correlations: Floats
    calibration: Calibration
    outputs: tuple[str, ...]


@dataclass(frozen=True, kw_only=True, eq=False)
class Content:
    name: str  # Of the fit's file.
    fit: FitRecord
    evidence: Evidence | None
    curves: tuple[WeightCurve, ...] = ()

    @property
    def is_flattered(self) -> bool:
        """Whether the given rows taught the ensemble anything."""
        return bool(self.evidence and self.evidence.were_fitted and learns_from_rows(self.fit))

    @property
    def held_out_loss(self) -> float | None:
        """The ensemble's, if it is of the rows that the members' losses are of.

        Forward in time it is not, since the first folds are never held out. Nor need it be
        under a scheme of `validate`.
        """
        fit, result = self.fit, self.fit.overall
        if self.evidence and not has_fitted_loss(fit, self.evidence.loss):
            return None
        if fit.hierarchy:  # Its elpd is a sum, which only plain rows turn into a mean.
            plain = len(fit.variables) == 1 and not fit.layout.row_weight
            return -fit.hierarchy.elpd / result.rows_used if plain else None
        if result.held_out is None or fit.layout.time_fold or fit.scheme:
            return None
        return result.held_out.ensemble


def has_fitted_loss(fit: FitRecord, loss: float) -> bool:
    """This tells the rows that a fit was made on, in whatever file they come."""
    return fit.overall.loss is not None and math.isclose(loss, fit.overall.loss, rel_tol=1e-9)
