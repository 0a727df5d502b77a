"""Work for which no peer is at hand, beside release 0.1.0 from this clone's history."""

import json
import subprocess
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from harness import PROSPICIO, PYTHON, Row, side_by_side, timed
from hstack import simulated
from scipy.stats import norm
from simulate import scores, table

RELEASE, PEER = "1b347ff", "release 0.1.0"
HUB_LEVELS = np.r_[0.01, 0.025, np.arange(1, 20) / 20, 0.975, 0.99]
BAYES = "stack --lpd --method bayes"
# The work, its command line, and the ratio to reach.
WORK = [
    ("`greedy` on AUC, 100,000 x 20", "stack binary.parquet --method greedy", 4),
    ("Quantile `stack`, 100,000 x 20 x 3 levels", "stack quantile.parquet --response quantile", 4),
    ("Quantile `stack`, 4,888 x 35 x 23 levels", "stack hub.parquet --response quantile", 4),
    ("`bayes`, 2,000 x 20", f"{BAYES} few_lpd.parquet", 4),
    ("`stack`, 1,000 x 1,000 independent members", "stack many.parquet", 10),
    ("`validate`, 398 time folds x 65 members", "validate series.parquet", 4),
]


def rows(folder):
    write_tables(folder)
    archive = subprocess.check_output(["git", "archive", RELEASE], cwd=Path(__file__).parents[1])
    (checkout := folder / "release").mkdir()
    subprocess.run(["tar", "-x", "-C", checkout], input=archive, check=True)
    release = ["env", f"PYTHONPATH={checkout}", PYTHON, "-m", "prospicio_cli"]
    for program in ([PROSPICIO], release):
        timed([*program, "setup"], folder)

    def both(ours, theirs=None):
        commands = [PROSPICIO, *ours.split()], [*release, *(theirs or ours).split()]
        return side_by_side(*commands, cwd=folder, seconds=10)

    for work, command, target in WORK:
        ours, theirs = both(f"{command} --json")
        own, other = (json.loads(one.stdout)["held_out"]["ensemble"] for one in (ours, theirs))
        assert own <= other * 1.0005, work  # `bayes` is random, and `greedy` may pick otherwise.
        yield Row(work, PEER, ours, theirs, target)
    timings = both(f"{BAYES} lpd.parquet", f"{BAYES} few_lpd.parquet")
    yield Row("`bayes`, 100,000 x 20", f"{PEER} on 2,000 rows", *timings, 1)
    named = "--discrete d0 --discrete d1 --continuous c0 --continuous c1 --algorithm laplace"
    timed([*release, *f"hstack varying.parquet --lpd {named} -o h.json".split()], folder)
    timings = both(*(f"weights h.json --at at.parquet -o {side}.parquet" for side in "ab"))
    own, other = (pq.read_table(folder / f"{side}.parquet") for side in "ab")
    assert max(np.abs(np.subtract(own[n], other[n])).max() for n in own.column_names) < 1e-3
    yield Row("`weights --at`, 1,000,000 rows", PEER, *timings, 4)


def write_tables(folder):
    rng = np.random.default_rng(21)
    y = rng.normal(size=1000)
    tables = {
        "binary": table("binary", 100_000, 20, seed=21),
        "lpd": table("lpd", 100_000, 20, seed=21),
        "few_lpd": table("lpd", 2_000, 20, seed=21),
        "quantile": _quantiles(rng, 100_000, 20, (0.1, 0.5, 0.9)),
        "hub": _quantiles(rng, 4_888, 35, HUB_LEVELS),
        "many": _wide(y, y + rng.normal(size=(1000, 1000)), fold=np.arange(1000) % 5),
        "series": _series(rng, 398, 48, 65),
        "varying": simulated(5_000, 5, 4),
        "at": simulated(1_000_000, 5, 4),
    }
    for name, columns in tables.items():
        pq.write_table(pa.table(columns), folder / f"{name}.parquet")


def _wide(y, members, **more):
    return {"y": y, **more} | {f"m{number}": member for number, member in enumerate(members)}


def _series(rng, n_periods, per_period, n_members):
    signal, members = scores(rng, n_rows := n_periods * per_period, n_members)
    y = signal + rng.normal(size=n_rows)
    return _wide(y, members, time_fold=np.arange(n_rows) // per_period)


def _quantiles(rng, n_rows, n_members, levels):
    signal, members = scores(rng, n_rows, n_members)
    columns = {"fold": np.arange(n_rows) % 5, "y": signal + rng.normal(size=n_rows)}
    for number, member in enumerate(members):
        width = rng.uniform(0.7, 1.5)
        columns |= {f"m{number}:{level:g}": member + width * norm.ppf(level) for level in levels}
    return columns
