"""What a report shows, beyond the fit itself."""

from dataclasses import dataclass
from functools import cached_property

from prospicio_cli.ensemble.methods.table import learns_from_rows
from prospicio_cli.ensemble.model.comparison import Comparison
from prospicio_cli.ensemble.model.record import FitRecord
from prospicio_cli.errors import counted, listed
from prospicio_cli.stats.arrays import Floats
from prospicio_cli.stats.diagnostics.calibration import Calibration
from prospicio_cli.stats.diagnostics.tariffs import TariffChecks
from prospicio_cli.stats.hstack.curves import WeightCurve

# More than this cannot be told apart in a picture. The table lists every member.
MOST_BARS = 20
MOST_COLUMNS = 12


@dataclass(frozen=True, kw_only=True, eq=False)
class Evidence:
    """The fit on the given prediction files."""

    files: tuple[str, ...]
    n_variables: int
    were_fitted: bool | None  # Whether some of these rows chose the weights, if that is known.
    loss_name: str
    comparison: Comparison
    correlated: tuple[str, ...]
    correlations: Floats
    calibration: Calibration | TariffChecks
    outputs: tuple[str, ...]

    @property
    def rows(self) -> str:
        return f"{counted(self.comparison.rows, 'row')} of {listed(self.files, 3)}"

    @property
    def best(self) -> str:
        return self.comparison.closest_first[0]

    @cached_property
    def excess(self) -> dict[str, tuple[float, float]]:
        return excess_losses(self.comparison)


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
    def pictured(self) -> tuple[Comparison | None, str]:
        """What the main picture compares, if not the fitted losses, and on which rows."""
        held_out, evidence = self.fit.overall.comparison, self.evidence
        as_fitted = "as fitted (optimistic)" if learns_from_rows(self.fit) else "as fitted"
        if evidence and not evidence.were_fitted:
            return evidence.comparison, "on the given rows"
        if evidence and (not held_out or evidence.comparison.rows != self.fit.overall.rows_used):
            return evidence.comparison, f"on the given rows, {as_fitted}"
        return held_out, "held out" if held_out else as_fitted


def excess_losses(found: Comparison) -> dict[str, tuple[float, float]]:
    """Each member's loss less the ensemble's, and its standard error."""
    return {
        name: (0 - own.difference.value, own.difference.se) for name, own in found.members.items()
    }
