"""What a fit holds. These classes are the stored format: see docs/fit-format.md."""

from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np

from prospicio_cli.ensemble.model.comparison import CONSTANT, Comparison
from prospicio_cli.ensemble.model.hierarchy import Hierarchy
from prospicio_cli.ensemble.model.kept_errors import KeptErrors
from prospicio_cli.ensemble.model.verdicts import MEAN, MEDIAN, PICKED
from prospicio_cli.settings.combining import CombineOptions
from prospicio_cli.settings.reading import Layout, LossName
from prospicio_cli.stats.base.responses import RESPONSES, Response, with_settings
from prospicio_cli.stats.base.sketch import RowSketch
from prospicio_cli.stats.diagnostics.weight_history import WeightHistory


@dataclass(frozen=True, kw_only=True)
class MemberFit:
    name: str
    weight: float
    loss: float
    loss_without: float | None = None
    score: float | None = None
    near_duplicate: str | None = None
    thresholds: dict[str, float | None] | None = None  # A committee's cut for each response.
    # Of the weight's bootstrap or posterior draws, at evenly spaced levels from 0 to 1.
    quantiles: tuple[float, ...] | None = None


@dataclass(frozen=True, kw_only=True)
class Seen:
    """What a member's values were like."""

    low: float
    high: float
    typical_size: float
    is_whole: bool


@dataclass(frozen=True, kw_only=True)
class HeldOut:
    ensemble: float
    mean: float
    best_member: float
    constant: float | None
    median: float | None = None  # With time folds or absent members.

    @classmethod
    def of(cls, found: Comparison | None) -> "HeldOut | None":
        if found is None or MEAN not in found.rivals:
            return None
        losses = {name: own.loss for name, own in found.rivals.items()}
        return cls(
            ensemble=found.loss,
            mean=losses[MEAN],
            best_member=losses[PICKED],
            constant=losses.get(CONSTANT),
            median=losses.get(MEDIAN),
        )

    @property
    def losses(self) -> dict[str, float | None]:
        return {who: loss for who, loss in vars(self).items() if who != MEDIAN or loss is not None}


@dataclass(frozen=True, kw_only=True)
class Result:
    rows_used: int
    loss: float | None
    optimality_gap: float | None
    held_out: HeldOut | None
    members: tuple[MemberFit, ...]  # Eligible members only.
    intercept: float | None = None  # If the weights are a regression's coefficients.
    state: dict[str, Any] | None = None  # Whatever else the method's combiner stores.
    comparison: Comparison | None = None  # On the held-out rows.
    errors: dict[str, KeptErrors] = field(default_factory=dict)  # By response.
    history: WeightHistory | None = None
    balance: float | None = None  # The predicted total over the actual one, on the fitted rows.
    balance_factors: dict[str, float] | None = None  # That `balance` multiplies by, by response.
    had_gaps: bool = False  # Whether members were absent from some of its rows.


@dataclass(frozen=True, kw_only=True)
class InputFile:
    name: str
    sha256: str


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    """The reading options that shaped the fit, for the record."""

    where: tuple[tuple[str, tuple[str, ...]], ...] = ()
    use: tuple[str, ...] = ()
    drop: tuple[str, ...] = ()
    missing: str | None = None
    loss: LossName | None = None
    power: float | None = None
    folds_per_repeat: int | None = None
    cells: Literal["auto", "file"] | None = None
    scores_supplied: bool = False


@dataclass(frozen=True, kw_only=True)
class FitRecord:
    prospicio_version: str
    options: CombineOptions
    response: str
    variables: tuple[str, ...]
    classes: tuple[str, ...]  # Or quantile levels. For a binary response, the last is positive.
    metric: str | None  # What the members' scores measure.
    layout: Layout
    reading: ReadOptions
    inputs: tuple[InputFile, ...]
    by_variable: bool
    # Under --by this pools the groups, and each group's own result is the one to predict with.
    overall: Result
    groups: dict[str, Result]
    warnings: tuple[str, ...]
    scheme: str | None = None  # If `validate` worked out the overall held-out losses.
    hierarchy: Hierarchy | None = None  # If so, `overall` holds the average weights.
    seen: dict[str, Seen] = field(default_factory=dict)  # By member.
    class_words: tuple[str, ...] = ()  # How the target spelt 0 and 1, if as words such as "yes".
    fitted_rows: RowSketch | None = None

    @property
    def kind(self) -> Response:
        """The response, under the loss that was fitted."""
        return with_settings(RESPONSES[self.response], self.reading.loss, self.reading.power)

    @property
    def had_gaps(self) -> bool:
        return any(result.had_gaps for result in self.results.values())

    @property
    def has_history(self) -> bool:
        return any(result.history for result in self.results.values())

    @property
    def is_regression(self) -> bool:
        return any(result.intercept is not None for result in self.results.values())

    @property
    def lacks_members(self) -> bool:
        """Whether some that it was given may have been left out of it."""
        options = self.options
        return (
            options.removes_members
            or bool(options.max_members)
            or self.reading.missing == "drop-members"
        )

    @property
    def members(self) -> list[str]:
        return [member.name for member in self.overall.members]

    @property
    def results(self) -> dict[str, Result]:
        """The sets of weights to predict with."""
        return self.groups or {"": self.overall}


def optional(value: float) -> float | None:
    """A figure that is not defined is stored as null."""
    return None if np.isnan(value) else float(value)
