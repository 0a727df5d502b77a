"""The linear programme behind pinball weights, by Mehrotra's predictor-corrector method.

Each step solves one members-by-members system, so its cost grows only in proportion to the cells.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from prospicio_cli.stats.arrays import Floats
from prospicio_cli.stats.parallel import row_blocks

_MOST_STEPS = 200
_CLOSE_ENOUGH = 1e-13  # The best member's loss is 1.
_TOWARD_BOUNDARY = 0.9995


def pinball_sum(residuals: Floats, levels: Floats) -> float:
    pieces = row_blocks(residuals.size, 4)
    return sum(float(residuals[one] @ (levels[one] - (residuals[one] < 0))) for one in pieces)


@dataclass(frozen=True, eq=False)
class Programme:
    """Minimise pinball_sum(v @ errors) + v @ linear, over amounts v >= 0 with v @ worth = 1."""

    errors: Floats  # (n_members, n_cells)
    levels: Floats  # (n_cells,)
    linear: Floats  # (n_members,)
    worth: Floats  # (n_members,), above zero.

    def loss(self, amounts: Floats) -> float:
        return pinball_sum(amounts @ self.errors, self.levels) + float(amounts @ self.linear)

    def bound(self, slopes: Floats) -> float:
        """No amounts lose less, provided that each slope is between its level - 1 and level."""
        return float(((self.errors @ slopes + self.linear) / self.worth).min())

    def gap(self, amounts: Floats, slopes: Floats) -> float:
        return self.loss(amounts) - self.bound(slopes)


class _Point(NamedTuple):
    """At the optimum, primal * dual is zero throughout.

    primal: the amounts, then the positive and the negative part of each residual.
    dual: the members' slacks, then each slope's distance from its upper and its lower limit.
    """

    primal: Floats
    dual: Floats
    bound: float


def solve(programme: Programme) -> tuple[Floats, Floats]:
    """The best amounts (n_members,) and slopes (n_cells,) found. Their gap says how good."""
    n_members, n_cells = programme.errors.shape
    point = _start(programme)
    best_amounts, best_slopes = point.primal[:n_members], programme.levels
    lowest, highest = np.inf, -np.inf
    for _ in range(_MOST_STEPS):
        amounts, slack = point.primal[:n_members], point.dual[:n_members]
        # Of an amount and its slack, one is on its way to zero. It is sent there at once.
        amounts = np.where((amounts > slack) | (amounts == amounts.max()), amounts, 0)
        amounts /= amounts @ programme.worth
        slopes = programme.levels - point.dual[n_members : n_members + n_cells].clip(0, 1)
        if (loss := programme.loss(amounts)) < lowest + _CLOSE_ENOUGH / 10:
            lowest, best_amounts = loss, amounts
        if (bound := programme.bound(slopes)) > highest:
            highest, best_slopes = bound, slopes
        remaining = point.primal @ point.dual
        settled = lowest - highest < _CLOSE_ENOUGH and remaining < _CLOSE_ENOUGH
        if settled or remaining < _CLOSE_ENOUGH / 1000:  # Then rounding is all that is left.
            break
        point = _step(programme, point)
    return best_amounts, best_slopes


def _start(programme: Programme) -> _Point:
    errors, levels, worth = programme.errors, programme.levels, programme.worth
    amounts = np.full(len(worth), 1 / worth.sum())
    residuals = amounts @ errors
    margin = (np.abs(residuals).sum() + 1e-3) / residuals.size
    upper = levels.clip(0.01, 0.99)
    slack = programme.linear + errors @ (levels - upper)
    bound = -1 - np.abs(slack).max()
    parts = np.maximum(residuals, 0) + margin, np.maximum(-residuals, 0) + margin
    dual = np.concatenate([np.maximum(slack - bound * worth, 1), upper, 1 - upper])
    return _Point(np.concatenate([amounts, *parts]), dual, bound)


def _step(programme: Programme, point: _Point) -> _Point:
    direction = _newton_system(programme, point)
    products = point.primal * point.dual
    trial = direction(-products)
    ahead = _moved(point, trial, 1.0)
    target = products.mean() * min(ahead.primal @ ahead.dual / products.sum(), 1) ** 3
    return _moved(point, direction(target - products - trial.primal * trial.dual), _TOWARD_BOUNDARY)


def _moved(point: _Point, change: _Point, share: float) -> _Point:
    """The whole change, or `share` of the way to where something would turn negative."""
    primal = share / max(share, -(change.primal / point.primal).min())
    dual = share / max(share, -(change.dual / point.dual).min())
    return _Point(
        point.primal + primal * change.primal,
        point.dual + dual * change.dual,
        point.bound + dual * change.bound,
    )


def _newton_system(programme: Programme, point: _Point) -> Callable[[Floats], _Point]:
    """A function from the wanted change in primal * dual to the step that makes it."""
    errors, worth = programme.errors, programme.worth
    cuts = [len(errors), sum(errors.shape)]
    amounts, over, under = np.split(point.primal, cuts)
    slack, upper, lower = np.split(point.dual, cuts)
    cell_error = amounts @ errors - over + under
    member_error = programme.linear + errors @ (programme.levels - upper)
    member_error -= point.bound * worth + slack
    stiffness = 1 / (over / upper + under / lower)
    # Each move trades one member against the heaviest, so the weights keep their sum.
    heaviest = int((amounts * worth).argmax())
    moves = np.eye(len(worth))
    moves[:, heaviest] = -worth / worth[heaviest]
    moves = np.delete(moves, heaviest, axis=0)
    on_cells = moves @ errors
    on_cells *= np.sqrt(stiffness)
    root = moves.T @ _inverse_root(on_cells, moves * np.sqrt(slack / amounts))

    def direction(wanted: Floats) -> _Point:
        for_amounts, for_over, for_under = np.split(wanted, cuts)
        pull = for_over / upper - for_under / lower - cell_error
        d_amounts, d_upper = np.zeros(len(worth)), stiffness * pull
        d_slack = for_amounts / amounts
        for _ in range(2):  # The second pass removes the rounding of the first.
            more = root @ ((errors @ d_upper + d_slack - member_error) @ root)
            d_amounts += more
            d_upper -= stiffness * (more @ errors)
            d_slack -= slack / amounts * more
        unmet = member_error[heaviest] - d_slack[heaviest] - errors[heaviest] @ d_upper
        d_over, d_under = (for_over - over * d_upper) / upper, (for_under + under * d_upper) / lower
        primal, dual = [d_amounts, d_over, d_under], [d_slack, d_upper, -d_upper]
        return _Point(np.concatenate(primal), np.concatenate(dual), unmet / worth[heaviest])

    return direction


def _inverse_root(cells: Floats, members: Floats) -> Floats:
    """S such that S @ S.T is the inverse of cells @ cells.T + members @ members.T."""
    gram = cells @ cells.T + members @ members.T
    size = np.sqrt(np.diag(gram))
    values, vectors = np.linalg.eigh(gram / size / size[:, None])
    if values[0] > 1e-10:
        return np.asarray(vectors / np.sqrt(values) / size[:, None])
    # Members that are nearly alike: the product has lost the digits that tell them apart.
    triangle = np.linalg.qr(np.hstack([cells, members]).T, mode="r")
    _, singular, turned = np.linalg.svd(triangle / size)
    return np.asarray(turned.T / np.where(singular > 1e-13, singular, np.inf) / size[:, None])
