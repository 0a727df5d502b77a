"""Foretells, without sorting, how AUC changes when a blend moves toward each member.

All is on the blend's logit scale, since rare events have all their predictions near 0. A presence
that rises overtakes the absences around it, so the two classes' densities give the first-order
gain. The scatter that a move adds costs what it does in the binormal model.
"""

from statistics import NormalDist

import numpy as np

from prospicio_cli.stats.arrays import Floats, Ints

_BINS = 64
_SAMPLE = 2000  # Of each class. Only the term that is linear in the step needs every row.
_EDGE = 1e-6  # Nearer to 0 or 1, single precision says too little.


class AucForecast:
    def __init__(self, values: Floats, truth: Floats, weights: Floats) -> None:
        """values: (n_members, n_rows). Both classes must have weight."""
        self._values, self._class = values.astype(np.float32), truth.astype(np.intp)
        self._shares = self._within_class(weights, self._class)
        classes = (np.flatnonzero(self._class == code) for code in (0, 1))
        self._some = np.concatenate([rows[:: max(rows.size // _SAMPLE, 1)] for rows in classes])
        self._some_values = self._values.take(self._some, axis=1)
        self._some_shares = self._within_class(weights[self._some], self._class[self._some])
        self._some_classes = np.eye(2, dtype=np.float32)[self._class[self._some]]

    def gains(self, mix: Floats, step: float, auc: float) -> Floats | None:
        """Of moving this share of the way to each member. None if the blend has too many ties.

        NaN where a move is far from linear, as it is if the blend comes very near 0 or 1.
        mix: the members' weights in the blend, whose AUC is given.
        """
        blend = (mix.astype(np.float32) @ self._values).clip(_EDGE, 1 - _EDGE)
        logit, stretch = _logit(blend), 1 / (blend * (1 - blend))
        some, shares = self._some, self._some_shares
        if (overtaken := self._overtaken(logit)) is None or not 0.5 < auc < 1:
            return None
        slopes = self._values @ (overtaken * self._shares * stretch)
        moves = np.float32(step) * (self._some_values - blend[some])
        changes = _logit((blend[some] + moves).clip(_EDGE, 1 - _EDGE)) - logit[some]
        remainders = changes - moves * stretch[some]
        is_sure = np.square(remainders) @ shares <= np.square(changes) @ shares
        beyond_linear = remainders @ (overtaken[some] * shares)
        both = np.vstack([logit[some], changes])
        both -= (both * shares) @ self._some_classes @ self._some_classes.T
        squares, along = np.square(both) @ shares, both @ (both[0] * shares)
        scatter = (squares - along**2 / squares[0])[1:] / squares[0]
        z = NormalDist().inv_cdf(auc)
        cost = NormalDist().pdf(z) * z * scatter / 2
        return np.where(is_sure, step * (slopes - mix @ slopes) + beyond_linear - cost, np.nan)

    def _overtaken(self, logit: Floats) -> Floats | None:
        """For each row, the other class's density at it, negative for an absence."""
        sample = np.sort(logit[self._some])
        if np.count_nonzero(np.diff(sample)) < 0.9 * sample.size:
            return None
        width = (sample[-1] - sample[0]) / _BINS
        cells = (
            2 * ((logit - sample[0]) / width + 1).clip(0, _BINS + 1).astype(np.intp) + self._class
        )
        densities = np.bincount(cells, self._shares, 2 * _BINS + 4).reshape(-1, 2) / width
        densities[[0, -1]] = 0  # These reach without end.
        return np.asarray((densities[:, ::-1] * [-1, 1]).astype(np.float32).ravel().take(cells))

    @staticmethod
    def _within_class(weights: Floats, classes: Ints) -> Floats:
        return np.asarray(weights / np.bincount(classes, weights, 2)[classes], np.float32)


def _logit(p: Floats) -> Floats:
    return np.log(p / (1 - p))
