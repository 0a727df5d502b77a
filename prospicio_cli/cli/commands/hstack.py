"""`hstack` and its own options."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

from prospicio_cli.cli.options.combining import BalanceOption
from prospicio_cli.cli.options.groups import From
from prospicio_cli.cli.options.reading import TARGETS, CovariatesOption, TrainingOptions
from prospicio_cli.cli.options.shared import OfflineOption, RunOptions, Seldom, declare, once_each
from prospicio_cli.settings.reading import InputOptions
from prospicio_cli.settings.stan import Algorithm, Sampling, Transform, hstack_options

_COVARIATES = "Covariates"
_PRIORS = Seldom("Priors")
_SAMPLING = "Sampling"


def _location(text: str) -> Any:
    return declare(_PRIORS, "X", f"{text} Default: 0.")


def _scale(text: str) -> Any:
    return declare(_PRIORS, "S", f"{text} Default: 1.")


def _with_covariates(
    reading: TrainingOptions,
    continuous: Annotated[
        list[str] | None, declare(_COVARIATES, "COL", "A covariate of numbers. Repeatable.")
    ] = None,
    discrete: Annotated[
        list[str] | None, declare(_COVARIATES, "COL", "A covariate of labels. Repeatable.")
    ] = None,
    covariates: CovariatesOption = None,
) -> InputOptions:
    layout = replace(reading.layout, continuous=once_each(continuous), discrete=once_each(discrete))
    return replace(reading, layout=layout, covariates=covariates)


def _priors(
    reference: Annotated[
        str | None,
        declare(_PRIORS, "NAME", "The member whose score is 0, or 'none'. Default: the last."),
    ] = None,
    alpha_loc: Annotated[float | None, _location("The intercepts' mean.")] = None,
    alpha_scale: Annotated[float | None, _scale("The intercepts' sd.")] = None,
    beta_loc: Annotated[float | None, _location("The slopes' mean, unpooled.")] = None,
    beta_scale: Annotated[float | None, _scale("The slopes' sd, unpooled.")] = None,
    partial_pooling: Annotated[
        bool, declare(_COVARIATES, None, "Pull each member's slopes together.", "--partial-pooling")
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
        declare(_PRIORS, "RATE", "Let priors widen with the rows; 4 is usual."),
    ] = None,
) -> dict[str, Any]:
    """Only the options given."""
    return {name: value for name, value in locals().items() if value is not None}


def _sampling(
    algorithm: Annotated[
        Algorithm, declare(_SAMPLING, "NAME", "nuts (default), or laplace for very many rows.")
    ] = "nuts",
    chains: Annotated[int, declare(_SAMPLING, "N", "Default: 4.")] = 4,
    draws: Annotated[int, declare(_SAMPLING, "N", "Per chain. Default: 1000.")] = 1000,
    tune: Annotated[
        int | None,
        declare(
            _SAMPLING,
            "N",
            "Warm-up per chain. Default: 100, then 1000 if need be.",
        ),
    ] = None,
    allow_unconverged: Annotated[
        bool, declare(_SAMPLING, None, "Keep a fit that cannot be trusted.", "--allow-unconverged")
    ] = False,
    offline: OfflineOption = False,
) -> Sampling:
    return Sampling(**locals())


def hstack(
    reading: Annotated[InputOptions, From(_with_covariates)],
    transform: Annotated[
        Transform | None,
        declare(
            _COVARIATES, "NAME", "For continuous ones: standardize (default), relu or identity."
        ),
    ] = None,
    gap: Annotated[
        int | None, declare(TARGETS, "G", "Time folds to skip before each held-out one.")
    ] = None,
    balance: BalanceOption = False,
    *,
    priors: Annotated[dict[str, Any], From(_priors)],
    sampling: Annotated[Sampling, From(_sampling)],
    save_draws: Annotated[
        Path | None, declare(_SAMPLING, "FILE", "Also write every draw of alpha and B.")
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
    options = hstack_options(reading.layout, priors, sampling, transform)
    from prospicio_cli.workflows.hstack import run_hstack

    run_hstack(reading, options, run, gap=gap, balance=balance, save_draws=save_draws)
