"""Usage: timesift_peer.py stack|weighted|committee FILE, or predict|spread FILE WEIGHTS OUT."""

import json
import sys

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import timesift
from timesift.response import Response
from timesift.stack import Stack

job, path, *rest = sys.argv[1:]
table = pq.ParquetFile(path).read()


def matrix(names):
    return np.column_stack([np.from_dlpack(table[name].combine_chunks()) for name in names])


def column(values):
    values = np.ascontiguousarray(values)
    return pa.Array.from_buffers(pa.float64(), values.size, [None, pa.py_buffer(values)])


if rest:
    weights = json.loads(rest[0])
    stack = Stack(method="stack", weights=weights, members=tuple(weights))
    predictions = {name: matrix([name]) for name in weights}
    if job == "predict":
        results = {"prediction": timesift.ensemble_combine(stack, predictions)[:, 0]}
    else:
        spread = timesift.ensemble_spread(stack, predictions)[:, 0].T
        results = dict(zip(("mean", "sd", "cv", "lower", "upper"), spread, strict=True))
    columns = [table["id"], *map(column, results.values())]
    pq.write_table(pa.Table.from_arrays(columns, ["id", *results]), rest[1])
else:
    variables = [name for name in table.column_names if name.startswith("y")]
    members = dict.fromkeys(name.split(":")[0] for name in table.column_names if name[0] == "m")
    several = len(variables) > 1
    oof = {m: matrix([f"{m}:{v}" if several else m for v in variables]) for m in members}
    y = Response(
        matrix(variables), tuple(table["id"].cast(pa.string()).to_pylist()), tuple(variables)
    )
    folds = matrix(["fold"])[:, 0]
    spec = timesift.ensemble(method=job, metric="roc_auc" if job == "weighted" else None)
    fit = timesift.ensemble_fit(oof, y, timesift.scorable_cells(y, folds), folds, spec)
    cuts = None if fit.thresholds is None else fit.thresholds.tolist()
    print(json.dumps({"weights": fit.weights, "thresholds": cuts}))
