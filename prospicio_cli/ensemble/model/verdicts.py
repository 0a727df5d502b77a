"""What may be claimed from a comparison on held-out rows."""

import math
from dataclasses import dataclass

from prospicio_cli.ensemble.model.comparison import CONSTANT, Comparison

# The rivals of constant weights: the plain mean, the member that each fitting side would pick, and
# the best constant prediction.
MEAN, PICKED = "mean", "best_member"
RIVALS = (MEAN, PICKED, CONSTANT)
MEDIAN = "median"  # Of all the members that are present.
UNLIMITED = "unlimited"  # The same method with no limit on its members.
# Those of weights that vary: what `stack` gives, and the same model without its covariates.
STACK, NO_COVARIATES = COVARIATE_RIVALS = ("stack", "no_covariates")


@dataclass(frozen=True)
class Verdict:
    holds: bool
    words: str


def gain_verdict(found: Comparison) -> Verdict:
    verdict = _against_members(found)
    if MEDIAN not in found.rivals or _why_no_test(found):
        return verdict
    difference = found.rivals[MEDIAN].difference
    how = "does not clearly differ from"
    if difference.is_gain or difference.is_loss:
        how = "clearly beats" if difference.is_gain else "is clearly worse than"
    return Verdict(verdict.holds, f"{verdict.words} The ensemble {how} the median.")


def _against_members(found: Comparison) -> Verdict:
    """A gain needs every member and the constant to be clearly beaten.

    Asking that of all of them keeps false claims as rare as one test would, however many they are.
    """
    names, constant = found.closest_first, found.rivals.get(CONSTANT)
    closest = f"Its closest member is {names[0]!r}."
    if reason := _why_no_test(found):
        return Verdict(False, f"No gain shown: {reason} {closest}")
    best = found.members[names[0]]
    some_rows = best.rows and f"That member predicts only {best.rows:,} of the {found.rows:,} rows."
    if constant and constant.difference.is_loss and (some_rows or constant.loss <= best.loss):
        return Verdict(False, f"No gain: the ensemble is clearly worse than a constant. {closest}")
    if best.difference.is_loss:
        said = f"the ensemble is clearly worse than its closest member, {names[0]!r}."
        return Verdict(False, f"No gain: {said} {some_rows or 'Use that member.'}")
    if constant and not found.clearly_beats(CONSTANT):
        said = "the ensemble is not clearly better than predicting a constant."
        return Verdict(False, f"No gain shown: {said} {closest}")
    unbeaten = next((name for name in names if not found.members[name].difference.is_gain), None)
    if unbeaten == names[0]:
        said = f"the ensemble does not clearly beat its closest member, {unbeaten!r}."
        advice = some_rows or "That member alone is simpler."
        return Verdict(False, f"No gain shown: {said} {advice}")
    if unbeaten is not None:
        said = f"the ensemble does not clearly beat {unbeaten!r}."
        return Verdict(False, f"No gain shown: {said} {closest}")
    said = f"the ensemble clearly beats every member{' and a constant' if constant else ''}."
    still = " The plain mean is better still." * found.rivals[MEAN].difference.is_loss
    return Verdict(True, f"Gain: {said} {closest}{still}")


def covariates_verdict(found: Comparison | None) -> Verdict:
    """Beating `stack` alone could be the prior's doing, so both rivals must be clearly beaten."""
    if found is None:
        return Verdict(False, "Not known: no rows were held out.")
    if reason := _why_no_test(found):
        return Verdict(False, f"Not known: {reason}")
    differences = [found.rivals[name].difference for name in COVARIATE_RIVALS]
    if any(difference.is_loss for difference in differences):
        return Verdict(False, "No: constant weights do better.")
    if not all(difference.is_gain for difference in differences):
        return Verdict(False, "Not clearly: constant weights may do as well.")
    if found.members[closest := found.closest_first[0]].difference.value >= 0:
        return Verdict(False, f"Not enough: the member {closest!r} does as well alone.")
    return Verdict(True, "Yes.")


def _why_no_test(found: Comparison) -> str | None:
    if not math.isfinite(found.loss):
        return "the ensemble's held-out loss is infinite."
    differences = (own.difference for own in found.rivals.values())
    if any(math.isnan(one.se) and math.isfinite(one.value) for one in differences):
        return f"the held-out rows are too few for a standard error by {found.errors_by}."
    return None
