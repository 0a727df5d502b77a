"""Prints each member's AUC, by scikit-learn. It works out no standard errors."""

import json
import sys

import pandas as pd
from sklearn.metrics import roc_auc_score

table = pd.read_parquet(sys.argv[1])
members = table.columns.drop(["id", "fold", "y"])
print(json.dumps({member: roc_auc_score(table["y"], table[member]) for member in members}))
