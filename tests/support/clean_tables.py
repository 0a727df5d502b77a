"""A small stacking problem, and its weights by a formula that needs no solver."""

import numpy as np
import pytest

N_ROWS = 48


class Problem:
    """Two members, `glm` and `gbm`, whose errors are unrelated."""

    def __init__(self, seed=0):
        self.rng = rng = np.random.default_rng(seed)
        self.ids = np.array([f"p{number}" for number in rng.permutation(1000)[:N_ROWS]])
        self.y = rng.normal(20, 5, N_ROWS).round(3)
        self.glm = (self.y + rng.normal(0, 1, N_ROWS)).round(3)
        self.gbm = (self.y + rng.normal(0, 2, N_ROWS)).round(3)
        self.fold = np.arange(N_ROWS) % 4 + 1

    @property
    def wide(self):
        return {"id": self.ids, "target": self.y, "glm": self.glm, "gbm": self.gbm}

    def shuffled(self, columns):
        order = self.rng.permutation(N_ROWS)
        return {name: np.asarray(values)[order] for name, values in columns.items()}

    def weights(self, rows=slice(None)):
        apart, rest = (self.glm - self.gbm)[rows], (self.y - self.gbm)[rows]
        share = np.clip(apart @ rest / (apart @ apart), 0, 1)
        return pytest.approx({"glm": share, "gbm": 1 - share}, abs=1e-6)
