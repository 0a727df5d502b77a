"""What a fit keeps of its held-out errors, for each response."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from prospicio_cli.stats.comparison.entries import ScoredEntries
from prospicio_cli.stats.conformal.intervals import Intervals
from prospicio_cli.stats.conformal.labels import LabelSets, learn_cuts
from prospicio_cli.stats.conformal.outcomes import Outcomes
from prospicio_cli.stats.parallel import ordered_map
from prospicio_cli.stats.scores.thresholds import MPA_SHARE

MOST_OUTCOMES = 20_000  # They place a 5% tail to within a thirtieth of itself.
_MOST_MEMBERS = 20


@dataclass(frozen=True, kw_only=True)
class KeptErrors:
    members: tuple[str, ...] = ()  # Whose disagreement widens an interval.
    intervals: Intervals | None = None
    sets: LabelSets | None = None
    cuts: dict[str, float] | None = None  # By rule.

    @property
    def calibrated(self) -> Intervals | LabelSets:
        found = self.intervals or self.sets
        assert found is not None
        return found

    @classmethod
    def of(
        cls, outcomes: Outcomes, members: Sequence[str], mpa_share: float | None
    ) -> "KeptErrors":
        if not outcomes.response.has_classes:
            return cls(members=tuple(members), intervals=Intervals.fit(outcomes))
        cuts = learn_cuts(outcomes, mpa_share or MPA_SHARE) if outcomes.response.is_binary else None
        return cls(sets=LabelSets.fit(outcomes), cuts=cuts)


def keep_errors(
    entries: ScoredEntries, weights: Mapping[str, float], mpa_share: float | None
) -> dict[str, KeptErrors]:
    """weights: the final fit's. Only members that it reads can show their disagreement."""
    if entries.response.is_log_density or not np.isfinite(entries.ensemble_loss):
        return {}
    heaviest = sorted(
        (name for name in weights if weights[name]), key=lambda name: (-abs(weights[name]), name)
    )
    members = [] if entries.response.has_classes else heaviest[:_MOST_MEMBERS]

    def of(variable: int) -> KeptErrors:
        return KeptErrors.of(
            Outcomes.of(entries, variable, members, MOST_OUTCOMES), members, mpa_share
        )

    variables = np.flatnonzero(entries.counted.any(axis=1)).tolist()
    return dict(
        zip((entries.data.variables[v] for v in variables), ordered_map(of, variables), strict=True)
    )
