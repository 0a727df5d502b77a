"""What the user asked for, as plain values. Imports nothing heavy, so `--help` stays quick."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from prospicio_cli.errors import InputError

Method = Literal[
    "stack",
    "mean",
    "median",
    "weighted",
    "committee",
    "greedy",
    "linear",
    "pseudo-bma",
    "pseudo-bma-plus",
    "bayes",
]
Scope = Literal["all", "learners", "representations"]
Rule = Literal["youden", "kappa", "prevalence", "mpa"]
Missing = Literal["drop-rows", "drop-members", "rescale"]
ResponseName = Literal[
    "binary",
    "presence_absence",
    "continuous",
    "abundance",
    "ordinal",
    "count",
    "multiclass",
    "quantile",
]


DENSITY_METHODS = ("pseudo-bma", "pseudo-bma-plus", "bayes")
METHODS_OF_OPTION = {
    "decay": ("weighted",),
    "rule": ("committee",),
    "mpa_share": ("committee",),
    "max_steps": ("stack",),
    "penalty": ("stack", "linear"),
    "bag": ("stack", "greedy", "linear"),
    "rounds": ("greedy",),
    "concentration": ("bayes",),
}


def flag(field: str) -> str:
    """The option that sets a field."""
    return "--" + field.replace("_", "-")


def refuse_if(condition: bool, message: str) -> None:
    if condition:
        raise InputError(message, fix="Remove one of these options, or see --help.")


def only_with(option: str, given: object, needed: str, holds: bool) -> None:
    """An option that would have no effect is an error."""
    if given is not None and given != () and not holds:
        raise InputError(
            f"{option} has no effect without {needed}.", fix=f"Remove {option}, or use {needed}."
        )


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
    group: str | None = None
    row_weight: str | None = None
    by: str | None = None
    member: str | None = None
    value: str | None = None
    variable: str | None = None
    continuous: tuple[str, ...] = ()  # Covariates.
    discrete: tuple[str, ...] = ()
    class_prefix: str | None = None
    classes: tuple[tuple[str, str], ...] = ()  # (label, column)

    def __post_init__(self) -> None:
        refuse_if(bool(self.fold and self.time_fold), "--fold and --time-fold exclude each other.")
        both = self.class_prefix is not None and bool(self.classes)
        refuse_if(both, "--class and --class-prefix exclude each other.")


@dataclass(frozen=True, kw_only=True)
class Reading:
    """How to read prediction files."""

    paths: tuple[str, ...]  # PATH or NAME=PATH.
    layout: Layout = Layout()
    spelling: Spelling = Spelling()
    where: tuple[tuple[str, tuple[str, ...]], ...] = ()  # (column, values)
    use: tuple[str, ...] = ()
    drop: tuple[str, ...] = ()
    missing: Missing | None = None
    response: ResponseName | None = None
    lpd: bool = False
    positive: str | None = None
    truth: str | None = None
    folds: str | None = None
    covariates: str | None = None
    folds_per_repeat: int | None = None

    def __post_init__(self) -> None:
        for option, given in (
            ("--response", self.response),
            ("--target", self.layout.target),
            ("--truth", self.truth),
            ("--positive", self.positive),
        ):
            refuse_if(self.lpd and bool(given), f"{option} has no effect with --lpd.")


@dataclass(frozen=True, kw_only=True)
class Recipe:
    """How to combine the members."""

    method: Method = "stack"
    metric: str | None = None
    min_score: float | None = None
    scope: Scope = "all"
    decay: float | None = None
    rule: Rule | None = None
    mpa_share: float | None = None
    penalty: float | None = None
    bag: int | None = None
    rounds: int | None = None
    concentration: float | None = None
    gap: int | None = None
    max_steps: int | None = None

    def __post_init__(self) -> None:
        for name, methods in METHODS_OF_OPTION.items():
            needed = f"--method {' or '.join(methods)}"
            only_with(flag(name), getattr(self, name), needed, self.method in methods)
        only_with("--mpa-share", self.mpa_share, "--rule mpa", self.rule == "mpa")

    @property
    def ranks_members(self) -> bool:
        return (
            self.method in ("weighted", "greedy")
            or self.min_score is not None
            or self.scope != "all"
        )


@dataclass(frozen=True, kw_only=True)
class Scoring:
    """Which cells count, and where their scores come from."""

    cells: str | None = None  # A file, or "auto".
    scores: str | None = None


@dataclass(frozen=True, kw_only=True)
class Run:
    """What every command is told."""

    out: Path | None = None
    json: bool = False
    jobs: int | None = None
    seed: int = 0

    def require_room_for_table(self) -> None:
        refuse_if(self.json and not self.out, "--json needs -o: the table would also go to stdout.")
