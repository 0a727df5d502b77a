"""The entries on which an ensemble and its members are scored. One is one row of one response."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain, pairwise
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from prospicio_cli.stats.arrays import Bools, Floats, Ints, any_along
from prospicio_cli.stats.base.predictions import Predictions
from prospicio_cli.stats.base.responses import Response
from prospicio_cli.stats.comparison.dependence import Dependence
from prospicio_cli.stats.parallel import ordered_map, row_blocks, slices

Result = TypeVar("Result")
# Takes entries and some members that predict them all. Gives a result for each.
Measure = Callable[["ScoredEntries", Sequence[str]], Iterable[Result]]

_VALUES_AT_ONCE = 400_000


@dataclass(frozen=True, kw_only=True, eq=False)
class ScoredEntries:
    """It refers to the members' predictions as they were read, and copies only a few at a time."""

    data: Predictions  # A member is NaN where it takes no part.
    members: tuple[str, ...]  # Those of the data's that are scored.
    counted: Bools  # (n_variables, n_rows). Each has a target and a weight above zero.
    blend: Floats | None = None  # The ensemble's predictions, (n_outputs, n_rows).
    rivals: dict[str, Floats] = field(default_factory=dict)  # Losses, (n_variables, n_rows).
    periods: Ints | None = None  # (n_rows,), if folds without an order are periods.
    is_held_out: bool = False  # Whether the ensemble was fitted anew for each fold.

    @property
    def response(self) -> Response:
        return self.data.response

    @cached_property
    def n_rows(self) -> int:
        return int(np.count_nonzero(any_along(self.counted, 0)))

    @cached_property
    def truth(self) -> Floats:
        return self.flat(self.data.truth)

    @cached_property
    def weights(self) -> Floats:
        return self.flat(self.data.weigh(self.counted))

    @cached_property
    def ensemble(self) -> Floats:
        """(width, n_entries)"""
        assert self.blend is not None
        return self._by_entry(self.blend)

    @cached_property
    def ensemble_losses(self) -> Floats:
        return np.asarray(self.response.loss.pointwise(self.ensemble[:, None], self.truth)[0])

    @cached_property
    def ensemble_loss(self) -> float:
        return float(self.ensemble_losses @ self.dependence.shares)

    @cached_property
    def dependence(self) -> Dependence:
        is_plain = self._are_all_counted and len(self.counted) == 1
        rows = slice(None) if is_plain else np.nonzero(self.counted)[1]
        found = Dependence.of(self.data, rows, self.weights, self.periods)
        return found if self.is_held_out else found.as_given()

    def flat(self, values: NDArray[Any]) -> NDArray[Any]:
        """From (..., n_variables, n_rows) to (..., n_entries)."""
        joined = values.reshape(*values.shape[:-2], -1)
        return joined if self._are_all_counted else joined.compress(self.counted.ravel(), axis=-1)

    def predicted(self, members: Sequence[str]) -> Floats:
        """(width, n_members, n_entries). It may be a view, so do not write to it."""
        return self._by_entry(self._values_of(members))

    def losses(self, members: Sequence[str]) -> Iterator[tuple[slice, Floats]]:
        """Blocks of entries that stay in the cache, each with these members' losses there."""
        values, start = self._values_of(members), 0
        for variable, counted in enumerate(self.counted):
            for rows in row_blocks(self.data.n_rows, len(members) * self.data.width):
                predicted = values[self.data.outputs_of(variable), :, rows]
                if not self._are_all_counted:
                    predicted = predicted.compress(counted[rows], axis=2)
                at = slice(start, start := start + predicted.shape[2])
                yield at, self.response.loss.pointwise(predicted, self.truth[at])

    def mean(
        self, values: Floats, among: Ints | Bools | slice = slice(None)
    ) -> tuple[float, float]:
        """The weighted mean of one value for each entry, and its standard error."""
        dependence = self.dependence.take(among).as_given()
        terms = (values[among] * dependence.shares)[None]
        return float(terms.sum()), float(dependence.errors(terms)[0])

    def map_members(self, measure: Measure[Result], fewest: int = 1) -> dict[str, Result]:
        """Each member's result, on the entries that it predicts. One that has none is left out.

        fewest: members at a time, for a measure that needs no memory for each.
        """

        def of_some(members: tuple[str, ...]) -> list[tuple[str, Result]]:
            has_gaps = np.isnan(self._values_of(members)[:: self.data.width].min())
            where = [self.predicted_by(member) if has_gaps else self for member in members]
            if all(own is self for own in where):
                return list(zip(members, measure(self, members), strict=True))
            alone = (
                (member, own) for member, own in zip(members, where, strict=True) if own.n_rows
            )
            return [(member, result) for member, own in alone for result in measure(own, [member])]

        size = max(_VALUES_AT_ONCE // self.data.values[:, 0].size, fewest)
        batches = [self.members[some] for some in slices(len(self.members), size)]
        return dict(chain.from_iterable(ordered_map(of_some, batches)))

    def predicted_by(self, member: str) -> "ScoredEntries":
        gaps = np.isnan(self.data.values[:: self.data.width, self._places[member]]) & self.counted
        return replace(self, counted=self.counted & ~gaps) if gaps.any() else self

    def take(self, rows: Ints) -> "ScoredEntries":
        return replace(
            self,
            data=self.data.take(rows),
            counted=self.counted[:, rows],
            blend=None if self.blend is None else self.blend[:, rows],
            rivals={name: losses[:, rows] for name, losses in self.rivals.items()},
            periods=None if self.periods is None else self.periods[rows],
        )

    def with_variable(self, variable: int) -> "ScoredEntries":
        one = slice(variable, variable + 1)
        return replace(
            self,
            data=self.data.with_variable(variable),
            counted=self.counted[one],
            blend=None if self.blend is None else self.blend[self.data.outputs_of(variable)],
            rivals={name: losses[one] for name, losses in self.rivals.items()},
        )

    @cached_property
    def of_each_response(self) -> list[slice]:
        """Where each response's entries lie, if it has any."""
        ends = np.cumsum(self.counted.sum(axis=1)).tolist()
        return [slice(start, end) for start, end in pairwise([0, *ends]) if end > start]

    @cached_property
    def _are_all_counted(self) -> bool:
        return bool(self.counted.all())

    @cached_property
    def _places(self) -> dict[str, int]:
        return {member: place for place, member in enumerate(self.data.members)}

    def _values_of(self, members: Sequence[str]) -> Floats:
        places = [self._places[member] for member in members]
        in_a_run = places == list(range(places[0], places[0] + len(places)))
        return self.data.values[:, slice(places[0], places[-1] + 1) if in_a_run else places]

    def _by_entry(self, values: Floats) -> Floats:
        """From (n_outputs, ..., n_rows) to (width, ..., n_entries)."""
        split = values.reshape(len(self.counted), self.data.width, *values.shape[1:])
        return self.flat(np.moveaxis(split, 0, -2))
