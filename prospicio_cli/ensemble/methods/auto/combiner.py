"""The combiner of `auto`: a weighted mean of its candidates' predictions."""

from collections.abc import Sequence
from dataclasses import fields
from typing import Any

import numpy as np

from prospicio_cli.ensemble.model.combiner import MemberPredictions, Mixture, Stored, fitted_order
from prospicio_cli.stats.arrays import Floats
from prospicio_cli.stats.base.responses import Response
from prospicio_cli.stats.blending.averages import DensityMixtures, QuantileAverages
from prospicio_cli.stats.blending.candidates import Candidates
from prospicio_cli.stats.blending.regressions import Regressions

_MOST_DESCRIBED = 3
_KINDS: dict[str, type[Candidates]] = {
    "regressions": Regressions,
    "densities": DensityMixtures,
    "quantiles": QuantileAverages,
}


def candidates_for(response: Response) -> type[Candidates]:
    if response.link:
        return Regressions
    return DensityMixtures if response.is_log_density else QuantileAverages


class Averaged(Mixture):
    """Its `weights` are the members' shares."""

    def __init__(
        self,
        weights: dict[str, float],
        members: Sequence[str],
        outputs: Sequence[str],
        candidates: Candidates,
        chosen: Floats,
    ) -> None:
        """members, outputs: in the candidates' order. chosen: each candidate's weight."""
        super().__init__(weights)
        self._members, self._candidates, self._chosen = list(members), candidates, chosen
        self._outputs = list(outputs)
        position = {member: place for place, member in enumerate(members)}
        self._places = [position[member] for member in self.used]
        self.is_mixture = isinstance(candidates, DensityMixtures) or not chosen[1:].any()

    @classmethod
    def restore(cls, stored: Stored) -> "Averaged":
        assert stored.state is not None
        state = stored.state
        own: Any = {
            name: np.array(v) if isinstance(v, list) else v for name, v in state["fitted"].items()
        }
        return cls(
            stored.weights,
            state["members"],
            state["outputs"],
            _KINDS[state["kind"]](**own),
            np.array(state["chosen"]),
        )

    def combine(self, new: MemberPredictions) -> Floats:
        mean = super().combine(new)
        if self.is_mixture:
            return mean
        values, weights = self.shares(new)
        # A member that is absent is taken to agree with the others.
        every = np.zeros((len(values), len(self._members), values.shape[2]))
        every[:, self._places] = np.where(weights > 0, values, np.nan_to_num(mean)[:, None])
        wanted = self._chosen > 0
        order = fitted_order(self._outputs, new.outputs)
        blend = np.empty_like(mean)
        blend[order] = self._chosen[wanted] @ self._candidates.predict(
            new.response, every[order], wanted
        )
        return np.where(np.isnan(mean), np.nan, blend.clip(*new.response.support))

    def stored(self) -> Stored:
        candidates: Any = self._candidates
        state = {
            "description": f"Chosen on held-out rows: {self.description()}.",
            "kind": next(name for name, kind in _KINDS.items() if kind is type(candidates)),
            "chosen": self._chosen.tolist(),
            "members": self._members,
            "outputs": self._outputs,
            "fitted": {
                one.name: np.asarray(getattr(candidates, one.name)).tolist()
                for one in fields(candidates)
            },
        }
        return Stored(weights=self.weights, state=state)

    def description(self) -> str:
        parts = sorted(
            zip(self._chosen.tolist(), self._candidates.words, strict=True), reverse=True
        )
        said = [f"{share:.0%} {words}" for share, words in parts if share]
        return "; ".join(said)


class EachResponse(Mixture):
    """Its `weights` are the mean shares, by which it mixes a response that it never saw."""

    is_mixture = False

    def __init__(self, of_response: dict[str, Averaged]) -> None:
        parts = list(of_response.values())
        super().__init__(
            {m: sum(one.weights[m] for one in parts) / len(parts) for m in parts[0].weights}
        )
        self._of_response = of_response

    def combine(self, new: MemberPredictions) -> Floats:
        own = self._of_response.get(new.variable)
        return super().combine(new) if own is None else own.combine(new)

    def stored(self) -> Stored:
        said = [f"For {name!r}: {own.description()}." for name, own in self._of_response.items()]
        said[_MOST_DESCRIBED:] = ["And so on."] * (len(said) > _MOST_DESCRIBED)
        parts = {
            name: {"weights": own.weights, "state": own.stored().state}
            for name, own in self._of_response.items()
        }
        description = " ".join(["Chosen for each response, on held-out rows.", *said])
        return Stored(weights=self.weights, state={"description": description, "responses": parts})
