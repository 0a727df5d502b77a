"""Pareto-smoothed importance sampling (Vehtari, Simpson, Gelman, Yao and Gabry 2024).

The largest ratios of each row are replaced by the quantiles of a generalised Pareto
distribution fitted to them. Its shape, k, says how far the estimate can be trusted. k is
inf where no tail could be fitted, and -inf where all the ratios are equal.

Whole blocks of rows are fitted at once, which is what the libraries do not do.
"""

import numpy as np

from prospicio_cli.stats.arrays import Bools, Floats, Ints
from prospicio_cli.stats.parallel import ordered_map, slices

LEAST_ESS = 100  # In all, for draws to be kept; in each chain, for them to bring no warning.
HIGHEST_K = 0.7  # Above it, no number of draws makes an estimate reliable.
_SHORTEST_TAIL = 5
_ALL_EQUAL = 1e-12  # The spread of log ratios that is only rounding.
# The fitted shape is pulled toward 0.5 with the weight of ten draws, as in the paper.
_PRIOR_SHAPE, _PRIOR_DRAWS = 0.5, 10
_BLOCK_ROWS = 64


def smooth(log_ratios: Floats, r_eff: float | Floats = 1.0) -> tuple[Floats, Floats]:
    """Log weights (n, n_draws) whose exponentials sum to 1 in each row, and Pareto k (n,).

    log_ratios: (n, n_draws). -inf is a weight of zero; each row needs one finite ratio.
    r_eff: the relative efficiency of the draws, a number or (n,).
    """
    log_weights = log_ratios - log_ratios.max(axis=1, keepdims=True)
    lengths = _tail_lengths(log_ratios.shape, r_eff)
    pareto_k = np.empty(len(lengths))
    for rows in psis_blocks(len(lengths)):
        block = log_weights[rows]
        largest = np.argsort(block, axis=1, kind="stable")[:, -lengths[rows].max() - 1 :]
        top, pareto_k[rows] = _smooth_top(np.take_along_axis(block, largest, 1), lengths[rows])
        np.put_along_axis(block, largest, top, 1)
    pareto_k[_are_equal(log_ratios, lengths)] = -np.inf
    return log_weights - log_sum_exp(log_weights)[:, None], pareto_k


def psis_loo(log_lik: Floats, r_eff: float | Floats = 1.0) -> tuple[Floats, Floats]:
    """Each row's leave-one-out log density (n,) and Pareto k (n,).

    log_lik: (n, n_draws), finite: the log likelihood of each row at each posterior draw.
    """
    lengths = _tail_lengths(log_lik.shape, r_eff)
    blocks = psis_blocks(len(lengths))
    parts = ordered_map(lambda rows: _loo_block(log_lik[rows], lengths[rows]), blocks)
    elpd, pareto_k = np.concatenate(list(parts), axis=1)
    return elpd, pareto_k


def k_threshold(n_draws: int) -> float:
    """The Pareto k above which an estimate from this many draws is unreliable."""
    return float(min(1 - 1 / np.log10(max(n_draws, 2)), HIGHEST_K))


def log_sum_exp(values: Floats) -> Floats:
    """Over the last axis, in which some value is finite. Far quicker than np.logaddexp."""
    peak = values.max(axis=-1)
    shifted = values - peak[..., None]
    return np.asarray(peak + np.log(np.exp(shifted, out=shifted).sum(axis=-1)))


def psis_blocks(n_rows: int) -> list[slice]:
    return slices(n_rows, _BLOCK_ROWS)


def _tail_lengths(shape: tuple[int, ...], r_eff: float | Floats) -> Ints:
    n_rows, n_draws = shape
    lengths = np.ceil(np.minimum(0.2 * n_draws, 3 * np.sqrt(n_draws / np.asarray(r_eff))))
    return np.broadcast_to(np.minimum(lengths, n_draws - 1).astype(np.intp), (n_rows,))


