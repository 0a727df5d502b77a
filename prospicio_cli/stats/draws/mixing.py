"""Draws from a mixture, out of draws from its members.

Each mixed draw has one place in [0, 1), which picks the member in every row. The places are
evenly spaced, so a member's number of draws is within one of its share. Rows with the same
weights take a draw from the same line of the same member, which keeps their dependence.
"""

import numpy as np

from prospicio_cli.stats.arrays import Floats, Ints


def choose_members(weights: Floats, n_draws: int, rng: np.random.Generator) -> Ints:
    """The member of each draw and row, (n_draws, n_rows), from weights (n_members, n_rows)."""
    places = (rng.permutation(n_draws) + rng.random()) / n_draws
    edges = np.cumsum(weights, axis=0)
    edges /= edges[-1]
    chosen = np.zeros((n_draws, weights.shape[1]), np.min_scalar_type(len(weights)))
    for edge in edges[:-1]:
        chosen += places[:, None] >= edge
    return chosen
