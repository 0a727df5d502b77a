"""A simulated portfolio, in which the member a is right in segment A and b in segment B."""

import numpy as np
import pandas as pd

# The target, its exposure and the options of each response.
MODELS = {
    "frequency": ("claims", "years", {"response": "count"}),
    "severity": ("paid", "claims", {"response": "gamma"}),
    "premium": ("paid", "years", {"response": "tweedie", "power": 1.5}),
}


def portfolio(kind, n_rows, seed=0):
    """Columns as `oof` writes them, with the exposure in `keep:exposure`."""
    rng = np.random.default_rng(seed)
    frequency, severity = rng.lognormal([[-1.3], [7]], 0.5, (2, n_rows))
    years, segment = rng.uniform(0.05, 1, n_rows), rng.choice(["A", "B"], n_rows)
    claims = rng.poisson(years * frequency)
    known = {"years": years, "claims": claims, "paid": rng.gamma(2 * claims, severity / 2)}
    mean = {"frequency": frequency, "severity": severity, "premium": frequency * severity}[kind]
    wrong = mean * rng.lognormal(-0.32, 0.8, n_rows)
    target, exposure, _ = MODELS[kind]
    return pd.DataFrame(
        {
            "id": np.arange(n_rows),
            "target": known[target],
            "fold": np.arange(n_rows) % 5,
            "keep:exposure": known[exposure],
            "keep:segment": segment,
            "a": np.where(segment == "A", mean, wrong),
            "b": np.where(segment == "B", mean, wrong),
        }
    )


def options_of(kind):
    return {"exposure": "exposure", **MODELS[kind][2]}


def flags_of(kind):
    return [f"--{name}={value}" for name, value in options_of(kind).items()]
