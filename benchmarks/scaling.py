"""Time and peak memory at one and ten million rows, and in each layout."""

from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from harness import ALONE_HEADER, alone_row
from hstack import simulated
from pyarrow import csv
from simulate import table

MILLION, MEMBERS = 1_000_000, 20


def rows(folder):
    measured, one = partial(alone_row, folder), table("binary", MILLION, MEMBERS, seed=7)
    yield ALONE_HEADER.format("Work, with 20 binary members")
    yield from _lengths(folder, measured, one)
    yield from _layouts(folder, measured, one)
    pq.write_table(table("binary", 10_000, 2_000), folder / "many.parquet")
    yield measured("`stack`, 10,000 rows x 2,000 members", "stack many.parquet")
    yield from _covariates(folder, measured)


def _repeated(one, times, path):
    with pq.ParquetWriter(path, one.schema) as writer:
        for part in range(times):
            writer.write_table(one.set_column(0, "id", pc.add(one["id"], part * len(one))))
    return f"{times * len(one):,} rows"


def _lengths(folder, measured, one):
    for times in (1, 10):
        size = _repeated(one, times, folder / "wide.parquet")
        yield measured(f"`stack`, {size}", "stack wide.parquet -o fit.json")
        if times == 1:
            yield measured(f"`validate`, {size}", "validate wide.parquet")
        for job in ("predict", "spread"):
            yield measured(f"`{job}`, {size}", f"{job} fit.json wide.parquet -o out.parquet")
    (folder / "wide.parquet").unlink()
    files = {f"m{number}.parquet": f"m{number}" for number in range(MEMBERS)}
    for name, member in files.items():
        size = _repeated(one.select(["id", member]), 5, folder / name)
    for job in ("predict fit.json", "combine"):
        work = f"`{job.split()[0]}`, {size}, a file per member in one order"
        yield measured(work, f"{job} {' '.join(files)} -o out.parquet")


def _layouts(folder, measured, one):
    ids = pc.binary_join_element_wise("policy", one["id"].cast("string"), "-")
    one = one.set_column(0, "id", ids)
    csv.write_csv(one, folder / "wide.csv")
    yield measured("`stack`, 1,000,000 rows, CSV with text ids", "stack wide.csv")
    yield measured("`spread`, the same, to CSV", "spread fit.json wide.csv -o out.csv")
    members, lines = [f"m{number}" for number in range(MEMBERS)], []
    for member in members:
        part = one.select(["id", "fold", "y", member]).sort_by(member)
        pq.write_table(part, folder / f"{member}.parquet")
        part = part.rename_columns(["id", "fold", "y", "p"])
        lines.append(part.append_column("model", pa.repeat(member, MILLION)))
    files = " ".join(f"{member}.parquet" for member in members)
    yield measured("`stack`, a file per member, shuffled text ids", f"stack {files}")
    long = pa.concat_tables(lines)
    pq.write_table(long, folder / "long.parquet")
    pq.write_table(long.filter(pc.is_in(long["id"], ids[:100_000])), folder / "short.parquet")
    yield measured("`stack`, the same as one long file of 20,000,000 lines", "stack long.parquet")
    for name, size in (("short", "2,000,000"), ("long", "20,000,000")):
        command = f"predict fit.json {name}.parquet -o out.parquet"
        yield measured(f"`predict`, a long file of {size} lines", command)


def _covariates(folder, measured):
    one = pa.table(simulated(MILLION, 5, 4)).add_column(0, "id", pa.array(np.arange(MILLION)))
    pq.write_table(one, folder / "lpd.parquet")
    named = "--discrete d0 --discrete d1 --continuous c0 --continuous c1"
    yield measured(
        "`hstack --algorithm laplace`, 1,000,000 x 5 x 4 covariates",
        f"hstack lpd.parquet --lpd {named} --algorithm laplace -o h.json",
    )
    size = _repeated(one, 5, folder / "at.parquet")
    yield measured(f"`weights --at`, {size}", "weights h.json --at at.parquet -o out.parquet")
