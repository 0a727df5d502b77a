"""Simulated problems in which the truth is known: there is something to gain, or there is not.

Each kind gives every source of noise the same dependence, the covariate included.
"""

from dataclasses import dataclass, field
from functools import partial

import numpy as np
from scipy.signal import lfilter

import prospicio_cli as prospicio

N_ROWS = 600


@dataclass
class Design:
    noise: object  # Gives a new draw for each row.
    options: dict
    has_signal: bool = True
    # Applied to a member's predictions, and to everything else.
    predicted: object = field(default=lambda values: values)
    observed: object = field(default=lambda values: values)


def noisy_copies(rng):
    return Design(lambda: rng.normal(size=N_ROWS), {"folds": np.arange(N_ROWS) % 5})


def pure_noise(rng):
    design = noisy_copies(rng)
    design.has_signal = False
    return design


def _clustered(rng, codes, share):
    """Noise of variance 1, of which this share is common to a cluster."""
    size = codes.max() + 1
    return lambda: (
        np.sqrt(share) * rng.normal(size=size)[codes] + np.sqrt(1 - share) * rng.normal(size=N_ROWS)
    )


def shifted_folds(rng):
    folds = np.arange(N_ROWS) % 5
    return Design(_clustered(rng, folds, 0.2), {"folds": folds})


def groups(rng):
    group = np.arange(N_ROWS) % 60
    return Design(_clustered(rng, group, 0.7), {"groups": group, "folds": group % 5})


def autocorrelated_periods(rng):
    period, memory = np.arange(N_ROWS) // 6, 0.8

    def noise():
        shocks = rng.normal(size=period.max() + 51)
        series = lfilter([np.sqrt(1 - memory**2)], [1, -memory], shocks)[50:]
        return np.sqrt(0.5) * (series[period] + rng.normal(size=N_ROWS))

    return Design(noise, {"time_folds": period})


def repeats(rng):
    n_rows, times = N_ROWS // 3, 6
    folds = np.concatenate([3 * turn + rng.permutation(n_rows) % 3 for turn in range(times)])
    return Design(
        lambda: rng.normal(size=n_rows),
        {"folds": folds, "folds_per_repeat": 3},
        predicted=lambda values: np.tile(values, times) + 0.1 * rng.normal(size=folds.size),
        observed=lambda values: np.tile(values, times),
    )


def heavy_tails(rng):
    return Design(lambda: rng.standard_t(3, N_ROWS) / np.sqrt(3), {"folds": np.arange(N_ROWS) % 5})


def weights_in_any_unit(rng):
    design = noisy_copies(rng)
    design.options["row_weights"] = rng.lognormal(size=N_ROWS) * 10 ** rng.uniform(-4, 4)
    return design


KINDS = (
    pure_noise,
    noisy_copies,
    shifted_folds,
    groups,
    autocorrelated_periods,
    repeats,
    heavy_tails,
    weights_in_any_unit,
)


def _target(design, is_real):
    signal = 2 * design.noise()
    return signal, signal * (design.has_signal or is_real) + 0.5 * design.noise()


def _members(design, signal, sizes):
    return {
        f"m{n}": design.predicted(signal + size * design.noise()) for n, size in enumerate(sizes)
    }


def validate_claims(kind, seed, is_real):
    """Five members have errors of their own. If the gain is not real, one of them has none."""
    design = kind(np.random.default_rng([seed, 0]))
    signal, target = _target(design, is_real)
    sizes = [1.0 if is_real or not design.has_signal else 0.0, 1, 1, 1, 1]
    members = _members(design, signal, sizes)
    return prospicio.validate(members, design.observed(target), jobs=1, **design.options).gain


def tie_claims(kind, seed):
    """The sternest test: the plain mean of two members is exactly as good as the better one."""
    design = kind(np.random.default_rng([seed, 2]))
    signal, target = _target(design, True)
    members = _members(design, signal, [1, np.sqrt(3)])
    options = {"method": "mean", "jobs": 1, **design.options}
    return prospicio.validate(members, design.observed(target), **options).gain


def hstack_claims(kind, seed, is_real):
    """If the gain is real, each of two members is good on one side of the covariate's median."""
    design = kind(np.random.default_rng([seed, 1]))
    (signal, target), x, other = _target(design, is_real), design.noise(), design.noise()
    sizes = np.where([x > np.median(x), x <= np.median(x)], 0.2, 2.0) if is_real else (1, 1)
    members = _members(design, signal, sizes)
    covariates = {"x": design.observed(x), "other": design.observed(other)}
    sampling = {"algorithm": "laplace", "draws": 250, "jobs": 1}
    return prospicio.hstack(
        members,
        design.observed(target),
        covariates=covariates,
        continuous=list(covariates),
        **sampling,
        **design.options,
    ).covariates_helped


# Each takes a kind and a seed.
FALSE_CLAIMS = {
    "`validate`, false": partial(validate_claims, is_real=False),
    "`validate`, false at an exact tie": tie_claims,
    "`hstack`, false": partial(hstack_claims, is_real=False),
}
TRUE_CLAIMS = {
    "`validate`, true": partial(validate_claims, is_real=True),
    "`hstack`, true": partial(hstack_claims, is_real=True),
}
