"""Foretells, without sorting, how AUC changes when a blend moves toward each member.

The slope comes from the two classes' densities along the blend: a presence that rises overtakes the
absences around it. The curvature is that of the binormal model, AUC = Phi(difference / spread).
"""

from statistics import NormalDist

import numpy as np

from prospicio_cli.stats.arrays import Floats

_BINS = 64
_SAMPLE = 2000
_EDGE = 1e-6  # Nearer to 0 or 1, single precision says too little.


class AucForecast:
    def __init__(self, values: Floats, truth: Floats, weights: Floats) -> None:
        """values: (n_members, n_rows). Both classes must have weight."""
        self._values = values.astype(np.float32)
        self._class = truth.astype(np.intp)
        totals = np.bincount(self._class, weights, 2)
        self._shares = (weights / totals[self._class]).astype(np.float32)
        means = np.stack([values @ (self._shares * (self._class == c)) for c in (0, 1)], axis=1)
        centred = (self._values - means.astype(np.float32).take(self._class, axis=1)) * np.sqrt(
            self._shares
        )
        self._covariance = (centred @ centred.T).astype(
            np.float64
        )  # Of a presence less an absence.

    def gains(self, mix: Floats, step: float, auc: float) -> Floats | None:
        """Of moving this share of the way to each member. None if the blend has too many ties.

        mix: the members' weights in the blend, whose AUC is given.
        """
        blend = (mix.astype(np.float32) @ self._values).clip(_EDGE, 1 - _EDGE)
        spread = blend * (1 - blend)
        logit = np.log(blend / (1 - blend))  # Rare events have all their predictions near 0.
        sample = np.sort(logit[:: max(logit.size // _SAMPLE, 1)])
        if np.count_nonzero(np.diff(sample)) < 0.9 * sample.size or not 0.5 < auc < 1:
            return None
        width = (sample[-1] - sample[0]) / _BINS
        bins = ((logit - sample[0]) / width + 1).clip(0, _BINS + 1).astype(np.intp)
        cells = 2 * bins + self._class
        densities = np.bincount(cells, self._shares, 2 * _BINS + 4).reshape(-1, 2) / width
        densities[[0, -1]] = 0  # These reach without end.
        overtaken = (densities[:, ::-1] * [-1, 1]).astype(np.float32).ravel()
        slopes = (self._values @ (overtaken.take(cells) * self._shares / spread)).astype(np.float64)
        along = self._covariance @ mix
        variance, z = mix @ along, NormalDist().inv_cdf(auc)
        across = self._covariance.diagonal() - along**2 / variance
        bend = NormalDist().pdf(z) * z * across / variance
        return np.asarray(step * (slopes - mix @ slopes) - step**2 * bend / 2)
