"""`loo` on 4,000 draws x 10,000 rows, against the faster of R's loo and ArviZ."""

import json
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
from harness import PEERS, PROSPICIO, PYTHON, Row, side_by_side
from pyarrow import csv

CHAINS, DRAWS, ROWS = 4, 1000, 10_000


def write_draws(folder):
    """A normal regression's log likelihood, as CmdStan's chains and as one array."""
    rng = np.random.default_rng(0)
    x, y = rng.normal(size=(20, ROWS)), rng.standard_t(5, ROWS)
    array = np.lib.format.open_memmap(folder / "draws.npy", "w+", float, (CHAINS, DRAWS, ROWS))
    names = ["lp__", *(f"log_lik.{row + 1}" for row in range(ROWS))]
    for chain in range(CHAINS):
        slopes = rng.normal(scale=0.02, size=(DRAWS, 20))
        for draw in range(1, DRAWS):
            slopes[draw] += 0.3 * slopes[draw - 1]
        array[chain] = (-0.9189385 - 0.5 * (y - slopes @ x) ** 2).round(7)
        table = pa.table([array[chain].sum(axis=1), *array[chain].T], names)
        with (folder / f"chain_{chain + 1}.csv").open("wb") as file:
            file.write(b"# stan_version_major = 2\n# model = regression\n")
            file.write(",".join(names).encode() + b"\n")
            csv.write_csv(table, file, csv.WriteOptions(include_header=False))
    array.flush()


def rows(folder: Path) -> Iterator[Row]:
    write_draws(folder)
    chains = [f"chain_{chain + 1}.csv" for chain in range(CHAINS)]
    for kind, pattern, files in (
        ("CmdStan CSV", "chain_*.csv", chains),
        (".npy", "draws.npy", ["draws.npy"]),
    ):
        ours, *theirs = side_by_side(
            [PROSPICIO, "loo", f"model={pattern}", "-o", "lpd.csv", "--json"],
            [PYTHON, PEERS / "arviz_loo.py", *files],
            ["Rscript", PEERS / "r_loo.R", *files],
            cwd=folder,
        )
        peers = dict(zip(("ArviZ", "R loo"), theirs, strict=True))
        elpd = json.loads(ours.stdout)["members"]["model"]["elpd"]
        for name, peer in peers.items():
            # The peers round the tail's length, and estimate r_eff, each in its own way.
            if abs(float(peer.stdout) - elpd) > 1e-6 * abs(elpd):
                raise SystemExit(f"elpd is {elpd}, and {name} gives {peer.stdout}")
        faster, slower = sorted(peers, key=lambda name: peers[name].seconds)
        peer = f"{faster} ({slower}: {peers[slower].seconds:.1f} s)"
        yield Row(
            f"`loo`, {CHAINS * DRAWS:,} draws x {ROWS:,} rows, {kind}",
            peer,
            ours,
            peers[faster],
            3.5,
        )
