"""Regressions that correct a mixture, from the stiffest to the most flexible.

Their terms are the mixture on the response's scale, how far each member lies from it, and bumps
round some rows. A stiff prior holds the members' coefficients near 0, and so near the mixture.
"""

from dataclasses import dataclass, replace
from typing import ClassVar, Self

import numpy as np

from prospicio_cli.stats.arrays import Bools, Floats, Ints
from prospicio_cli.stats.base.responses import Response
from prospicio_cli.stats.blending.candidates import Examples
from prospicio_cli.stats.blending.scales import Scale, scale_of
from prospicio_cli.stats.parallel import row_blocks
from prospicio_cli.stats.solvers.penalised import NormalPrior, Terms, fit_penalised

_MOST_MEMBERS = 40  # With coefficients of their own.
_HOPELESS = 1e4  # Times the best member's loss.
_BUMPS, _BUMP_COEFFICIENTS, _ROWS_TO_A_BUMP = 30, 300, 10
_NUDGE, _NUDGED_ROWS = 0.05, 100
_BUMP_WIDTH = 3.0  # Times the median squared distance. Such wide bumps bend the surface gently.


@dataclass(frozen=True)
class _Regression:
    """Precisions of the coefficients. Without one, those terms are left out."""

    words: str
    members: float | None = None
    bumps: float | None = None
    is_pool: bool = False  # Its terms are the members themselves, and none counts against.


_REGRESSIONS = (
    _Regression("a recalibrated mixture"),
    _Regression("a regression with no negative coefficient", members=10, is_pool=True),
    _Regression("a regression held near the mixture", members=100),
    _Regression("a freer regression", members=10),
    _Regression("a curved regression", members=10, bumps=0.03),
)


