"""Writes a made-up motor portfolio to the folder that is named: policies.csv and renewals.csv.

In the city the driver's age decides the risk, and in the country the car and its mileage do.
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd

N_POLICIES, N_RENEWALS = 30_000, 10


def simulate(count):
    rng = np.random.default_rng(0)
    area = rng.choice(["city", "town", "country"], count, p=[0.4, 0.2, 0.4])
    age, power = rng.integers(18, 85, count), rng.gamma(9, 10, count).round()
    mileage = rng.lognormal(2.4, 0.45, count).round(1)
    by_driver = 1.5 * (age < 30) + 0.9 * (age > 70) - 0.6
    by_use = 0.012 * (power - 90) + 0.06 * (mileage - 13)
    share = np.select([area == "city", area == "town"], [1, 0.5], 0)
    years = np.where(rng.random(count) < 0.6, 1, rng.uniform(0.02, 1, count).round(2))
    n_claims = rng.poisson(years * 0.2 * np.exp(share * by_driver + (1 - share) * by_use))
    return pd.DataFrame(
        {
            "id": [f"P{number:05}" for number in range(1, count + 1)],
            "area": area,
            "age": age,
            "power": power.astype(int),
            "mileage": mileage,
            "years": years,
            "paid": rng.gamma(2 * n_claims, 600).round(2),
        }
    )


if __name__ == "__main__":
    folder, policies = Path(sys.argv[1]), simulate(N_POLICIES + N_RENEWALS)
    folder.mkdir(parents=True, exist_ok=True)
    policies[:N_POLICIES].to_csv(folder / "policies.csv", index=False)
    policies[N_POLICIES:].drop(columns=["years", "paid"]).to_csv(
        folder / "renewals.csv", index=False
    )
