"""A regression on the members: least squares, or on logits, log means or log probabilities."""

from collections.abc import Callable

import numpy as np

from prospicio_cli.errors import UntrustedError
from prospicio_cli.settings.naming import option
from prospicio_cli.stats.arrays import Bools, Counts, Floats
from prospicio_cli.stats.base.predictions import Predictions
from prospicio_cli.stats.parallel import ordered_map, row_blocks

_MAX_STEPS = 100


def fit_linear(data: Predictions, mask: Counts, eligible: Bools, ridge: float) -> Floats:
    """A coefficient for each member, then the intercept: the minimum of loss + ridge * sum(b^2).

    Among equally good coefficients it takes the smallest, so identical members share equally.
    """
    link = data.response.link
    assert link is not None
    members = np.array(sorted(np.flatnonzero(eligible), key=lambda m: data.members[m]))
    pieces = row_blocks(data.n_rows, members.size * data.width)
    blocks = [(variable, rows) for variable in range(len(mask)) for rows in pieces]
    total = sum(float(data.weigh(row).sum()) for row in mask)

    def mean_of(term: Callable[[Floats, Floats, Floats], Floats]) -> Floats:
        def one(block: tuple[int, slice]) -> Floats:
            features = link.forward(data.predicted(*block).swapaxes(0, 1)[members])
            return term(features, data.truth[block], data.weigh(mask[block], block[1]))

        return sum(ordered_map(one, blocks), np.zeros(1)) / total

    means = mean_of(lambda x, y, counts: np.append(x.mean(axis=1) @ counts, y @ counts))
    centre, penalty = means[:-1], np.append(np.full(members.size, ridge), 0)

    def evaluate(beta: Floats) -> tuple[float, Floats, Floats]:
        def sums(features: Floats, truth: Floats, counts: Floats) -> Floats:
            x = np.vstack([features - centre[:, None, None], np.ones_like(features[:1])])
            curve = link.curve(np.tensordot(beta, x, 1), truth)
            if data.response.is_multiclass:
                # Only differences between classes count, which also leaves the intercept idle.
                x[:-1] -= (x[:-1] * curve[2]).sum(axis=1, keepdims=True)
                x[-1] = 0
            x = x.reshape(len(x), -1)
            height, slope, curvature = ((part * counts).ravel() for part in curve)
            return np.column_stack([np.full(len(x), height.sum()), x @ slope, x * curvature @ x.T])

        summed = mean_of(sums)
        loss = float(summed[0, 0] + penalty @ beta**2)
        return loss, summed[:, 1] + 2 * penalty * beta, summed[:, 2:] + np.diag(2 * penalty)

    beta = np.append(np.zeros(members.size), link.forward(means[-1:]))
    beta, loss = _minimise(evaluate, beta)
    if data.response.has_classes and loss < 1e-9 and beta[:-1].any():
        raise UntrustedError(
            "The members separate the classes perfectly, so the coefficients have no finite best.",
            fix=f"Give a {option('penalty')}, or use {option('method', 'stack')}.",
        )
    coefficients = np.zeros(len(data.members) + 1)
    coefficients[members] = beta[:-1]
    coefficients[-1] = 0 if data.response.is_multiclass else beta[-1] - beta[:-1] @ centre
    return coefficients


def _minimise(
    evaluate: Callable[[Floats], tuple[float, Floats, Floats]], beta: Floats
) -> tuple[Floats, float]:
    loss, gradient, hessian = evaluate(beta)
    first = loss
    for _ in range(_MAX_STEPS):
        # One unit for all members keeps "smallest" in the sense of the coefficients themselves.
        size = np.append(
            np.full(beta.size - 1, np.median(hessian.diagonal()[:-1])), hessian[-1, -1]
        )
        unit = 1 / np.sqrt(np.where(size > 0, size, 1))
        scaled = hessian * unit * unit[:, None]
        step = -unit * np.linalg.lstsq(scaled, unit * gradient, rcond=1e-14)[0]
        if -gradient @ step <= 1e-13 * max(loss, 1e-9 * first):
            return beta + step, loss
        for share in 0.5 ** np.arange(40):
            trial = evaluate(beta + share * step)
            if trial[0] < loss:
                break
        else:
            return beta, loss  # Nothing is left to gain but rounding.
        beta, (loss, gradient, hessian) = beta + share * step, trial
    raise UntrustedError("The regression did not converge.", fix=f"Give a {option('penalty')}.")
