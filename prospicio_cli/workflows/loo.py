"""`prospicio loo`."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from prospicio_cli.errors import InputError, counted, listed
from prospicio_cli.files.draws.members import MemberDraws
from prospicio_cli.files.tables.arrow import Column, from_numpy, from_texts
from prospicio_cli.files.tables.atomic import check_outputs, together
from prospicio_cli.files.tables.writer import Columns, output_format, write_table
from prospicio_cli.journal import Advance, Journal
from prospicio_cli.report.terminal.loo import loo_text
from prospicio_cli.report.terminal.summary import print_json
from prospicio_cli.settings.reading import Spelling
from prospicio_cli.settings.run import Run
from prospicio_cli.stats.arrays import Floats
from prospicio_cli.stats.draws.loo import LeaveOneOut, pointwise, standard_error_of_sum
from prospicio_cli.stats.draws.psis import HIGHEST_K, k_threshold, psis_blocks
from prospicio_cli.stats.parallel import ordered_map

# Stan's methods that write draws from an approximation, or no draws at all.
_NOT_SAMPLING = ("variational", "pathfinder", "laplace", "optimize")


def run_loo(
    arguments: Sequence[str],
    spelling: Spelling,
    run: Run,
    *,
    parameter: str | None = None,
    r_eff: float | None = None,
    diagnostics: Path | None = None,
) -> dict[str, LeaveOneOut]:
    """r_eff: None to estimate it from the chains."""
    run.require_room_for_table()
    journal = run.journal
    members = MemberDraws(arguments, parameter, "log_lik", spelling, journal)
    _check_outputs(members, run.out, diagnostics)
    with journal.progress("Leaving rows out") as advance:
        results = {
            name: _estimate(members, name, r_eff, advance, journal) for name in members.files
        }
    for name, result in results.items():
        _warn_of_high_k(name, result, members.ids, journal)
    ids = from_texts(members.ids)
    columns = [("id", ids), *((name, from_numpy(one.elpd)) for name, one in results.items())]
    with together([diagnostics, run.out]):
        if diagnostics:
            write_table(diagnostics, (_diagnostics(ids, *member) for member in results.items()))
        write_table(run.out, [columns])
    best = max(results.values(), key=lambda result: result.elpd.sum())
    summaries = {name: _summary(result, best, members.ids) for name, result in results.items()}
    if run.json:
        print_json({"rows": len(ids), "members": summaries, "warnings": journal.warnings})
    elif run.out:
        print(loo_text(summaries))
    else:
        journal.note(loo_text(summaries))
    return results


def _check_outputs(members: MemberDraws, out: Path | None, diagnostics: Path | None) -> None:
    check_outputs([out, diagnostics], members.paths())
    for path in (out, diagnostics):
        output_format(path)
    if "id" in members.files:
        raise InputError("A member cannot be named 'id'.", fix="Rename it with NAME=GLOB.")


def _estimate(
    members: MemberDraws, name: str, r_eff: float | None, advance: Advance, journal: Journal
) -> LeaveOneOut:
    draws, n_rows = members.read(name), len(members.ids)
    chains = draws.chain_lengths
    if len(draws) < 2:
        raise InputError(
            f"{members.files[name][0].name} holds one draw.",
            fix="Give a sample from the posterior, with one line for each draw.",
        )
    source = f" in {counted(len(chains), 'chain')}" if chains else ""
    journal.note(f"{name}: {counted(len(draws), 'draw')}{source}, {counted(n_rows, 'row')}.")
    if (method := members.files[name][0].settings.get("method")) in _NOT_SAMPLING:
        journal.warn(f"{name!r} comes from Stan's {method} method; its error is not corrected.")

    def estimate(rows: slice) -> Floats:
        return pointwise(draws.of_rows(rows), chains, r_eff)

    parts = []
    for part in ordered_map(estimate, psis_blocks(n_rows)):
        parts.append(part)
        advance(part.shape[1] / (n_rows * len(members.files)))
    draws.parts.clear()  # So that the next member takes this one's place in memory.
    pa.default_memory_pool().release_unused()
    elpd, pareto_k, p_loo, efficiency = np.concatenate(parts, axis=1)
    return LeaveOneOut(
        elpd=elpd,
        pareto_k=pareto_k,
        p_loo=p_loo,
        r_eff=efficiency,
        n_draws=len(draws),
        n_chains=len(chains) if chains else None,
    )


def _warn_of_high_k(name: str, result: LeaveOneOut, ids: Sequence[str], journal: Journal) -> None:
    if (rows := result.unreliable).size:
        advice = "Refit without those rows, or use K-fold log densities."
        if result.pareto_k.max() <= HIGHEST_K or result.n_draws < 100:
            advice = "More draws may help."
        journal.warn(
            f"{name!r} has Pareto k above {k_threshold(result.n_draws):.2f} in "
            f"{counted(rows.size, 'row')}, where its log density is unreliable and probably too "
            f"high: id {listed(ids[row] for row in rows)}. {advice}"
        )


def _summary(result: LeaveOneOut, best: LeaveOneOut, ids: Sequence[str]) -> dict[str, Any]:
    return {
        "elpd": float(result.elpd.sum()),
        "elpd_se": standard_error_of_sum(result.elpd),
        "elpd_diff": float((result.elpd - best.elpd).sum()),
        "elpd_diff_se": standard_error_of_sum(result.elpd - best.elpd),
        "p_loo": float(result.p_loo.sum()),
        "max_pareto_k": float(result.pareto_k.max()),
        "k_threshold": k_threshold(result.n_draws),
        "high_k": {ids[row]: float(result.pareto_k[row]) for row in result.unreliable},
        "draws": result.n_draws,
        "chains": result.n_chains,
    }


def _diagnostics(ids: Column, name: str, result: LeaveOneOut) -> Columns:
    fields = ("elpd", "p_loo", "pareto_k", "r_eff")
    numbers = ((field, from_numpy(getattr(result, field))) for field in fields)
    return [("id", ids), ("member", from_texts([name] * len(ids))), *numbers]
