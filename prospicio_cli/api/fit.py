"""A fitted ensemble, as Python users hold it."""

import os
import warnings
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, partial
from pathlib import Path
from typing import Any, Unpack

import numpy as np

from prospicio_cli.api.inputs import predicting_inputs, table_source
from prospicio_cli.api.keywords import Keywords, PredictingKeywords, Table
from prospicio_cli.api.members import fitted_outputs, named_outputs, plain_rows
from prospicio_cli.api.running import running
from prospicio_cli.ensemble.fitting.decisions import Decisions
from prospicio_cli.ensemble.fitting.ensemble import Ensemble
from prospicio_cli.ensemble.fitting.few_rows import FewRows
from prospicio_cli.ensemble.fitting.outputs import Blend, Output, Spread
from prospicio_cli.ensemble.model.verdicts import covariates_verdict
from prospicio_cli.errors import ProspicioWarning, counted
from prospicio_cli.files.fit_file import check_fit_output, load_fit, save_fit
from prospicio_cli.files.predictions.combining import CombinedRows, Combining
from prospicio_cli.files.predictions.decision_columns import decision_columns
from prospicio_cli.files.predictions.weights_at import weights_at
from prospicio_cli.journal import Journal
from prospicio_cli.report.shared.wording import ensemble_cuts
from prospicio_cli.report.terminal.history import history_columns
from prospicio_cli.report.terminal.hstack import gain_text
from prospicio_cli.report.terminal.summary import fit_summary, held_out_summary, rows_of
from prospicio_cli.report.terminal.weights import cuts_columns, held_out_text, members_text
from prospicio_cli.settings.reading import InputOptions
from prospicio_cli.stats.arrays import Floats
from prospicio_cli.stats.base.responses import Response

StrPath = str | os.PathLike[str]


