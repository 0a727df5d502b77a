"""Simulated predictions of every kind, and the options to stack each with."""

import numpy as np
import pandas as pd
from scipy.special import expit, softmax
from scipy.stats import norm

LEVELS = (0.05, 0.25, 0.5, 0.75, 0.95)
# The response, then the options.
KINDS = {
    "continuous": ("continuous", ""),
    "binary": ("binary", ""),
    "count": ("count", "--response count"),
    "multiclass": ("multiclass", ""),
    "quantile": ("quantile", "--response quantile"),
    "lpd": ("lpd", "--lpd"),
    "by": ("continuous", "--by keep:area"),
    "time": ("continuous", "--time-fold fold"),
    "mean": ("continuous", "--method mean"),
    "median": ("continuous", "--method median"),
    "weighted": ("continuous", "--method weighted --metric rmse"),
    "committee": ("binary", "--method committee"),
    "greedy": ("binary", "--method greedy --rounds 5"),
    "linear": ("binary", "--method linear --penalty 0.01"),
    "bag": ("continuous", "--bag 10"),
    "pseudo-bma-plus": ("lpd", "--lpd --method pseudo-bma-plus"),
}


def simulate(response, members=("glm", "forest", "boosting"), n_rows=300, seed=0):
    rng = np.random.default_rng(seed)
    signal, age = rng.normal(size=(3, n_rows)), rng.uniform(20, 80, n_rows)
    y = signal[0] + 0.5 * rng.normal(size=n_rows)
    columns = {"id": [f"r{row}" for row in range(n_rows)], "fold": np.arange(n_rows) % 4 + 1}
    columns |= {"keep:area": rng.choice(["city", "country", "town"], n_rows), "keep:age": age}
    if response == "binary":
        y = rng.binomial(1, expit(2 * signal[0]))
    elif response == "count":
        y = rng.poisson(np.exp(signal[0]))
    elif response == "multiclass":
        y = np.array(["low", "mid", "high"])[(2 * signal + rng.gumbel(size=(3, n_rows))).argmax(0)]
    if response != "lpd":
        columns["y"] = y
    for place, name in enumerate(members):
        noise = (0.5 + 0.1 * (place % 7)) * (age / 50) ** (-1) ** place
        guess = signal + noise * rng.normal(size=(3, n_rows))
        if response == "multiclass":
            shares = zip(("low", "mid", "high"), softmax(2 * guess, axis=0), strict=True)
            columns |= {f"{name}:{label}": share for label, share in shares}
        elif response == "quantile":
            columns |= {f"{name}:{level}": norm.ppf(level, guess[0], 0.5) for level in LEVELS}
        elif response == "lpd":
            columns[name] = norm.logpdf(y, guess[0], 0.6)
        else:
            link = {"binary": lambda x: expit(2 * x), "count": np.exp, "continuous": np.asarray}
            columns[name] = link[response](guess[0])
    return pd.DataFrame(columns)
