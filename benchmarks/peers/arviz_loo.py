"""Total elpd by ArviZ, from CmdStan chains or a (chains, draws, rows) array.

Its array interface takes one relative efficiency for all rows, so none is estimated here.
"""

import sys

import numpy as np
from arviz_stats.base import array_stats


def read_chain(path):
    from pyarrow import csv

    table = csv.read_csv(path, csv.ReadOptions(skip_rows=2, block_size=1 << 26))
    table = table.drop_columns("lp__").combine_chunks()
    return np.asarray(table.to_batches()[0].to_tensor())


paths = sys.argv[1:]
draws = np.load(paths[0]) if paths[0].endswith(".npy") else np.stack([*map(read_chain, paths)])
print(array_stats.loo(draws, chain_axis=0, draw_axis=1)[0].sum())
