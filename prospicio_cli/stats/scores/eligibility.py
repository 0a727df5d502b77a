"""What members' scores decide: who is eligible, and the weights of the `weighted` method."""

from collections.abc import Sequence

import numpy as np

from prospicio_cli.errors import InputError, listed
from prospicio_cli.stats.arrays import Bools, Floats

_SEPARATOR = " / "


def eligible_members(
    names: Sequence[str], scores: Floats, direction: int, min_score: float | None, scope: str
) -> Bools:
    """Members no worse than `min_score`, then those in the best one's scope."""
    merit = direction * scores
    kept: Bools = (
        np.ones(len(names), dtype=bool) if min_score is None else merit >= direction * min_score
    )
    if scope == "all":
        return kept
    if unsplit := [name for name in names if _SEPARATOR not in name]:
        raise InputError(
            f"--scope {scope} needs names of the form 'learner / representation', "
            f"unlike {listed(unsplit)}.",
            fix="Rename the members, or choose them with --use.",
        )
    shared = [name.split(_SEPARATOR, 1)[scope == "learners"] for name in names]
    best = best_member(names, merit)
    kept &= np.array([part == shared[best] for part in shared])
    return kept


def best_member(names: Sequence[str], merit: Floats) -> int:
    """The highest merit; among equals the first name, so that column order does not matter."""
    merit = np.where(np.isnan(merit), -np.inf, merit)
    return min(np.flatnonzero(merit == merit.max()).tolist(), key=names.__getitem__)


def score_weights(scores: Floats, direction: int, decay: float | None) -> Floats | None:
    """Weights from scores, or None if no member earns any."""
    with np.errstate(divide="ignore", over="ignore"):
        merit = scores if direction > 0 else 1 / np.abs(scores)
    earning = merit > 0
    if not earning.any():
        return None
    weights = np.zeros(scores.size)
    if decay is not None:
        weights[earning] = _by_place(merit[earning], decay)
    elif np.isposinf(merit).any():
        weights[np.isposinf(merit)] = 1
    else:
        weights[earning] = merit[earning]
    shares: Floats = weights / weights.sum()
    return shares


def _by_place(merit: Floats, decay: float) -> Floats:
    order = np.argsort(-merit)
    tied = np.isclose(merit[order][1:], merit[order][:-1], rtol=1e-12, atol=0)
    level = np.append(0, np.cumsum(~tied))
    # Counting down from 1 is in proportion to decay**K down to decay, and cannot overflow.
    place_weights = decay ** -np.arange(merit.size, dtype=np.float64)
    weights = np.empty(merit.size)
    weights[order] = (np.bincount(level, place_weights) / np.bincount(level))[level]
    return weights
