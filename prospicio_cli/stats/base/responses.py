"""The kinds of thing that members predict, each with all that the methods need to know of it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from math import inf
from typing import Literal

import numpy as np

from prospicio_cli.errors import InputError
from prospicio_cli.settings.checks import only_with
from prospicio_cli.settings.naming import option
from prospicio_cli.settings.reading import LossName
from prospicio_cli.stats.arrays import Bools, Floats
from prospicio_cli.stats.base import densities, links, losses

# What a member's numbers are. Code may ask for the form, and never for a response by name.
Form = Literal["amount", "probability", "class probabilities", "quantiles", "log density"]


@dataclass(frozen=True)
class TruthRule:
    is_broken: Callable[[Floats], Bools]
    fault: str  # Completes "the value ...".


@dataclass(frozen=True, kw_only=True)
class Response:
    name: str
    form: Form
    make_loss: Callable[..., losses.Loss]  # From the parameters.
    default_metric: str
    parameters: tuple[float, ...] = ()  # Such as quantile levels.
    bounds: tuple[float, float] = (-inf, inf)  # Of a prediction.
    link: links.Link | None = None  # None if no regression suits it.
    log_density: densities.LogDensity | None = None  # None if its predictions give none.
    truth_rules: tuple[TruthRule, ...] = ()

    @cached_property
    def loss(self) -> losses.Loss:
        return self.make_loss(*self.parameters)

    @property
    def support(self) -> tuple[float, float]:
        """The range of the outcomes. Unlike `bounds`, members' predictions need not keep to it."""
        return (0.0, inf) if _NOT_NEGATIVE in self.truth_rules else self.bounds

    @property
    def power(self) -> float | None:
        """Of the mean, in proportion to which the variance lies, if its loss is a deviance."""
        return self.loss.power if isinstance(self.loss, losses.Deviance) else None

    @property
    def has_levels(self) -> bool:
        """Whether its outcomes are steps on a scale, which ends where the observed ones do."""
        return _WHOLE in self.truth_rules

    @property
    def is_binary(self) -> bool:
        return self.form == "probability"

    @property
    def is_multiclass(self) -> bool:
        return self.form == "class probabilities"

    @property
    def has_classes(self) -> bool:
        return self.is_binary or self.is_multiclass

    @property
    def is_quantile(self) -> bool:
        return self.form == "quantiles"

    @property
    def is_log_density(self) -> bool:
        """If so the outcome is already in the predictions, and there is no target."""
        return self.form == "log density"

    def observed(self, truth: Floats, width: int) -> Floats:
        """The truth as a perfect member would predict it, to set against (width, n, n_rows)."""
        if not self.is_multiclass:
            return truth
        return np.asarray(truth == np.arange(width)[:, None, None], dtype=np.float64)


_NOT_NEGATIVE = TruthRule(lambda truth: truth < 0, "is negative")
_POSITIVE = TruthRule(lambda truth: truth <= 0, "is not above zero")
_WHOLE = TruthRule(lambda truth: truth > np.floor(truth), "is not a whole number")

BINARY = Response(
    name="binary",
    form="probability",
    make_loss=losses.BinaryLogLoss,
    default_metric="roc_auc",
    bounds=(0.0, 1.0),
    link=links.LOGIT,
    log_density=densities.of_log_loss,
)
CONTINUOUS = Response(
    name="continuous",
    form="amount",
    make_loss=losses.SquaredError,
    default_metric="r_squared",
    link=links.IDENTITY,
    log_density=densities.normal,
)
ABUNDANCE = replace(CONTINUOUS, name="abundance", truth_rules=(_NOT_NEGATIVE,))
ORDINAL = replace(CONTINUOUS, name="ordinal", default_metric="ordinal_f1", truth_rules=(_WHOLE,))
COUNT = Response(
    name="count",
    form="amount",
    make_loss=losses.Deviance,
    parameters=(1.0,),
    default_metric="poisson_deviance",
    bounds=(0.0, inf),
    link=links.log_link(1.0),
    log_density=densities.poisson,
    truth_rules=(_NOT_NEGATIVE,),
)


def _with_power(response: Response, power: float) -> Response:
    rule = _POSITIVE if power == 2 else _NOT_NEGATIVE
    return replace(response, parameters=(power,), link=links.log_link(power), truth_rules=(rule,))


# Its power is always given, by `with_settings`.
TWEEDIE = replace(
    COUNT, name="tweedie", default_metric="tweedie_deviance", log_density=densities.tweedie
)
GAMMA = _with_power(replace(TWEEDIE, name="gamma", default_metric="gamma_deviance"), 2.0)
MULTICLASS = Response(
    name="multiclass",
    form="class probabilities",
    make_loss=losses.ClassLogLoss,
    default_metric="accuracy",
    bounds=(0.0, 1.0),
    link=links.SOFTMAX,
    log_density=densities.of_log_loss,
)
QUANTILE = Response(
    name="quantile", form="quantiles", make_loss=losses.Pinball, default_metric="wis"
)
LPD = Response(
    name="lpd",
    form="log density",
    make_loss=losses.LogScore,
    default_metric="elpd",
    log_density=densities.of_log_loss,
)

RESPONSES = {
    response.name: response
    for response in (
        BINARY,
        CONTINUOUS,
        ABUNDANCE,
        ORDINAL,
        COUNT,
        GAMMA,
        TWEEDIE,
        MULTICLASS,
        QUANTILE,
        LPD,
    )
} | {"presence_absence": BINARY}


def with_levels(levels: Sequence[str]) -> Response:
    """The quantile response, whose loss depends on its levels."""
    return replace(QUANTILE, parameters=tuple(map(float, levels)))


def with_settings(response: Response, loss: LossName | None, power: float | None) -> Response:
    """Under the loss and the power that were asked for. No regression minimises absolute error."""
    is_squared = isinstance(response.loss, losses.SquaredError)
    only_with(option("loss"), loss, "point predictions under squared error", is_squared)
    only_with(option("power"), power, option("response", TWEEDIE.name), response is TWEEDIE)
    if response is TWEEDIE:
        if power is None:
            raise InputError(
                f"{option('response', TWEEDIE.name)} needs {option('power')}.",
                fix="Give the one that the members were fitted with, from 1 to 2. Premiums are "
                "often near 1.5.",
            )
        return _with_power(response, power)
    if loss != "absolute":
        return response
    return replace(
        response, make_loss=losses.AbsoluteError, default_metric="mae", link=None, log_density=None
    )