class Fit:
    """What `stack`, `hstack` and `load` return. It does not change, and holds no training rows."""

    def __init__(self, ensemble: Ensemble) -> None:
        self._ensemble, self._record = ensemble, ensemble.record

    @property
    def method(self) -> str:
        return self._ensemble.method.name

    @property
    def response(self) -> str:
        return self._record.response

    @property
    def weights(self) -> dict[str, float]:
        """By member. Where they vary, by group or with covariates, these are their averages."""
        return {member.name: member.weight for member in self._record.overall.members}

    @property
    def weights_over_time(self) -> list[dict[str, Any]]:
        """Rows of `time_fold`, `member` and `weight`, for each time fold that was held out."""
        return rows_of(history_columns(self._record)) if self._record.has_history else []

    @property
    def loss(self) -> float | None:
        """On the rows that chose the weights, which flatter them."""
        return self._record.overall.loss

    @property
    def balance(self) -> float | None:
        """For counts and amounts: the predicted total over the actual one, on those rows."""
        return self._record.overall.balance

    @property
    def held_out(self) -> dict[str, float | None] | None:
        """The losses of `ensemble` and its rivals, such as `mean`; None without folds."""
        return held_out_summary(self._record.overall)

    @property
    def member_held_out(self) -> dict[str, float] | None:
        """Each member's loss on the same rows."""
        found = self._record.overall.comparison
        return {name: own.loss for name, own in found.members.items()} if found else None

    @property
    def held_out_metric(self) -> dict[str, float | None] | None:
        """The `metric` of `ensemble` and of each member on those rows, if one was asked for."""
        found = self._record.overall.comparison
        return found.scores if found and found.metric else None

    @property
    def covariates_helped(self) -> bool | None:
        """The verdict of `hstack`; None for any other fit."""
        record = self._record
        return covariates_verdict(record.overall.comparison).holds if record.hierarchy else None

    @property
    def warnings(self) -> list[str]:
        return list(self._record.warnings)

    @property
    def outputs(self) -> list[str]:
        """What each column of `predict` is of: classes, levels or responses.

        A binary response has one, its positive class.
        """
        record = self._record
        if len(record.variables) == 1 and record.kind.is_binary:
            return list(record.classes[-1:])
        return fitted_outputs(record) or list(record.variables)

    def summary(self) -> dict[str, Any]:
        """All that the command's JSON holds, such as members' losses and groups' weights."""
        return fit_summary(self._record)

    def predict(self, predictions: Any, **options: Unpack[PredictingKeywords]) -> Floats:
        """Combine the members' predictions for new rows.

        Gives (rows,), or (rows, outputs) if there are several. A row that is left out is NaN.
        Members are matched by name. The columns of a bare array are in the order of `weights`.
        With `members`, a folder that `oof` saved, the rows are raw data. That runs its code.
        """
        few = None if options else self._few_rows
        rows = plain_rows(predictions, few.members) if few else None
        if few and rows is not None and (blend := few.predict(rows)) is not None:
            return blend
        keywords = Keywords(options, PredictingKeywords)
        return self._arrays(predictions, keywords, partial(Blend, self._ensemble))["prediction"]

    def interval(
        self, predictions: Any, level: float = 0.9, **options: Unpack[PredictingKeywords]
    ) -> dict[str, Any]:
        """The `prediction`, with `lower` and `upper` bounds that hold the truth with this chance.

        For classes it gives `label_set` in their place: labels, with a semicolon between them.
        """
        return self._decisions(predictions, Keywords(options, PredictingKeywords), level, None)

    def labels(
        self,
        predictions: Any,
        rule: str | float = "likeliest",
        **options: Unpack[PredictingKeywords],
    ) -> Any:
        """Each row's label, as text. For a binary response, `rule` may be a cut or name one."""
        return self._decisions(predictions, Keywords(options, PredictingKeywords), None, rule)[
            "label"
        ]

    @property
    def thresholds(self) -> list[dict[str, Any]]:
        """The cuts that `labels` takes by name, as rows of `variable`, `rule` and `threshold`."""
        columns = cuts_columns(self._record) if ensemble_cuts(self._record) else []
        return rows_of(columns)

    def spread(
        self,
        predictions: Any,
        *,
        alpha: float = 0.05,
        equal: bool = False,
        **options: Unpack[PredictingKeywords],
    ) -> dict[str, Floats]:
        """How far the members disagree: `mean`, `sd`, `cv`, `lower` and `upper`.

        Each is shaped as `predict`'s result. The bounds are not a prediction interval.
        """
        output = Spread(self._ensemble, alpha=alpha, equal=equal)
        return self._arrays(predictions, Keywords(options, PredictingKeywords), lambda _: output)

    def weights_at(self, covariates: Table, *, interval: float | None = None) -> dict[str, Floats]:
        """An hstack fit's weights at each row, by member.

        An interval such as 0.9 adds `MEMBER:lower` and `MEMBER:upper`.
        """
        with running(Keywords({}, PredictingKeywords)) as run:
            source = table_source(covariates, "covariates")
            found = [
                own for _, own in weights_at(self._ensemble, source, (), interval, run.journal)
            ]
        issue_warnings(run.journal, 3)
        return {name: np.concatenate([own[name] for own in found]) for name in found[0]}

    def save(self, path: StrPath) -> None:
        """Write the JSON file that `load` and the commands read."""
        check_fit_output(Path(path), [])
        save_fit(self._record, Path(path))

    def __repr__(self) -> str:
        record = self._record
        lines = [
            f"Fit by {self.method}, of {self.response} predictions on "
            f"{counted(record.overall.rows_used, 'row')}",
            members_text(record),
            *([held_out_text(record)] if self.held_out else []),
            *([gain_text(record, record.hierarchy)] if record.hierarchy else []),
        ]
        return "\n".join([*lines, *(f"Warning: {text}" for text in record.warnings)])

    @cached_property
    def _few_rows(self) -> FewRows | None:
        return FewRows.of(self._ensemble)

    def _apply(
        self, predictions: Any, keywords: Keywords, output_for: Callable[[InputOptions], Output]
    ) -> tuple[Sequence[str], Sequence[str], Floats, Response]:
        """The statistics, the outputs, and their values (n_statistics, n_outputs, n_rows)."""
        batches: list[CombinedRows] = []

        def collect(combined: Iterator[CombinedRows]) -> None:
            batches[:] = combined

        with running(keywords) as run:
            output = output_for(
                InputOptions(paths=(), **keywords.fields_of(InputOptions, "response", "lpd"))
            )
            inputs = predicting_inputs(output.ensemble, predictions, keywords, run.journal)
            (job := Combining(output, inputs)).into(collect)
        issue_warnings(run.journal, 5)
        values = np.concatenate([batch.values for batch in batches], axis=2)
        return output.statistics, batches[0].outputs, values, job.response

    def _arrays(
        self, predictions: Any, keywords: Keywords, output_for: Callable[[InputOptions], Output]
    ) -> dict[str, Floats]:
        statistics, outputs, values, _ = self._apply(predictions, keywords, output_for)
        arranged = (by_row(own, outputs, named_outputs(keywords) or self.outputs) for own in values)
        return dict(zip(statistics, arranged, strict=True))

    def _decisions(
        self, predictions: Any, keywords: Keywords, level: float | None, rule: str | float | None
    ) -> dict[str, Any]:
        output_for = partial(Decisions, self._ensemble, level=level, rule=rule)
        statistics, outputs, values, response = self._apply(predictions, keywords, output_for)
        order, found = named_outputs(keywords) or self.outputs, {}
        for name, columns in decision_columns(
            statistics, outputs, values, response, self._record.class_words or self._record.classes
        ).items():
            stacked = np.stack([column.to_numpy(zero_copy_only=False) for column in columns])
            found[name] = by_row(stacked, outputs[: len(columns)], order)
        return {"prediction": by_row(values[0], outputs, order)} | found


def load(path: StrPath) -> Fit:
    """Read a fit that `Fit.save` or a command wrote, in this release or any earlier one."""
    return Fit(Ensemble.restore(load_fit(Path(path))))


def by_row(values: Floats, outputs: Sequence[str], order: Sequence[str]) -> Floats:
    """(n_outputs, n_rows) as users expect it, with its columns in `order` if that lists them."""
    if len(outputs) == 1:
        return np.asarray(values[0])
    places = [outputs.index(name) for name in (order if set(order) == set(outputs) else outputs)]
    return np.ascontiguousarray(values[places].T)


def issue_warnings(journal: Journal, stacklevel: int) -> None:
    for text in journal.warnings:
        warnings.warn(text, ProspicioWarning, stacklevel)