@dataclass(frozen=True, kw_only=True, eq=False)
class Regressions:
    words: ClassVar[tuple[str, ...]] = (
        "a mixture of the members",
        *(one.words for one in _REGRESSIONS),
    )
    n_plain: ClassVar[int] = 2

    mixture: Floats  # (n_members,)
    centre: float
    unit: float
    lowest: float  # Of a corrected prediction, unless the mixture itself lies beyond it.
    highest: float
    regressed: Ints  # The members that have coefficients.
    n_direct: int  # How many they have in all.
    landmarks: Floats  # (n_bumps, n_coordinates)
    width: float
    unmixing: Floats  # (n_bumps, n_bumps): makes the bumps' coefficients independent.
    coefficients: Floats  # (n_regressions, n_coefficients)

    @classmethod
    def fit(cls, examples: Examples, mixture: Floats, wanted: Bools) -> Self:
        values, truth, weights = examples.values, examples.truth, examples.weights
        blend, asked = (
            mixture @ values,
            [one for one, yes in zip(_REGRESSIONS, wanted[1:], strict=True) if yes],
        )
        scale = scale_of(examples.response).fitted(blend, truth, weights)
        scale = replace(scale, power=examples.response.power or 1.0)
        regressed = _regressed(examples, mixture)[
            : _MOST_MEMBERS * any(one.members for one in asked)
        ]
        n_bumps = min(
            _BUMPS, _BUMP_COEFFICIENTS // len(values), truth.size // _ROWS_TO_A_BUMP
        ) * any(one.bumps for one in asked)
        landmarks, width, unmixing = _bumps(scale, values[:, regressed], blend, n_bumps)
        lowest, highest = _limits(examples)
        fitted = cls(
            mixture=mixture,
            centre=scale.centre,
            unit=scale.unit,
            lowest=lowest,
            highest=highest,
            regressed=regressed,
            n_direct=regressed.size * (2 if scale.plain_factor else 1),
            landmarks=landmarks,
            width=width,
            unmixing=unmixing,
            coefficients=np.zeros(0),
        )
        terms, weights = (
            fitted._terms(scale, values, blend),
            weights / scale.dispersion(blend, truth, weights),
        )
        coefficients = np.zeros((len(_REGRESSIONS), terms.size))
        start = np.eye(1, terms.size)[0]
        for place, one in enumerate(_REGRESSIONS):
            if wanted[1 + place] and one.is_pool:
                coefficients[place] = _fit_pool(one, scale, terms, regressed.size, truth, weights)
            elif wanted[1 + place]:
                coefficients[place] = start = _fit_near(one, scale, terms, truth, weights, start)
        for own in coefficients[wanted[1:]]:
            own[len(terms.shared)] -= scale.bias(terms.scores(own), truth, weights)
        return replace(fitted, coefficients=coefficients)

    def predict(self, response: Response, values: Floats, wanted: Bools) -> Floats:
        scale, blend = scale_of(response)(self.centre, self.unit), self.mixture @ values
        terms = self._terms(scale, values, blend)
        limits = np.minimum(blend, self.lowest), np.maximum(blend, self.highest)
        corrected = (
            scale.inverse(terms.scores(own)).clip(*limits) for own in self.coefficients[wanted[1:]]
        )
        return np.stack([*[blend] * int(wanted[0]), *corrected], axis=1)

    def shares(self, examples: Examples, wanted: Bools) -> Floats:
        """A regression's are measured: how far it moves when each member is nudged on its scale."""
        response, scale = examples.response, scale_of(examples.response)(self.centre, self.unit)
        values = examples.values[..., _spread_rows(self.mixture @ examples.values, _NUDGED_ROWS)]
        scores, blend = scale.forward(values), self.mixture @ values
        # Of several classes, the likeliest is nudged.
        nudge = _NUDGE * (np.arange(len(blend))[:, None] == blend.argmax(axis=0))
        values = scale.inverse(scores).clip(*response.bounds)
        before, sizes = (
            self.predict(response, values, wanted),
            np.zeros((wanted.sum(), self.mixture.size)),
        )
        for member in np.union1d(np.flatnonzero(self.mixture), self.regressed):
            nudged = values.copy()
            nudged[:, member] = scale.inverse(scores[:, member] + nudge).clip(*response.bounds)
            moves = np.abs(self.predict(response, nudged, wanted) - before).mean(axis=(0, 2))
            sizes[:, member] = (
                moves / scale.unit + 1e-12
            )  # Every member that is read keeps a share.
        if wanted[0]:
            sizes[0] = self.mixture
        return np.asarray(sizes / sizes.sum(axis=1, keepdims=True))

    def _terms(self, scale: Scale, values: Floats, blend: Floats) -> Terms:
        n_regressed, n_rows = self.regressed.size, blend.shape[1]
        terms = Terms(
            np.empty((1 + self.n_direct, *blend.shape)), np.ones((1 + len(self.landmarks), n_rows))
        )
        for rows in row_blocks(n_rows, 4 * n_regressed * len(blend)):
            members, shared = (
                values[..., rows][:, self.regressed.astype(np.intp)],
                terms.shared[..., rows],
            )
            shared[0] = scale.forward(blend[:, rows])
            shared[1 : 1 + n_regressed] = scale.forward(members).swapaxes(0, 1) - shared[0]
            if scale.plain_factor:
                shared[1 + n_regressed :] = (
                    members.swapaxes(0, 1) - blend[:, rows]
                ) * scale.plain_factor
            if len(self.landmarks):
                distances = _distances(self.landmarks, _coordinates(scale, members))
                terms.own[1:, rows] = self.unmixing @ np.exp(distances / -self.width)
        return terms


def _limits(examples: Examples) -> tuple[float, float]:
    """Amounts that were never negative stay so, and levels stay on their scale."""
    truth, largest = examples.truth, float(np.finfo(np.float64).max)
    if examples.response.has_levels:
        return float(truth.min()), float(truth.max())
    return 0.0 if truth.min() >= 0 else -largest, largest


