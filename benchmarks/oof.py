"""`oof` against scikit-learn's cross_val_predict, with two jobs each."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from harness import PEERS, PROSPICIO, PYTHON, Row, Timing, side_by_side, timed

MODELS = """
[models.ridge]
estimator = "sklearn.linear_model.Ridge"
[models.lasso]
estimator = "sklearn.linear_model.Lasso"
params = { alpha = 0.01 }
[models.neighbours]
estimator = "sklearn.neighbors.KNeighborsRegressor"
[models.tree]
estimator = "sklearn.tree.DecisionTreeRegressor"
params = { max_depth = 8, random_state = 0 }
[models.forest]
estimator = "sklearn.ensemble.RandomForestRegressor"
params = { n_estimators = 20, max_depth = 8, max_features = 0.3, random_state = 0 }
[models.boosted]
estimator = "sklearn.ensemble.HistGradientBoostingRegressor"
params = { max_iter = 50, random_state = 0 }
"""


def rows(folder: Path) -> Iterator[Row]:
    (folder := folder / "oof").mkdir(exist_ok=True)
    (folder / "models.toml").write_text(MODELS)
    files = ["data.parquet", "--folds", "folds.parquet", "--models", "models.toml"]
    ours = [PROSPICIO, "oof", *files, "--work", "work", "--jobs", 2, "-o", "oof.parquet"]
    afresh = ["sh", "-c", 'rm -rf work && exec "$@"', "sh", *ours]
    peer = [PYTHON, PEERS / "sklearn_oof.py", *files[::2], "peer.npy"]
    for n_rows in (1_000, 20_000):
        rng = np.random.default_rng(0)
        x = rng.normal(size=(20, n_rows))
        y = x[0] + np.sin(2 * x[1]) + x[2] * x[3] + rng.normal(size=n_rows)
        columns = {f"x{i}": values for i, values in enumerate(x)}
        pq.write_table(pa.table(columns | {"y": y}), folder / "data.parquet")
        timed([PROSPICIO, "folds", "data.parquet", "-o", "folds.parquet"], folder)
        first, theirs = side_by_side(afresh, peer, cwd=folder, seconds=15)
        found = np.array(pq.read_table(folder / "oof.parquet").columns[3:])
        np.testing.assert_allclose(found, np.load(folder / "peer.npy"), atol=1e-9)
        work = f"`oof`, {n_rows:,} rows x 20 features, 6 members x 5 folds"
        yield Row(work, "`cross_val_predict`", first, theirs, 1)
    [again] = side_by_side(ours, cwd=folder, seconds=5)
    yield Row("the same, a finished rerun", "a limit of one second", again, Timing(1, 0, ""), 1)
