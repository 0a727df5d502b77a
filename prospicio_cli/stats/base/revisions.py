"""Outcomes that were published in several versions."""

from dataclasses import dataclass, replace

from prospicio_cli.stats.arrays import Floats, Ints


@dataclass(frozen=True, eq=False)
class Revisions:
    """Of the only response. Rows that forecast the same outcome share its versions."""

    versions: Floats  # (n_folds, n_outcomes): as each time fold knew them, NaN if it did not.
    outcome_of_row: Ints

    def take(self, rows: Ints) -> "Revisions":
        return replace(self, outcome_of_row=self.outcome_of_row[rows])

    def truth_at(self, moment: int) -> Floats:
        """(1, n_rows)"""
        return self.versions[[moment]].take(self.outcome_of_row, axis=1)
