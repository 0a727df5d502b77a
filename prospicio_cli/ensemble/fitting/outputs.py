"""What an ensemble gives for new rows: its predictions, or its members' spread.

Each output watches its batches of values go by, and says at the end what was odd in them.
"""

from collections import Counter
from collections.abc import Sequence
from typing import Protocol

import numpy as np

from prospicio_cli.ensemble.fitting.applying import blend
from prospicio_cli.ensemble.fitting.ensemble import Ensemble
from prospicio_cli.ensemble.fitting.familiarity import not_log_densities
from prospicio_cli.ensemble.model.combiner import Combiner, MemberPredictions
from prospicio_cli.errors import InputError, counted
from prospicio_cli.journal import Journal
from prospicio_cli.settings.checks import BETWEEN_0_AND_1
from prospicio_cli.settings.naming import option
from prospicio_cli.settings.reading import InputOptions
from prospicio_cli.stats.arrays import Floats
from prospicio_cli.stats.diagnostics.spread import STATISTICS, member_spread


class Output(Protocol):
    ensemble: Ensemble  # Whose combiners it is worked out with.
    statistics: tuple[str, ...]
    assumes_lpd: bool  # Whether it mixes the values as log densities, only because the fit did.

    def formula(self, label: str, combiner: Combiner, new: MemberPredictions) -> Floats:
        """(n_statistics, width, n_rows). label: of the combiner."""

    def tally(self, values: Floats, outputs: Sequence[str]) -> Counter[str]:
        """What to keep count of in a batch, (n_statistics, n_outputs, n_rows)."""

    def conclude(self, counts: Counter[str], journal: Journal) -> None: ...


def output_names(outputs: Sequence[str]) -> Sequence[str]:
    return outputs if len(outputs) > 1 else ("prediction",)


class Blend:
    statistics: tuple[str, ...] = ("prediction",)
    _NOT_POSITIVE = ""  # The key of a count, beside the names of outputs.

    def __init__(self, ensemble: Ensemble, reading: InputOptions) -> None:
        self.ensemble = ensemble
        response = ensemble.response_for(reading.response, lpd=reading.lpd)
        self.assumes_lpd = response.is_log_density and not reading.lpd

    def formula(self, label: str, combiner: Combiner, new: MemberPredictions) -> Floats:
        return blend(combiner, new)

    def tally(self, values: Floats, outputs: Sequence[str]) -> Counter[str]:
        empty = zip(output_names(outputs), np.isnan(values[0]).sum(axis=1).tolist(), strict=True)
        not_positive = self.assumes_lpd and bool((values <= 0).any())
        return Counter({**dict(empty), self._NOT_POSITIVE: not_positive})

    def conclude(self, counts: Counter[str], journal: Journal) -> None:
        all_positive = not counts.pop(self._NOT_POSITIVE, 0) and self.assumes_lpd
        if all_positive and all(m.loss > 0 for m in self.ensemble.record.overall.members):
            raise not_log_densities("all are positive")
        for name, count in (+counts).items():
            journal.warn(
                f"{name!r} is empty in {counted(count, 'row')}: no member with weight has a "
                "prediction or a cut there."
            )


class Spread:
    statistics: tuple[str, ...] = STATISTICS
    assumes_lpd = False

    def __init__(self, ensemble: Ensemble, *, alpha: float, equal: bool) -> None:
        BETWEEN_0_AND_1.require("alpha", alpha)
        self.ensemble, self._alpha = ensemble.with_equal_weights() if equal else ensemble, alpha
        if not self.ensemble.has_shares:
            raise InputError(
                f"The coefficients of a fit by {ensemble.method.name} are not shares, so they give "
                "no "
                "weighted spread.",
                fix=f"Pass {option('equal')} for the plain spread of its members.",
            )

    def formula(self, label: str, combiner: Combiner, new: MemberPredictions) -> Floats:
        return member_spread(*combiner.shares(new), self._alpha, new.response.bounds)

    def tally(self, values: Floats, outputs: Sequence[str]) -> Counter[str]:
        return Counter(lonely=int(np.isnan(values[STATISTICS.index("sd")]).any(axis=0).sum()))

    def conclude(self, counts: Counter[str], journal: Journal) -> None:
        if counts["lonely"]:
            journal.warn(
                f"In {counted(counts['lonely'], 'row')} fewer than two members have weight and a "
                f"finite prediction, so sd, cv and the bounds are empty. {option('equal')} "
                "measures the spread of all members."
            )
