"""Looks inside pipelines, searches and other wrappers, which follow scikit-learn's conventions."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

BOOSTERS = ("catboost", "lightgbm", "xgboost")


def last_step(estimator: Any) -> Any:
    while getattr(estimator, "steps", None):
        estimator = estimator.steps[-1][1]
    return estimator


def is_classifier(estimator: Any) -> bool:
    last = last_step(estimator)
    if hasattr(last, "predict_proba") or getattr(last, "_estimator_type", None) == "classifier":
        return True
    with suppress(AttributeError):
        return bool(last.__sklearn_tags__().estimator_type == "classifier")
    return any(base.__name__ == "ClassifierMixin" for base in type(last).__mro__)


def library_of(estimator: Any) -> str:
    """The booster's that it is or descends from, or else its class's own."""
    packages = [base.__module__.partition(".")[0] for base in type(estimator).__mro__]
    return next((name for name in packages if name in BOOSTERS), packages[0])


def own_params(estimator: Any) -> dict[str, Any]:
    if not hasattr(estimator, "get_params"):
        return {}
    try:
        return dict(estimator.get_params(deep=False))
    except TypeError:  # A hand-written one may take no argument.
        return dict(estimator.get_params())


def parts(estimator: Any) -> Iterator[Any]:
    """Itself and every estimator inside, with those that a search may swap in."""
    yield estimator
    for inner in estimators_in(own_params(estimator)):
        yield from parts(inner)


def first_parts(estimator: Any) -> Iterator[Any]:
    """Those that get the features as we give them, with no transformer before."""
    yield estimator
    params = own_params(estimator)
    params.pop("final_estimator", None)
    inside = list(estimators_in(params.get("steps", params)))
    for inner in inside[:1] if "steps" in params else inside:
        yield from first_parts(inner)


def estimators_in(value: Any) -> Iterator[Any]:
    if isinstance(value, Mapping | list | tuple):
        for item in value.values() if isinstance(value, Mapping) else value:
            yield from estimators_in(item)
    elif hasattr(value, "fit") and not isinstance(value, type) and not hasattr(value, "rvs"):
        yield value  # SciPy's distributions have a `fit` too.
