"""How many independent periods a series of dependent ones is worth."""

import numpy as np

from prospicio_cli.stats.arrays import Bools, Floats

_STANDS_OUT = 1.3  # In standard errors.


def autocorrelation_time(series: Floats, is_likely: Bools) -> Floats:
    """The periods that are worth one, from 1 to half of all. series: centred, (n, n_periods).

    It is the larger of two estimates. Geyer's initial monotone sequence follows any shape of
    decay, and falls short on few periods, where a first-order autoregression does better.

    is_likely: (n,), whether the periods have effects of their own. If not, only a correlation that
    stands out from chance counts, for on few periods the estimates are mostly noise.
    """
    n_periods = series.shape[1]
    spectrum = np.fft.rfft(series, 2 * n_periods)
    products = np.fft.irfft(spectrum.real**2 + spectrum.imag**2)[:, : n_periods // 2 * 2]
    correlation = products / np.where(products[:, :1] > 0, products[:, :1], 1)
    pairs = np.minimum.accumulate(correlation[:, ::2] + correlation[:, 1::2], axis=1).clip(0)
    # A sample's first autocorrelation is too small by about this factor.
    first = (correlation[:, 1] * (1 + 4 / n_periods)).clip(0, 0.99)
    time = np.maximum(2 * pairs.sum(axis=1) - 1, (1 + first) / (1 - first))
    stands_out = correlation[:, 1] * np.sqrt(n_periods) > _STANDS_OUT
    return np.where(is_likely | stands_out, time.clip(1, n_periods / 2), 1.0)
