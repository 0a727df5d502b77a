"""`combine` and `score` on a made-up season of a forecast hub, beside a pandas script."""

from itertools import product

import numpy as np
import pandas as pd
from harness import PEERS, PROSPICIO, PYTHON, Row, side_by_side
from scipy.stats import norm

N_TEAMS, N_ROUNDS, N_PLACES, N_HORIZONS = 30, 28, 52, 4
LEVELS = np.r_[0.01, 0.025, np.arange(1, 20) / 20, 0.975, 0.99]


def write_season(folder):
    rng = np.random.default_rng(0)
    days = pd.date_range("2025-10-04", periods=N_ROUNDS + N_HORIZONS, freq="7D").strftime("%F")
    places = np.array([f"{place:02}" for place in range(1, N_PLACES + 1)])
    counts = rng.lognormal(4, 1, (N_PLACES, 1)) * (1.2 + np.sin(np.arange(len(days)) / 5))
    place, horizon, level = np.indices((N_PLACES, N_HORIZONS, LEVELS.size)).reshape(3, -1)
    for team, week in product(range(N_TEAMS), range(N_ROUNDS)):
        if rng.random() < 0.15:
            continue
        errors = rng.normal(0, 0.1 + team / 100, (N_PLACES, N_HORIZONS))[place, horizon]
        table = {
            "reference_date": days[week],
            "target": "wk inc flu hosp",
            "horizon": horizon,
            "target_end_date": days[week + horizon],
            "location": places[place],
            "output_type": "quantile",
            "output_type_id": LEVELS[level],
            "value": counts[place, week + horizon] * np.exp(errors + 0.2 * norm.ppf(LEVELS)[level]),
        }
        path = folder / "model-output" / f"team-{team}" / f"{days[week]}-team-{team}.csv"
        path.parent.mkdir(parents=True, exist_ok=True)
        pd.DataFrame(table).to_csv(path, index=False)
    oracle = pd.DataFrame(list(product(places, days)), columns=["location", "target_end_date"])
    oracle.assign(oracle_value=rng.poisson(counts).ravel()).to_csv(
        folder / "oracle.csv", index=False
    )


def rows(folder):
    write_season(folder)
    scoring = "--truth oracle.csv --metric wis --metric relative_wis --baseline team-0"
    for job, options in {"combine": "--method median", "score": scoring}.items():
        ours, theirs = side_by_side(
            [PROSPICIO, job, "model-output", *options.split(), "-o", "ours.csv"],
            [PYTHON, PEERS / "pandas_hub.py", job, "theirs.csv"],
            cwd=folder,
        )
        own, other = (pd.read_csv(folder / name) for name in ("ours.csv", "theirs.csv"))
        expected = other["value"] if job == "combine" else other[["wis", "relative_wis"]]
        np.testing.assert_allclose(np.sort(own["value"]), np.sort(np.ravel(expected)))
        yield Row(f"`{job}`, a season of a hub in CSV", "pandas", ours, theirs, 2)
