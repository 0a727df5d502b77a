"""What was predicted for each row while it was held out."""

from collections.abc import Collection
from dataclasses import dataclass, field

import numpy as np

from prospicio_cli.stats.arrays import Bools, Floats, Ints
from prospicio_cli.stats.base.predictions import Predictions
from prospicio_cli.stats.comparison.entries import ScoredEntries


@dataclass(frozen=True, eq=False)
class HeldOutRows:
    """It starts blank, and is filled in fold by fold."""

    blend: Floats  # (n_outputs, n_rows); NaN where the ensemble gave nothing.
    counted: Bools  # (n_variables, n_rows): the entries that are scored.
    rivals: dict[str, Floats] = field(default_factory=dict)  # Their losses, shaped likewise.

    @classmethod
    def blank(cls, data: Predictions, rivals: Collection[str] = ()) -> "HeldOutRows":
        return cls(
            np.full((len(data.outputs), data.n_rows), np.nan),
            np.zeros(data.truth.shape, dtype=bool),
            {name: np.zeros(data.truth.shape) for name in rivals},
        )

    def include(self, part: "HeldOutRows", variables: slice, rows: Ints) -> None:
        """variables, rows: where the part lies in this."""
        width = len(self.blend) // len(self.counted)
        self.blend[variables.start * width : variables.stop * width, rows] = part.blend
        self.counted[variables, rows] = part.counted
        for name, losses in part.rivals.items():
            if name not in self.rivals:
                self.rivals[name] = np.zeros(self.counted.shape)
            self.rivals[name][variables, rows] = losses

    def entries(
        self, data: Predictions, members: Collection[str], periods: Ints | None = None
    ) -> ScoredEntries:
        return ScoredEntries(
            data=data,
            members=tuple(filter(set(members).__contains__, data.members)),
            counted=self.counted,
            blend=self.blend,
            rivals=self.rivals,
            periods=periods,
            is_held_out=True,
        )
