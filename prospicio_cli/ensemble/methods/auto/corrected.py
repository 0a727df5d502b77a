"""Fits a few combiners, and stacks them in turn on rows that they did not see."""

from collections.abc import Sequence

from prospicio_cli.ensemble.methods.auto.chooser import Chooser
from prospicio_cli.ensemble.methods.auto.combiner import Averaged, EachResponse
from prospicio_cli.ensemble.model.combiner import Combiner, Stored
from prospicio_cli.ensemble.model.method import Fitted, Method, Problem
from prospicio_cli.stats.scores.cells import FittingRows


class Corrected(Method):
    """All of `auto` where rows have no order, and one of its candidates where they have."""

    name = "corrected"

    def fit(self, problem: Problem, sides: Sequence[FittingRows]) -> list[Fitted]:
        choosers = problem.shared(_choosers)
        if None in choosers:
            return [
                Fitted(combiner=one)
                for one in choosers[None].combiners([s.admitted for s in sides])
            ]
        of_side: list[dict[str, Averaged]] = [{} for _ in sides]
        for variable, name in enumerate(problem.data.variables):
            places = [place for place, side in enumerate(sides) if side.admitted[variable].any()]
            masks = [sides[place].admitted[[variable]] for place in places]
            for place, own in zip(
                places, choosers[name].combiners(masks) if places else (), strict=True
            ):
                of_side[place][name] = own
        return [Fitted(combiner=EachResponse(own)) for own in of_side]

    def restore(self, stored: Stored) -> Combiner:
        assert stored.state is not None
        if "responses" not in stored.state:
            return Averaged.restore(stored)
        responses = stored.state["responses"].items()
        return EachResponse({name: Averaged.restore(Stored(**own)) for name, own in responses})


def _choosers(problem: Problem) -> dict[str | None, Chooser]:
    """One for all the responses, or where each has a unit of its own, one by the name of each."""
    data, admitted = problem.data, problem.scorer.cells.whole.admitted
    if len(data.variables) == 1 or not data.response.loss.degree:
        return {None: Chooser(problem, data, admitted)}
    return {
        name: Chooser(problem, data.with_variable(variable), admitted[[variable]])
        for variable, name in enumerate(data.variables)
        if admitted[variable].any()
    }
