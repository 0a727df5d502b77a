"""How to read predictions: which columns hold what, and which rows and members count."""

from dataclasses import dataclass, fields, replace
from itertools import combinations
from typing import Annotated, Literal

from prospicio_cli.settings.checks import Range, check_ranges, refuse_if
from prospicio_cli.settings.naming import option

Missing = Literal["drop-rows", "drop-members", "rescale"]


LossName = Literal["squared", "absolute"]
ResponseName = Literal[
    "binary",
    "presence_absence",
    "continuous",
    "abundance",
    "ordinal",
    "count",
    "gamma",
    "tweedie",
    "multiclass",
    "quantile",
]


@dataclass(frozen=True, kw_only=True)
class Spelling:
    """How text files are written, where that cannot be told from them."""

    encoding: str | None = None
    decimal: Literal[".", ","] | None = None
    date_format: str | None = None
    header: tuple[str, ...] = ()


@dataclass(frozen=True, kw_only=True)
class Layout:
    """Which columns hold what. A fit records the layout that it was read with."""

    id: tuple[str, ...] = ()
    target: tuple[str, ...] = ()
    fold: str | None = None
    time_fold: str | None = None
    known_at: str | None = None  # When each outcome became known.
    group: str | None = None
    no_group: bool = False  # A column called "group" holds something else.
    row_weight: str | None = None
    row_count: str | None = None
    exposure: str | None = None  # The target is a total over it, and predictions are rates.
    by: str | None = None
    score_by: str | None = None  # What scores are broken down by, where `by` picks a fit's weights.
    member: str | None = None
    value: str | None = None
    variable: str | None = None
    continuous: tuple[str, ...] = ()  # Covariates.
    discrete: tuple[str, ...] = ()
    class_prefix: str | None = None
    classes: tuple[tuple[str, str], ...] = ()  # (label, column)

    def __post_init__(self) -> None:
        refuse_if(
            bool(self.fold and self.time_fold),
            f"{option('fold')} and {option('time_fold')} exclude each other.",
        )
        refuse_if(
            bool(self.group and self.no_group),
            f"{option('group')} and {option('no_group')} exclude each other.",
        )
        for one, other in combinations(("row_weight", "row_count", "exposure"), 2):
            refuse_if(
                getattr(self, one) is not None and getattr(self, one) == getattr(self, other),
                f"{option(one)} and {option(other)} name the same column.",
            )
        both = self.class_prefix is not None and bool(self.classes)
        refuse_if(both, f"{option('classes')} and {option('class_prefix')} exclude each other.")


@dataclass(frozen=True, kw_only=True)
class InputOptions:
    """How to read prediction files."""

    paths: tuple[str, ...]  # PATH or NAME=PATH.
    layout: Layout = Layout()
    spelling: Spelling = Spelling()
    where: tuple[tuple[str, tuple[str, ...]], ...] = ()  # (column, values)
    use: tuple[str, ...] = ()
    drop: tuple[str, ...] = ()
    missing: Missing | None = None
    response: ResponseName | None = None
    loss: LossName | None = None
    power: Annotated[float | None, Range(1, 2)] = None  # Of a Tweedie response.
    lpd: bool = False
    positive: str | None = None
    truth: str | None = None
    folds: str | None = None
    covariates: str | None = None
    folds_per_repeat: Annotated[int | None, Range(1)] = None

    def __post_init__(self) -> None:
        check_ranges(self)
        for name, given in (
            (option("response"), self.response),
            (option("loss"), self.loss),
            (option("power"), self.power),
            (option("exposure"), self.layout.exposure),
            (option("target"), self.layout.target),
            (option("truth"), self.truth),
            (option("positive"), self.positive),
        ):
            refuse_if(self.lpd and bool(given), f"{name} has no effect with {option('lpd')}.")

    def with_quantile_column(self, column: str | None) -> "InputOptions":
        """column: holds each line's level, in a long table."""
        if column is None:
            return self
        refuse_if(
            self.layout.variable is not None or self.response not in (None, "quantile"),
            f"{option('quantile')} goes with neither {option('variable')} nor another "
            f"{option('response')}.",
        )
        return replace(self, layout=replace(self.layout, variable=column), response="quantile")


@dataclass(frozen=True, kw_only=True)
class Scoring:
    """Which cells count, and where their scores come from."""

    cells: str | None = None  # A file, or "auto".
    scores: str | None = None


def given_options(reading: InputOptions) -> list[str]:
    """For commands that must refuse the idle ones: their names, but for those of spelling."""
    return [
        "PRED" if field.name == "paths" else option(field.name)
        for settings in (reading, reading.layout)
        for field in fields(settings)
        if field.name not in ("layout", "spelling")
        and getattr(settings, field.name) != field.default
        if getattr(settings, field.name) != ()
    ]
