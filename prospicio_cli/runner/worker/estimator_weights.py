"""Gets row weights through scikit-learn's wrappers to the model, or says why they cannot."""

import inspect
import sys
import warnings
from contextlib import suppress
from functools import cache
from typing import Any

from prospicio_cli.errors import InputError
from prospicio_cli.runner.worker.estimator_parts import (
    estimators_in,
    last_step,
    library_of,
    own_params,
    parts,
)

_WRAPPED = ("estimator", "estimators", "final_estimator", "regressor")


def fit_weighted(estimator: Any, features: Any, target: Any, weights: Any) -> None:
    if not _user_routes_them():
        for part in parts(estimator):
            if getattr(part, "steps", None) and "sample_weight" not in _arguments(part):
                part.__class__ = _passing_weights_on(type(part))  # type: ignore[arg-type]
    with warnings.catch_warnings():
        warnings.filterwarnings("error", ".*does not appear to accept sample_weight")
        estimator.fit(features, target, sample_weight=weights)


def require_weights_reach(estimator: Any) -> None:
    last = last_step(estimator)
    arguments, is_sklearn = _arguments(last), library_of(last) == "sklearn"
    if "sample_weight" not in arguments:
        takes_more = any(one.kind == one.VAR_KEYWORD for one in arguments.values())
        if not takes_more or (is_sklearn and _needs_routing(last)):
            raise InputError(
                f"the fit of {type(last).__name__} takes no sample_weight; set weighted = false to "
                "go without"
            )
    # Bagging draws its samples by the weights, so what it wraps need not take them.
    if is_sklearn and not type(last).__name__.startswith("Bagging"):
        params = own_params(last)
        swapped_in = estimators_in([params.get("param_grid"), params.get("param_distributions")])
        wrapped = estimators_in([params.get(name) for name in _WRAPPED])
        for inner in (*wrapped, *(one for one in swapped_in if hasattr(one, "predict"))):
            require_weights_reach(inner)


def _arguments(estimator: Any) -> dict[str, inspect.Parameter]:
    return dict(inspect.signature(estimator.fit).parameters)


def _user_routes_them() -> bool:
    sklearn = sys.modules.get("sklearn")
    return bool(sklearn and sklearn.get_config()["enable_metadata_routing"])


def _needs_routing(wrapper: Any) -> bool:
    """Which wrappers do varies with the version. They say so before they look at the data."""
    with suppress(Exception), warnings.catch_warnings(action="ignore"):
        try:
            wrapper.fit(None, None, sample_weight=[1.0])
        except ValueError as error:
            return "enable_metadata_routing" in str(error)
    return False


@cache
def _passing_weights_on(pipeline: Any) -> Any:
    """A pipeline wants its last step's name before `sample_weight`, which no wrapper knows.

    The class is pickled by value, so it must use nothing of this module.
    """

    def fit(self: Any, X: Any, y: Any = None, sample_weight: Any = None, **more: Any) -> Any:  # noqa: N803
        if sample_weight is not None:
            more[f"{self.steps[-1][0]}__sample_weight"] = sample_weight
        return pipeline.fit(self, X, y, **more)

    return type(pipeline.__name__, (pipeline,), {"fit": fit})
