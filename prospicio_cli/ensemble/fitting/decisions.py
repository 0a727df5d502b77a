"""What `predict` may add to its predictions: bounds, a set of labels and one label."""

from collections import Counter
from collections.abc import Sequence
from typing import get_args

import numpy as np

from prospicio_cli.ensemble.fitting.ensemble import Ensemble
from prospicio_cli.ensemble.fitting.outputs import Blend
from prospicio_cli.ensemble.model.combiner import Combiner, MemberPredictions, fitted_order
from prospicio_cli.ensemble.model.kept_errors import KeptErrors
from prospicio_cli.ensemble.model.record import FitRecord
from prospicio_cli.errors import InputError, counted
from prospicio_cli.journal import Journal
from prospicio_cli.settings.checks import BETWEEN_0_AND_1
from prospicio_cli.settings.combining import Rule
from prospicio_cli.settings.naming import option
from prospicio_cli.settings.reading import InputOptions
from prospicio_cli.stats.arrays import Floats
from prospicio_cli.stats.base.responses import Response
from prospicio_cli.stats.conformal.outcomes import disagreement

LIKELIEST = "likeliest"
LABEL, LABEL_SET = "label", "label_set"


class Decisions(Blend):
    """A label is 1 at its class, and a set at each of its classes.

    A binary response has one output: its label is 0 or 1, and its set 0, 1, or 2 for both.
    """

    _UNDECIDED = ":"  # The key of a count, which no output has for its name.

    def __init__(
        self,
        ensemble: Ensemble,
        reading: InputOptions,
        level: float | None,
        rule: str | float | None,
    ) -> None:
        super().__init__(ensemble, reading)
        BETWEEN_0_AND_1.require("interval", level)
        response = ensemble.response_for(reading.response, lpd=reading.lpd)
        self._level, self._rule = (
            level,
            None if rule is None else _checked_rule(rule, ensemble.record, response),
        )
        if level is not None:
            require_errors(ensemble.record, option("interval"), level)
            self.statistics += (LABEL_SET,) if response.has_classes else ("lower", "upper")
        self.statistics += (LABEL,) * (rule is not None)

    def formula(self, label: str, combiner: Combiner, new: MemberPredictions) -> Floats:
        blend, added = combiner.answer(new), list[Floats]()
        if len(self.statistics) == 1:
            return blend[None]
        record = self.ensemble.record
        kept = record.results[label].errors.get(
            new.variable if record.variables[1:] else record.variables[0]
        )
        if self._level is not None:
            # The errors that were kept are those of the whole ensemble, unless it had gaps too.
            is_whole = ~np.isnan(new.of(combiner.used)[0]).any(axis=0)
            is_whole |= record.results[label].had_gaps
            added += [
                np.where(is_whole, one, np.nan)
                for one in self._bounds(blend, new, kept, self._level)
            ]
        if self._rule is not None:
            added.append(self._labels(blend, kept))
        return np.where(np.isnan(blend), np.nan, np.stack(np.broadcast_arrays(blend, *added)))

    def tally(self, values: Floats, outputs: Sequence[str]) -> Counter[str]:
        counts = super().tally(values, outputs)
        is_empty = np.isnan(values[1:]).any(axis=0) & ~np.isnan(values[0])
        counts[self._UNDECIDED] = int(is_empty.any(axis=0).sum())
        return counts

    def _bounds(
        self, blend: Floats, new: MemberPredictions, kept: KeptErrors | None, level: float
    ) -> list[Floats]:
        if kept and kept.intervals:
            if new.response.is_quantile:
                fitted_order(self.ensemble.record.classes, new.outputs)
            apart = disagreement(new.response, blend, new.of(kept.members)[0])
            return list(kept.intervals.bounds(blend, apart, level))
        if kept and kept.sets:
            sets = kept.sets.sets(blend, level)
            return [np.asarray(sets if len(blend) > 1 else sets[1:] * (1 + sets[:1]), float)]
        return [np.full_like(blend, np.nan)] * (1 if new.response.has_classes else 2)

    def _labels(self, blend: Floats, kept: KeptErrors | None) -> Floats:
        if len(blend) > 1:
            return np.asarray(1.0 * (np.arange(len(blend))[:, None] == blend.argmax(axis=0)))
        cut = (
            self._rule
            if isinstance(self._rule, float)
            else ((kept and kept.cuts) or {}).get(self._rule or "")
        )
        return np.full_like(blend, np.nan) if cut is None else np.asarray(blend >= cut, float)

    def conclude(self, counts: Counter[str], journal: Journal) -> None:
        if n_rows := counts.pop(self._UNDECIDED, 0):
            journal.warn(
                f"Bounds or labels are empty in {counted(n_rows, 'row')}. They need held-out rows "
                "of the same group and response, a cut needs both classes there, and bounds need "
                "every member that has weight."
            )
        super().conclude(counts, journal)


def _checked_rule(rule: str | float, record: FitRecord, response: Response) -> str | float:
    """A cut, or the name of a learned one."""
    named = option("labels", rule)
    if not response.has_classes:
        raise InputError(
            f"{named} needs classes, and these are {response.name} predictions.",
            fix=f"Leave {option('labels')} out.",
        )
    if rule == LIKELIEST:
        return 0.5
    if response.is_multiclass:
        raise InputError(
            f"{named} cuts a binary response, and this has several classes.",
            fix=f"Use {option('labels', LIKELIEST)}.",
        )
    if rule in get_args(Rule):
        require_errors(record, named)
        return rule
    try:
        cut = float(rule)
    except (TypeError, ValueError):
        cut = np.nan
    if not 0 <= cut <= 1:
        names = ", ".join([LIKELIEST, *get_args(Rule)])
        raise InputError(
            f"{named} is no rule or cut.", fix=f"Give {names}, or a number from 0 to 1."
        )
    return cut


def require_errors(record: FitRecord, wanted_by: str, level: float | None = None) -> None:
    """Refuses a fit that has no held-out errors, or too few for the level."""
    kept = {
        (label, name): own
        for label, result in record.results.items()
        for name, own in result.errors.items()
    }
    if not kept:
        if record.kind.is_log_density:
            why, fix = (
                "is of log densities, which come without outcomes",
                "Fit the members' predictions.",
            )
        elif record.fitted_rows is None and (record.overall.held_out or record.hierarchy):
            why, fix = (
                f"was made by prospicio {record.prospicio_version}, before fits kept them",
                "Fit it again.",
            )
        else:
            why, fix = (
                "had no folds to hold out",
                "Fit it again with folds, or by `validate`, which makes its own.",
            )
        raise InputError(f"{wanted_by} needs held-out errors, and this fit {why}.", fix=fix)
    (label, _), weakest = min(kept.items(), key=lambda item: item[1].calibrated.highest_level)
    if level is not None and level > (highest := weakest.calibrated.highest_level) + 1e-12:
        where, most = f" for {label!r}" * bool(label), max(np.floor(highest * 1000) / 1000, 0)
        raise InputError(
            f"{option('interval', level)} needs more held-out rows than the fit has{where}.",
            fix=f"Ask for {most:g} at most, or fit on more rows.",
        )
