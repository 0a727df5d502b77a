"""Writes a made-up forecast hub, in the hubverse's layout, to the folder that is named.

Teams join, leave and skip places, their skill differs, and the latest counts are revised upward.
"""

import csv
import sys
from datetime import date, timedelta
from itertools import product
from pathlib import Path
from statistics import NormalDist

import numpy as np

N_ROUNDS, HORIZONS, LEVELS = 20, (0, 1, 2), (0.025, 0.1, 0.25, 0.5, 0.75, 0.9, 0.975)
PEAKS = {"01": 300, "02": 60, "04": 900, "05": 150}
TARGET = "wk inc hosp"
# Each team's error on the log scale, and its first and last round.
TEAMS = {
    "coast-arima": (0.10, 0, 19),
    "coast-seir": (0.35, 0, 19),
    "delta-boost": (0.08, 6, 19),
    "hill-spline": (0.15, 0, 12),
    "hub-baseline": (0.30, 0, 19),
    "lake-agents": (0.45, 2, 19),
    "lake-kalman": (0.12, 0, 19),
    "moor-analog": (0.40, 0, 19),
    "vale-neural": (0.20, 19, 19),
}
COLUMNS = ["reference_date", "target", "horizon", "target_end_date", "location"]


def saturday(week):
    return date(2025, 10, 4) + timedelta(weeks=week)


def expected(place, week):
    return PEAKS[place] * (0.1 + np.exp(-(((week - 12) / 5) ** 2)))


def write(path, header, rows):
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w", newline="") as file:
        csv.writer(file, lineterminator="\n").writerows([header, *rows])


def forecasts(rng, week, error):
    places = [place for place in PEAKS if rng.random() > 0.1]
    for place, horizon in product(places, HORIZONS):
        centre = np.log(expected(place, week + horizon)) + rng.normal(0, error)
        task = [saturday(week), TARGET, horizon, saturday(week + horizon), place]
        for level in LEVELS:
            yield [
                *task,
                "quantile",
                level,
                round(np.exp(NormalDist(centre, 0.15).inv_cdf(level)), 1),
            ]


def versions(rng):
    counts = {key: rng.poisson(expected(*key)) for key in product(PEAKS, range(N_ROUNDS))}
    for published in range(1, N_ROUNDS):
        wednesday = saturday(published) - timedelta(days=3)
        for place, week in product(PEAKS, range(published)):
            reported = 0.9 if week == published - 1 else 1
            yield [wednesday, TARGET, saturday(week), place, round(counts[place, week] * reported)]


def main(hub):
    rng = np.random.default_rng(0)
    for team, (error, first, last) in TEAMS.items():
        for week in range(first, last + 1):
            path = hub / "model-output" / team / f"{saturday(week)}-{team}.csv"
            write(
                path,
                [*COLUMNS, "output_type", "output_type_id", "value"],
                forecasts(rng, week, error),
            )
    header = ["as_of", "target", "target_end_date", "location", "observation"]
    write(hub / "target-data" / "time-series.csv", header, versions(rng))
    designated = [[team, str(not team.startswith("hub-")).upper()] for team in TEAMS]
    write(hub / "auxiliary-data" / "members.csv", ["model_id", "designated_model"], designated)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
