"""The combiner of `auto` on time folds: a weighted mean of other methods' combiners."""

from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, replace

import numpy as np

from prospicio_cli.ensemble.methods.auto.corrected import Corrected
from prospicio_cli.ensemble.methods.mean import PlainMean
from prospicio_cli.ensemble.methods.median import MedianMethod
from prospicio_cli.ensemble.methods.online import Online
from prospicio_cli.ensemble.methods.stack import Stack
from prospicio_cli.ensemble.methods.top import TopMethod
from prospicio_cli.ensemble.model.combiner import Combiner, MemberPredictions, Mixture, Stored
from prospicio_cli.stats.arrays import Floats
from prospicio_cli.stats.base.mixtures import weighted_mean

_METHODS = {
    method.name: method
    for method in (Corrected(), MedianMethod(), PlainMean(), TopMethod(), Online(), Stack())
}


@dataclass(frozen=True, eq=False)
class Panellist:
    words: str
    method: str
    combiner: Combiner
    share: float = 0.0


class Panel(Mixture):
    """Its `weights` are the members' shares, where all are present."""

    def __init__(self, members: Iterable[str], parts: Sequence[Panellist]) -> None:
        self._parts = [part for part in parts if part.share]
        super().__init__(self._averaged(members, [part.combiner.weights for part in self._parts]))
        self.is_mixture = all(part.combiner.is_mixture for part in self._parts)

    @classmethod
    def restore(cls, stored: Stored) -> "Panel":
        assert stored.state is not None
        parts = [
            Panellist(
                **own | {"combiner": _METHODS[own["method"]].restore(Stored(**own["combiner"]))}
            )
            for own in stored.state["parts"]
        ]
        return cls(stored.weights, parts)

    def combine(self, new: MemberPredictions) -> Floats:
        answers = np.stack([part.combiner.answer(new) for part in self._parts], axis=1)
        return weighted_mean(new.response, answers, np.array([[p.share] for p in self._parts]))

    def weights_on(self, new: MemberPredictions) -> dict[str, float]:
        return self._averaged(self.weights, [part.combiner.weights_on(new) for part in self._parts])

    def joined_by(self, newcomers: Sequence[str]) -> Combiner:
        parts = [replace(p, combiner=p.combiner.joined_by(newcomers)) for p in self._parts]
        if all(
            ours.combiner is theirs.combiner
            for ours, theirs in zip(self._parts, parts, strict=True)
        ):
            return self
        return Panel([*self.weights, *newcomers], parts)

    def stored(self) -> Stored:
        parts = sorted(self._parts, key=lambda part: -part.share)
        said = "; ".join(f"{part.share:.0%} {part.words}" for part in parts if part.share >= 0.005)
        state = {
            "description": f"Chosen on earlier time folds: {said}.",
            "parts": [vars(p) | {"combiner": asdict(p.combiner.stored())} for p in self._parts],
        }
        return Stored(weights=self.weights, state=state)

    def _averaged(
        self, members: Iterable[str], weights: Sequence[dict[str, float]]
    ) -> dict[str, float]:
        pairs = list(zip(self._parts, weights, strict=True))
        return {
            name: sum(part.share * own.get(name, 0.0) for part, own in pairs) for name in members
        }
