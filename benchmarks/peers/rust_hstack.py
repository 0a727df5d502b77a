"""Usage: FILE DRAWS.npy plain|pooled CHAINS ITERATIONS. Members are m*, dummies d*, the rest c*."""

import sys

import numpy as np
import pyarrow.parquet as pq
from prospicio.models import HierarchicalStacking

path, out, prior = sys.argv[1:4]
chains, iterations = map(int, sys.argv[4:6])
table = pq.ParquetFile(path).read().to_pydict()
lpd, dummies, numbers = ([v for name, v in table.items() if name[0] == kind] for kind in "mdc")
fit = HierarchicalStacking(
    discrete=len(dummies),
    partial_pooling=prior == "pooled",
    chains=chains,
    tune=iterations,
    draws=iterations,
).fit(lpd, dummies + numbers)
shape = (chains, iterations, len(lpd) - 1, -1)
np.save(
    out, np.concatenate([np.reshape(fit.alpha_draws, shape), np.reshape(fit.beta_draws, shape)], 3)
)
