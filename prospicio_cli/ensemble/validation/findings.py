"""What a validation found, and its verdict."""

from dataclasses import dataclass

from prospicio_cli.ensemble.model.record import HeldOut
from prospicio_cli.settings.validation import REFITTING_SCHEMES, Setting
from prospicio_cli.stats.diagnostics.differences import Difference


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
    rows_checked: int
    held_out: HeldOut
    differences: dict[str, Difference]
    clusters: str
    grid: list[Tried]
    chosen: Setting

    @property
    def is_gain(self) -> bool:
        best, constant = self.differences["best_member"], self.differences.get("constant")
        return best.is_gain and (constant is None or constant.is_gain)

    @property
    def verdict(self) -> str:
        best, constant = self.differences["best_member"], self.differences.get("constant")
        if constant and not constant.is_gain:
            return "No gain shown: the ensemble is not clearly better than predicting a constant."
        if best.is_loss:
            return "No gain: the ensemble is clearly worse than the best member. Use that member."
        if not best.is_gain:
            return (
                "No gain shown: the ensemble and the best member are too close to tell apart. "
                "The member alone is simpler."
            )
        verdict = "Gain: the ensemble clearly beats the best member"
        verdict += " and a constant." if constant else "."
        return verdict + " The plain mean is better still." * self.differences["mean"].is_loss

    @property
    def caveats(self) -> list[str]:
        caveats = []
        if self.scheme not in (*REFITTING_SCHEMES, "time"):
            caveats.append(
                "The members that predicted the fitting rows had seen the checking rows, which is "
                "slightly optimistic. The scheme nested, which refits the members, avoids that."
            )
        if len(self.grid) > 1:
            caveats.append(
                "The lowest loss in the grid is optimistic, being picked after the fact. The "
                "ensemble's is not: its setting was chosen inside each fitting side."
            )
        return caveats
