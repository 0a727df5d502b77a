"""The method `auto`, which chooses among combiners by how they do on rows that they did not see."""

from collections.abc import Sequence
from typing import Any

from prospicio_cli.ensemble.methods.auto.backtest import Backtest
from prospicio_cli.ensemble.methods.auto.corrected import Corrected
from prospicio_cli.ensemble.methods.auto.panel import Panel
from prospicio_cli.ensemble.model.combiner import Combiner, Stored
from prospicio_cli.ensemble.model.method import Fitted, Method, Problem, fit_on_known_members
from prospicio_cli.stats.base.responses import Response
from prospicio_cli.stats.scores.cells import FittingRows


class Auto(Method):
    name = "auto"
    learns = "combiners and their coefficients"
    oldest_format = 2
    subtracts = heeds_absence = True

    def fit(self, problem: Problem, sides: Sequence[FittingRows]) -> list[Fitted]:
        if problem.data.folds and problem.data.folds.ordered:
            backtest = problem.lasting(Backtest)
            return [Fitted(combiner=backtest.combiner(problem, side)) for side in sides]
        if problem.data.absent is None:
            return Corrected().fit(problem, sides)
        return [fit_on_known_members(Corrected(), problem, side) for side in sides]

    def restore(self, stored: Stored) -> Combiner:
        assert stored.state is not None
        return Panel.restore(stored) if "parts" in stored.state else Corrected().restore(stored)

    def weights_remark(self, response: Response, state: dict[str, Any] | None) -> str:
        shares = "A weight is the member's share of the influence on the predictions."
        return f"{state['description']} {shares}" if state else shares
