"""Learns how to code the covariates from the rows to fit on, and refuses useless ones."""

import numpy as np

from prospicio_cli.errors import InputError, counted, listed, require_within
from prospicio_cli.settings.naming import option
from prospicio_cli.settings.stan import Transform
from prospicio_cli.stats.arrays import Floats
from prospicio_cli.stats.base.covariates import Covariate, Covariates
from prospicio_cli.stats.base.labels import natural_order
from prospicio_cli.stats.hstack.coding import Coding, Discrete, code_continuous

MAX_CODED_COVARIATES = 500
MAX_COEFFICIENTS = 2_000  # Members times terms. The work grows with its square, or faster.
_FEWER = "Use fewer covariates or members, or merge rare levels."


def learn_coding(
    covariates: Covariates,
    counts: Floats | None,
    transform: Transform,
    n_members: int,
) -> Coding:
    """The rows have no gaps, and count `counts` times each."""
    discrete, continuous = [], []
    for covariate in covariates:
        values = covariate.values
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
            fix=f"Leave it out, give it with {option('continuous')}, or merge its levels.",
        )
    levels = sorted(labels[level] for level in np.flatnonzero(sizes))
    if all(np.isfinite(natural_order(level)[0]) for level in levels):
        levels.sort(key=float)
    return Discrete(name=covariate.name, levels=tuple(levels), commonest=labels[sizes.argmax()])
