"""Fits a few combiners, and stacks them in turn on rows that they did not see."""

from collections.abc import Sequence
from typing import Any

from prospicio_cli.ensemble.methods.auto.chooser import Chooser
from prospicio_cli.ensemble.methods.auto.combiner import Averaged
from prospicio_cli.ensemble.methods.auto.learner import learner_of
from prospicio_cli.ensemble.model.combiner import Combiner, Stored
from prospicio_cli.ensemble.model.method import Fitted, Method, Problem
from prospicio_cli.stats.base.responses import Response
from prospicio_cli.stats.scores.cells import FittingRows


class Auto(Method):
    name = "auto"
    learns = "combiners and their coefficients"
    oldest_format = 2

    def fit(self, problem: Problem, sides: Sequence[FittingRows]) -> list[Fitted]:
        learner, chooser = problem.shared(learner_of), problem.shared(Chooser)
        masks, names = (
            [side.admitted for side in sides],
            [problem.data.members[m] for m in problem.by_name],
        )
        outputs = problem.data.outputs[: problem.data.width]
        choices, fits = chooser.choose(masks), []
        for candidates, chosen in zip(
            learner.fit(masks, [one > 0 for one in choices]), choices, strict=True
        ):
            shares = dict(zip(names, (chosen @ candidates.shares()).tolist(), strict=True))
            weights = {member: shares[member] for member in problem.members}
            fits.append(Fitted(combiner=Averaged(weights, names, outputs, candidates, chosen)))
        return fits

    def restore(self, stored: Stored) -> Combiner:
        return Averaged.restore(stored)

    def weights_remark(self, response: Response, state: dict[str, Any] | None) -> str:
        shares = "A weight is the member's share of the influence on the predictions."
        return f"{state['description']} {shares}" if state else shares
