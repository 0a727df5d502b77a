"""An ensemble beside each of its members and rivals, on the same rows. A fit stores this."""

from dataclasses import dataclass

import numpy as np

from prospicio_cli.stats.arrays import Floats
from prospicio_cli.stats.comparison.differences import Difference, paired_differences
from prospicio_cli.stats.comparison.entries import ScoredEntries
from prospicio_cli.stats.comparison.scores import pooled_metric
from prospicio_cli.stats.scores.metrics import Metric

ENSEMBLE = "ensemble"


@dataclass(frozen=True)
class Standing:
    """Of a member or a rival, on the entries that it predicts."""

    loss: float
    difference: Difference
    score: float | None = None  # A member's, in the metric that was asked for.


@dataclass(frozen=True, kw_only=True)
class Comparison:
    rows: int
    errors_by: str  # What the standard errors take to be independent.
    loss: float  # The ensemble's.
    members: dict[str, Standing]  # Each taken as it is.
    rivals: dict[str, Standing]  # Each fitted anew wherever the ensemble was.
    metric: str | None = None
    score: float | None = None  # The ensemble's, in that metric.

    @property
    def closest_first(self) -> list[str]:
        """The members, from the one that does best beside the ensemble."""
        return sorted(self.members, key=lambda name: (-self.members[name].difference.value, name))

    @property
    def scores(self) -> dict[str, float | None]:
        members = {beside_ensemble(name): own.score for name, own in self.members.items()}
        return {ENSEMBLE: self.score} | members


def beside_ensemble(member: str) -> str:
    """Its name in a list that also holds the ensemble."""
    return f"{member} (member)" if member == ENSEMBLE else member


def compare(entries: ScoredEntries, metric: Metric | None = None) -> Comparison:
    def of_members(own: ScoredEntries, predicted: Floats) -> list[Standing]:
        scores = pooled_metric(metric, own, predicted) if metric else None
        return _standings(own, own.losses(predicted), scores)

    rivals = {name: entries.flat(losses) for name, losses in entries.rivals.items()}
    return Comparison(
        rows=entries.n_rows,
        errors_by=entries.dependence.description,
        loss=float(entries.ensemble_losses @ entries.dependence.shares),
        rivals={
            name: _standings(entries, losses[None])[0]
            for name, losses in rivals.items()
            if not np.isnan(losses.min())
        },
        members=entries.map_members(of_members),
        metric=metric.name if metric else None,
        score=float(pooled_metric(metric, entries, entries.ensemble[:, None])[0])
        if metric
        else None,
    )


def _standings(
    entries: ScoredEntries, losses: Floats, scores: Floats | None = None
) -> list[Standing]:
    means = (losses @ entries.dependence.shares).tolist()
    differences = paired_differences(entries.ensemble_losses, losses, entries.dependence)
    return list(
        map(
            Standing, means, differences, [None] * len(means) if scores is None else scores.tolist()
        )
    )
