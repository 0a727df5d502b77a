"""`validate`, on predictions."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Unpack

import numpy as np

from prospicio_cli.api.fit import Fit, by_row
from prospicio_cli.api.inputs import training_inputs
from prospicio_cli.api.keywords import Keywords, PerRow, ValidateKeywords, label_text, several
from prospicio_cli.api.running import running
from prospicio_cli.ensemble.model.context import FitContext
from prospicio_cli.ensemble.model.verdicts import gain_verdict
from prospicio_cli.ensemble.validation.findings import Findings
from prospicio_cli.ensemble.validation.grid import grid_settings
from prospicio_cli.ensemble.validation.study import study_predictions
from prospicio_cli.ensemble.validation.validate import validate_ensemble
from prospicio_cli.files.joins.ids import id_order
from prospicio_cli.files.joins.rows import written_ids
from prospicio_cli.files.predictions.training import read_training
from prospicio_cli.report.terminal.validation import validation_summary, validation_text
from prospicio_cli.settings.combining import CombineOptions
from prospicio_cli.settings.validation import ValidationOptions, checked_grid, scheme_named
from prospicio_cli.stats.arrays import Floats


@dataclass(frozen=True, eq=False, repr=False)
class Validation:
    """What `validate` returns."""

    fit: Fit  # The winning setting, fitted on all rows.
    # The ensemble's held-out predictions, shaped as `Fit.predict`'s; NaN in rows never held out.
    predictions: Floats
    _findings: Findings

    @property
    def gain(self) -> bool:
        """Whether the ensemble is clearly better than every member and a constant."""
        return gain_verdict(self._findings.overall).holds

    @property
    def verdict(self) -> str:
        return gain_verdict(self._findings.overall).words

    @property
    def held_out(self) -> dict[str, float | None]:
        """The losses of `ensemble`, `mean`, `best_member` and `constant`."""
        return self.fit.held_out or {}

    @property
    def member_held_out(self) -> dict[str, float]:
        return self.fit.member_held_out or {}

    @property
    def held_out_metric(self) -> dict[str, float | None] | None:
        return self.fit.held_out_metric

    @property
    def coverage(self) -> float | None:
        """The share of held-out outcomes in their 90% intervals or sets, or at the level asked."""
        return self._findings.coverage.covered if self._findings.coverage else None

    @property
    def chosen(self) -> dict[str, Any]:
        """The grid's winning setting."""
        return dict(self._findings.chosen)

    @property
    def weights(self) -> dict[str, float]:
        return self.fit.weights

    @property
    def warnings(self) -> list[str]:
        return self.fit.warnings

    def summary(self) -> dict[str, Any]:
        """All that the command's JSON holds, such as the differences and the grid."""
        more = {"weights": self.weights, "warnings": self.warnings}
        return validation_summary(self._findings) | more

    def __repr__(self) -> str:
        warnings = (f"Warning: {text}" for text in self.warnings)
        return "\n".join([validation_text(self._findings), *warnings])


def validate(
    predictions: Any, target: PerRow = None, **options: Unpack[ValidateKeywords]
) -> Validation:
    """Test whether the ensemble beats its members, as `prospicio validate` does on predictions.

    It takes the arguments of `stack`. `grid={"penalty": [0, 0.1, 1]}` also chooses among settings.
    """
    keywords = Keywords(options, ValidateKeywords)
    combining, asked = CombineOptions(**keywords.fields_of(CombineOptions)), _asked(keywords)
    with running(keywords) as run, FitContext(run.seed, run.journal) as context:
        inputs = training_inputs(predictions, target, keywords, run.journal)
        combining = replace(combining, gap=inputs.gap(combining.gap))
        settings = grid_settings(asked.grid, combining)
        training, rows = read_training(inputs)
        by_id = partial(id_order, written_ids(rows))
        study = study_predictions(training, asked, combining.gap or 0, context, by_id)
        result = validate_ensemble(study, combining, settings, context, interval=asked.interval)
    assert result.ensemble is not None
    fit, outputs = Fit(result.ensemble), training.whole.data.outputs
    held_out = np.full((len(outputs), rows.count), np.nan)
    held_out[:, result.rows] = result.predictions
    return Validation(fit, by_row(held_out, outputs, fit.outputs), result.findings)


def _asked(keywords: Keywords) -> ValidationOptions:
    plain_fields = keywords.fields_of(
        ValidationOptions, "scheme", "fractions", "outer_folds", "inner_folds", "interval"
    )
    first_chunk, grid = keywords.get("first_chunk"), keywords.get("grid") or {}
    return ValidationOptions(
        scheme=scheme_named(plain_fields.pop("scheme", None)),
        grid=checked_grid((name, several(values)) for name, values in grid.items()),
        first_chunk=None if first_chunk is None else label_text(first_chunk),
        **plain_fields,
    )
