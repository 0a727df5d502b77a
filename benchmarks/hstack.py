"""`hstack` against prospicio 0.0.5 (Rust) and BayesBlend's Stan programs.

The ratio is of the lowest bulk ESS over alpha and B, per second of the whole process. Compiling is
not timed. Slow peers run shorter, with as much warm-up as draws, like their defaults.
"""

import json
import os
import subprocess
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from arviz_stats.base import array_stats
from harness import PEERS, PROSPICIO, PYTHON, Row, timed
from hstack_cases import CASES, wells

from prospicio_cli.cmdstan.toolchain import found_toolchains
from prospicio_cli.journal import Journal

# A peer's script, name, chains and draws per chain.
RUST = ("rust_hstack.py", "Rust prospicio 0.0.5", 4, 1000)
SHORT_RUST = ("rust_hstack.py", "Rust prospicio 0.0.5, 2 chains x 500", 2, 500)
BAYESBLEND = ("bayesblend_hstack.py", "BayesBlend 0.0.8, 2 chains x 200", 2, 200)


def simulated(n_rows, n_members, n_covariates):
    """Each outcome comes from one member, chosen by the model itself."""
    rng, n_dummies = np.random.default_rng(0), n_covariates // 2
    dummies = (rng.random((n_dummies, n_rows)) < 0.4).astype(int)
    numbers = rng.normal(size=(n_covariates - n_dummies, n_rows)) / 2
    scores = rng.normal(size=(n_members, n_covariates)) @ np.vstack([dummies, numbers])
    centres = 1.5 * np.arange(n_members)
    y = centres[(scores + rng.gumbel(size=scores.shape)).argmax(axis=0)] + rng.normal(size=n_rows)
    return as_table(-((y - centres[:, None]) ** 2) / 2, dummies, numbers)


def coded_wells():
    table = wells()
    p = table.filter(regex=r"^m\d").to_numpy().T
    dummies = [*((table.schooling == band).astype(int) for band in (1, 2, 3)), table.assoc]
    numbers = [(x - x.mean()) / (2 * x.std()) for x in (table.distance, table.log_arsenic)]
    return as_table(np.log(np.where(table.y, p, 1 - p)), dummies, numbers)


def as_table(lpd, dummies, numbers):
    parts = {"m": lpd, "d": dummies, "c": numbers}
    return pd.DataFrame({f"{k}{i}": x for k, part in parts.items() for i, x in enumerate(part)})


def run_ours(folder, table, *options):
    """The Timing, the ESS and the draws, (n_coefficients, n_chains, n_draws)."""
    table.to_parquet(folder / "data.parquet")
    flags = {"d": "--discrete", "c": "--continuous"}
    named = [word for name in table if name[0] in flags for word in (flags[name[0]], name)]
    command = [PROSPICIO, "hstack", "data.parquet", "--lpd", "--transform", "identity", *named]
    outputs = ["-o", "fit.json", "--save-draws", "draws.parquet", "--json"]
    timing = timed([*command, *options, *outputs], folder)
    saved, found = pd.read_parquet(folder / "draws.parquet"), json.loads(timing.stdout)
    draws = saved.iloc[:, 2:].to_numpy().T.reshape(saved.shape[1] - 2, saved.chain.max(), -1)
    assert not found["warnings"], found["warnings"]
    if "laplace" in options:
        assert found["diagnostics"]["algorithm"] == "laplace"
        return timing, found["diagnostics"]["min_ess_bulk"], draws
    return timing, array_stats.ess(draws).min(), draws


def run_peer(folder, peer, prior):
    script, _, chains, length = peer
    arguments = ["data.parquet", "peer.npy", prior, chains, length]
    timing = timed([PYTHON, PEERS / script, *arguments], folder)
    draws = np.load(folder / "peer.npy").reshape(chains, length, -1).transpose(2, 0, 1)
    return timing, array_stats.ess(draws).min(), draws


def compared(work, peer, ours, theirs, target):
    (our_time, our_ess, mine), (their_time, their_ess, other) = ours, theirs
    error = other.std(axis=(1, 2)) * np.sqrt(1 / our_ess + 1 / their_ess)
    assert (abs(mine.mean(axis=(1, 2)) - other.mean(axis=(1, 2))) < 4.5 * error).all(), work
    assert np.allclose(mine.std(axis=(1, 2)), other.std(axis=(1, 2)), rtol=0.3), work
    ratio = (our_ess / our_time.seconds) / (their_ess / their_time.seconds)
    label = f"`hstack`, {work}: ESS {our_ess:,.0f} against {their_ess:,.0f}, per second"
    return Row(label, peer[1], our_time, their_time, target, ratio)


def compile_programs(folder):
    subprocess.run([PROSPICIO, "setup"], check=True, capture_output=True)
    environment = os.environ | next(found_toolchains(Journal())).environment()
    command = [PYTHON, PEERS / BAYESBLEND[0]]
    builds = [
        subprocess.Popen([*command, prior], cwd=folder, env=environment, stderr=subprocess.PIPE)
        for prior in ("plain", "pooled")
    ]
    for build in builds:
        said = build.communicate()[1]
        assert build.returncode == 0, said


def rows(folder: Path) -> Iterator[Row]:
    compile_programs(folder)
    problems = {"3,000 x 6 x 6": simulated(3000, 6, 6)}
    if (CASES / "wells").is_dir():
        problems = {"wells, 3,020 x 6 x 6": coded_wells()} | problems
    for position, (name, table) in enumerate(problems.items()):
        for prior, options in (("plain", []), ("pooled", ["--partial-pooling"])):
            ours = run_ours(folder, table, *options)
            for peer, target in (
                [(RUST, 4), (BAYESBLEND, 30)] if position == 0 else [(SHORT_RUST, 2)]
            ):
                yield compared(
                    f"{name}, {prior}", peer, ours, run_peer(folder, peer, prior), target
                )
    table = simulated(20_000, 5, 8)
    nuts, laplace = run_ours(folder, table), run_ours(folder, table, "--algorithm", "laplace")
    theirs = run_peer(folder, SHORT_RUST, "plain")
    yield compared("20,000 x 5 x 8", SHORT_RUST, nuts, theirs, 18)
    yield compared("20,000 x 5 x 8, laplace", SHORT_RUST, laplace, theirs, 100)
