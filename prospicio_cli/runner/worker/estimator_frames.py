"""The features as the pandas data frames that estimators expect."""

import importlib
from functools import cache
from typing import Any

import numpy as np
import pyarrow as pa

from prospicio_cli.files.raw_data.table import FeatureTable, number_table


def _frame(table: FeatureTable) -> Any:
    frame = table.as_arrow().to_pandas(date_as_object=False, use_threads=False)
    return frame.reindex(range(len(table)))  # A table of no columns forgets its length.


def frames(train: FeatureTable, test: FeatureTable, *, as_category: bool) -> tuple[Any, Any]:
    pandas: Any = importlib.import_module("pandas")
    known, new = _frame(train), _frame(test)
    for name, column in train.features.items():
        if as_category and column.type == pa.string():
            # Levels that only the test rows have come last, and the fit never learns of them.
            levels = sorted(known[name].dropna().unique())
            unseen = sorted(set(new[name].dropna().unique()).difference(levels))
            known[name] = pandas.Categorical(known[name], levels)
            new[name] = pandas.Categorical(new[name], levels + unseen)
    return known, new


@cache
def warm_up(*, with_sklearn: bool) -> None:
    """Libraries import much on first use. Done before the fork, that is not paid in every task."""
    frame = _frame(number_table(["x"], np.zeros((1, 2))))
    if with_sklearn:
        importlib.import_module("sklearn.utils").check_array(frame)
