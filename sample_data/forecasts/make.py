"""Writes a made-up forecast hub: three models' quantiles of weekly admissions in two regions.

Run `python sample_data/forecasts/make.py`.
"""

import csv
from datetime import date, timedelta
from itertools import product
from pathlib import Path
from statistics import NormalDist

import numpy as np

N_WEEKS, HORIZONS, LEVELS = 16, (1, 2), (0.1, 0.25, 0.5, 0.75, 0.9)
REGIONS = {"north": 200, "south": 260}  # Admissions at the peak.
# On the log scale: each model's bias, its error, and the spread that it claims.
MODELS = {"trend": (0.08, 0.12, 0.1), "seasonal": (-0.1, 0.12, 0.2), "naive": (0, 0.3, 0.3)}
TASK = ["reference_date", "location", "horizon", "target_end_date"]
FORECAST = ["model_id", *TASK, "output_type", "output_type_id", "value"]


def saturday(week):
    return date(2025, 11, 1) + timedelta(weeks=week)


def expected(region, week):
    return 30 + REGIONS[region] * np.exp(-(((week - 9) / 5) ** 2))


def forecasts(rng, weeks):
    for model, week, region, horizon in product(MODELS, weeks, REGIONS, HORIZONS):
        bias, error, spread = MODELS[model]
        centre = np.log(expected(region, week + horizon)) + rng.normal(bias, error)
        task = [saturday(week), region, horizon, saturday(week + horizon)]
        for level in LEVELS:
            value = np.exp(NormalDist(centre, spread).inv_cdf(level))
            yield [model, *task, "quantile", level, round(value, 1)]


def write(name, header, rows):
    with (Path(__file__).parent / name).open("w", newline="") as file:
        csv.writer(file, lineterminator="\n").writerows([header, *rows])


def main():
    rng = np.random.default_rng(0)
    write("model_output.csv", FORECAST, forecasts(rng, range(N_WEEKS)))
    observed = [
        [region, saturday(week), rng.poisson(expected(region, week))]
        for week, region in product(range(1, N_WEEKS + max(HORIZONS)), REGIONS)
    ]
    write("oracle_output.csv", ["location", "target_end_date", "oracle_value"], observed)
    # One model is late for one region, as happens every week in a real hub.
    latest = forecasts(rng, [N_WEEKS + max(HORIZONS)])
    write("this_week.csv", FORECAST, (r for r in latest if (r[0], r[2]) != ("seasonal", "south")))


if __name__ == "__main__":
    main()
