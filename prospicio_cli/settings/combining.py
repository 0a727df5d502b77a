"""How to combine the members. Each method says which of these options it takes."""

from dataclasses import dataclass
from typing import Annotated, Literal

from prospicio_cli.settings.checks import Range, check_ranges

Scope = Literal["all", "learners", "representations"]
Rule = Literal["youden", "kappa", "prevalence", "mpa"]


@dataclass(frozen=True, kw_only=True)
class CombineOptions:
    method: str = "stack"
    metric: str | None = None
    min_score: Annotated[float | None, Range()] = None
    scope: Scope = "all"
    decay: Annotated[float | None, Range(1)] = None
    rule: Rule | None = None
    mpa_share: Annotated[float | None, Range(0, 1, without=(0,))] = None
    penalty: Annotated[float | None, Range(0, 1e6)] = None
    bag: Annotated[int | None, Range(1, 100_000)] = None
    rounds: Annotated[int | None, Range(1, 100_000)] = None
    concentration: Annotated[float | None, Range(0, without=(0,))] = None
    top: Annotated[int | None, Range(1)] = None
    discount: Annotated[float | None, Range(0, 1, without=(0,))] = None
    gap: Annotated[int | None, Range(0)] = None
    max_steps: Annotated[int | None, Range(0)] = None
    max_members: Annotated[int | None, Range(1)] = None
    balance: bool = False

    def __post_init__(self) -> None:
        check_ranges(self)

    @property
    def removes_members(self) -> bool:
        """Whether the members' scores decide which of them are eligible."""
        return self.min_score is not None or self.scope != "all"


AverageMethod = Literal["mean", "median", "pool"]


@dataclass(frozen=True, kw_only=True)
class AverageOptions:
    """How `combine` joins members, with no fit."""

    method: AverageMethod = "mean"
    weights: str | None = None  # A table of the members, and perhaps their weights.
    round: bool = False