def _regressed(examples: Examples, mixture: Floats) -> Ints:
    """The members in order of weight and then of loss, without those that could only do harm."""
    losses = examples.response.loss.pointwise(examples.values, examples.truth) @ examples.weights
    order = np.lexsort((losses, -mixture))
    is_sane = losses <= _HOPELESS * np.median(losses[order[:2]])
    return order[is_sane[order]]


def _coordinates(scale: Scale, values: Floats) -> Floats:
    return scale.position(values).reshape(-1, values.shape[2])


def _distances(landmarks: Floats, points: Floats) -> Floats:
    """Squared, (n_landmarks, n_points)."""
    middle = landmarks.mean(axis=0)
    landmarks, points = landmarks - middle, points - middle[:, None]
    sizes = np.vecdot(landmarks, landmarks)[:, None] + np.einsum("cr,cr->r", points, points)
    return np.asarray((sizes - 2 * landmarks @ points).clip(0))


def _spread_rows(blend: Floats, count: int) -> Ints:
    """Evenly along the mixture's predictions, whatever the order of the rows."""
    order = np.lexsort((blend.max(axis=0), blend.argmax(axis=0)))
    return order[((np.arange(count) + 0.5) * order.size / count).astype(np.intp)]


def _bumps(scale: Scale, values: Floats, blend: Floats, count: int) -> tuple[Floats, float, Floats]:
    """Nyström's approximation of a Gaussian kernel."""
    if not count:
        return np.zeros((0, 0)), 1.0, np.zeros((0, 0))
    rows = _spread_rows(blend, count)
    landmarks = _coordinates(scale, values[..., rows]).T
    distances = _distances(landmarks, landmarks.T)
    width = _BUMP_WIDTH * float(np.median(distances)) + 1e-9
    sizes, axes = np.linalg.eigh(np.exp(distances / -width))
    # In the layout that they have when loaded, or their products could differ in the last bit.
    return landmarks.copy(), width, (axes / np.sqrt(sizes.clip(1e-6))).T.copy()


def _fit_near(
    one: _Regression, scale: Scale, terms: Terms, truth: Floats, weights: Floats, start: Floats
) -> Floats:
    n_shared, width, _ = terms.shared.shape
    used = Terms(terms.shared[: None if one.members else 1], terms.own[: None if one.bumps else 1])
    of_own = np.r_[scale.intercept_precision, np.full(len(used.own) - 1, one.bumps or 0)]
    precision = np.r_[
        1,
        np.full(len(used.shared) - 1, one.members or 0),
        np.repeat(of_own * scale.own_precision, width),
    ]
    at = np.r_[: len(used.shared), n_shared : n_shared + len(used.own) * width]
    prior, found = NormalPrior(np.eye(1, used.size)[0], np.diag(precision)), np.zeros(terms.size)
    found[at] = fit_penalised(used, truth, weights, scale.curve, prior, start[at])
    return found


def _fit_pool(
    one: _Regression, scale: Scale, terms: Terms, n_members: int, truth: Floats, weights: Floats
) -> Floats:
    """The prior pulls the coefficients toward each other, and only gently toward a sum of 1."""
    n_shared, width, _ = terms.shared.shape
    used = Terms(terms.shared[1 : 1 + n_members] + terms.shared[0], terms.own[:1])
    is_member = np.arange(used.size) < n_members
    precision = np.diag(
        np.where(is_member, one.members or 0, scale.intercept_precision * scale.own_precision)
    )
    precision[:n_members, :n_members] += 0.1 - (one.members or 0) / n_members
    prior = NormalPrior(is_member / n_members, precision, is_member)
    pool, found = fit_penalised(used, truth, weights, scale.curve, prior), np.zeros(terms.size)
    found[: 1 + n_members] = np.r_[pool[is_member].sum(), pool[is_member]]
    found[n_shared : n_shared + width] = pool[~is_member]
    return found
