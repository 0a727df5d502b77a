"""Reads predictions and scores them, for the command and for Python alike."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

import numpy as np

from prospicio_cli.ensemble.fitting.checking import fitted_parts
from prospicio_cli.ensemble.fitting.decisions import require_errors
from prospicio_cli.ensemble.fitting.ensemble import Ensemble
from prospicio_cli.ensemble.methods.table import learns_from_rows
from prospicio_cli.ensemble.model.training import sections
from prospicio_cli.ensemble.validation.coverage import USUAL_LEVEL, coverage_on_new_rows
from prospicio_cli.ensemble.validation.leaderboard import Leaderboard, score_boards
from prospicio_cli.errors import InputError
from prospicio_cli.files.predictions.as_read import PredictionsAsRead
from prospicio_cli.files.scoring.inputs import ScoringInputs
from prospicio_cli.files.tables.names import KEPT
from prospicio_cli.files.tables.source import Source
from prospicio_cli.journal import Journal
from prospicio_cli.settings.checks import only_with
from prospicio_cli.settings.naming import option
from prospicio_cli.settings.reading import InputOptions
from prospicio_cli.settings.validation import ScoreOptions
from prospicio_cli.stats.base.responses import BINARY
from prospicio_cli.stats.comparison.entries import ScoredEntries
from prospicio_cli.stats.scores.binary import SWEEP_METRICS
from prospicio_cli.stats.scores.metrics import RELATIVE_WIS, Metric, find_metric


def scoring_inputs(
    reading: InputOptions,
    cells: str | None,
    ensemble: Ensemble | None,
    journal: Journal,
    held: Mapping[str, Source] | None = None,
) -> ScoringInputs:
    """`by` breaks the scores down, and leaves it to a fit's own column to pick its weights."""
    by, fitted = reading.layout.by, ensemble.record.layout.by if ensemble else None
    if fitted and by and by.removeprefix(KEPT) != fitted.removeprefix(KEPT):
        reading = replace(reading, layout=replace(reading.layout, by=None, score_by=by))
    return ScoringInputs(reading, cells, ensemble, journal, held)


def read_leaderboard(inputs: ScoringInputs, asked: ScoreOptions, seed: int) -> Leaderboard:
    fit = inputs.ensemble.record if inputs.ensemble else None
    only_with(option("interval"), asked.interval, option("fit"), fit is not None)
    if fit and asked.interval is not None:
        require_errors(fit, option("interval"), asked.interval)
    read, entries, were_fitted = inputs.read()
    own = fit.options.metric if fit and fit.response == entries.response.name else None
    metrics = [_metric(name, entries) for name in asked.metrics or [own]]
    if fit and were_fitted and (learns_from_rows(fit) or inputs.predictions[0].were_trained_on()):
        inputs.journal.warn(
            "The ensemble was fitted to some or all of these rows, which flatter it. Score it on "
            "other rows, or take its held-out score from `validate`."
        )
    scored = _on_log_scale(entries, read) if asked.log else entries
    parts: Iterable[tuple[str | None, ScoredEntries]] = [(None, scored)]
    if asked.by:
        parts = sections(scored, read.score_by if inputs.reading.layout.score_by else read.by)
    coverage = None
    if fit:
        own_parts = fitted_parts(entries, read, is_grouped=bool(fit.groups))
        coverage = coverage_on_new_rows(fit, own_parts, asked.interval or USUAL_LEVEL)
    return Leaderboard(
        by=asked.by,
        boards=score_boards(parts, metrics, asked.baseline, seed, inputs.journal),
        has_fit=fit is not None,
        were_fitted=were_fitted,
        coverage=coverage,
    )


def _metric(name: str | None, entries: ScoredEntries) -> Metric:
    """Amounts such as logits can rank a target of 0 and 1, though they are no probabilities."""
    if name == RELATIVE_WIS and entries.response.is_quantile:
        return replace(find_metric("wis", entries.response), name=name, is_relative=True)
    ranks = name in SWEEP_METRICS and entries.response.form == "amount"
    return find_metric(
        name, BINARY if ranks and np.isin(entries.truth, (0, 1)).all() else entries.response
    )


def _on_log_scale(entries: ScoredEntries, read: PredictionsAsRead) -> ScoredEntries:
    data, response = entries.data, entries.response
    only_with(
        option("log"),
        True,
        "amounts or quantiles",
        response.form == "amount" or response.is_quantile,
    )
    counted = np.repeat(entries.counted, data.width, axis=0)
    faults = [
        (data.truth <= -1) & entries.counted,
        ((data.values <= -1) & counted[:, None]).any(axis=1),
    ]
    faults += [] if entries.blend is None else [(entries.blend <= -1) & counted]
    if (rows := np.flatnonzero(np.vstack(faults).any(axis=0))).size:
        raise InputError(
            f"{read.place(int(rows[0]))} has an outcome or a prediction of -1 or less, which has "
            "no log(1 + x).",
            fix=f"Leave {option('log')} out, or those rows or members.",
        )
    with np.errstate(all="ignore"):  # In rows that do not count.
        data = replace(data, values=np.log1p(data.values), truth=np.log1p(data.truth))
        return replace(
            entries, data=data, blend=None if entries.blend is None else np.log1p(entries.blend)
        )
