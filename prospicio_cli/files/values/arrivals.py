"""From which time fold on each outcome was known, and in which version."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from prospicio_cli.files.joins.merging import role_labels
from prospicio_cli.files.joins.rows import JoinedFile, Rows
from prospicio_cli.files.roles.hubs.columns import (
    AS_OF,
    HORIZON,
    OUTCOME_DATE_NAMES,
    ROUND_NAMES,
    first_of,
)
from prospicio_cli.files.roles.inputs import Inputs
from prospicio_cli.files.tables import arrow
from prospicio_cli.files.values.dates import times_of
from prospicio_cli.files.values.hub_outcomes import HubOutcomes
from prospicio_cli.settings.naming import option
from prospicio_cli.stats.arrays import Ints
from prospicio_cli.stats.base.labels import in_order, natural_order, places_among
from prospicio_cli.stats.base.revisions import Revisions
from prospicio_cli.stats.folds.folds import Folds


class Arrivals:
    """A fold knows only what is dated before it."""

    def __init__(
        self, folds: Folds, rows: Rows, joined: Sequence[JoinedFile], inputs: Inputs
    ) -> None:
        self._folds, self._rows, self._joined, self._inputs = folds, rows, joined, inputs
        self._tasks = rows.keys.parts if rows.keys and inputs.hub else {}

    def folds(self, revisions: Revisions | None) -> Folds:
        folds = self._folds
        known_from = self._known_from()
        if revisions:
            is_out = np.vstack(
                [~np.isnan(revisions.versions), np.ones_like(revisions.versions[:1], bool)]
            )
            # From then on it is in every version.
            first = np.logical_and.accumulate(is_out[::-1])[::-1].argmax(axis=0)
            known_from = np.maximum(known_from, first[revisions.outcome_of_row])
        elif (known_from <= folds.of_row + 1).all():
            return folds
        if len(folds.labels) > 1 and known_from.min() >= len(folds.labels):
            self._inputs.journal.warn(
                "No outcome was known before the last time fold, so none can be held out."
            )
        return replace(folds, known_from=known_from)

    def revisions(
        self, outcomes: HubOutcomes, truth: JoinedFile, column: str, classes: Sequence[str]
    ) -> Revisions | None:
        """classes: the labels that the outcomes are positions in, if they are."""
        if (lines := outcomes.versions) is None:
            return None
        if classes:
            codes, labels = lines.labels(column)
            places = np.append(places_among(labels, classes), -1)[codes]
            values = np.where(places < 0, np.nan, places)
        else:
            values = lines.as_numbers(column)
        out_from = self._first_folds(*lines.labels(AS_OF), AS_OF)
        of_row = np.zeros(self._rows.count, dtype=np.intp)
        of_row[truth.rows] = truth.frame.rows[truth.lines]
        used, of_row = np.unique(of_row, return_inverse=True)
        # An outcome's lines are in order of publication, so the last that is out by then counts.
        n_moments = len(self._folds.labels) + 1
        keys = outcomes.outcome_of_line.astype(np.int64) * n_moments + out_from
        wanted = used * n_moments + np.arange(n_moments - 1)[:, None]
        at = np.searchsorted(keys, wanted, side="right") - 1
        is_out = (at >= 0) & (outcomes.outcome_of_line[at] == used)
        return Revisions(np.where(is_out, values[at], np.nan), of_row)

    def _known_from(self) -> Ints:
        folds, inputs = self._folds, self._inputs
        if known_at := role_labels(self._rows, self._joined, "known_at"):
            return self._first_folds(*known_at, inputs.reading.layout.known_at or "")
        if date := first_of(OUTCOME_DATE_NAMES, self._tasks):
            return self._first_folds(*self._labels(date), date)
        if HORIZON in self._tasks:
            codes, labels = self._labels(HORIZON)
            ahead = [min(natural_order(label)[0], len(folds.labels)) for label in [*labels, ""]]
            if max(ahead[:-1], default=0) > 0:
                inputs.journal.warn(
                    f"The forecasts do not date their outcomes, so each step of {HORIZON!r} is "
                    f"taken for one round. {option('known_at')} can name a column of dates."
                )
            return np.asarray(folds.of_row + 1 + np.ceil(ahead).clip(0).astype(np.intp)[codes])
        round_ = first_of(ROUND_NAMES, self._tasks)
        if round_ and inputs.truth and round_ not in inputs.truth.columns:  # All rounds share them.
            return np.full(self._rows.count, len(folds.labels))
        return folds.of_row + 1

    def _labels(self, task: str) -> tuple[Ints, list[str]]:
        codes, labels = arrow.encode(self._tasks[task])
        return in_order(codes, labels, [label for label in labels if label])

    def _first_folds(self, codes: Ints, labels: list[str], column: str) -> Ints:
        """The first fold that is later than each label. What has no date is never known."""
        folds, round_ = self._folds, first_of(ROUND_NAMES, self._tasks)
        of_row, own = self._labels(round_) if round_ else (folds.of_row, list(folds.labels))
        place = f"The time folds beside the column {column!r}"
        times = times_of([*own, *labels], self._inputs.reading.spelling.date_format, place)
        starts, is_dated = np.full(len(folds.labels), np.inf), (of_row >= 0) & (folds.of_row >= 0)
        np.minimum.at(starts, folds.of_row[is_dated], times[of_row[is_dated]])
        starts = np.minimum.accumulate(starts[::-1])[::-1]
        return np.append(np.searchsorted(starts, times[len(own) :], "right"), starts.size)[codes]
