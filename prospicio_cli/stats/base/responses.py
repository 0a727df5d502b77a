"""The kinds of thing that members predict."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import inf

import numpy as np

from prospicio_cli.stats.base import losses


@dataclass(frozen=True)
class Response:
    name: str
    loss: losses.Loss
    default_metric: str
    bounds: tuple[float, float] = (-inf, inf)  # Of a prediction.

    @property
    def is_quantile(self) -> bool:
        return self.name == QUANTILE.name


BINARY = Response("binary", losses.BinaryLogLoss(), "roc_auc", (0.0, 1.0))
CONTINUOUS = Response("continuous", losses.SquaredError(), "r_squared")
ABUNDANCE = Response("abundance", losses.SquaredError(), "r_squared")
ORDINAL = Response("ordinal", losses.SquaredError(), "ordinal_f1")
COUNT = Response("count", losses.PoissonDeviance(), "poisson_deviance", (0.0, inf))
MULTICLASS = Response("multiclass", losses.ClassLogLoss(), "accuracy", (0.0, 1.0))
QUANTILE = Response("quantile", losses.Pinball(np.empty(0)), "wis")  # See `with_levels`.
LPD = Response("lpd", losses.LogScore(), "elpd")

RESPONSES = {
    response.name: response
    for response in (BINARY, CONTINUOUS, ABUNDANCE, ORDINAL, COUNT, MULTICLASS, QUANTILE, LPD)
} | {"presence_absence": BINARY}


def with_levels(levels: Sequence[str]) -> Response:
    """The quantile response, whose loss depends on its levels."""
    return replace(QUANTILE, loss=losses.Pinball(np.array([float(level) for level in levels])))
