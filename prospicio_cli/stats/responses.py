"""The kinds of thing that members predict."""

from dataclasses import dataclass
from math import inf

from prospicio_cli.stats import losses


@dataclass(frozen=True)
class Response:
    name: str
    loss: losses.Loss
    default_metric: str
    bounds: tuple[float, float] = (-inf, inf)  # Of a prediction.


BINARY = Response("binary", losses.BinaryLogLoss(), "roc_auc", (0.0, 1.0))
CONTINUOUS = Response("continuous", losses.SquaredError(), "r_squared")
ABUNDANCE = Response("abundance", losses.SquaredError(), "r_squared")
ORDINAL = Response("ordinal", losses.SquaredError(), "ordinal_f1")
COUNT = Response("count", losses.PoissonDeviance(), "poisson_deviance", (0.0, inf))
MULTICLASS = Response("multiclass", losses.ClassLogLoss(), "accuracy", (0.0, 1.0))
LPD = Response("lpd", losses.LogScore(), "elpd")

RESPONSES = {
    response.name: response
    for response in (BINARY, CONTINUOUS, ABUNDANCE, ORDINAL, COUNT, MULTICLASS, LPD)
} | {"presence_absence": BINARY}