def _loo_block(log_lik: Floats, lengths: Ints) -> Floats:
    lowest = log_lik.min(axis=1)
    ratios = np.subtract(lowest[:, None], log_lik, order="C")
    n_rest = ratios.shape[1] - int(lengths.max()) - 1
    ratios.partition(n_rest, axis=1)
    top = np.sort(ratios[:, n_rest:], axis=1)
    smoothed, pareto_k = _smooth_top(top, lengths)
    unfitted = np.flatnonzero(np.isinf(pareto_k))
    pareto_k[unfitted[_are_equal(ratios[unfitted], lengths[unfitted])]] = -np.inf
    ratios[:, n_rest:] = smoothed
    # A raw ratio times its likelihood is the same at every draw, so the rest need only counting.
    with np.errstate(divide="ignore"):
        numerator = np.logaddexp(np.log(n_rest), log_sum_exp(smoothed - top))
    return np.stack([lowest + numerator - log_sum_exp(ratios), pareto_k])


def _are_equal(log_ratios: Floats, lengths: Ints) -> Bools:
    """In each row, and over enough draws to say so."""
    return np.asarray((np.ptp(log_ratios, axis=1) < _ALL_EQUAL) & (lengths >= _SHORTEST_TAIL))


def _smooth_top(top: Floats, lengths: Ints) -> tuple[Floats, Floats]:
    """Smooths the last `lengths` of each row of `top`: ascending log ratios that end at 0."""
    rows, width = np.arange(len(top)), top.shape[1]
    start = width - lengths
    place = np.arange(width) - start[:, None]
    ratios = np.exp(top)
    cutoff = ratios[rows, start - 1][:, None]
    # A tail that is too short, tied or heavy beyond floating point gives NaN, and is left raw.
    with np.errstate(all="ignore"):
        shape, scale = _fit_pareto(np.maximum(ratios - cutoff, 0), lengths)
        log_survival = np.log1p(-(place + 0.5) / lengths[:, None])
        quantiles = (scale / shape)[:, None] * np.expm1(-shape[:, None] * log_survival)
        smoothed = np.minimum(np.log(cutoff + quantiles), 0)
    long_enough = lengths >= _SHORTEST_TAIL
    flat = long_enough & (ratios[rows, np.minimum(start, width - 1)] == 1)
    fitted = long_enough & ~flat & np.isfinite(shape) & (scale > 0)
    pareto_k = np.where(fitted, shape, np.inf)
    return np.where(fitted[:, None] & (place >= 0), smoothed, top), pareto_k


def _fit_pareto(excess: Floats, lengths: Ints) -> tuple[Floats, Floats]:
    """Shape and scale by the posterior mean over a grid (Zhang and Stephens 2009).

    excess: (n, width), ascending. Zeros pad the shorter tails, and add nothing to the sums.
    """
    n = lengths[:, None]
    quartile = np.take_along_axis(excess, excess.shape[1] - n + (n + 2) // 4 - 1, 1)
    n_points = 30 + np.sqrt(n).astype(np.intp)
    point = np.arange(n_points.max())
    spacing = np.sqrt(n_points / (np.minimum(point, n_points - 1) + 0.5)) - 1
    rates = spacing / (3 * quartile) - 1 / excess[:, -1:]  # Shape over scale, at each point.

    def best_shape(rate: Floats) -> Floats:
        terms = excess * rate[:, None]
        return np.asarray(np.log1p(terms, out=terms).sum(axis=1) / lengths)

    shapes = np.stack([best_shape(rate) for rate in rates.T], axis=1)
    profile = np.where(point < n_points, n * (np.log(rates / shapes) - shapes), -np.inf)
    rate = (rates * np.exp(profile - log_sum_exp(profile)[:, None])).sum(axis=1)
    shape = best_shape(rate)
    pulled = (lengths * shape + _PRIOR_DRAWS * _PRIOR_SHAPE) / (lengths + _PRIOR_DRAWS)
    return pulled, shape / rate


def resample(
    log_ratios: Floats, n_draws: int, random: np.random.Generator
) -> tuple[Ints, float, float]:
    """Which proposals to keep as equal draws, with Pareto k and the effective number of them."""
    (log_weights,), (pareto_k,) = smooth(log_ratios[None])
    weights = np.exp(log_weights)
    # Systematic resampling adds the least noise.
    levels = (np.arange(n_draws) + random.random()) / n_draws
    chosen = np.searchsorted(np.cumsum(weights), levels).clip(max=weights.size - 1)
    return chosen, float(pareto_k), float(1 / (weights @ weights))
