"""Made-up forecast hubs, as pandas tables and in the hubverse's folders."""

from pathlib import Path

import numpy as np
import pandas as pd
from scipy.stats import norm

LEVELS = (0.1, 0.25, 0.5, 0.75, 0.9)
TASK = ["reference_date", "location", "horizon", "target_end_date"]
FIRST = pd.Timestamp("2025-01-04")


def day(week):
    return str((FIRST + pd.Timedelta(weeks=week)).date())


def make_hub(n_rounds=9, kind="quantile", absent=0.2, seed=0):
    """The forecasts, and the truth as a time series. Team e joins in the fifth round."""
    rng, places = np.random.default_rng(seed), ["01", "02", "04"]
    level = {
        (p, w): 50 * (i + 1) + 5 * w for i, p in enumerate(places) for w in range(n_rounds + 2)
    }
    rows = []
    for team, error in zip("abcde", (3, 6, 12, 20, 2), strict=True):
        for week in range(4 * (team == "e" and absent > 0), n_rounds):
            for place in (place for place in places if rng.random() >= absent):
                for horizon in range(3):
                    centre = level[place, week + horizon] + rng.normal(0, error)
                    ids = (
                        {q: norm.ppf(q, centre, 6) for q in LEVELS}
                        if kind == "quantile"
                        else {"NA": centre}
                    )
                    task = [team, day(week), place, horizon, day(week + horizon), kind]
                    rows += [[*task, *pair] for pair in ids.items()]
    forecasts = pd.DataFrame(
        rows, columns=["model_id", *TASK, "output_type", "output_type_id", "value"]
    )
    observed = [[day(w), p, round(own + rng.normal(0, 3))] for (p, w), own in level.items()]
    return forecasts, pd.DataFrame(observed, columns=["date", "location", "value"])


def write_hub(forecasts, folder="model-output"):
    """Team b writes Parquet, and team c has its columns in another order."""
    for (team, round_), own in forecasts.groupby(["model_id", "reference_date"]):
        path = Path(folder, team, f"{round_}-{team}.csv")
        path.parent.mkdir(parents=True, exist_ok=True)
        own = own.drop(columns="model_id").astype({"output_type_id": str})
        if team == "b":
            dates = {
                c: pd.to_datetime(own[c]).dt.date for c in ("reference_date", "target_end_date")
            }
            own.assign(**dates).to_parquet(path.with_suffix(".parquet"), index=False)
        else:
            own[own.columns[:: -1 if team == "c" else 1]].to_csv(path, index=False)
    return folder


def read(path):
    return pd.read_csv(path, dtype={"location": str})


def with_losses(forecasts, truth):
    """One line for each team and forecast, with its mean pinball loss."""
    lines = forecasts.merge(truth.rename(columns={"date": "target_end_date", "value": "y"}))
    excess = lines["y"] - lines["value"]
    lines["loss"] = excess * (lines["output_type_id"].astype(float) - (excess < 0))
    return lines.groupby(["model_id", *TASK], as_index=False)["loss"].mean()
