"""What `auto` asks of a set of candidates that were fitted together."""

from dataclasses import dataclass
from typing import ClassVar, Protocol, Self

from prospicio_cli.stats.arrays import Bools, Floats
from prospicio_cli.stats.base.responses import Response


@dataclass(frozen=True, kw_only=True, eq=False)
class Examples:
    """Rows to learn from, with the responses one after another."""

    response: Response
    values: Floats  # (width, n_members, n_entries)
    truth: Floats
    weights: Floats  # How many observations each is.


class Candidates(Protocol):
    """A dataclass of numbers and arrays, so that a fit can store it. The first is the mixture."""

    words: ClassVar[tuple[str, ...]]  # What each candidate is.
    n_plain: ClassVar[int]  # So many of the first are safe, where the others show no gain.

    @classmethod
    def fit(cls, examples: Examples, mixture: Floats, wanted: Bools) -> Self:
        """mixture: the members' weights. Candidates that are not wanted need not be fitted."""

    def predict(self, response: Response, values: Floats, wanted: Bools) -> Floats:
        """(width, n_wanted, n_rows), from values (width, n_members, n_rows) without gaps."""

    def shares(self, examples: Examples, wanted: Bools) -> Floats:
        """(n_wanted, n_members), each summing to 1. A member that is not read has 0."""
