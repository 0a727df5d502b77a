"""What a validation found."""

from dataclasses import dataclass

from prospicio_cli.ensemble.model.comparison import Comparison
from prospicio_cli.ensemble.validation.coverage import Coverage
from prospicio_cli.settings.validation import REFITTING_SCHEMES, Setting


@dataclass(frozen=True, kw_only=True)
class Tried:
    setting: Setting
    loss: float  # Held out, had this setting been used on every split.
    times_chosen: int


@dataclass(frozen=True, kw_only=True)
class Findings:
    scheme: str
    loss_name: str
    n_trials: int
    overall: Comparison
    groups: dict[str, Comparison]  # Under `by`.
    grid: list[Tried]
    chosen: Setting
    coverage: Coverage | None = None

    @property
    def caveats(self) -> list[str]:
        caveats = scheme_caveats(self.scheme)
        if len(self.grid) > 1:
            caveats.append(
                "The lowest loss in the grid is optimistic, being picked after the fact. The "
                "ensemble's is not: its setting was chosen inside each fitting side."
            )
        if len(self.groups) > 1:
            caveats.append(
                "Each group's verdict stands alone, so among many groups a few gains may be chance."
            )
        return caveats


def scheme_caveats(scheme: str | None, *, is_ordered: bool = False) -> list[str]:
    """scheme: None for the held-out folds of a plain fit."""
    if scheme in (*REFITTING_SCHEMES, "time") or is_ordered:
        return []
    return [
        "The members that predicted the fitting rows had seen the checking rows, which is "
        "slightly optimistic. The scheme nested, which refits the members, avoids that."
    ]
