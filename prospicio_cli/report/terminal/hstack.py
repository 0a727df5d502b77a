"""An `hstack` fit: as text for people, and as JSON and columns for programs."""

import numpy as np

from prospicio_cli.cmdstan.convergence import Diagnostics
from prospicio_cli.ensemble.model.hierarchy import INTERCEPT, Hierarchy
from prospicio_cli.ensemble.model.record import FitRecord
from prospicio_cli.ensemble.model.verdicts import covariates_verdict
from prospicio_cli.errors import counted
from prospicio_cli.files.tables.arrow import from_numpy, from_texts
from prospicio_cli.files.tables.writer import Columns
from prospicio_cli.report.shared.held_out import (
    MOST_MEMBERS_SHOWN,
    comparison_rows,
    held_out_heading,
    how_judged,
)
from prospicio_cli.report.shared.text import rounded, table, wrapped
from prospicio_cli.report.shared.wording import balance_words
from prospicio_cli.report.terminal.weights import INTERVAL, members_text
from prospicio_cli.stats.arrays import Floats
from prospicio_cli.stats.draws.mcmc import DOUBTFUL_RHAT
from prospicio_cli.stats.draws.psis import HIGHEST_K


def hstack_text(fit: FitRecord, hierarchy: Hierarchy, level: float = INTERVAL) -> str:
    heading = (
        f"Average weights, and the negative log score, on "
        f"{counted(fit.overall.rows_used, 'fitted row')}. "
        "`prospicio weights FIT --at FILE` gives each row's own weights."
    )
    blocks = [f"{wrapped(heading)}\n{members_text(fit, level)}"]
    if found := fit.overall.comparison:
        header, *rows = comparison_rows(found, MOST_MEMBERS_SHOWN)
        shown = table(header, rows, left=(0, 5))
        blocks.append(f"{wrapped(held_out_heading(fit))}\n{shown}\n{wrapped(how_judged(found))}")
    notes = [*balance_words(fit.overall, found), gain_text(fit, hierarchy)]
    notes += [*density_words(hierarchy), sampler_text(hierarchy.diagnostics)]
    return "\n\n".join([*blocks, *map(wrapped, notes)])


def density_words(hierarchy: Hierarchy) -> list[str]:
    if hierarchy.density is None:
        return []
    shown = ", ".join(map(rounded, hierarchy.dispersions))
    shared = f", with a dispersion of {shown} that the members share" * bool(shown)
    return [f"Each prediction is the mean of a {hierarchy.density} density{shared}."]


def gain_text(fit: FitRecord, hierarchy: Hierarchy) -> str:
    found, layout = fit.overall.comparison, fit.layout
    in_folds = found and (layout.fold or layout.time_fold or layout.group)
    rows = "On the held-out rows" if in_folds else "With each row left out alone"
    return (
        f"Did the covariates help? {covariates_verdict(found).words}\n"
        f"{rows}, they change the total log score by {hierarchy.elpd_gain:+.1f} "
        f"(standard error {hierarchy.elpd_gain_se:.1f}), to {hierarchy.elpd:.1f}."
    )


def sampler_text(found: Diagnostics) -> str:
    if found.min_ess_bulk is None:
        return "The priors fix every coefficient, so nothing was sampled."
    worth = f"{counted(found.draws, 'draw')}, worth {found.min_ess_bulk:,.0f} independent ones"
    if found.algorithm == "laplace":
        return f"Laplace: {worth}. Pareto k is {found.pareto_k:.2f}; up to {HIGHEST_K} is reliable."
    return (
        f"NUTS: {worth} or more, with {counted(found.divergences, 'divergence')}.\n"
        f"R-hat is at most {found.max_rhat:.3f}; up to {DOUBTFUL_RHAT} means that the chains agree."
    )


def coefficients_columns(hierarchy: Hierarchy, bounds: Floats) -> Columns:
    """bounds: (2, n_coefficients)"""
    rows = hierarchy.coefficients

    def numbers(*fields: str) -> Columns:
        values = {field: [getattr(row, field) for row in rows] for field in fields}
        return [(name, from_numpy(np.array(v, dtype=np.float64))) for name, v in values.items()]

    return [
        ("member", from_texts([row.member for row in rows])),
        ("term", from_texts([row.term for row in rows])),
        *numbers("mean", "sd"),
        *zip(("lower", "upper"), map(from_numpy, bounds), strict=True),
        *numbers("rhat", "ess_bulk"),
    ]


def draws_columns(hierarchy: Hierarchy, draws: Floats) -> Columns:
    """draws: (n_coefficients, n_chains, n_draws)"""
    chain, draw = np.indices(draws.shape[1:]).reshape(2, -1)
    names = [
        f"alpha[{row.member}]" if row.term == INTERCEPT else f"B[{row.member}][{row.term}]"
        for row in hierarchy.coefficients
    ]
    positions = [("chain", from_numpy(chain + 1)), ("draw", from_numpy(draw + 1))]
    return [*positions, *zip(names, (from_numpy(one.ravel()) for one in draws), strict=True)]
