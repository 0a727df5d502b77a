"""Reads the covariates of hierarchical stacking from joined tables, and checks them."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from prospicio_cli.errors import InputError, counted, listed
from prospicio_cli.files.joins.merging import merge, merge_labels
from prospicio_cli.files.joins.rows import Attached, Rows
from prospicio_cli.files.roles.roles import Roles
from prospicio_cli.files.tables.arrow import TOLERANCE, as_label
from prospicio_cli.files.tables.limits import require_within
from prospicio_cli.files.tables.names import natural_order
from prospicio_cli.settings import Layout
from prospicio_cli.settings.stan import Transform
from prospicio_cli.stats.arrays import Bools, Floats, Ints
from prospicio_cli.stats.hstack.coding import Coding, Discrete, code_continuous

log = logging.getLogger(__name__)

MAX_CODED_COVARIATES = 500
MAX_COEFFICIENTS = 2_000  # Members times terms. The work grows with its square, or faster.
_LARGEST_VALUE = 1e100
_FEWER = "Use fewer covariates or members, or merge rare levels."


@dataclass(frozen=True, kw_only=True, eq=False)
class Covariate:
    name: str
    source: str  # The file, for messages.
    values: Floats  # (n_rows,), NaN for a gap. For a discrete one, the position in `labels`.
    labels: list[str] | None = None

    def place(self, rows: Rows, row: int) -> str:
        return f"{self.source}: column {self.name!r}, {rows.describe(row)}"


def read_covariates(rows: Rows, files: Sequence[Attached], layout: Layout) -> list[Covariate]:
    """The discrete ones first."""
    named = [("discrete", name) for name in layout.discrete]
    named += [("continuous", name) for name in layout.continuous]
    return [_read(rows, files, role, name) for role, name in named]


def _read(rows: Rows, files: Sequence[Attached], role: str, name: str) -> Covariate:
    columns = [(file, file.roles.of(role)[name]) for file in files if name in file.roles.of(role)]
    if not columns:
        source = files[-1].frame.source
        raise InputError(
            f"{source.name} has no column {name!r}, a covariate that the weights depend on; its "
            f"columns are {listed(source.columns)}.",
            fix="Add it. Beside predictions, it may also come from --covariates FILE.",
        )
    where = columns[0][0].frame.source.name
    if any(column in file.roles.columns(["target"]) for file, column in columns):
        raise InputError(
            f"{where}: the covariate {name!r} is the target, which new rows will not have.",
            fix=f"Remove --{role} {name}, or name the real target with --target.",
        )
    if role == "discrete":
        alone = [replace(f, roles=Roles(found={"level": {name: c}})) for f, c in columns]
        codes, texts = merge_labels(rows, alone, "level") or (np.zeros(0, dtype=int), [])
        labels: dict[str, int] = {}
        positions = [labels.setdefault(as_label(text), len(labels)) for text in texts]
        values = np.array([*positions, np.nan])[codes]
        return Covariate(name=name, source=where, values=values, labels=list(labels))
    try:
        numbers = [(file, column, file.frame.as_numbers(column)) for file, column in columns]
    except InputError as error:
        if "not a number" in error.message:
            error.fix = "Correct the value. A covariate of labels is fitted with --discrete."
        raise
    values = merge(rows, numbers, f"covariate {name!r}", "Make the files agree.", TOLERANCE)
    covariate = Covariate(name=name, source=where, values=values)
    if (vast := np.abs(values) > _LARGEST_VALUE).any():
        raise InputError(
            f"{covariate.place(rows, int(vast.argmax()))}: the covariate is {values[vast][0]:g}.",
            fix="Use finite values of a sensible size.",
        )
    return covariate


def complete_rows(
    rows: Rows, covariates: Sequence[Covariate], used: Ints, *, fix: str | None
) -> Bools:
    """Which of the rows `used` have every covariate. With a `fix`, a gap is refused."""
    complete = np.ones(used.size, dtype=bool)
    for covariate in covariates:
        gaps = np.isnan(covariate.values)[used]
        if fix and gaps.any():
            raise InputError(
                f"{covariate.place(rows, int(used[gaps.argmax()]))}: the covariate is missing "
                f"({counted(int(gaps.sum()), 'such row')}).",
                fix=fix,
            )
        complete &= ~gaps
    return complete


def learn_coding(
    covariates: Sequence[Covariate],
    used: Ints,
    counts: Floats | None,
    transform: Transform,
    n_members: int,
) -> Coding:
    """From the rows `used`, which have no gaps and count `counts` times each."""
    discrete, continuous = [], []
    for covariate in covariates:
        values = covariate.values[used]
        if np.ptp(values) <= np.abs(values).max() * 1e-14 + 1e-150:
            value = covariate.labels[int(values[0])] if covariate.labels else f"{values[0]:g}"
            raise InputError(
                f"{covariate.source}: the covariate {covariate.name!r} is constant: {value!r} in "
                "every row used. Weights cannot vary with it.",
                fix="Leave it out.",
            )
        if covariate.labels is None:
            continuous.append(code_continuous(covariate.name, values, counts, transform))
        else:
            discrete.append(_code_discrete(covariate, covariate.labels, values, counts))
    coding = Coding(transform=transform, discrete=tuple(discrete), continuous=tuple(continuous))
    n_terms, names = len(coding.terms), listed(one.name for one in covariates)
    require_within(n_terms, MAX_CODED_COVARIATES, f"Coded covariates, from {names}", _FEWER)
    require_within(n_members * (n_terms + 1), MAX_COEFFICIENTS, "Coefficients of hstack", _FEWER)
    return coding


def _code_discrete(
    covariate: Covariate, labels: list[str], values: Floats, counts: Floats | None
) -> Discrete:
    sizes = np.bincount(values.astype(np.intp), counts)
    n_levels, n_rows = int(np.count_nonzero(sizes)), max(values.size, sizes.sum())
    if n_levels == n_rows > 2 or n_levels > max(n_rows / 2, 10):
        raise InputError(
            f"{covariate.source}: the discrete covariate {covariate.name!r} has {n_levels:,} "
            f"levels in {counted(values.size, 'row')}, so it looks like an id or a measurement.",
            fix="Leave it out, give it with --continuous, or merge its levels.",
        )
    levels = sorted(labels[level] for level in np.flatnonzero(sizes))
    if all(np.isfinite(natural_order(level)[0]) for level in levels):
        levels.sort(key=float)
    if suspects := {"NA", "NaN", "nan"}.intersection(levels):
        log.warning(
            "%s counts as a level of %r. Only an empty cell is a gap.",
            listed(sorted(suspects)),
            covariate.name,
        )
    return Discrete(name=covariate.name, levels=tuple(levels), commonest=labels[sizes.argmax()])


def coded_values(
    coding: Coding, covariates: Sequence[Covariate], used: Ints
) -> tuple[list[Ints], list[Floats]]:
    """What `coding.encode` takes, for rows that have no gaps."""
    levels = []
    for discrete, covariate in zip(coding.discrete, covariates, strict=False):
        known = {level: position for position, level in enumerate(discrete.levels)}
        positions = np.array([known.get(label, -1) for label in covariate.labels or ()], int)
        levels.append(positions[covariate.values[used].astype(np.intp)])
    return levels, [covariate.values[used] for covariate in covariates[len(levels) :]]
