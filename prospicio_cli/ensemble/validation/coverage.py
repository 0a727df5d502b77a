"""How often a fit's intervals or sets of labels hold the truth."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from prospicio_cli.ensemble.model.combiner import outputs_among
from prospicio_cli.ensemble.model.kept_errors import MOST_OUTCOMES, KeptErrors
from prospicio_cli.ensemble.model.record import FitRecord
from prospicio_cli.stats.base.own_folds import folds_for
from prospicio_cli.stats.comparison.entries import ScoredEntries
from prospicio_cli.stats.conformal.outcomes import Outcomes
from prospicio_cli.stats.folds.folds import merged_splits

USUAL_LEVEL = 0.9
_MOST_TURNS = 10


@dataclass(frozen=True, kw_only=True)
class Coverage:
    level: float
    covered: float  # The weighted share.
    size: float  # The mean width of an interval, or number of labels in a set.
    of_sets: bool


def coverage_on_new_rows(
    fit: FitRecord, parts: Iterable[tuple[str, ScoredEntries]], level: float
) -> Coverage | None:
    """parts: the entries of each set of weights. None if the fit can promise no such level."""

    def checks() -> Iterator[tuple[KeptErrors, Outcomes]]:
        for entries, variable, kept in _responses(fit, parts):
            yield kept, Outcomes.of(entries, variable, kept.members, None)

    return _summed(checks(), level)


def held_out_coverage(
    fit: FitRecord, parts: Iterable[tuple[str, ScoredEntries]], level: float, seed: int
) -> Coverage | None:
    """Each fold is judged by the errors of the others, or of earlier ones."""

    def checks() -> Iterator[tuple[KeptErrors, Outcomes]]:
        for entries, variable, kept in _responses(fit, parts):
            outcomes = Outcomes.of(entries, variable, kept.members, MOST_OUTCOMES)
            folds = folds_for(entries.data.take(outcomes.rows), seed)
            for train, test in (
                merged_splits(folds, fit.options.gap or 0, _MOST_TURNS) if folds else ()
            ):
                assert folds is not None
                known = outcomes.take(folds.rows_known(train, int(test.argmax())))
                yield KeptErrors.of(known, kept.members, None), outcomes.take(folds.rows(test))

    return _summed(checks(), level)


def _responses(
    fit: FitRecord, parts: Iterable[tuple[str, ScoredEntries]]
) -> Iterator[tuple[ScoredEntries, int, KeptErrors]]:
    for label, entries in parts:
        errors = fit.results[label].errors if label in fit.results else {}
        if entries.response.is_quantile and not outputs_among(fit.classes, entries.data.outputs):
            continue
        names = entries.data.variables if fit.variables[1:] else fit.variables
        for variable, name in enumerate(names):
            if name in errors and entries.counted[variable].any():
                yield entries, variable, errors[name]


def _summed(checks: Iterable[tuple[KeptErrors, Outcomes]], level: float) -> Coverage | None:
    totals, weight, of_sets = np.zeros(2), 0.0, False
    for kept, outcomes in checks:
        if level <= kept.calibrated.highest_level:
            totals += kept.calibrated.check(outcomes, level) @ outcomes.weights
            weight, of_sets = weight + float(outcomes.weights.sum()), kept.sets is not None
    if not weight:
        return None
    covered, size = (totals / weight).tolist()
    return Coverage(level=level, covered=covered, size=size, of_sets=of_sets)
