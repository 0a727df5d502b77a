"""An ensemble beside each of its members and rivals, on the same rows. A fit stores this."""

from dataclasses import dataclass

import numpy as np

from prospicio_cli.ensemble.model.balance import has_balance
from prospicio_cli.stats.comparison.differences import Difference, paired_losses
from prospicio_cli.stats.comparison.entries import ScoredEntries
from prospicio_cli.stats.comparison.scores import pooled_metric
from prospicio_cli.stats.parallel import row_blocks
from prospicio_cli.stats.scores.metrics import Metric

ENSEMBLE, CONSTANT = "ensemble", "constant"
_FEWEST_ROWS = 30
_AT_ONCE = 10  # Members, which share the work on each block of rows.


@dataclass(frozen=True)
class Standing:
    """Of a member or a rival, on the entries that it predicts."""

    loss: float
    difference: Difference
    score: float | None = None  # A member's, in the metric that was asked for.
    rows: int | None = None  # That a member predicts, if not all.


@dataclass(frozen=True, kw_only=True)
class Comparison:
    rows: int
    errors_by: str  # What the standard errors take to be independent.
    loss: float  # The ensemble's.
    members: dict[str, Standing]  # Each taken as it is.
    rivals: dict[str, Standing]  # Each fitted anew wherever the ensemble was.
    metric: str | None = None
    score: float | None = None  # The ensemble's, in that metric.
    balance: float | None = None  # The ensemble's total over the actual one, for amounts.

    @property
    def closest_first(self) -> list[str]:
        """The members, from the one that does best beside the ensemble."""
        return sorted(self.members, key=lambda name: (-self.members[name].difference.value, name))

    def clearly_beats(self, rival: str) -> bool:
        """A constant's errors swell and ebb with the series, which can make their standard error
        too wide to show any gain. Under half of its loss is taken as clear.
        """
        theirs = self.rivals[rival]
        is_far = rival == CONSTANT and self.rows >= _FEWEST_ROWS and 2 * self.loss < theirs.loss
        return theirs.difference.is_gain or is_far

    @property
    def scores(self) -> dict[str, float | None]:
        members = {beside_ensemble(name): own.score for name, own in self.members.items()}
        return {ENSEMBLE: self.score} | members


def beside_ensemble(member: str) -> str:
    """Its name in a list that also holds the ensemble."""
    return f"{member} (member)" if member == ENSEMBLE else member


def compare(entries: ScoredEntries, metric: Metric | None = None) -> Comparison:
    rivals = {name: entries.flat(losses) for name, losses in entries.rivals.items()}
    rivals = {name: losses for name, losses in rivals.items() if not np.isnan(losses.min())}
    blocks = row_blocks(entries.truth.size, len(rivals))
    theirs = ((at, np.stack([losses[at] for losses in rivals.values()])) for at in blocks)
    of_rivals = paired_losses(entries, theirs) if rivals else []
    of_members = entries.map_members(
        lambda own, some: [(*one, own.n_rows) for one in paired_losses(own, own.losses(some))],
        _AT_ONCE,
    )
    score, scores = None, {}
    if metric:
        score = float(pooled_metric(metric, entries, entries.ensemble[:, None])[0])
        scores = entries.map_members(
            lambda own, some: pooled_metric(metric, own, own.predicted(some)).tolist()
        )
    return Comparison(
        rows=entries.n_rows,
        errors_by=entries.dependence.description,
        loss=entries.ensemble_loss,
        members={
            name: Standing(
                loss, difference, scores.get(name), None if rows == entries.n_rows else rows
            )
            for name, (loss, difference, rows) in of_members.items()
        },
        rivals={name: Standing(*own) for name, own in zip(rivals, of_rivals, strict=True)},
        metric=metric.name if metric else None,
        score=score,
        balance=float(entries.ensemble[0] @ entries.weights / (entries.truth @ entries.weights))
        if has_balance(entries.response, entries.truth)
        else None,
    )
