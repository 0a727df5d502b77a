"""How the weights moved from one time fold to the next. A fit stores this."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from prospicio_cli.stats.arrays import Floats, packed, unpacked

_MOST_WEIGHTS = 200_000  # More would make the fit file large, so evenly spaced folds are kept.


@dataclass(frozen=True, kw_only=True)
class WeightHistory:
    """Each member's mean share in each held-out time fold, as the earlier ones chose it."""

    folds: tuple[str, ...]
    members: tuple[str, ...]
    weights: str  # Packed, (n_folds, n_members).

    @classmethod
    def of(
        cls, by_fold: Mapping[str, Mapping[str, float]], members: Sequence[str]
    ) -> "WeightHistory | None":
        if not by_fold:
            return None
        labels, most = list(by_fold), max(_MOST_WEIGHTS // len(members), 2)
        places = np.linspace(0, len(labels) - 1, min(len(labels), most)).round().astype(int)
        folds = tuple(labels[place] for place in places)
        weights = np.array([[by_fold[fold].get(name, 0.0) for name in members] for fold in folds])
        return cls(folds=folds, members=tuple(members), weights=packed(weights))

    def unpacked(self) -> Floats:
        return unpacked(self.weights).reshape(len(self.folds), -1)

    def heaviest_first(self) -> list[int]:
        """The members' positions, by their mean weight."""
        return list(np.argsort(-np.abs(self.unpacked()).mean(axis=0), kind="stable").tolist())
