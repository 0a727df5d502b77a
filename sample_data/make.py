"""Writes the sample files: simulated motor policies, and five models' predictions of a claim.

Run `python sample_data/make.py` with scikit-learn installed.
"""

from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import PredefinedSplit, cross_val_predict
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

N_KNOWN, N_NEW = 2000, 8
MODELS = {
    "glm": LogisticRegression(),
    "forest": RandomForestClassifier(200, min_samples_leaf=3, random_state=0),
    "boosting": HistGradientBoostingClassifier(max_iter=150, max_depth=1, random_state=0),
    "neighbours": KNeighborsClassifier(40),
    "naive_bayes": GaussianNB(),
}


def simulate(count):
    """Risk changes smoothly with the car and its use, and in steps with age in built-up areas."""
    rng = np.random.default_rng(1)
    area = rng.choice(["city", "town", "country"], count, p=[0.35, 0.25, 0.4])
    age, power = rng.integers(18, 85, count), rng.gamma(9, 10, count).round()
    mileage = rng.lognormal(2.4, 0.45, count).round(1)
    claim_free = np.minimum(rng.poisson(5, count), age - 18)
    smooth = 0.03 * (power - 90) + 0.15 * (mileage - 12) - 0.4 * (claim_free - 5)
    steps = 3.6 * (age < 30) + 3 * (age > 70) - 1.5
    share = np.select([area == "city", area == "town"], [1, 0.5], 0)
    risk = -1.6 + share * steps + smooth
    return pd.DataFrame(
        {
            "id": [f"P{number:04}" for number in range(1, count + 1)],
            "area": area,
            "age": age,
            "power": power.astype(int),
            "mileage": mileage,
            "claim_free": claim_free,
            "claim": (rng.logistic(size=count) < risk).astype(int),
        }
    )


def main():
    folder = Path(__file__).parent
    policies = simulate(N_KNOWN + N_NEW)
    known, new = policies[:N_KNOWN], policies[N_KNOWN:].drop(columns="claim")
    known.to_csv(folder / "policies.csv", index=False)
    new.to_csv(folder / "new_policies.csv", index=False)
    folds = np.arange(N_KNOWN) % 5 + 1
    oof = known[["id"]].assign(target=known["claim"], fold=folds)
    test = new[["id"]].copy()
    x, x_new = known.drop(columns=["id", "claim"]), new.drop(columns="id")
    for name, model in MODELS.items():
        coding = make_column_transformer((OneHotEncoder(), ["area"]), remainder=StandardScaler())
        member, splits = make_pipeline(coding, model), PredefinedSplit(folds)
        oof[name] = cross_val_predict(member, x, oof["target"], cv=splits, method="predict_proba")[
            :, 1
        ]
        test[name] = member.fit(x, oof["target"]).predict_proba(x_new)[:, 1]
    for name, table in (("oof", oof.round(4)), ("test", test.round(4))):
        table.to_csv(folder / f"{name}.csv", index=False)
        table.to_parquet(folder / f"{name}.parquet", index=False)


if __name__ == "__main__":
    main()
