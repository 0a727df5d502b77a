"""What is known of each row beside the predictions, for weights to vary with."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from prospicio_cli.stats.arrays import Floats, Ints


@dataclass(frozen=True, kw_only=True, eq=False)
class Covariate:
    name: str
    values: Floats  # (n_rows,), NaN for a gap. For a discrete one, the position in `labels`.
    labels: list[str] | None = None
    # For messages: the table that it came from, and how to name a row of it.
    source: str
    describe_row: Callable[[int], str]

    def place(self, row: int) -> str:
        return f"{self.source}: column {self.name!r}, {self.describe_row(row)}"

    def take(self, rows: Ints | slice) -> "Covariate":
        def describe_row(row: int) -> str:
            return self.describe_row(int(np.arange(self.values.size)[rows][row]))

        return replace(self, values=self.values[rows], describe_row=describe_row)


Covariates = tuple[Covariate, ...]  # The discrete ones first.


def take_covariates(covariates: Covariates, rows: Ints | slice) -> Covariates:
    return tuple(covariate.take(rows) for covariate in covariates)
