"""Combines a few ordinary rows at once, where reading them as a table would take all the time."""

from dataclasses import dataclass

import numpy as np

from prospicio_cli.ensemble.fitting.ensemble import Ensemble
from prospicio_cli.ensemble.fitting.familiarity import FEWEST_LABELS, unremarkable_values
from prospicio_cli.ensemble.model.combiner import Combiner, MemberPredictions
from prospicio_cli.ensemble.model.record import FitRecord
from prospicio_cli.stats.arrays import Floats


@dataclass(frozen=True, eq=False)
class FewRows:
    """Rows that could bring any error or warning are left to the reader."""

    combiner: Combiner
    record: FitRecord
    members: tuple[str, ...]
    limits: Floats  # (3, n_members): the lowest value, the highest and the smallest size.

    @classmethod
    def of(cls, ensemble: Ensemble) -> "FewRows | None":
        """None unless the fit has one set of weights, and a member gives one number for a row."""
        record, (combiner, *others) = ensemble.record, ensemble.combiners.values()
        is_plain = record.kind.is_binary or record.kind.form == "amount"
        if others or record.groups or combiner.coding or len(record.variables) != 1 or not is_plain:
            return None
        limits = [unremarkable_values(record, member) for member in record.members]
        return cls(combiner, record, tuple(record.members), np.array(limits).T.copy())

    def predict(self, rows: Floats) -> Floats | None:
        """rows: (n_rows, n_members)."""
        low, high, smallest = self.limits
        if rows.shape[1:] != low.shape or not 0 < len(rows) < FEWEST_LABELS:
            return None
        if not ((rows >= low) & (rows <= high) & (np.abs(rows) >= smallest)).all():
            return None
        variables = tuple(self.record.variables)
        new = MemberPredictions(
            response=self.record.kind,
            variable=variables[0],
            outputs=variables,
            members=self.members,
            values=rows.T[None],
        )
        blend: Floats = self.combiner.combine(new)[0]
        return None if np.isnan(blend.sum()) else blend
