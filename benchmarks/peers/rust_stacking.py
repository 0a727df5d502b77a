"""Usage: rust_stacking.py FILE"""

import json
import sys

import pyarrow.parquet as pq
from prospicio.models import stacking_weights

table = pq.ParquetFile(sys.argv[1]).read()
members = [name for name in table.column_names if name.startswith("m")]
weights = stacking_weights([table[name].to_pylist() for name in members])
print(json.dumps({"weights": dict(zip(members, weights, strict=True))}))
