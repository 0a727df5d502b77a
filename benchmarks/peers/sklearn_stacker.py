"""Fits scikit-learn's cross-validated logistic regression to the members' columns."""

import sys
import warnings

import pandas as pd
from sklearn.linear_model import LogisticRegressionCV
from sklearn.metrics import log_loss

warnings.simplefilter("ignore", FutureWarning)
table = pd.read_parquet(sys.argv[1])
members = table.drop(columns=["id", "fold", "y"])
model = LogisticRegressionCV().fit(members, table["y"])
print(log_loss(table["y"], model.predict_proba(members)))
