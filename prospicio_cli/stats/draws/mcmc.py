"""How well Markov chains mixed (Vehtari, Gelman, Simpson, Carpenter and Bürkner 2021).

Draws are (n_params, n_chains, n_draws) and finite. Every chain is split in two, so one chain
is enough. A diagnostic is NaN for a constant, or with fewer than four draws to a chain.
"""

from functools import cache

import numpy as np

from prospicio_cli.stats.arrays import Bools, Floats

DOUBTFUL_RHAT, BAD_RHAT = 1.01, 1.05
_FEWEST_DRAWS = 4
_FIRST_LAGS = 24
_GRID_QUANTILES = 201


def rhat(draws: Floats) -> Floats:
    """Rank-normalised split R-hat, the larger of those for location and spread, (n_params,)."""
    if draws.shape[2] < _FEWEST_DRAWS:
        return np.full(len(draws), np.nan)
    halves = _split(draws)
    folded = np.abs(halves - np.median(halves, axis=(1, 2), keepdims=True))
    location, spread = (_scale_reduction(_normal_scores(part)) for part in (halves, folded))
    return np.asarray(np.fmax(location, spread))


def bulk_ess(draws: Floats) -> Floats:
    """Effective sample size of the rank-normalised split chains, (n_params,)."""
    if draws.shape[2] < _FEWEST_DRAWS:
        return np.full(len(draws), np.nan)
    halves = _split(draws)
    return np.asarray(_efficiency(_normal_scores(halves)) * halves.shape[1] * halves.shape[2])


def tail_ess(draws: Floats) -> Floats:
    """The lower of the effective sample sizes for the 5% and 95% quantiles, (n_params,)."""
    if draws.shape[2] < _FEWEST_DRAWS:
        return np.full(len(draws), np.nan)
    halves, bounds = _split(draws), np.quantile(draws, [0.05, 0.95], axis=(1, 2), keepdims=True)
    low, high = (_efficiency(1.0 * (halves <= bound)) for bound in bounds)
    return np.asarray(np.fmin(low, high) * halves.shape[1] * halves.shape[2])


def relative_efficiency(log_lik: Floats) -> Floats:
    """Effective draws per draw for the mean of each row's likelihood; 1 where undefined."""
    if log_lik.shape[2] < _FEWEST_DRAWS:
        return np.ones(len(log_lik))
    likelihood = log_lik - log_lik.max(axis=(1, 2), keepdims=True)
    efficiency = _efficiency(_split(np.exp(likelihood, out=likelihood)))
    return np.where(np.isfinite(efficiency), efficiency, 1.0)


def quantile_grid(draws: Floats) -> Floats:
    """Quantiles at even steps from 0 to 1, (n_params, n_steps), of draws (n_params, n_draws)."""
    return np.quantile(draws, np.linspace(0, 1, _GRID_QUANTILES), axis=1).T


def _split(draws: Floats) -> Floats:
    n_params, n_chains, n_draws = draws.shape
    if n_draws % 2:
        draws = np.delete(draws, n_draws // 2, axis=2)
    return draws.reshape(n_params, 2 * n_chains, n_draws // 2)


def _normal_scores(draws: Floats) -> Floats:
    """The normal quantile of each draw's rank among all chains. Ties share their mean rank."""
    scores = _scores_of_half_ranks(draws.shape[1] * draws.shape[2])
    result = np.empty(draws.shape)
    for values, out in zip(draws, result, strict=True):
        _, which, counts = np.unique(values.ravel(), return_inverse=True, return_counts=True)
        out.flat = scores[2 * np.cumsum(counts) - counts - 1][which]
    return result


@cache
def _scores_of_half_ranks(size: int) -> Floats:
    """For the ranks 1, 1.5, 2 and so on up to `size`."""
    from scipy.special import ndtri

    return np.asarray(ndtri((np.arange(2, 2 * size + 1) / 2 - 3 / 8) / (size + 1 / 4)))


def _scale_reduction(draws: Floats) -> Floats:
    n_draws = draws.shape[2]
    within = draws.var(axis=2, ddof=1).mean(axis=1)
    between = draws.mean(axis=2).var(axis=1, ddof=1)
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.asarray(np.sqrt((n_draws - 1) / n_draws + between / within))


def _efficiency(draws: Floats) -> Floats:
    """One over the autocorrelation time, by Geyer's initial monotone sequence."""
    n_params, n_chains, n_draws = draws.shape
    means = draws.mean(axis=2)
    centred, between = draws - means[:, :, None], means.var(axis=1, ddof=1, keepdims=True)
    efficiency, slow = np.empty(n_params), np.arange(n_params)
    # Where chains mix well the sequence ends within a few lags, which are cheaper one by one.
    if n_draws > 4 * _FIRST_LAGS:
        sums = [
            np.vecdot(centred[..., lag:], centred[..., : n_draws - lag])
            for lag in range(_FIRST_LAGS)
        ]
        efficiency, has_ended = _geyer(np.mean(sums, axis=2).T, between, n_chains, n_draws)
        slow = np.flatnonzero(~has_ended)
    if slow.size:
        size = 1 << (2 * n_draws - 1).bit_length()  # Padded, so that no lag wraps round.
        spectrum = np.fft.rfft(centred[slow], size)
        power = (spectrum.real**2 + spectrum.imag**2).mean(axis=1)
        products = np.fft.irfft(power, size)[:, : max(n_draws - 1, 2)]
        efficiency[slow], _ = _geyer(products, between[slow], n_chains, n_draws)
    return efficiency


def _geyer(products: Floats, between: Floats, n_chains: int, n_draws: int) -> tuple[Floats, Bools]:
    """The efficiency, and whether the sequence ended within these lags.

    products: (n_params, n_lags), the mean over chains of each one's sum of lagged products.
    """
    covariance = products / n_draws
    within = covariance[:, :1] * n_draws / (n_draws - 1)
    total = covariance[:, :1] + between
    with np.errstate(divide="ignore", invalid="ignore"):
        correlation = 1 - (within - covariance) / total
    correlation[:, 0] = 1

    n_pairs = products.shape[1] // 2
    even = correlation[:, 0 : 2 * n_pairs : 2]
    pairs = even + correlation[:, 1 : 2 * n_pairs : 2]
    ended = pairs <= 0
    end = np.where(has_ended := ended.any(axis=1), ended.argmax(axis=1), n_pairs - 1)
    kept = np.where(np.arange(n_pairs) < end[:, None], np.minimum.accumulate(pairs, axis=1), 0)
    # Half of the next pair steadies the estimate for antithetic chains.
    last = np.arange(len(pairs)), end
    extra = np.where(pairs[last] >= 0, even[last], np.maximum(even[last], 0))
    time = np.maximum(2 * kept.sum(axis=1) - 1 + extra, 1 / np.log10(n_chains * n_draws))
    return np.where(total[:, 0] > 0, 1 / time, np.nan), np.asarray(has_ended)
