"""What a method is given, what it gives back, and what it says of itself."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, ClassVar, TypeVar, cast

import numpy as np

from prospicio_cli.ensemble.model.assessment import Assessment
from prospicio_cli.ensemble.model.combiner import Combiner, Mixture, Stored
from prospicio_cli.ensemble.model.context import FitContext
from prospicio_cli.ensemble.model.training import Training
from prospicio_cli.errors import InputError
from prospicio_cli.journal import Journal
from prospicio_cli.settings.combining import CombineOptions
from prospicio_cli.settings.naming import option
from prospicio_cli.stats.arrays import Bools, Counts, Floats, any_along
from prospicio_cli.stats.base.predictions import Predictions
from prospicio_cli.stats.base.responses import Response
from prospicio_cli.stats.folds.folds import discounts
from prospicio_cli.stats.scores.cells import FittingRows, Scorer

Work = TypeVar("Work")


@dataclass(frozen=True, kw_only=True, eq=False)
class Problem:
    """One set of predictions to combine. A method may learn only from the rows of a side."""

    scorer: Scorer
    eligible: Bools  # (n_members,): those that may have weight.
    options: CombineOptions
    context: FitContext
    where: str = ""  # For messages: " in group 'north'", if there are several.
    # Shared with every other problem on these rows, whatever it knows of their outcomes.
    memory: dict[object, Any] = field(default_factory=dict)
    _shared: dict[object, Any] = field(default_factory=dict, init=False)

    @property
    def data(self) -> Predictions:
        return self.scorer.cells.data

    @cached_property
    def members(self) -> tuple[str, ...]:
        """The eligible ones."""
        return tuple(self.data.members[member] for member in np.flatnonzero(self.eligible))

    @cached_property
    def by_name(self) -> list[int]:
        """The eligible members' positions, in an order that the input's columns do not decide."""
        return sorted(np.flatnonzero(self.eligible).tolist(), key=self.data.members.__getitem__)

    def named(self, weights: Floats) -> dict[str, float]:
        """The eligible members' weights, from one for each of the data's members."""
        return dict(zip(self.members, weights[self.eligible].tolist(), strict=True))

    def shared(self, build: Callable[["Problem"], Work]) -> Work:
        """What `build` gives, made once for all the sides."""
        if build not in self._shared:
            self._shared[build] = build(self)
        return cast(Work, self._shared[build])

    def lasting(self, build: Callable[["Problem"], Work]) -> Work:
        """As `shared`, and kept from one time fold to the next. So it must hold no outcomes of
        its own, or check them against those that it is given.
        """
        if (key := (build, self.eligible.tobytes())) not in self.memory:
            self.memory[key] = build(self)
        return cast(Work, self.memory[key])

    def before(self, moment: int) -> tuple["Problem", FittingRows]:
        """All that a time fold may learn from."""
        scorer = self.scorer.as_known_at(moment)
        earlier = np.arange(len(scorer.cells.folds.labels)) < moment - (self.options.gap or 0)
        problem = self if scorer is self.scorer else replace(self, scorer=scorer)
        return problem, scorer.cells.side(earlier, moment)

    def counts(self, side: FittingRows) -> Counts:
        """The side's entries, with the older ones discounted."""
        if self.options.discount is None:
            return side.admitted
        folds = self.scorer.cells.folds
        used = np.bincount(folds.of_row, any_along(side.admitted, 0), len(folds.labels)) > 0
        return side.admitted * discounts(used, self.options.discount).take(folds.of_row)


@dataclass(frozen=True, kw_only=True, eq=False)
class Fitted:
    combiner: Combiner
    gap: float | None = None  # No weights have a loss that is lower by more than this.
    draws: Floats | None = None  # Of the eligible members' weights, (n_eligible, n_draws).
    # Gives how much the loss would rise without each of the data's members; NaN if unknown.
    removal_costs: Callable[[], Floats] | None = None
    warnings: tuple[str, ...] = ()  # Shown only for the fit on all rows.
    assessment: Assessment | None = None  # From a method that `assesses_itself`.


class Method(ABC):
    """A way to combine members. It holds no data, so one instance serves every fit."""

    name: ClassVar[str]
    # The fields of CombineOptions that it takes, besides those that every method takes.
    options: ClassVar[frozenset[str]] = frozenset()
    # What the rows choose, in words. None if their loss is as honest as that of held-out rows.
    learns: ClassVar[str | None] = "weights"
    ranks_members: ClassVar[bool] = False  # Whether it needs the members' scores.
    subtracts: ClassVar[bool] = False  # Whether a member that no mixture wants may still help it.
    # Whether it heeds which members are absent. Others see the consensus in their place, and give
    # no weight to a member that was never there.
    heeds_absence: ClassVar[bool] = False
    can_rescale: ClassVar[bool] = True  # Whether it can be fitted on members that have gaps.
    needs_time: ClassVar[bool] = False
    needs_covariates: ClassVar[bool] = False
    assesses_itself: ClassVar[bool] = False  # If so, it holds out the folds itself.
    oldest_format: ClassVar[int] = 1  # Of the fit formats whose readers know it.
    loss_remark: ClassVar[str | None] = None  # For people, beside its losses.

    def suits(self, response: Response) -> bool:
        return True

    def unsuited(self, response: Response) -> InputError:
        return InputError(
            f"{option('method', self.name)} cannot combine {response.name} predictions under "
            f"{response.loss.name}.",
            fix=f"Choose another {option('method')}, or check {option('response')}.",
        )

    def check(self, training: Training, journal: Journal) -> None:  # noqa: B027
        """Refuses, or warns of, data that breaks what it assumes."""

    def unmet_needs(self, options: CombineOptions) -> dict[str, str]:
        """Those of its options that have no effect as things stand, each with what it needs."""
        return {}

    @abstractmethod
    def fit(self, problem: Problem, sides: Sequence[FittingRows]) -> list[Fitted]:
        """One fit for each side. They come together so that they may share passes over the data."""

    def restore(self, stored: Stored) -> Combiner:
        """The combiner whose `stored` gave this."""
        return Mixture(stored.weights)

    def weights_remark(self, response: Response, state: dict[str, Any] | None) -> str | None:
        """For people, beside its weights."""
        return None


def uses_scores(method: Method, options: CombineOptions) -> bool:
    return method.ranks_members or options.removes_members


def known_members(method: Method, data: Predictions, side: FittingRows, eligible: Bools) -> Bools:
    """Those of the eligible members that the method can learn about from the side."""
    if data.absent is None or method.heeds_absence:
        return eligible
    known = eligible & any_along(~data.absent & side.admitted[:, None], (0, 2))
    return known if known.any() else eligible


def fit_on_known_members(method: Method, problem: Problem, side: FittingRows) -> Fitted:
    known = known_members(method, problem.data, side, problem.eligible)
    own = problem if np.array_equal(known, problem.eligible) else replace(problem, eligible=known)
    return method.fit(own, [side])[0]
