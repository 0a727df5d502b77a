"""`hstack` and its own options."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

from prospicio_cli.cli.options.groups import From
from prospicio_cli.cli.options.reading import CovariatesOption, TrainingOptions
from prospicio_cli.cli.options.shared import OfflineOption, RunOptions, once_each, option
from prospicio_cli.errors import InputError, listed
from prospicio_cli.settings import Reading, flag, only_with, refuse_if
from prospicio_cli.settings.stan import Algorithm, Priors, Sampling, Transform

_COVARIATES = "Covariates"
_PRIORS = "Priors"
_SAMPLING = "Sampling"
# Scores are log odds, so priors beyond this say nothing more, and their squares must stay finite.
_LARGEST, _SMALLEST = 1e6, 1e-30


def _location(text: str) -> Any:
    return option(_PRIORS, "X", f"{text} Default: 0.", min=-_LARGEST, max=_LARGEST)


def _scale(text: str) -> Any:
    return option(_PRIORS, "S", f"{text} Default: 1.", min=0, max=_LARGEST)


def _with_covariates(
    reading: TrainingOptions,
    continuous: Annotated[
        list[str] | None, option(_COVARIATES, "COL", "A covariate of numbers. Repeatable.")
    ] = None,
    discrete: Annotated[
        list[str] | None, option(_COVARIATES, "COL", "A covariate of labels. Repeatable.")
    ] = None,
    covariates: CovariatesOption = None,
) -> Reading:
    layout = replace(reading.layout, continuous=once_each(continuous), discrete=once_each(discrete))
    if layout.by is not None:
        raise InputError(
            "hstack fits one model to all rows, so it has no --by.", fix="Use --discrete."
        )
    if not (continuous or discrete):
        raise InputError(
            "hstack needs a covariate for the weights to vary with.",
            fix="Name one with --continuous or --discrete. For constant weights, use `stack`.",
        )
    both = [name for name in layout.continuous if name in layout.discrete]
    refuse_if(bool(both), f"{listed(both)} cannot be both --continuous and --discrete.")
    refuse_if(reading.folds is not None, "--folds has no effect: hstack holds out rows, not folds.")
    return replace(reading, layout=layout, covariates=covariates)


def _priors(
    reference: Annotated[
        str | None,
        option(_PRIORS, "NAME", "The member whose score is 0, or 'none'. Default: the last."),
    ] = None,
    alpha_loc: Annotated[float | None, _location("The intercepts' mean.")] = None,
    alpha_scale: Annotated[float | None, _scale("The intercepts' sd.")] = None,
    beta_loc: Annotated[float | None, _location("The slopes' mean, unpooled.")] = None,
    beta_scale: Annotated[float | None, _scale("The slopes' sd, unpooled.")] = None,
    partial_pooling: Annotated[
        bool, option(_PRIORS, None, "Pull each member's slopes together.", "--partial-pooling")
    ] = False,
    tau_mu_global: Annotated[float | None, _scale("Pooled: sd of the overall mean slope.")] = None,
    tau_mu_discrete: Annotated[float | None, _scale("Pooled: sd of members' mean slopes.")] = None,
    tau_mu_continuous: Annotated[float | None, _scale("The same, for continuous ones.")] = None,
    tau_sigma_discrete: Annotated[
        float | None, _scale("Pooled: scale of the spread of a member's slopes.")
    ] = None,
    tau_sigma_continuous: Annotated[float | None, _scale("The same, for continuous ones.")] = None,
    adaptive: Annotated[
        float | None,
        option(
            _PRIORS, "RATE", "Let priors widen with the rows; 4 is usual.", min=0.01, max=_LARGEST
        ),
    ] = None,
) -> dict[str, Any]:
    """Only the options given."""
    return {name: value for name, value in locals().items() if value is not None}


def _checked_priors(given: dict[str, Any], reading: Reading) -> Priors:
    pooled, unanchored = given["partial_pooling"], given.get("reference") == "none"
    for name, value in given.items():
        named, kind = flag(name), name.rpartition("_")[2]
        if name.startswith("tau_"):
            only_with(named, value, "--partial-pooling", pooled)
            if kind != "global":
                only_with(named, value, flag(kind), bool(getattr(reading.layout, kind)))
        if name.startswith("beta_"):
            refuse_if(pooled, f"{named} has no effect with --partial-pooling.")
        if name in ("alpha_loc", "beta_loc", "tau_mu_global"):
            refuse_if(unanchored and value != 0, f"{named} has no effect with --reference none.")
        if (name.startswith("tau_") or kind == "scale") and 0 < value < _SMALLEST:
            raise InputError(f"{named} {value:g} is too small to compute with.", fix="Use 0.")
    return Priors(**given)


def _sampling(
    algorithm: Annotated[
        Algorithm, option(_SAMPLING, "NAME", "nuts (default), or laplace for very many rows.")
    ] = "nuts",
    chains: Annotated[int, option(_SAMPLING, "N", "Default: 4.", min=1, max=256)] = 4,
    draws: Annotated[
        int, option(_SAMPLING, "N", "Per chain. Default: 1000.", min=4, max=1_000_000)
    ] = 1000,
    tune: Annotated[
        int | None,
        option(
            _SAMPLING,
            "N",
            "Warm-up per chain. Default: 100, then 1000 if need be.",
            min=0,
            max=1_000_000,
        ),
    ] = None,
    allow_unconverged: Annotated[
        bool, option(_SAMPLING, None, "Keep a fit that cannot be trusted.", "--allow-unconverged")
    ] = False,
    offline: OfflineOption = False,
) -> Sampling:
    return Sampling(**locals())


def hstack(
    reading: Annotated[Reading, From(_with_covariates)],
    transform: Annotated[
        Transform | None,
        option(
            _COVARIATES, "NAME", "For continuous ones: standardize (default), relu or identity."
        ),
    ] = None,
    *,
    priors: Annotated[dict[str, Any], From(_priors)],
    sampling: Annotated[Sampling, From(_sampling)],
    save_draws: Annotated[
        Path | None, option(_SAMPLING, "FILE", "Also write every draw of alpha and B.")
    ] = None,
    run: RunOptions,
) -> None:
    """Fit weights that vary with covariates.

    Hierarchical stacking: each row's weights are softmax(alpha + B x), sampled in Stan, which is
    installed and compiled on first use. It also says whether the covariates helped.

    \b
    Example:
      prospicio hstack oof.csv --continuous age --discrete region -o fit.json
    """
    only_with("--transform", transform, "--continuous", bool(reading.layout.continuous))
    checked = _checked_priors(priors, reading)
    from prospicio_cli.workflows.hstack import run_hstack

    transform = transform or "standardize"
    run_hstack(reading, checked, sampling, run, transform=transform, save_draws=save_draws)
