"""Scores members, and an ensemble beside them, in any metric."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from prospicio_cli.ensemble.model.comparison import ENSEMBLE, beside_ensemble
from prospicio_cli.ensemble.validation.coverage import Coverage
from prospicio_cli.errors import InputError, listed
from prospicio_cli.journal import Journal
from prospicio_cli.settings.naming import option
from prospicio_cli.stats.arrays import Floats
from prospicio_cli.stats.comparison.differences import CONFIDENCE, critical_t
from prospicio_cli.stats.comparison.entries import Result, ScoredEntries
from prospicio_cli.stats.comparison.scores import paired_metric, pooled_metric
from prospicio_cli.stats.scores.metrics import Metric

_FEW_UNITS = 20


@dataclass(frozen=True)
class Score:
    """A figure that is not defined is NaN."""

    member: str
    value: float
    rows: int
    difference: float  # Its value less the baseline's, on the rows that both predict.
    se: float


@dataclass(frozen=True, kw_only=True)
class Board:
    """One metric on one set of rows."""

    label: str | None  # Of the rows, if they are broken down.
    metric: Metric
    baseline: str
    errors_by: str
    n_units: int  # The groups, periods or rows behind the errors.
    scores: list[Score]  # Best first.


@dataclass(frozen=True, kw_only=True)
class Leaderboard:
    by: str | None
    boards: list[Board]
    has_fit: bool
    were_fitted: bool | None  # Whether the fit learned from some of the rows, if that is known.
    coverage: Coverage | None


def score_boards(
    parts: Iterable[tuple[str | None, ScoredEntries]],
    metrics: Sequence[Metric],
    baseline: str | None,
    seed: int,
    journal: Journal,
) -> list[Board]:
    """baseline: by default the ensemble, else the best in each metric and part."""
    boards = [
        _board(label, entries, metric, baseline, seed)
        for label, entries in parts
        for metric in metrics
    ]
    names = list(dict.fromkeys(score.member for board in boards for score in board.scores))
    if baseline is not None and baseline not in names:
        raise InputError(
            f"{option('baseline', baseline)} is not among those scored: {listed(names)}.",
            fix="Name one of them.",
        )
    for metric in metrics:
        if metric.cut:
            journal.note(f"{metric.name} is read at each member's {metric.cut} cut on these rows.")
        own = (board for board in boards if board.metric is metric)
        if lacking := [b.label for b in own if all(np.isnan(score.value) for score in b.scores)]:
            where = "on these rows" if lacking == [None] else f"for {listed(lacking)}"
            journal.warn(f"The metric {metric.name} is not defined {where}, so it is left empty.")
    if few := [
        b for b in boards if b.errors_by != "row" and b.n_units < _FEW_UNITS and b.scores[1:]
    ]:
        least = min(board.n_units for board in few)
        journal.note(
            f"Standard errors rest on as few as {least} groups or periods, so a difference needs "
            f"{critical_t(1 - CONFIDENCE, np.array(least - 1)):.1f} of them to be clear."
        )
    return boards


def _board(
    label: str | None, entries: ScoredEntries, metric: Metric, baseline: str | None, seed: int
) -> Board:
    def alone(own: ScoredEntries, predicted: Floats) -> list[tuple[float, int]]:
        return [(value, own.n_rows) for value in pooled_metric(metric, own, predicted).tolist()]

    found = _of_everyone(entries, alone)
    ranked = sorted(found, key=lambda name: (-metric.merit(found[name][0]), name))
    baseline = baseline or (ENSEMBLE if ENSEMBLE in found else ranked[0])
    paired = _against(baseline, entries, metric, seed) if baseline in found else {}
    unknown = np.nan, np.nan
    scores = [Score(name, *found[name], *paired.get(name, unknown)) for name in ranked]
    return Board(
        label=label,
        metric=metric,
        baseline=baseline,
        errors_by=entries.dependence.description,
        n_units=round(entries.dependence.units.size),
        scores=scores,
    )


def _against(
    baseline: str, entries: ScoredEntries, metric: Metric, seed: int
) -> dict[str, tuple[float, float]]:
    """Each one's difference from the baseline, and its standard error."""
    member = next((m for m in entries.members if _shown(entries, m) == baseline), None)
    shared = entries if member is None else entries.predicted_by(member)

    def paired(own: ScoredEntries, predicted: Floats) -> Iterable[tuple[float, float]]:
        theirs = own.ensemble if member is None else own.predicted([member])[:, 0]
        differences, errors = paired_metric(metric, own, predicted, theirs, seed)
        return zip(differences.tolist(), errors.tolist(), strict=True)

    return _of_everyone(shared, paired)


def _of_everyone(
    entries: ScoredEntries, measure: Callable[[ScoredEntries, Floats], Iterable[Result]]
) -> dict[str, Result]:
    """measure: takes predictions of the entries, (width, n, n_entries), and gives n results."""
    of_members = entries.map_members(lambda own, some: measure(own, own.predicted(some)))
    found = {_shown(entries, member): result for member, result in of_members.items()}
    if entries.blend is not None:
        (found[ENSEMBLE],) = measure(entries, entries.ensemble[:, None])
    return found


def _shown(entries: ScoredEntries, member: str) -> str:
    return member if entries.blend is None else beside_ensemble(member)
