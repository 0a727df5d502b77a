"""Scores members, and an ensemble beside them, in any metric."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import compress

import numpy as np

from prospicio_cli.ensemble.model.comparison import ENSEMBLE, beside_ensemble
from prospicio_cli.ensemble.validation.coverage import Coverage
from prospicio_cli.errors import InputError, listed
from prospicio_cli.journal import Journal
from prospicio_cli.settings.naming import option
from prospicio_cli.stats.arrays import Floats, any_along
from prospicio_cli.stats.base.mixtures import with_gaps_filled
from prospicio_cli.stats.base.predictions import find_gaps
from prospicio_cli.stats.comparison.differences import CONFIDENCE, critical_t
from prospicio_cli.stats.comparison.entries import Result, ScoredEntries
from prospicio_cli.stats.comparison.relative_skill import relative_skill
from prospicio_cli.stats.comparison.scores import PairedErrors, pooled_metric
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
        b
        for b in boards
        if b.errors_by != "row"
        and b.n_units < _FEW_UNITS
        and b.scores[1:]
        and not b.metric.is_relative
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
    def alone(own: ScoredEntries, _: Sequence[str], predicted: Floats) -> list[tuple[float, int]]:
        return [(value, own.n_rows) for value in pooled_metric(metric, own, predicted).tolist()]

    found = _of_everyone(entries, alone)
    values = {name: value for name, (value, _) in found.items()}
    standing = values
    if metric.is_relative:
        values = standing = _relative(entries)
    elif metric.direction and len({rows for _, rows in found.values()}) > 1:
        standing = {
            name: value for name, (value, _) in _of_everyone(_filled(entries), alone).items()
        }
    ranked = sorted(found, key=lambda name: (-metric.merit(standing[name]), name))
    baseline, paired = baseline or (ENSEMBLE if ENSEMBLE in found else ranked[0]), {}
    if metric.is_relative:
        values = {name: own / standing.get(baseline, np.nan) for name, own in standing.items()}
        paired = {name: (own - 1, np.nan) for name, own in values.items()}
    elif not np.isnan(values.get(baseline, np.nan)):
        paired = _against(baseline, entries, metric, values, seed)
    return Board(
        label=label,
        metric=metric,
        baseline=baseline,
        errors_by=entries.dependence.description,
        n_units=round(entries.dependence.units.size),
        scores=[
            Score(name, values[name], found[name][1], *paired.get(name, (np.nan, np.nan)))
            for name in ranked
        ],
    )


def _relative(entries: ScoredEntries) -> dict[str, float]:
    names = [_shown(entries, member) for member in entries.members]
    losses = np.hstack([own for _, own in entries.losses(entries.members)])
    if entries.blend is not None:
        names, losses = [*names, ENSEMBLE], np.vstack([losses, entries.ensemble_losses])
    is_scored = any_along(~np.isnan(losses), 1)
    skills = relative_skill(losses[is_scored], entries.weights).tolist()
    return dict(zip(compress(names, is_scored), skills, strict=True))


def _filled(entries: ScoredEntries) -> ScoredEntries:
    """For ranking. A member must not lead just because it predicts only the easy rows."""
    gaps = find_gaps(entries.data.values, len(entries.counted))
    return entries if gaps is None else replace(entries, data=with_gaps_filled(entries.data, gaps))


def _against(
    baseline: str, entries: ScoredEntries, metric: Metric, values: dict[str, float], seed: int
) -> dict[str, tuple[float, float]]:
    """Each one's difference from the baseline, and its standard error. values: on its own rows."""
    member = next((m for m in entries.members if _shown(entries, m) == baseline), None)

    def theirs(own: ScoredEntries) -> Floats:
        return own.ensemble if member is None else own.predicted([member])[:, 0]

    shared = entries if member is None else entries.predicted_by(member)
    usual = PairedErrors(metric, shared, theirs(shared), seed)

    def paired(
        own: ScoredEntries, names: Sequence[str], predicted: Floats
    ) -> list[tuple[float, float]]:
        errors = usual if own is shared else PairedErrors(metric, own, theirs(own), seed)
        both = [values[name] for name in (*names, baseline)]
        if own is not entries:
            both = pooled_metric(metric, own, np.hstack([predicted, theirs(own)[:, None]])).tolist()
        differences = (value - both[-1] for value in both[:-1])
        pairs = zip(differences, errors.of(predicted).tolist(), strict=True)
        return [(difference, se if np.isfinite(difference) else np.nan) for difference, se in pairs]

    return _of_everyone(shared, paired)


def _of_everyone(
    entries: ScoredEntries,
    measure: Callable[[ScoredEntries, Sequence[str], Floats], Iterable[Result]],
) -> dict[str, Result]:
    """measure: takes n names and their predictions, (width, n, n_entries), and gives n results."""

    def of_some(own: ScoredEntries, members: Sequence[str]) -> Iterable[Result]:
        return measure(own, [_shown(entries, member) for member in members], own.predicted(members))

    found = {
        _shown(entries, member): result for member, result in entries.map_members(of_some).items()
    }
    if entries.blend is not None:
        (found[ENSEMBLE],) = measure(entries, [ENSEMBLE], entries.ensemble[:, None])
    return found


def _shown(entries: ScoredEntries, member: str) -> str:
    return member if entries.blend is None else beside_ensemble(member)
