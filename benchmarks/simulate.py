"""Simulated members that share some errors, and differ in noise and calibration."""

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq


def scores(rng, n_rows, n_members):
    signal = 1.5 * rng.normal(size=n_rows)
    shared = rng.normal(size=(3, n_rows))
    members = [
        rng.uniform(0.6, 1.3) * signal
        + rng.normal(0, 0.5, 3) @ shared
        + rng.uniform(0.4, 1.4) * rng.normal(size=n_rows)
        for _ in range(n_members)
    ]
    return signal, members


def table(kind, n_rows, n_members, n_responses=1, seed=0):
    """Binary predictions or log densities, with an id and five folds."""
    rng = np.random.default_rng(seed)
    columns = {"id": np.arange(n_rows), "fold": rng.permutation(n_rows) % 5 + 1}
    for response in range(n_responses):
        signal, members = scores(rng, n_rows, n_members)
        name, tail = (f"y{response}", f":y{response}") if n_responses > 1 else ("y", "")
        if kind == "binary":
            columns[name] = 1 * (rng.logistic(size=n_rows) < signal)
            members = [1 / (1 + np.exp(-member)) for member in members]
        else:
            y = signal + rng.normal(size=n_rows)
            members = [-0.5 * (y - member) ** 2 - 0.919 for member in members]
        columns |= {f"m{number}{tail}": member for number, member in enumerate(members)}
    return pa.table(columns)


def saved(path, *arguments, **options):
    if not path.exists():
        pq.write_table(table(*arguments, **options), path)
    return path
