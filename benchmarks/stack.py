"""`stack`, `predict`, `spread` and start-up, beside their peers."""

import json
from functools import partial
from pathlib import Path
from timeit import repeat

import numpy as np
import pyarrow.parquet as pq
from harness import PEERS, PROSPICIO, PYTHON, Row, Timing, side_by_side, timed
from numpy.testing import assert_allclose
from simulate import saved, table
from sklearn.linear_model import LinearRegression

import prospicio_cli as prospicio

TIMESIFT = [PYTHON, PEERS / "timesift_peer.py"]


def rows(folder):
    yield from _optimal_weights(folder)
    yield from _scored_methods(folder)
    yield from _beside_scikit_learn(folder)
    yield from _applying(folder)
    yield _one_row()
    yield from _start_up()


def _optimal_weights(folder):
    for kind, option, n_rows, peer, name, target in (
        ("binary", [], 1_000_000, [*TIMESIFT, "stack"], "timesift", 13),
        (
            "lpd",
            ["--lpd"],
            5_000_000,
            [PYTHON, PEERS / "rust_stacking.py"],
            "Rust prospicio 0.0.5",
            4.5,
        ),
    ):
        path = saved(folder / f"{kind}.parquet", kind, n_rows, 20)
        command = [PROSPICIO, "stack", path, *option, "--json", "-o", folder / f"{kind}.json"]
        ours, theirs = side_by_side(command, [*peer, path], seconds=60)
        weights, table = json.loads(theirs.stdout)["weights"], pq.read_table(path)
        values = np.array([table[member] for member in weights])
        likelihood = np.exp(values) if option else np.abs(values - 1 + table["y"].to_numpy())
        their_loss = -np.log(np.array(list(weights.values())) @ likelihood).mean()
        assert json.loads(ours.stdout)["loss"] <= their_loss + 1e-12
        yield Row(f"`{' '.join(['stack', *option])}`, {n_rows:,} x 20", name, ours, theirs, target)


def _scored_methods(folder):
    for method, n_rows, target in (("weighted", 20_000, 7), ("committee", 200_000, 4)):
        path = saved(folder / f"{method}.parquet", "binary", n_rows, 10, n_responses=50)
        command = [PROSPICIO, "stack", path, "--method", method, "--json"]
        ours, theirs = side_by_side(command, [*TIMESIFT, method, path])
        result, expected = json.loads(ours.stdout), json.loads(theirs.stdout)
        assert_allclose(list(result["weights"].values()), list(expected["weights"].values()))
        if method == "committee":
            cuts = np.array([list(own.values()) for own in result["thresholds"].values()])
            # The peer breaks exact ties between cuts by rounding error.
            assert np.mean(cuts == expected["thresholds"]) > 0.99
        yield Row(f"`--method {method}`, {n_rows:,} x 50 x 10", "timesift", ours, theirs, target)


def _beside_scikit_learn(folder):
    path = saved(folder / "smaller.parquet", "binary", 100_000, 20)
    stack, work = [PROSPICIO, "stack", path, "--json"], "`--method auto`, 100,000 x 20"
    peer = [PYTHON, PEERS / "sklearn_stacker.py", path]
    ours, plain, theirs = side_by_side([*stack, "--method", "auto"], stack, peer)
    assert json.loads(ours.stdout)["held_out"]["ensemble"] <= float(theirs.stdout)
    yield Row(work, "`LogisticRegressionCV`", ours, theirs, 2)
    yield Row(work, "our plain `stack`", ours, plain, 1 / 15)
    path = saved(folder / "binary.parquet", "binary", 1_000_000, 20)
    command = [PROSPICIO, "score", path, "--metric", "roc_auc", "--json"]
    ours, theirs = side_by_side(command, [PYTHON, PEERS / "sklearn_scores.py", path])
    expected, scores = json.loads(theirs.stdout), json.loads(ours.stdout)["scores"]
    assert_allclose([row["value"] for row in scores], [expected[row["member"]] for row in scores])
    yield Row("`score`, AUC with errors, 1,000,000 x 20", "`roc_auc_score`", ours, theirs, 2)


def _applying(folder):
    small = saved(folder / "small.parquet", "binary", 100_000, 20)
    path = saved(folder / "new.parquet", "binary", 8_000_000, 20, seed=1)
    fit, outputs = folder / "small.json", [folder / "ours.parquet", folder / "theirs.parquet"]
    weights = json.loads(timed([PROSPICIO, "stack", small, "--json", "-o", fit]).stdout)["weights"]
    for job, target in (("predict", 2), ("spread", 4)):
        ours, theirs = side_by_side(
            [PROSPICIO, job, fit, path, "-o", outputs[0]],
            [*TIMESIFT, job, path, json.dumps(weights), outputs[1]],
        )
        result, expected = map(pq.read_table, outputs)
        for name in expected.column_names:
            assert_allclose(result[name], expected[name], rtol=1e-8, atol=1e-9)
        used = sum(weight > 0 for weight in weights.values())
        yield Row(f"`{job}`, 8,000,000 x 20 ({used} with weight)", "timesift", ours, theirs, target)


def _one_row():
    """In process, on an array."""
    frame = table("binary", 5_000, 20).to_pandas()
    x, y = frame.filter(regex="^m").to_numpy(), frame["y"].to_numpy()
    calls = [
        partial(model.predict, x[:1])
        for model in (prospicio.stack(x, y), LinearRegression().fit(x, y))
    ]
    ours, theirs = (Timing(min(repeat(call, number=10_000)), 0, "") for call in calls)
    return Row("`Fit.predict` on one row, 10,000 times", "`LinearRegression`", ours, theirs, 1)


def _start_up():
    sample = Path(__file__).parents[1] / "sample_data" / "oof.csv"
    imports = [PYTHON, "-c", "import numpy, pyarrow.csv"]
    timings = side_by_side([PROSPICIO, "--help"], [PROSPICIO, "stack", sample], imports)
    yield Row("`--help`", "importing NumPy and Arrow", timings[0], timings[2], 1 / 3)
    yield Row("`stack`, 2,000 x 5", "importing NumPy and Arrow", timings[1], timings[2], 1 / 4)
