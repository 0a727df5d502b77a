"""Time and peak memory at one and ten million rows, and in each layout."""

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from harness import PROSPICIO, side_by_side
from hstack import simulated
from pyarrow import csv
from simulate import table

MILLION, MEMBERS = 1_000_000, 20
# Counts memory that is reserved as well as used, so it lies well above the peaks.
CAPPED = ["prlimit", "--data=5000000000", PROSPICIO]


def rows(folder):
    def measured(work, *command):
        (timing,) = side_by_side([*CAPPED, *command], cwd=folder, seconds=5)
        return f"| {work} | {timing.seconds:.2f} | {timing.peak_mb:.0f} |"

    yield "\n| Work, with 20 binary members | Seconds | Peak MB |\n|---|---|---|"
    one = table("binary", MILLION, MEMBERS, seed=7)
    for millions in (1, 10):
        with pq.ParquetWriter(folder / "wide.parquet", one.schema) as writer:
            for part in range(millions):
                writer.write_table(one.set_column(0, "id", pc.add(one["id"], part * MILLION)))
        size = f"{millions * MILLION:,} rows"
        yield measured(f"`stack`, {size}", "stack", "wide.parquet", "-o", "fit.json")
        for job in ("predict", "spread"):
            yield measured(f"`{job}`, {size}", job, "fit.json", "wide.parquet", "-o", "out.parquet")
    (folder / "wide.parquet").unlink()

    one = one.set_column(
        0, "id", pc.binary_join_element_wise("policy", one["id"].cast("string"), "-")
    )
    csv.write_csv(one, folder / "wide.csv")
    yield measured("`stack`, 1,000,000 rows, CSV with text ids", "stack", "wide.csv")
    yield measured("`spread`, the same, to CSV", "spread", "fit.json", "wide.csv", "-o", "out.csv")
    own, lines = [], []
    for number in range(MEMBERS):
        part = one.select(["id", "fold", "y", f"m{number}"]).sort_by(f"m{number}")
        own.append(f"m{number}.parquet")
        pq.write_table(part, folder / own[-1])
        part = part.rename_columns(["id", "fold", "y", "p"])
        lines.append(part.append_column("model", pa.repeat(f"m{number}", MILLION)))
    yield measured("`stack`, a file per member, shuffled text ids", "stack", *own)
    pq.write_table(pa.concat_tables(lines), folder / "long.parquet")
    yield measured("`stack`, the same as one long file", "stack", "long.parquet")
    pq.write_table(table("binary", 10_000, 2_000), folder / "many.parquet")
    yield measured("`stack`, 10,000 rows x 2,000 members", "stack", "many.parquet")
    part = one[:100_000]
    pq.write_table(
        part.append_column(
            "keep:week", pa.array(range(100)).take(pc.divide(pa.array(range(100_000)), 1000))
        ),
        folder / "part.parquet",
    )
    yield measured(
        "`stack`, 100,000 rows, 100 time folds",
        "stack",
        "part.parquet",
        "--time-fold",
        "week",
        "--drop",
        "fold",
    )
    for options in ("--method median", "--method linear", "--method greedy", "--bag 20"):
        yield measured(
            f"`stack {options}`, 100,000 rows", "stack", "part.parquet", *options.split()
        )
    yield measured(
        "`validate`, 100,000 rows, 3 settings",
        "validate",
        "part.parquet",
        "--grid",
        "penalty=0,0.1,1",
    )

    covariates = simulated(MILLION, 5, 4)
    covariates.to_parquet(folder / "lpd.parquet")
    named = ["--discrete=d0", "--discrete=d1", "--continuous=c0", "--continuous=c1"]
    laplace = ["hstack", "lpd.parquet", "--lpd", *named, "--algorithm", "laplace", "-o", "h.json"]
    yield measured("`hstack --algorithm laplace`, 1,000,000 x 5 x 4 covariates", *laplace)
    at = ["weights", "h.json", "--at", "lpd.parquet", "-o", "out.parquet"]
    yield measured("`weights --at`, the same", *at)
