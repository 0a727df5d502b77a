"""Promising subsets of the members, by a beam search on a quadratic model of the loss.

The model is exact for squared error, and the search tries every subset where they are few.
"""

import numpy as np

from prospicio_cli.stats.arrays import Floats, Ints
from prospicio_cli.stats.base.losses import SmoothLoss

_WORK = 400_000  # Subsets times their squared size, at each step.


def quadratic_model(
    loss: SmoothLoss, values: Floats, truth: Floats, weights: Floats, around: Floats
) -> Floats:
    """A, such that the loss at weights w that sum to 1 is about w'Aw plus a constant."""
    design = loss.design(values, truth)
    blend = around @ design
    apart = design - blend
    slopes = apart @ -loss.curve(blend[None].copy(), truth, weights[None])[1][0]
    apart *= loss.root_curvature(blend, truth) * np.sqrt(weights)
    model = (apart @ apart.T + slopes + slopes[:, None]) / 2
    return np.asarray(model / (np.median(np.abs(model.diagonal())) or 1))


def promising_subsets(model: Floats, size: int, count: int) -> Ints:
    """(n, size), best first."""
    n_members = len(model)
    teams = np.zeros((1, 0), dtype=np.intp)
    for step in range(1, size + 1):
        teams = teams[: max(_WORK // (n_members * step * size), 1)]
        grown = np.column_stack(
            [teams.repeat(n_members, 0), np.tile(np.arange(n_members), len(teams))]
        )
        grown.sort(axis=1)
        grown = grown[np.diff(grown, axis=1).all(axis=1)]
        keys = np.random.default_rng(0).integers(2**62, size=n_members)[grown].sum(axis=1)
        grown = grown[np.unique(keys, return_index=True)[1]]
        teams = grown[np.argsort(_heights(model, grown), kind="stable")]
    return teams[:count]


def _heights(model: Floats, teams: Ints) -> Floats:
    """At each team's best weights, or where those go below 0, at the nearby ones that do not."""
    size = teams.shape[1]
    own = model[teams[:, :, None], teams[:, None]]
    bordered = np.ones((len(teams), size + 1, size + 1))
    bordered[:, :size, :size], bordered[:, size, size] = own + 1e-9 * np.eye(size), 0
    weights = np.linalg.solve(bordered, np.eye(size + 1)[size])[:, :size].clip(0)
    weights /= weights.sum(axis=1, keepdims=True)
    return np.asarray(np.einsum("ti,tij,tj->t", weights, own, weights))
