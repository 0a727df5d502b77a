"""Which members their scores leave eligible, and which is best."""

from collections.abc import Sequence

import numpy as np

from prospicio_cli.errors import InputError, listed
from prospicio_cli.settings.naming import option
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
            f"{option('scope', scope)} needs names of the form 'learner / representation', "
            f"unlike {listed(unsplit)}.",
            fix=f"Rename the members, or choose them with {option('use')}.",
        )
    shared = [name.split(_SEPARATOR, 1)[scope == "learners"] for name in names]
    best = best_member(names, merit)
    kept &= np.array([part == shared[best] for part in shared])
    return kept


def best_member(names: Sequence[str], merit: Floats) -> int:
    """The highest merit; among equals the first name, so that column order does not matter."""
    merit = np.where(np.isnan(merit), -np.inf, merit)
    return min(np.flatnonzero(merit == merit.max()).tolist(), key=names.__getitem__)
