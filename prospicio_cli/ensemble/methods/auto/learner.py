"""Fits the candidates of `auto` on parts of one set of predictions."""

import hashlib
from collections.abc import Sequence

import numpy as np

from prospicio_cli.ensemble.methods.auto.combiner import candidates_for
from prospicio_cli.ensemble.model.combiner import Mixture, equal_weights
from prospicio_cli.ensemble.model.losses import fitted_losses, member_losses
from prospicio_cli.stats.arrays import Bools, Floats
from prospicio_cli.stats.base.losses import SmoothLoss
from prospicio_cli.stats.base.predictions import Predictions
from prospicio_cli.stats.base.thinning import thinned_rows
from prospicio_cli.stats.blending.candidates import Candidates, Examples
from prospicio_cli.stats.parallel import ordered_map
from prospicio_cli.stats.solvers.quantile_stacking import stacker_for
from prospicio_cli.stats.solvers.stacking import TwinStacker

# Of a mixture's weights toward equal, on the summed loss. It is worth a few rows.
_PULL = 10.0
_MOST_VALUES = 100_000  # Entries times classes. More would hardly move a few dozen coefficients.


def mixture_weights(stacker: TwinStacker, mask: Bools, pull: float) -> Floats:
    data, penalty = stacker.data, pull / float(stacker.data.observations(mask).sum())
    if data.response.loss.degree and isinstance(data.response.loss, SmoothLoss):
        # The penalty is in units of the equal mixture's loss, which one wild member would set.
        members = [member for twins in stacker.sets for member in twins]
        equal = Mixture(equal_weights([data.members[member] for member in members]))
        unit = fitted_losses(data, equal, mask).means[0]
        best = member_losses(data, [mask])[0, members].min()
        penalty *= float(best / unit) if best < unit else 1.0
    return stacker.fit([mask], penalty)[0].weights


class Learner:
    """It remembers its fits, since the sides of a cross-validation share most of their parts."""

    def __init__(self, data: Predictions, admitted: Bools, members: Sequence[int]) -> None:
        """members: the eligible ones, in the order in which the candidates number them."""
        self.data, self.kind, self._members = data, candidates_for(data.response), np.array(members)
        self._stacker = stacker_for(data, admitted, np.isin(np.arange(len(data.members)), members))
        self.all_wanted = np.ones(len(self.kind.words), dtype=bool)
        self._complete: dict[bytes, Candidates] = {}

    def fit(self, masks: Sequence[Bools], wanted: Sequence[Bools]) -> list[Candidates]:
        mixtures = [mixture_weights(self._stacker, mask, _PULL)[self._members] for mask in masks]

        def one(work: tuple[Bools, Floats, Bools]) -> Candidates:
            mask, mixture, own = work
            some = mask & thinned_rows(self.data, mask, _MOST_VALUES // min(self.data.width, 5))
            return self.kind.fit(self.examples(some), mixture, own)

        return list(ordered_map(one, list(zip(masks, mixtures, wanted, strict=True))))

    def fit_all(self, masks: Sequence[Bools]) -> list[Candidates]:
        keys = [hashlib.sha256(np.packbits(mask).data).digest() for mask in masks]
        new = {
            key: mask for key, mask in zip(keys, masks, strict=True) if key not in self._complete
        }
        self._complete |= zip(
            new, self.fit(list(new.values()), [self.all_wanted] * len(new)), strict=True
        )
        return [self._complete[key] for key in keys]

    def examples(self, mask: Bools) -> Examples:
        data = self.data
        parts = [
            data.predicted(v, np.flatnonzero(own)).take(self._members, axis=1)
            for v, own in enumerate(mask)
        ]
        return Examples(
            response=data.response,
            values=parts[0] if len(parts) == 1 else np.concatenate(parts, axis=2),
            truth=data.truth[mask],
            weights=data.observations(mask)[mask],
        )
