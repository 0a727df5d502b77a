"""cross_val_predict for each member of a models file: DATA FOLDS MODELS OUT."""

import importlib
import sys
import tomllib
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
from sklearn.model_selection import PredefinedSplit, cross_val_predict

data, folds, models, out = sys.argv[1:]
table = pq.read_table(data)
x = np.column_stack([table[name] for name in table.column_names if name != "y"])
y, cv = table["y"].to_numpy(), PredefinedSplit(pq.read_table(folds)["fold"].to_numpy())
columns = []
for entry in tomllib.loads(Path(models).read_text())["models"].values():
    module, _, name = entry["estimator"].rpartition(".")
    estimator = getattr(importlib.import_module(module), name)(**entry.get("params", {}))
    columns.append(cross_val_predict(estimator, x, y, cv=cv, n_jobs=2))
np.save(out, columns)
