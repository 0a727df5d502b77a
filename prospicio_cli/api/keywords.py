"""The keywords of the Python functions. Each has the name and meaning of a command's option."""

import difflib
import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import fields
from typing import Any, TypedDict

import pyarrow as pa

from prospicio_cli.errors import InputError
from prospicio_cli.files.tables import arrow
from prospicio_cli.settings.checks import converted
from prospicio_cli.settings.combining import AverageMethod, Rule, Scope
from prospicio_cli.settings.reading import LossName, Missing, ResponseName
from prospicio_cli.settings.stan import Algorithm, Transform
from prospicio_cli.stats.base.labels import as_label

# An array, a list, or a pandas, Polars or Arrow column. A string names a column of `predictions`.
PerRow = Any
# A pandas, Polars or Arrow table, or a mapping from names to columns.
Table = Any
Names = str | Sequence[str]


class ReadingKeywords(TypedDict, total=False):
    by: PerRow
    id: Names
    member: str
    value: str
    variable: str
    quantile: str
    class_prefix: str
    classes: Sequence[Any] | Mapping[Any, str]
    levels: Sequence[float]
    response: ResponseName
    lpd: bool
    use: Names
    drop: Names
    where: Mapping[str, Any]
    missing: Missing
    date_format: str
    jobs: int


class PredictingKeywords(ReadingKeywords, total=False):
    members: str | os.PathLike[str]  # Saved by `oof`. The rows are then raw data.
    covariates: Table


class CombineKeywords(ReadingKeywords, total=False):
    method: AverageMethod
    weights: Any
    round: bool


class TrainingKeywords(ReadingKeywords, total=False):
    folds: PerRow
    time_folds: PerRow
    known_at: PerRow
    groups: PerRow
    no_group: bool
    row_weights: PerRow
    row_counts: PerRow
    exposure: PerRow
    power: float
    positive: Any
    folds_per_repeat: int
    seed: int


class StackKeywords(TrainingKeywords, total=False):
    method: str
    metric: str
    min_score: float
    scope: Scope
    decay: float
    rule: Rule
    mpa_share: float
    penalty: float
    bag: int
    rounds: int
    concentration: float
    top: int
    discount: float
    loss: LossName
    gap: int
    max_steps: int
    max_members: int
    balance: bool
    cells: Table  # Or "auto".
    scores: Table


class ValidateKeywords(StackKeywords, total=False):
    scheme: str
    grid: Mapping[str, Sequence[Any]]
    fractions: Sequence[float]
    outer_folds: int
    inner_folds: int
    first_chunk: Any
    interval: float


class ScoreKeywords(TrainingKeywords, total=False):
    members: str | os.PathLike[str]
    metric: Names
    baseline: str
    log: bool
    interval: float
    cells: Table  # Or "auto".
    covariates: Table


class HstackKeywords(TrainingKeywords, total=False):
    covariates: Table
    continuous: Names
    discrete: Names
    gap: int
    balance: bool
    transform: Transform
    reference: str
    alpha_loc: float
    alpha_scale: float
    beta_loc: float
    beta_scale: float
    partial_pooling: bool
    tau_mu_global: float
    tau_mu_discrete: float
    tau_mu_continuous: float
    tau_sigma_discrete: float
    tau_sigma_continuous: float
    adaptive: float
    algorithm: Algorithm
    chains: int
    draws: int
    tune: int
    allow_unconverged: bool
    offline: bool


class Keywords:
    """Those that were given. None stands for the default."""

    def __init__(self, given: Mapping[str, Any], allowed: Any) -> None:
        """allowed: one of the classes above."""
        for name in given.keys() - allowed.__optional_keys__:
            alike = difflib.get_close_matches(name, allowed.__optional_keys__, 1)
            raise InputError(
                f"There is no option `{name}` here.",
                fix=f"Did you mean `{alike[0]}`?" if alike else "See docs/python.md.",
            )
        self._given = {name: value for name, value in given.items() if value is not None}

    def get(self, name: str) -> Any:
        return self._given.get(name)

    def names(self, name: str) -> tuple[str, ...]:
        """One name, or several."""
        return tuple(dict.fromkeys(map(str, several(self._given.get(name, ())))))

    def fields_of(self, kind: Any, *names: str) -> dict[str, Any]:
        """These fields of a class of settings, or else all of them, in their types."""
        wanted = names or [one.name for one in fields(kind)]
        return converted(kind, {name: self._given[name] for name in wanted if name in self._given})


def several(value: Any) -> list[Any]:
    """A single value stands for a list of one."""
    return list(value) if isinstance(value, Iterable) and not isinstance(value, str) else [value]


def label_text(value: Any) -> str:
    """A label as it would be spelt in a column."""
    return as_label(arrow.as_text(pa.array([value]))[0].as_py())
