"""Small sets of predictions for the tests of the Python API."""

import numpy as np
import pandas as pd
from scipy.special import expit, softmax

MEMBERS = ["glm", "forest", "knn"]


def binary(n_rows=300, seed=0):
    rng = np.random.default_rng(seed)
    signal = rng.normal(size=n_rows)
    table = {
        m: expit(signal + rng.normal(0, s, n_rows))
        for m, s in zip(MEMBERS, (0.5, 0.6, 1), strict=True)
    }
    return pd.DataFrame(table).assign(
        y=1 * (rng.random(n_rows) < expit(signal)), fold=np.arange(n_rows) % 5
    )


def classes(labels, n_rows=240, seed=0):
    """Each member's probabilities, with a column for each label in turn, and the target."""
    rng = np.random.default_rng(seed)
    signal = 2 * rng.normal(size=(n_rows, len(labels)))
    target = np.array(labels)[(signal + rng.gumbel(size=signal.shape)).argmax(axis=1)]
    return {m: softmax(signal + rng.normal(size=signal.shape), axis=1) for m in MEMBERS}, target
