"""Writes draws/: two Bayesian regressions of a simulated curve, with CmdStan's column names.

The noise is known and the prior is flat, so the draws are exact and need no sampler.
"""

from pathlib import Path

import numpy as np

N_ROWS, N_CHAINS, N_DRAWS, NOISE = 24, 2, 150, 0.5


def main():
    folder = Path(__file__).with_name("draws")
    folder.mkdir(exist_ok=True)
    rng, x = np.random.default_rng(1), np.linspace(-1, 1, N_ROWS)
    y = x + 0.6 * x**2 + rng.normal(0, NOISE, N_ROWS)
    names = [f"{vector}.{row + 1}" for vector in ("log_lik", "y_rep") for row in range(N_ROWS)]
    for model, degree in (("linear", 1), ("quadratic", 2)):
        design = np.vander(x, degree + 1)
        inverse = np.linalg.inv(design.T @ design)
        for chain in range(1, N_CHAINS + 1):
            slopes = rng.multivariate_normal(inverse @ design.T @ y, NOISE**2 * inverse, N_DRAWS)
            means = slopes @ design.T
            log_lik = -(((y - means) / NOISE) ** 2 + np.log(2 * np.pi * NOISE**2)) / 2
            table, path = np.hstack([log_lik, rng.normal(means, NOISE)]), f"{model}_{chain}.csv"
            np.savetxt(folder / path, table, "%.2f", ",", header=",".join(names), comments="")


if __name__ == "__main__":
    main()
